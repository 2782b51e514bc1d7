// A convolution's tensors as the checker's kernels see them.
#pragma once

#include "measure/check/tensor.hpp"
#include "problem/conv/conv_operands.hpp"

namespace warpsmith {

/// The rows of `a` and of `b` are the axis that is summed over; their columns are the rows and columns of
/// `d`.
struct ConvImages {
  Image a, b, d;
};

inline ConvImages conv_images(const Conv& written) {
  const Conv conv = plain(written);
  const auto [x, w, y] = conv_tensors(conv);
  const auto image = [&conv](const ConvTensor& tensor, bool is_filter) {
    const std::int64_t rows = is_filter ? tensor.n / conv.groups : tensor.n;
    const std::int64_t columns = is_filter ? tensor.c : tensor.c / conv.groups;
    return Image{.groups = conv.groups,
                 .h = tensor.h,
                 .w = tensor.w,
                 .rows = rows,
                 .columns = columns,
                 .group_stride = is_filter ? rows * tensor.stride_n : columns * tensor.stride_c,
                 .h_stride = tensor.stride_h,
                 .w_stride = tensor.stride_w,
                 .row_stride = tensor.stride_n,
                 .column_stride = tensor.stride_c};
  };
  const auto turned = [](Image other) {
    std::swap(other.rows, other.columns);
    std::swap(other.row_stride, other.column_stride);
    return other;
  };
  const Image input = image(x, false);
  const Image filter = image(w, true);
  const Image output = image(y, false);
  if (conv.direction == Direction::fwd) return {turned(input), turned(filter), output};
  if (conv.direction == Direction::bwd) return {turned(output), filter, input};
  return {output, input, filter};
}

/// All its elements in one row.
inline Matrix flattened(const ConvTensor& tensor) {
  return {.type = tensor.type, .rows = 1, .columns = tensor.elements(), .pitch = tensor.elements()};
}

}  // namespace warpsmith
