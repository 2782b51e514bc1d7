#include "problem/conv/conv_operands.hpp"

#include <numeric>
#include <utility>

#include "base/arithmetic.hpp"
#include "problem/gemm/gemm.hpp"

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

}  // namespace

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
    return p.direction == writer ? default_out_type(p.type) : p.type;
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
