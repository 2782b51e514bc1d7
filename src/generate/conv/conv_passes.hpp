// The launches before and after a convolution's product: kernels/cuda/conv_fold.cuh, conv_pick.cuh and
// conv_reduce.cuh.
#pragma once

#include "generate/core/gpu_model.hpp"
#include "problem/conv/conv_operands.hpp"

namespace warpsmith {

/// A forward or backward-weight pass with few channels and no dilation, as one with many.
struct Folding {
  std::int64_t cell;  ///< Elements: the channels of `stride` rows, and zeros up to a multiple of 16 bytes.
  Conv conv;          ///< Its filter is one column wide, its strides are 1, and it has no padding.
  ConvTensor image;   ///< The copy of x, as `conv` reads it. Neighbouring pixels overlap.
  Matrix filter;      ///< The copy of w: for each tap, filters by channels.

  ConvTensor filter_tensor() const {
    return {
        conv.type.stored, ConvLayout::nhwc, conv.k, conv.c, filter.batch, 1, filter.pitch, 1, conv.c, conv.c};
  }
  std::int64_t image_bytes() const { return image.n * image.stride_n * size_bytes(image.type); }
};

Folding folding_of(const Conv& conv);

/// Each adds a launch, and returns where it puts the copy. The launch also clears `alarm`; see
/// generate/conv/conv_repair.hpp.
Place plan_image_fold(const Conv& conv, Place x, Place alarm, KernelPlan& plan);
Place plan_filter_fold(const Conv& conv, Place w, Place alarm, KernelPlan& plan);
/// Adds their kernel to a plan's finished source.
void add_fold_source(const Conv& conv, KernelPlan& plan);

/// The part of x that a 1x1 filter with no padding reads.
ConvTensor every_pixel_read(const Conv& conv, ConvTensor x);

/// Adds a launch that makes the copy of a transposing `feed` from a channels-first `tensor`, which need not
/// be dense. Returns where it puts it.
Place plan_pick(const ConvTensor& tensor, const Feed& feed, KernelPlan& plan);
void add_pick_source(const Conv& conv, KernelPlan& plan);

/// Backward-weight's sums in f32: for each part, a row for each tap and channel, and a column for each
/// filter.
Matrix partial_sums(const Conv& conv, std::int64_t rows, std::int64_t parts);

/// Adds the launch and the kernel that make the filter from `sums`, in which each tap has `tap_rows` rows.
void plan_reduce(const Conv& conv, bool folded, const Matrix& sums, std::int64_t tap_rows, Place from,
                 const DeviceInfo& device, KernelPlan& plan);
/// The same for `sums` whose rows are in the filter's own order.
void plan_ordered_reduce(const Conv& conv, const Matrix& sums, Place from, const DeviceInfo& device,
                         KernelPlan& plan);
double reduce_ns(const Matrix& sums, const ModelConstants& constants);

}  // namespace warpsmith
