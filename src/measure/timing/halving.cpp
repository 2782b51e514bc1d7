#include "measure/timing/halving.hpp"

#include <algorithm>
#include <numeric>

#include "base/stopwatch.hpp"
#include "stats/stats.hpp"

namespace warpsmith {
namespace {

/// Every round takes about as long, so the closer the field, the more samples tell it apart.
constexpr double round_ns = 15e6;
/// A median of three survives one interruption.
constexpr double min_turns = 3;
constexpr double max_turns = 32;
constexpr double far_behind = 1.25;

/// The better half of `field`, the leader first. All have taken the same turns, so their medians compare.
std::vector<std::size_t> survivors(std::vector<std::size_t> field, const Heats& heats) {
  const auto time_ns = [&](std::size_t i) { return median(heats.samples_ns[i]); };
  std::ranges::stable_sort(field, {}, time_ns);
  field.resize((field.size() + 1) / 2);
  const double limit_ns = far_behind * time_ns(field.front());
  std::erase_if(field, [&](std::size_t i) { return time_ns(i) > limit_ns; });
  return field;
}

}  // namespace

Heats race_by_halving(const std::vector<const Batch*>& batches, double budget_s, Monitor& monitor) {
  const Stopwatch watch;
  Heats heats{.samples_ns = std::vector<std::vector<double>>(batches.size())};
  std::vector<std::size_t> field(batches.size());
  std::iota(field.begin(), field.end(), 0);
  do {
    std::vector<const Batch*> running;
    double turn_ns = 0;
    for (const std::size_t i : field) {
      running.push_back(batches[i]);
      turn_ns += batches[i]->best_ns().value_or(round_ns) * batches[i]->launches();
    }
    const auto turns = static_cast<std::int64_t>(std::clamp(round_ns / turn_ns, min_turns, max_turns));
    const auto samples_ns = sample_interleaved(running, {.warmup_turns = 0, .samples = turns}, monitor);
    for (std::size_t i = 0; i < field.size(); ++i)
      std::ranges::copy(samples_ns[i], std::back_inserter(heats.samples_ns[field[i]]));
    field = survivors(field, heats);
  } while (field.size() > 1 && watch.seconds() < budget_s);
  heats.winner = field.front();
  return heats;
}

}  // namespace warpsmith
