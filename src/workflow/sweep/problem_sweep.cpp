#include "workflow/sweep/problem_sweep.hpp"

#include <algorithm>

#include "base/text/strings.hpp"
#include "device/runtimes.hpp"
#include "tuning/tuning_db.hpp"

namespace warpsmith {
namespace {

/// Half a second to compile and sample, and the reference's arithmetic and traffic. It is whole numbers, so
/// that every machine gets the same shards, and capped, so that sums cannot overflow.
std::int64_t estimated_cost_us(const Problem& problem) {
  constexpr std::int64_t most_us = 3'600'000'000;
  return std::min(
      500'000 + problem.signature().flops / 2'000'000 + problem.signature().moved_bytes() / 20'000, most_us);
}

}  // namespace

void require_same_device(const DeviceInfo& chosen, const DeviceInfo& opened) {
  if (opened.name != chosen.name || opened.uuid != chosen.uuid)
    fail(ErrorKind::missing, "{} is {} here, but {} in a new process", chosen.id, chosen.name, opened.name);
}

std::vector<DeviceInfo> devices_like(const DeviceInfo& first, const Warn& warn) {
  std::vector<DeviceInfo> devices{first};
  for (const DeviceInfo& other : list_devices(split(first.id, ':').front())) {
    if (other.id == first.id) continue;
    const auto twin = std::ranges::find(devices, other.uuid, &DeviceInfo::uuid);
    if (!other.uuid.empty() && twin != devices.end()) {
      warn(fmt::format("{} is left out: it is the same hardware as {}", other.id, twin->id));
    } else if (tuning_key(other) != tuning_key(first)) {
      warn(fmt::format("{} is left out: it is {}, and {} is {}", other.id, other.name, first.id, first.name));
    } else {
      devices.push_back(other);
    }
  }
  return devices;
}

SweepPlan plan_problems(const std::string& command, const std::vector<CountedProblem>& cases,
                        const std::optional<Shard>& shard, const TimingSettings& timing) {
  SweepPlan plan{.command = command, .shard = shard};
  std::vector<std::int64_t> costs;
  for (const auto& [problem, count] : cases) {
    plan.cases.push_back({problem.line(), count});
    costs.push_back(estimated_cost_us(problem));
  }
  assign_shards(plan, costs);
  const auto if_given = [](std::optional<std::int64_t> value) { return value ? std::to_string(*value) : ""; };
  plan.method = {{"--iterations", if_given(timing.stop.samples)},
                 {"--warmup", if_given(timing.stop.warmup_turns)},
                 {"--sample-time", fmt::format("{}", timing.stop.budget_s)},
                 {"--retries", std::to_string(timing.retries)}};
  return plan;
}

}  // namespace warpsmith
