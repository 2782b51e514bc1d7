#include "measure/gemm/gemm_reference.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/arithmetic.hpp"
#include "measure/check/sweep_kernels.hpp"
#include "measure/check/tensor.hpp"

namespace warpsmith {
namespace {

constexpr std::int64_t group = 16;

std::int64_t thread_rows(const DeviceInfo& device) { return device.is_cpu ? 6 : 8; }
std::int64_t thread_vectors(const DeviceInfo& device) { return device.is_cpu ? 2 : 4; }

/// An operand widened to doubles.
struct Panels {
  Tensor source;
  bool k_is_column;
  std::int64_t width;
  std::int64_t count;  ///< In each batch.
  std::int64_t depth;

  double bytes() const {
    return 8.0 * static_cast<double>(source.batch) * static_cast<double>(count * width) *
           static_cast<double>(depth);
  }
  std::int64_t batch_step() const { return source.batch > 1 ? count : 0; }
};

struct PanelLayout {
  std::int64_t team;
  Panels a;
  Panels b;
};

PanelLayout lay_out(const Gemm& gemm, const DeviceInfo& device) {
  const std::int64_t rows = thread_rows(device);
  const std::int64_t columns = thread_vectors(device) * double_lanes(device);
  const std::int64_t team = device.is_cpu ? 1 : std::min<std::int64_t>(32, ceil_div(gemm.n, columns));
  return {team,
          {to_tensor(gemm.a()), !gemm.trans_a, rows, ceil_div(gemm.m, rows), gemm.k},
          {to_tensor(gemm.b()), gemm.trans_b, team * columns, ceil_div(gemm.n, team * columns), gemm.k}};
}

std::shared_ptr<Buffer> widen(Device& device, Module& module, const Panels& panels, const Buffer& data) {
  auto widened = device.allocate(static_cast<std::int64_t>(panels.bytes()));
  device.launch(*module.kernel("widen"), sweep_shape(device.info()),
                {widened, &data, panels.source, int{panels.k_is_column}, panels.width});
  return widened;
}

}  // namespace

KernelSource gemm_reference_source(const DeviceInfo& device) {
  return sweep_source(device, "measure/gemm_reference.cl",
                      fmt::format("#define ROWS {}\n#define VECTORS {}\n#define GROUP {}\n",
                                  thread_rows(device), thread_vectors(device), group));
}

std::vector<double> gemm_reference_bytes(const Gemm& gemm, const DeviceInfo& device) {
  const PanelLayout layout = lay_out(gemm, device);
  return {layout.a.bytes(), layout.b.bytes(), 8.0 * static_cast<double>(gemm.batch * gemm.m * gemm.n)};
}

std::shared_ptr<Buffer> gemm_reference(Device& device, const Gemm& gemm, const BufferSet& operands) {
  const PanelLayout layout = lay_out(gemm, device.info());
  const auto module = device.build(gemm_reference_source(device.info()));
  const auto a = widen(device, *module, layout.a, *operands[operand_a]);
  const auto b = widen(device, *module, layout.b, *operands[operand_b]);
  auto out = device.allocate(8 * gemm.batch * gemm.m * gemm.n);

  Tensor c = to_tensor(gemm.c());
  c.batch = gemm.batch;
  const std::int64_t threads =
      gemm.batch * round_up(layout.a.count, std::min(layout.a.count, group)) * layout.b.count * layout.team;
  LaunchShape shape = sweep_shape(device.info());
  shape.grid[0] = ceil_div(threads, shape.block[0]);
  device.launch(
      *module->kernel("multiply"), shape,
      {out, a, layout.a.batch_step(), b, layout.b.batch_step(), gemm.k, static_cast<int>(layout.team),
       operands[operand_c], c, gemm.epilogue.alpha, gemm.epilogue.beta});
  device.synchronize();
  return out;
}

}  // namespace warpsmith
