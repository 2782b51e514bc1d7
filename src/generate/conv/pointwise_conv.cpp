#include "generate/conv/pointwise_conv.hpp"

#include <cmath>

#include "base/error.hpp"
#include "base/gpu/architectures.hpp"
#include "generate/conv/conv_passes.hpp"
#include "generate/conv/conv_walk.hpp"
#include "generate/core/cuda_source.hpp"
#include "generate/epilogue/epilogue_model.hpp"
#include "generate/generator.hpp"
#include "generate/strict_f32.hpp"

namespace warpsmith {
namespace pointwise_conv {
namespace {

constexpr std::string_view prefix = "gemm_";
constexpr std::size_t listed = 32;

/// Whether the device has a GEMM that is better than the plain one.
bool has_pipeline(const DeviceInfo& device) {
  return cuda_capability(device) >= 80 || has_mfma_kernels(device.arch);
}

std::string obstacle(const Conv& conv, int parts, const DeviceInfo& device) {
  if (!is_pointwise(conv)) return "it takes 1x1 filters with a stride of 1 and no padding";
  if (conv.groups != 1) return "it takes one group";
  if (conv.in_layout != conv.out_layout || conv.in_layout == ConvLayout::chwn ||
      conv.filter_layout == ConvLayout::chwn)
    return "it takes NCHW or NHWC, the same in and out";
  if (conv.direction != Direction::wrw) return parts == 1 ? "" : "only backward-weight has parts";
  if (!has_pipeline(device) || size_bytes(conv.type) == 1)
    return "its backward-weight needs sm_80 or MFMA, and 16 or 32 bits";
  if (conv.in_layout == ConvLayout::nchw) return parts == conv.n ? "" : "in NCHW each image is a part";
  return parts >= 1 && conv.n * conv.h.input * conv.w.input % parts == 0 ? ""
                                                                         : "the parts must divide the pixels";
}

/// Whether the GEMM's A is the convolution's second buffer, and its B the first.
bool exchanges_operands(const Conv& conv) {
  return conv.direction == Direction::wrw || conv.in_layout == ConvLayout::nchw;
}

Gemm as_gemm(const Conv& conv, int parts) {
  const std::int64_t plane = conv.h.input * conv.w.input;
  const bool forward = conv.direction == Direction::fwd;
  const bool channels_first = conv.in_layout == ConvLayout::nchw;
  if (conv.direction == Direction::wrw) {
    Gemm gemm =
        make_gemm(conv.type, conv.c, conv.k, conv.n * plane / parts, !channels_first, channels_first, parts);
    const Matrix sums = partial_sums(conv, conv.c, parts);
    gemm.out_type = sums.type;
    gemm.ldd = sums.pitch;
    gemm.stride_d = sums.batch_stride;
    return gemm;
  }
  const std::int64_t written = forward ? conv.k : conv.c;
  const std::int64_t summed = forward ? conv.c : conv.k;
  if (!channels_first) {
    Gemm gemm = make_gemm(conv.type, conv.n * plane, written, summed, false, forward);
    gemm.epilogue.program = conv.epilogue;
    return gemm;
  }
  Gemm gemm = make_gemm(conv.type, written, plane, summed, !forward, false, conv.n);
  gemm.stride_a = 0;
  return gemm;
}

std::vector<Estimate> estimates(const Conv& given, const DeviceInfo& device) {
  const Conv conv = plain(given);
  std::vector<Estimate> all;
  if (!has_pipeline(device)) return all;
  const bool sums_pixels = conv.direction == Direction::wrw;
  const double program_ns = exchanges_operands(conv) ? unstaged_epilogue_ns(conv.signature(), device) : 0;
  for (int parts = 1, last = 0; parts <= (sums_pixels ? most_parts : 1); ++parts) {
    // A few well-spaced numbers of parts, whose sums are less to move than the operands.
    const Matrix sums = partial_sums(conv, conv.c, parts);
    const bool worth_trying =
        parts > last * 3 / 2 &&
        (parts == 1 || sums.span_elements() <= conv.input_elements() + conv.output_elements());
    if (!worth_trying || !obstacle(conv, parts, device).empty()) continue;
    last = parts;
    for (const auto& [config, ns] : ranked_estimates({as_gemm(conv, parts)}, device)) {
      // The convolution has the strict kernels under its own prefix.
      if (std::isfinite(ns) && !config.starts_with(strict_prefix))
        all.push_back({fmt::format("{}{}{}", prefix, config, parts_suffix(parts)),
                       ns + program_ns + (sums_pixels ? reduce_ns(sums, {}) : 0)});
    }
  }
  return best_estimates(std::move(all), listed);
}

KernelPlan plan(std::string_view text, const Conv& given, const DeviceInfo& device) {
  const std::optional<Wrapped> config = parse_pointwise_config(text);
  if (!config)
    fail(ErrorKind::unsupported, "'{}' is not a name such as gemm_wgmma_128x256_coop_s4_c2x1", text);
  const Conv conv = plain(given);
  if (const std::string reason = obstacle(conv, config->parts, device); !reason.empty())
    fail(ErrorKind::unsupported, "{}: {}", text, reason);
  KernelPlan result = plan_problem({as_gemm(conv, config->parts)}, device, config->inner);
  result.config = text;

  const bool sums_pixels = conv.direction == Direction::wrw;
  result.epilogue.is_by_planes = !sums_pixels && conv.in_layout == ConvLayout::nchw;
  const Matrix sums = partial_sums(conv, conv.c, config->parts);
  const Place written = sums_pixels ? result.reserve(sums.span_bytes()) : Place{operand_d};
  const auto redirect = [&](Place& place) {
    if (place.buffer == operand_d) {
      place = written;
    } else if (place.buffer <= operand_b && exchanges_operands(conv)) {
      place.buffer = place.buffer == operand_a ? operand_b : operand_a;
    }
  };
  for (PlannedLaunch& launch : result.launches) {
    for (PlannedArgument& argument : launch.arguments) {
      if (auto* place = std::get_if<Place>(&argument)) redirect(*place);
      if (auto* map = std::get_if<PlannedTileMap>(&argument)) redirect(map->place);
    }
  }
  if (sums_pixels) plan_reduce(conv, false, sums, conv.c, written, device, result);
  return result;
}

}  // namespace
}  // namespace pointwise_conv

std::optional<Wrapped> parse_pointwise_config(std::string_view text) {
  return unwrap(text, pointwise_conv::prefix);
}

const Family<Conv> pointwise_family{"gemm", pointwise_conv::estimates, pointwise_conv::plan, true};

}  // namespace warpsmith
