#include "problem/conv/conv_operands.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "base/arithmetic.hpp"
#include "problem/epilogue/epilogue_tensors.hpp"

namespace warpsmith {
namespace {

ConvTensor dense(ConvTensor tensor) {
  std::int64_t stride = 1;
  const auto place = [&stride](std::int64_t extent) { return std::exchange(stride, stride * extent); };
  if (tensor.layout == ConvLayout::chwn) tensor.stride_n = place(tensor.n);
  if (tensor.layout == ConvLayout::nhwc) tensor.stride_c = place(tensor.c);
  tensor.stride_w = place(tensor.w);
  tensor.stride_h = place(tensor.h);
  if (tensor.layout != ConvLayout::nhwc) tensor.stride_c = place(tensor.c);
  if (tensor.layout != ConvLayout::chwn) tensor.stride_n = place(tensor.n);
  return tensor;
}

/// The most taps along an axis that reach one position of x.
std::int64_t taps_per_input(const ConvAxis& axis) {
  return ceil_div(axis.filter, axis.stride / std::gcd(axis.stride, axis.dilation));
}

/// The input positions along an axis that some window covers; a stride can step over others.
std::int64_t touched_inputs(const Conv& conv, const ConvAxis& axis) {
  return conv.transposed ? axis.input : std::min(axis.input, conv.output(axis) * axis.filter);
}

/// `shape` has no strides yet. In 3D, `depth` of its images lie one after another.
TensorSpec tensor_of(const Conv& conv, std::string_view name, ConvTensor shape, std::int64_t depth) {
  const std::int64_t height = std::exchange(shape.h, depth * shape.h);
  shape = dense(shape);
  TensorSpec tensor{name, Role::input, shape.type, {{shape.n, shape.stride_n}, {shape.c, shape.stride_c}}};
  if (conv.is_3d) tensor.axes.push_back({depth, height * shape.stride_h});
  tensor.axes.insert(tensor.axes.end(), {{height, shape.stride_h}, {shape.w, shape.stride_w}});
  return tensor;
}

/// `written` has the axes that `tensor_of` gives.
OutputGrid grid_of(const TensorSpec& written, Direction direction) {
  const Axis images = written.axes[0], channels = written.axes[1];
  std::int64_t plane = 1;
  for (std::size_t i = 2; i < written.axes.size(); ++i) plane *= written.axes[i].extent;
  if (direction == Direction::wrw) return {.columns = images.extent * channels.extent * plane};
  return {1,     images.extent * plane, channels.extent, 0, written.axes.back().stride, channels.stride,
          plane, images.stride};
}

}  // namespace

Signature Conv::signature() const {
  using enum Direction;
  TensorSpec x = tensor_of(*this, direction == bwd ? "dx" : "x",
                           {type.stored, in_layout, n, c, h.input, w.input}, d.input);
  const TensorSpec filter = tensor_of(
      *this, direction == wrw ? "dw" : "w",
      {type.stored, filter_layout, transposed ? c : k, (transposed ? k : c) / groups, h.filter, w.filter},
      d.filter);
  const TensorSpec y = tensor_of(*this, direction == fwd ? "y" : "dy",
                                 {default_out_type(type), out_layout, n, k, output(h), output(w)}, output(d));
  if (direction != bwd)
    x.touched_elements =
        n * c * touched_inputs(*this, d) * touched_inputs(*this, h) * touched_inputs(*this, w);

  const TensorSpec none{"unused"};
  Signature all{.flops = 2 * (transposed ? input_elements() / c : output_elements() / k) * filter_elements(),
                .input_type = type};
  all.tensors = direction == fwd   ? std::vector{x, filter, none, y}
                : direction == bwd ? std::vector{y, filter, none, x}
                : transposed       ? std::vector{x, y, none, filter}
                                   : std::vector{y, x, none, filter};
  all.tensors[operand_d].role = Role::output;
  add_epilogue(all, epilogue, grid_of(all.tensors[operand_d], direction));
  return all;
}

Conv plain(const Conv& conv) {
  if (!conv.transposed) return conv;
  Conv other = conv;
  other.transposed = false;
  if (conv.direction != Direction::wrw)
    other.direction = conv.direction == Direction::fwd ? Direction::bwd : Direction::fwd;
  std::swap(other.c, other.k);
  std::swap(other.in_layout, other.out_layout);
  for (ConvAxis* axis : {&other.d, &other.h, &other.w}) {
    axis->input = conv.output(*axis);
    axis->output_pad = 0;
  }
  return other;
}

ConvTensors conv_tensors(const Conv& conv) {
  const Conv p = plain(conv);
  const auto type = [&p](Direction writer) {
    return p.direction == writer ? default_out_type(p.type) : p.type.stored;
  };
  return {.x = dense({type(Direction::bwd), p.in_layout, p.n, p.c, p.h.input, p.w.input}),
          .w = dense({type(Direction::wrw), p.filter_layout, p.k, p.c / p.groups, p.h.filter, p.w.filter}),
          .y = dense({type(Direction::fwd), p.out_layout, p.n, p.k, p.output(p.h), p.output(p.w)})};
}

ConvOperands conv_operands(const Conv& conv) {
  const auto [x, w, y] = conv_tensors(conv);
  const Direction direction = plain(conv).direction;
  if (direction == Direction::fwd) return {x, w, y};
  return direction == Direction::bwd ? ConvOperands{y, w, x} : ConvOperands{y, x, w};
}

std::int64_t reduction_length(const Conv& conv) {
  const Conv p = plain(conv);
  if (p.direction == Direction::fwd) return p.c / p.groups * p.h.filter * p.w.filter;
  if (p.direction == Direction::bwd) return p.k / p.groups * taps_per_input(p.h) * taps_per_input(p.w);
  return p.n * p.output(p.h) * p.output(p.w);
}

}  // namespace warpsmith
