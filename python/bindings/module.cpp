// The module's entry point, and the translation of errors.
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>

#include "base/build_id.hpp"
#include "base/error.hpp"
#include "base/files/installation.hpp"
#include "base/hash.hpp"
#include "bindings.hpp"
#include "calls.hpp"

namespace warpsmith::python {
namespace {

const char* class_name(ErrorKind kind) {
  switch (kind) {
    case ErrorKind::bad_input:
      return "InputError";
    case ErrorKind::missing:
      return "MissingError";
    case ErrorKind::unsupported:
      return "UnsupportedError";
    case ErrorKind::failed:
    case ErrorKind::interrupted:
      break;
  }
  return "Error";
}

void translate(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    try {
      const nb::object type = nb::module_::import_("warpsmith._errors").attr(class_name(error.kind()));
      PyErr_SetObject(type.ptr(), to_str(error.what()).ptr());
    } catch (nb::python_error& from_handler) {
      from_handler.restore();  // That Python code ran the handler of a signal that came meanwhile.
    }
  }
}

}  // namespace
}  // namespace warpsmith::python

NB_MODULE(_core, module) {  // NOLINT(performance-unnecessary-value-param)
  using namespace warpsmith;
  using namespace warpsmith::python;
  // Scripts keep dispatchers in globals and caches, which the interpreter need not clear at its exit.
  nb::set_leak_warnings(false);
  nb::register_exception_translator(translate);
  module.def("build_id", build_id);
  module.def("content_hash", [](std::string_view text) { return content_hash(text); });
  module.def("command_path", command_path);
  bind_arrays(module);
  bind_benchmarks(module);
  bind_launcher(module);
  bind_lines(module);
  bind_programs(module);
  bind_reports(module);
}
