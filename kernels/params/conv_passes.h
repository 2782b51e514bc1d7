// The parameters of the passes that run before or after a convolution's product.
#pragma once

#include "params/integers.h"

/// For cuda/conv_fold.cuh. Strides are in elements.
struct FoldJob {
  s64 stride_n, stride_c, stride_h, stride_w;
  int height, width, pad_top, pad_left;
  int rows_together;
  Divisor channels, cell_chunks, cells_across, cells_down;
  int chunks;  ///< Of 16 bytes, one for each thread.
};

/// For cuda/conv_pick.cuh. Strides are in bytes.
struct PickJob {
  s64 stride_n, stride_c, stride_h, stride_w, to_pitch;
  Divisor blocks_across, per_image, per_row;
  int pixels, channels;
  int unused;
};

struct SpreadAxis {
  /// These give the filter's tap for an output of the block and a tap of its window.
  int first, per_output, per_tap;
  int filter;
};

/// For cuda/conv_spread.cuh. Strides are in bytes.
struct SpreadJob {
  s64 stride_filter, stride_c, stride_h, stride_w;
  SpreadAxis down, across;
  Divisor row_chunks, rows, taps_across;
  Divisor filters, outputs_across, outputs;
  int filters_fastest;  ///< Among the block's outputs; otherwise slowest.
  int k_major;          ///< A row of the copy is one output's channels; otherwise one channel's outputs.
  int columns;
  int chunks;  ///< Of 16 bytes, one for each thread.
};

/// For cuda/planes/planes_filter.cuh. Strides are in elements.
struct OrderJob {
  s64 first, stride_filter, stride_channel, stride_tap;
  Divisor taps, inner, depth;
  int filters_inner;  ///< Whether neighbouring threads take neighbouring filters, or else slices.
  int channels, pitch;
  int chunks;  ///< Of 16 bytes, one for each thread.
  int unused;
};

/// For gpu/conv_reduce.cuh. A part is a matrix with a row for each tap and channel, and a column for each
/// filter; cuda/conv_fold.cuh explains rows that are together.
struct ReduceJob {
  s64 stride_k, stride_element;  ///< An element is a channel and a tap, in the filter's order.
  s64 part_stride;
  int parts, pitch;
  int filters, elements, channels_fastest;
  int rows_per_s, rows_per_r;
  Divisor tiles_across, channels, width, height, rows_together;
};

struct RepairAxis {
  s64 source_stride, filter_stride;
  int outputs, taps, extent;
  int first, per_output, per_tap;
  Divisor spacing;  ///< Backward-data's stride, and otherwise 1.
  int unused;
};

/// For cuda/conv_repair.cuh. Strides are in elements.
struct RepairJob {
  RepairAxis down, across;
  s64 elements;  ///< Of the output.
  s64 source_image_stride, source_channel_stride;
  s64 filter_stride, filter_channel_stride;
  int filters, channels;
  int channels_last;  ///< Whether the output is.
  int unused;
};
