#include "measure/conv/conv_reference.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/arithmetic.hpp"
#include "measure/check/sweep_kernels.hpp"
#include "measure/conv/conv_images.hpp"

namespace warpsmith {
namespace {

constexpr std::int64_t share = 4;

/// A filter has too few elements to occupy a device, so its sums over the output's positions are cut up.
std::int64_t part_count(const Conv& conv, const DeviceInfo& device) {
  if (conv.direction != Direction::wrw) return 1;
  const auto [y, x, w] = conv_images(conv);
  const LaunchShape shape = sweep_shape(device);
  const std::int64_t jobs = w.groups * w.h * w.w * ceil_div(w.rows, share) * ceil_div(w.columns, share);
  return std::clamp<std::int64_t>(shape.grid[0] * shape.block[0] / jobs, 1, y.h * y.w);
}

Window window(const Conv& conv, const ConvAxis& axis) {
  return {.inputs = axis.input,
          .outputs = conv.output(axis),
          .pad = axis.pad,
          .stride = axis.stride,
          .dilation = axis.dilation};
}

}  // namespace

KernelSource conv_reference_source(const DeviceInfo& device) {
  return sweep_source(device, "measure/conv_reference.cl",
                      fmt::format("#define SHARE {}\n#define FORWARD {}\n#define BACKWARD_DATA {}\n"
                                  "#define BACKWARD_WEIGHT {}\n",
                                  share, static_cast<int>(Direction::fwd), static_cast<int>(Direction::bwd),
                                  static_cast<int>(Direction::wrw)));
}

std::vector<double> conv_reference_bytes(const Conv& conv, const DeviceInfo& device) {
  const auto [a, b, d] = conv_operands(conv);
  const auto bytes = [](const ConvTensor& tensor) { return 8 * static_cast<double>(tensor.elements()); };
  return {bytes(a), bytes(b), bytes(d) * static_cast<double>(part_count(conv, device))};
}

std::shared_ptr<Buffer> conv_reference(Device& device, const Conv& conv, const BufferSet& operands,
                                       const std::shared_ptr<Buffer>& marks) {
  const ConvOperands tensors = conv_operands(conv);
  const ConvImages images = conv_images(conv);
  const auto module = device.build(conv_reference_source(device.info()));
  const LaunchShape shape = sweep_shape(device.info());
  const auto widen = [&](GemmOperand operand, const ConvTensor& tensor, const Image& image) {
    auto wide = device.allocate(8 * tensor.elements());
    device.launch(*module->kernel("widen_image"), shape,
                  {wide, operands[operand], to_tensor(flattened(tensor)), image});
    return wide;
  };
  const auto a = widen(operand_a, tensors.a, images.a);
  const auto b = widen(operand_b, tensors.b, images.b);

  const Conv same = plain(conv);
  const std::int64_t parts = part_count(conv, device.info());
  auto out = device.allocate(8 * parts * tensors.d.elements());
  if (marks) device.fill(*marks, 0);
  device.launch(*module->kernel("convolve"), shape,
                {out, marks, a, images.a, b, images.b, images.d, static_cast<int>(same.direction),
                 window(same, same.h), window(same, same.w), parts});
  if (parts > 1) device.launch(*module->kernel("join_parts"), shape, {out, tensors.d.elements(), parts});
  device.synchronize();
  return out;
}

}  // namespace warpsmith
