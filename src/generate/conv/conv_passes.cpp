#include "generate/conv/conv_passes.hpp"

#include "base/arithmetic.hpp"
#include "generate/core/cuda_source.hpp"

namespace warpsmith {
namespace {

constexpr std::int64_t pass_threads = 256;

/// The copy has `down` by `across` cells for each image, starting in the padding if `padded`.
Place plan_fold(const Conv& conv, const ConvTensor& tensor, bool padded, std::int64_t down,
                std::int64_t across, Place from, Place alarm, KernelPlan& plan) {
  const std::int64_t cell_chunks = folding_of(conv).cell * size_bytes(conv.type) / 16;
  const FoldJob job{tensor.stride_n,
                    tensor.stride_c,
                    tensor.stride_h,
                    tensor.stride_w,
                    to_int(tensor.h),
                    to_int(tensor.w),
                    to_int(padded ? conv.h.pad : 0),
                    to_int(padded ? conv.w.pad : 0),
                    to_int(conv.h.stride),
                    divisor(tensor.c),
                    divisor(cell_chunks),
                    divisor(across),
                    divisor(down),
                    to_int(tensor.n * down * across * cell_chunks)};
  const Place to = plan.reserve(std::int64_t{16} * job.chunks);
  plan.launches.push_back({"fold",
                           {.grid = {ceil_div(job.chunks, pass_threads), 1, 1},
                            .block = {pass_threads, 1, 1},
                            .overlaps_previous = true},
                           {from, to, alarm, by_value(job)}});
  return to;
}

}  // namespace

Folding folding_of(const Conv& conv) {
  const std::int64_t cell = round_up(conv.h.stride * conv.c, 16 / size_bytes(conv.type));
  const std::int64_t taps = ceil_div(conv.h.filter, conv.h.stride);
  Conv folded = conv;
  folded.c = conv.w.filter * cell;
  folded.h = {.input = conv.output(conv.h) + taps - 1, .filter = taps};
  folded.w = {.input = conv.output(conv.w)};
  const std::int64_t pitch = ((folded.w.input - 1) * conv.w.stride + conv.w.filter) * cell;
  return {.cell = cell,
          .conv = folded,
          .image = {conv.type.stored, ConvLayout::nhwc, conv.n, folded.c, folded.h.input, folded.w.input,
                    folded.h.input * pitch, 1, pitch, conv.w.stride * cell},
          .filter = {conv.type.stored, taps, conv.k, folded.c, taps * folded.c, folded.c}};
}

Place plan_image_fold(const Conv& conv, Place x, Place alarm, KernelPlan& plan) {
  const Folding folding = folding_of(conv);
  return plan_fold(conv, conv_tensors(conv).x, true, folding.image.h, folding.image.stride_h / folding.cell,
                   x, alarm, plan);
}

Place plan_filter_fold(const Conv& conv, Place w, Place alarm, KernelPlan& plan) {
  return plan_fold(conv, conv_tensors(conv).w, false, folding_of(conv).filter.batch, conv.w.filter, w, alarm,
                   plan);
}

void add_fold_source(const Conv& conv, KernelPlan& plan) {
  Settings()
      .number("element_bytes", size_bytes(conv.type))
      .append_to(plan.source, "folding", "cuda/conv_fold.cuh");
}

ConvTensor every_pixel_read(const Conv& conv, ConvTensor x) {
  x.h = conv.output(conv.h);
  x.w = conv.output(conv.w);
  x.stride_h *= conv.h.stride;
  x.stride_w *= conv.w.stride;
  return x;
}

Place plan_pick(const ConvTensor& tensor, const Feed& feed, KernelPlan& plan) {
  const std::int64_t bytes = size_bytes(tensor.type);
  const std::int64_t blocks_across = ceil_div(tensor.c * bytes, 128);
  const PickJob job{tensor.stride_n * bytes,
                    tensor.stride_c * bytes,
                    tensor.stride_h * bytes,
                    tensor.stride_w * bytes,
                    feed.matrix().pitch * bytes,
                    divisor(blocks_across),
                    divisor(tensor.h * tensor.w),
                    divisor(tensor.w),
                    to_int(tensor.n * tensor.h * tensor.w),
                    to_int(tensor.c)};
  const Place to = plan.reserve(feed.workspace_bytes());
  plan.launches.push_back({"pick",
                           {.grid = {ceil_div(job.pixels, 64) * blocks_across, 1, 1},
                            .block = {pass_threads, 1, 1},
                            .overlaps_previous = true},
                           {Place{feed.operand}, to, by_value(job)}});
  return to;
}

void add_pick_source(const Conv& conv, KernelPlan& plan) {
  Settings()
      .number("element_bytes", size_bytes(conv.type))
      .append_to(plan.source, "picking", "cuda/conv_pick.cuh");
}

Matrix partial_sums(const Conv& conv, std::int64_t rows, std::int64_t parts) {
  const std::int64_t pitch = round_up(conv.k, 4);
  return {ElementType::f32, parts, rows, pitch, pitch, rows * pitch};
}

void plan_reduce(const Conv& conv, bool folded, const Matrix& sums, std::int64_t tap_rows, Place from,
                 const DeviceInfo& device, KernelPlan& plan) {
  const ConvTensor w = conv_tensors(conv).w;
  // A smaller square leaves four groups of threads to share many parts.
  const std::int64_t side = sums.batch >= 8 ? 16 : 32;
  const std::int64_t tiles_across = ceil_div(sums.pitch, side);
  const std::int64_t elements = w.c * w.h * w.w;
  const ReduceJob job{w.stride_n,
                      w.layout == ConvLayout::chwn ? w.n : 1,
                      sums.batch_stride,
                      to_int(sums.batch),
                      to_int(sums.pitch),
                      to_int(w.n),
                      to_int(elements),
                      w.layout == ConvLayout::nhwc ? 1 : 0,
                      to_int(folded ? folding_of(conv).cell : tap_rows),
                      to_int(folded ? tap_rows : w.w * tap_rows),
                      divisor(tiles_across),
                      divisor(w.c),
                      divisor(w.w),
                      divisor(w.h),
                      divisor(folded ? conv.h.stride : 1)};
  plan.launches.push_back({"reduce_parts",
                           {.grid = {ceil_div(elements, side) * tiles_across, 1, 1},
                            .block = {pass_threads, 1, 1},
                            .overlaps_previous = cuda_capability(device) >= 90},
                           {from, Place{operand_d}, by_value(job)}});
  plan.epilogue.source_offset = plan.source.text.size();
  Settings(make_gemm(conv.type, 1, 1, 1))
      .after_primitives(device)
      .number("side", side)
      .append_to(plan.source, "reducing", "gpu/conv_reduce.cuh");
}

void plan_ordered_reduce(const Conv& conv, const Matrix& sums, Place from, const DeviceInfo& device,
                         KernelPlan& plan) {
  // As the channels of a 1x1 filter are.
  Conv flat = conv;
  flat.c = sums.rows;
  flat.h = flat.w = {};
  plan_reduce(flat, false, sums, sums.rows, from, device, plan);
}

double reduce_ns(const Matrix& sums, const ModelConstants& constants) {
  return constants.repack_launch_ns + static_cast<double>(sums.span_bytes()) / constants.memory_bytes_per_ns;
}

}  // namespace warpsmith
