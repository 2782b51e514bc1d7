// Seeded simulations of the error rates that docs/reference/compare.md states.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <random>

#include "compare/runs.hpp"

namespace warpsmith {
namespace {

struct Scenario {
  int cases;
  int rounds;
  double drift;  ///< The standard deviation of a round's level, as a share.
  int trials;
  double least_caught;
};

class Machine {
 public:
  explicit Machine(const Scenario& scenario) : scenario_(scenario) {}

  /// Samples scatter by 1%, and one in twenty is half as long again. The first case takes `factor` times as
  /// long.
  Run measure(double factor) {
    Run run;
    for (int round = 1; round <= scenario_.rounds; ++round) {
      for (int i = 0; i < scenario_.cases; ++i) {
        const double level = (i == 0 ? factor : 1) * std::exp(scenario_.drift * normal_(random_));
        std::vector<double> samples(20);
        for (double& sample : samples)
          sample = level * (1 + 0.01 * normal_(random_)) * (random_() % 20 == 0 ? 1.5 : 1);
        run.records.push_back({.problem = std::to_string(i), .round = round, .times_ns = std::move(samples)});
      }
    }
    return run;
  }

 private:
  Scenario scenario_;
  std::mt19937 random_{1};
  std::normal_distribution<double> normal_;
};

bool misses(const Pair& pair) { return pair.interval->low > 1 || pair.interval->high < 1; }

class Simulation : public testing::TestWithParam<Scenario> {};

TEST_P(Simulation, KeepsTheStatedErrorRates) {
  const Scenario scenario = GetParam();
  Machine machine(scenario);
  double alarms = 0;
  double missed = 0;
  double caught = 0;
  for (int trial = 0; trial < scenario.trials; ++trial) {
    const test::Measured baseline = machine.measure(1);
    const Comparison unchanged = compare_runs(baseline, machine.measure(1), {});
    alarms += unchanged.failures().empty() ? 0 : 1;
    missed += std::ranges::any_of(unchanged.pairs, misses) ? 1 : 0;
    caught += compare_runs(baseline, machine.measure(1.08), {}).pairs[0].fails ? 1 : 0;
  }
  fmt::print(
      "{} cases, {} rounds, drift {}, {} trials: {} false alarms, {} with a missed interval, {} caught\n",
      scenario.cases, scenario.rounds, scenario.drift, scenario.trials, alarms, missed, caught);
  // A count may pass its expectation by two of its own standard deviations.
  const auto allowed = [&](double rate) {
    return rate * scenario.trials + 2 * std::sqrt(rate * scenario.trials);
  };
  EXPECT_LE(alarms, allowed(family_error_rate / 2));
  EXPECT_LE(missed, allowed(family_error_rate));
  EXPECT_GE(caught, scenario.least_caught * scenario.trials);
}

INSTANTIATE_TEST_SUITE_P(Compare, Simulation,
                         testing::Values(Scenario{20, 1, 0, 400, 0.95}, Scenario{20, 3, 0.005, 400, 0.95},
                                         Scenario{20, 5, 0.01, 400, 0.95}, Scenario{20, 3, 0.02, 400, 0.1},
                                         Scenario{20, 3, 0.05, 400, 0}, Scenario{300, 1, 0, 100, 0.95},
                                         Scenario{300, 5, 0.01, 100, 0.95}, Scenario{300, 3, 0.05, 100, 0}),
                         [](const auto& each) {
                           return fmt::format("Cases{}Rounds{}Drift{:.0f}", each.param.cases,
                                              each.param.rounds, 1000 * each.param.drift);
                         });

}  // namespace
}  // namespace warpsmith
