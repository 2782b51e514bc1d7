// Launches on raw addresses in the caller's CUDA context, for integrations that own their memory and streams.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <warpsmith/dispatcher.hpp>

#include "base/files/cache.hpp"
#include "bindings.hpp"
#include "dispatch/host_runner.hpp"
#include "generate/generator.hpp"

namespace warpsmith::python {
namespace {

using Address = std::uintptr_t;
using namespace nb::literals;

void* pointer(Address address) { return reinterpret_cast<void*>(address); }

Operands operands(Address a, Address b, Address c, Address d) {
  return {pointer(a), pointer(b), pointer(c), pointer(d)};
}

Tensors tensors(const std::vector<Address>& addresses) {
  Tensors all(addresses.size());
  std::ranges::transform(addresses, all.begin(), pointer);
  return all;
}

void open_dispatcher(Dispatcher* self, const std::string& device, bool use_tuning,
                     const std::string& tuning_db, Address opencl_context) {
  new (self) Dispatcher({.device = device,
                         .opencl_context = pointer(opencl_context),
                         .use_tuning = use_tuning,
                         .tuning_db = tuning_db});
}

Operation prepare(const Dispatcher& self, std::string_view line, Address a, Address b, Address c, Address d) {
  return self.prepare(line, operands(a, b, c, d));
}

void run_operation(const Operation& self, Address a, Address b, Address c, Address d, Address workspace,
                   std::int64_t workspace_bytes, Address stream) {
  self.run(operands(a, b, c, d), {pointer(workspace), workspace_bytes}, pointer(stream));
}

void run_tensors(const Operation& self, const std::vector<Address>& addresses, Address workspace,
                 std::int64_t workspace_bytes, Address stream) {
  self.run_tensors(tensors(addresses), {pointer(workspace), workspace_bytes}, pointer(stream));
}

Operation prepare_tensors(const Dispatcher& self, std::string_view line, const std::vector<Address>& like) {
  return self.prepare_tensors(line, tensors(like));
}

void open_host_runner(HostRunner* self, const std::string& tuning_db) {
  new (self) HostRunner({.tuning_db = tuning_db});
}

void run_on_host(HostRunner& self, const Operation& operation, const std::vector<Address>& addresses) {
  self.run(operation, tensors(addresses));
}

}  // namespace

void bind_launcher(nb::module_& module) {
  const nb::call_guard<nb::gil_scoped_release> unlocked;
  // `run` keeps the GIL and has no named arguments: either would cost a good part of a launch.
  nb::class_<Operation>(module, "Operation")
      .def("run", run_operation)
      .def("run_tensors", run_tensors)
      .def_prop_ro("problem", &Operation::problem)
      .def_prop_ro("config", &Operation::config)
      .def_prop_ro("workspace_bytes", &Operation::workspace_bytes)
      .def_prop_ro("alignment_bytes", &Operation::alignment_bytes)
      .def_prop_ro("is_tuned", &Operation::is_tuned)
      .def_prop_ro("note", &Operation::note);
  nb::class_<TuningRecord>(module, "TuningRecord")
      .def_ro("problem", &TuningRecord::problem)
      .def_ro("config", &TuningRecord::config)
      .def_ro("note", &TuningRecord::note)
      .def_ro("median_ns", &TuningRecord::median_ns)
      .def_ro("vendor", &TuningRecord::vendor)
      .def_ro("heuristic_ns", &TuningRecord::heuristic_ns)
      .def_ro("speedup_over_heuristic", &TuningRecord::speedup_over_heuristic)
      .def_ro("beats_heuristic", &TuningRecord::beats_heuristic);
  nb::class_<Dispatcher>(module, "Launcher")
      .def("__init__", open_dispatcher, "device"_a = "cuda", "use_tuning"_a = true, "tuning_db"_a = "",
           "opencl_context"_a = 0, unlocked)
      .def("prepare", prepare, "line"_a, "a"_a = 0, "b"_a = 0, "c"_a = 0, "d"_a = 0, unlocked)
      .def("prepare_tensors", prepare_tensors, unlocked)
      .def("prepare_config", &Dispatcher::prepare_config, unlocked)
      .def("shortlist", &Dispatcher::shortlist, unlocked)
      .def("tuning", &Dispatcher::tuning, "line"_a)
      .def("won_problems", &Dispatcher::won_problems)
      .def_prop_ro("arch", &Dispatcher::arch);
  nb::class_<HostRunner>(module, "HostRunner")
      .def("__init__", open_host_runner, "tuning_db"_a = "", unlocked)
      .def("run", run_on_host, unlocked)
      .def_prop_ro("launcher", &HostRunner::dispatcher);
  module.def("chained_config", chained_config);
  module.def("upward_config", upward_config);
  module.def("recall_race", [](std::string_view key) { return read_cached(cache_entry("races", key)); });
  module.def("remember_race", [](std::string_view key, std::string_view text) {
    write_cached(cache_entry("races", key), text);
  });
}

}  // namespace warpsmith::python
