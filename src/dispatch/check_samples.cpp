#include "dispatch/check_samples.hpp"

#include <optional>

#include "base/arithmetic.hpp"
#include "base/refusal.hpp"
#include "generate/generator.hpp"

namespace warpsmith {
namespace {

constexpr std::int64_t quick_bytes = 128 * mebibyte;
constexpr std::int64_t quick_flops = std::int64_t{1} << 34;

/// The first of `problems` that the kernel of `plan` runs.
std::optional<CheckSample> first_on_kernel(const std::vector<Problem>& problems, const KernelPlan& plan,
                                           const DeviceInfo& device) {
  for (const Problem& problem : problems) {
    KernelPlan other;
    if (refusal([&] { other = plan_problem(problem, device, plan.config); })) continue;
    if (other.source.text == plan.source.text && other.source.options == plan.source.options)
      return CheckSample{problem, std::move(other)};
  }
  return std::nullopt;
}

}  // namespace

std::vector<CheckSample> check_samples(const Problem& problem, const KernelPlan& plan,
                                       const DeviceInfo& device) {
  std::optional<CheckSample> next = first_on_kernel(problem.stand_ins(), plan, device);
  if (!next) next = CheckSample{problem, plan};
  std::vector<CheckSample> samples;
  while (next) {
    if (!samples.empty()) {
      const Signature larger = samples.back().problem.signature();
      if (larger.moved_bytes() > quick_bytes || larger.flops > quick_flops) samples.pop_back();
    }
    const Problem& last = samples.emplace_back(std::move(*next)).problem;
    next = first_on_kernel(last.smaller(), plan, device);
  }
  return samples;
}

}  // namespace warpsmith
