// What the GPU families' cost models share: their constants, and the cost of a pre-pass.
#pragma once

#include <algorithm>
#include <array>
#include <initializer_list>
#include <span>
#include <utility>
#include <vector>

#include "generate/core/repack.hpp"

namespace warpsmith {

/// An H100 SXM with cold caches, in in-program time. benchmarks/fit_model.cpp fits them to a survey. On other
/// GPUs they still rank the configurations, but the times mean nothing. Rates are those of one SM unless they
/// say otherwise.
struct ModelConstants {
#define WARPSMITH_CONSTANT(name, value) double name = value;
#include "generate/core/model_constants.inc"
#undef WARPSMITH_CONSTANT
};

/// How fast the lanes store every other element of a row, against neighbouring ones.
inline constexpr double strided_lane_speed = 0.25;

/// Limits that are close to each other add up in part: this is their `power`-norm.
double soft_max(std::initializer_list<double> limits, double power);

/// 0 if no feed needs one.
double repack_ns(const std::array<Feed, 2>& feeds, const ModelConstants& constants);

/// The passes that find the scales of f16x3 among that many elements; 0 for any other type.
double scales_ns(InputType type, std::int64_t elements, const ModelConstants& constants);

/// The least time in which the problem's bytes can cross the memory bus.
double memory_ns(const Gemm& gemm, const ModelConstants& constants);

/// The SMs that clusters of this size can occupy. A cluster stays within a group of about 16.
int usable_units(int cluster_blocks, const DeviceInfo& device);

/// The `count` fastest of `configs`, in order, and then the first of them for operands at any address.
template <typename Config>
std::vector<Estimate> fastest_estimates(const std::vector<Config>& configs, const Gemm& gemm,
                                        const DeviceInfo& device, std::size_t count) {
  std::vector<std::pair<double, Config>> ranked;
  ranked.reserve(configs.size());
  for (const Config& config : configs) ranked.emplace_back(predicted_ns(config, gemm, device), config);
  std::ranges::stable_sort(ranked, {}, &std::pair<double, Config>::first);
  std::vector<Estimate> estimates;
  for (const auto& [ns, config] : std::span(ranked).first(std::min(count, ranked.size())))
    estimates.push_back({name(config), ns});
  if (ranked.empty()) return estimates;
  Config tolerant = ranked.front().second;
  tolerant.any_address = true;
  estimates.push_back(
      {name(tolerant), std::max(predicted_ns(tolerant, gemm, device), estimates.back().predicted_ns)});
  return estimates;
}

}  // namespace warpsmith
