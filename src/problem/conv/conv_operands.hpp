// What a convolution's buffers hold. A launch reads buffers 0 and 1 and writes buffer 3; buffer 2 is null.
//
//   Direction of `plain(conv)`   0 (a)   1 (b)   3 (d)
//   fwd                          x       w       y
//   bwd                          y       w       x
//   wrw                          y       x       w
//
// Here x is the input, w the filter and y the output of the forward pass, or their gradients:
//
//   y[n][k][p][q] = sum over c, r, s of w[k][c][r][s] * x[n][g * C / groups + c][row][column]
//
// where g is k's group, row is p * stride - pad + r * dilation, and column likewise. Every element of d is
// written, and none is read. Sums and rounding are those of a `Gemm`.
#pragma once

#include <cstdint>

#include "problem/conv/conv.hpp"

namespace warpsmith {

/// A dense 2D tensor. For w, `n` is K and `c` is C / groups; for y, `c` is K. Strides are in elements.
struct ConvTensor {
  ElementType type = ElementType::f32;
  ConvLayout layout = ConvLayout::nchw;
  std::int64_t n = 1, c = 1, h = 1, w = 1;
  std::int64_t stride_n = 0, stride_c = 0, stride_h = 0, stride_w = 0;

  std::int64_t elements() const { return n * c * h * w; }
  std::int64_t bytes() const { return elements() * size_bytes(type); }
};

/// The tensors by their part in the forward pass. The one that is written has `default_out_type`.
struct ConvTensors {
  ConvTensor x, w, y;
};

/// The same tensors by buffer.
struct ConvOperands {
  ConvTensor a, b, d;
};

/// The convolution that is not transposed and does the same work on the same buffers: x and y change places,
/// and so do fwd and bwd. Needs each output padding to be below its stride.
Conv plain(const Conv& conv);

/// Both describe `plain(conv)`.
ConvTensors conv_tensors(const Conv& conv);
ConvOperands conv_operands(const Conv& conv);

/// The most products that one element of d adds up.
std::int64_t reduction_length(const Conv& conv);

}  // namespace warpsmith
