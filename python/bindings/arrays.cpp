// Multiplies arrays that arrive and leave through DLPack.
#include <nanobind/ndarray.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/files/files.hpp"
#include "calls.hpp"
#include "dispatch/array_dispatcher.hpp"

namespace warpsmith::python {
namespace {

using Code = nb::dlpack::dtype_code;
using Array = nb::ndarray<nb::ro>;
using Size = std::optional<std::int64_t>;

constexpr std::pair<ElementType, Code> type_codes[] = {{ElementType::f64, Code::Float},
                                                       {ElementType::f32, Code::Float},
                                                       {ElementType::f16, Code::Float},
                                                       {ElementType::bf16, Code::Bfloat},
                                                       {ElementType::fp8, Code::Float8_E4M3FN},
                                                       {ElementType::bf8, Code::Float8_E5M2},
                                                       {ElementType::i8, Code::Int},
                                                       {ElementType::i32, Code::Int}};

nb::dlpack::dtype dlpack_type(const std::pair<ElementType, Code>& entry) {
  return {static_cast<std::uint8_t>(entry.second), static_cast<std::uint8_t>(8 * size_bytes(entry.first)), 1};
}

MatrixView view_of(const Array& array, char letter) {
  if (array.ndim() != 2) fail(ErrorKind::bad_input, "{} has {} dimensions, not 2", letter, array.ndim());
  const auto* known = std::ranges::find_if(
      type_codes, [&](const auto& entry) { return dlpack_type(entry) == array.dtype(); });
  if (known == std::end(type_codes))
    fail(ErrorKind::bad_input, "{}'s elements are not floats, int8 or int32; convert it", letter);
  MatrixView view{array.data(),
                  known->first,
                  {array.shape_ptr()[0], array.shape_ptr()[1]},
                  {array.stride(0), array.stride(1)}};
  const int place = array.device_type();
  if (place == nb::device::cuda::value || place == nb::device::cuda_managed::value) {
    view.gpu = array.device_id();
  } else if (place != nb::device::cpu::value && place != nb::device::cuda_host::value) {
    fail(ErrorKind::unsupported, "{} is in neither the host's memory nor CUDA's; copy it to the host",
         letter);
  }
  return view;
}

template <typename Framework>
nb::object exported(const Product& product, std::int64_t m, std::int64_t n) {
  using Memory = std::shared_ptr<void>;
  // Freeing waits for the device, whose current user may be waiting for the GIL.
  const nb::capsule owner(new Memory(product.data), [](void* memory) noexcept {
    const nb::gil_scoped_release released;
    delete static_cast<Memory*>(memory);
  });
  const auto* entry = std::ranges::find(type_codes, product.type, &std::pair<ElementType, Code>::first);
  return nb::ndarray<Framework>(
             product.data.get(), {static_cast<std::size_t>(m), static_cast<std::size_t>(n)}, owner, {},
             dlpack_type(*entry), product.gpu ? nb::device::cuda::value : nb::device::cpu::value,
             product.gpu.value_or(0))
      .cast();
}

/// The output, its time in nanoseconds, the number of operations and the kernel's configuration.
nb::tuple run(const ArrayDispatcher& self, const Array& a, const Array& b, Size m, Size n, Size k) {
  const MatrixView first = view_of(a, 'A');
  const MatrixView second = view_of(b, 'B');
  const KernelConfig& config = self.config();
  const std::int64_t rows = m.value_or(first.shape[config.trans_a ? 1 : 0]);
  const std::int64_t columns = n.value_or(second.shape[config.trans_b ? 0 : 1]);
  const std::int64_t depth = k.value_or(first.shape[config.trans_a ? 0 : 1]);
  const Product product = unlocked([&] { return self.run(first, second, rows, columns, depth); });
  return nb::make_tuple(product.gpu ? exported<nb::array_api>(product, rows, columns)
                                    : exported<nb::numpy>(product, rows, columns),
                        product.time_ns, 2.0 * rows * columns * depth, product.config);
}

void open(ArrayDispatcher* self, const std::string& device, bool use_tuning,
          const std::optional<Path>& tuning_db) {
  new (self)
      ArrayDispatcher({.device = device, .use_tuning = use_tuning, .tuning_db = tuning_db.value_or("")});
}

ArrayDispatcher with_config(const ArrayDispatcher& self, const std::string& dtype_a,
                            const std::string& dtype_b, const std::string& dtype_c, int tile_m, int tile_n,
                            int tile_k, const std::string& pipeline, const std::string& scheduler,
                            const std::string& gfx_arch, bool trans_a, bool trans_b,
                            const std::string& name) {
  return self.with_config({dtype_a, dtype_b, dtype_c, trans_a, trans_b, tile_m, tile_n, tile_k, name,
                           gfx_arch, pipeline, scheduler});
}

}  // namespace

void bind_arrays(nb::module_& module) {
  using namespace nb::literals;
  const nb::call_guard<nb::gil_scoped_release> released;
  nb::class_<ArrayDispatcher>(module, "ArrayDispatcher")
      .def("__init__", open, "device"_a, "use_tuning"_a, "tuning_db"_a, released)
      .def("with_config", with_config, "dtype_a"_a, "dtype_b"_a, "dtype_c"_a, "tile_m"_a, "tile_n"_a,
           "tile_k"_a, "pipeline"_a, "scheduler"_a, "gfx_arch"_a, "trans_a"_a, "trans_b"_a, "name"_a)
      .def("cuda_stream",
           [](const ArrayDispatcher& self) { return reinterpret_cast<std::uintptr_t>(self.cuda_stream()); })
      .def("is_supported", &ArrayDispatcher::is_supported)
      .def("load_sample", &ArrayDispatcher::load_sample, released)
      .def("run", run, "a"_a, "b"_a, "m"_a, "n"_a, "k"_a);
}

}  // namespace warpsmith::python
