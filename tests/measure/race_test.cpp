#include "measure/timing/race.hpp"

#include <random>

#include "support/support.hpp"

namespace warpsmith {
namespace {

/// Takes no time, but reports `typical_ns` with 1% of noise, and ten times that first if `interrupted`.
class Imagined final : public Recording {
 public:
  Imagined(double typical_ns, bool interrupted, std::size_t seed)
      : noise_(typical_ns, 0.01 * typical_ns), interrupted_(interrupted), random_(seed) {}
  double run() override { return noise_(random_) * (std::exchange(interrupted_, false) ? 10 : 1); }

 private:
  std::normal_distribution<double> noise_;
  bool interrupted_;
  std::mt19937 random_;
};

constexpr std::size_t contenders = 30;
constexpr std::size_t best = 17;

/// Each is 3% slower than the one before, starting from the best, which is also interrupted once.
Race race(double budget_s) {
  std::vector<Batch> batches;
  batches.reserve(contenders);
  std::vector<const Batch*> field;
  for (std::size_t i = 0; i < contenders; ++i) {
    const auto place = static_cast<double>((i + contenders - best) % contenders);
    batches.emplace_back(std::make_unique<Imagined>(4e5 * (1 + 0.03 * place), i == best, i), 8);
    field.push_back(&batches.back());
  }
  Monitor unwatched;
  return race_by_halving(field, budget_s, unwatched);
}

TEST(Halving, FindsTheFastestAndDropsTheSlowEarly) {
  const Race heats = race(100);
  EXPECT_EQ(heats.winner, best);
  EXPECT_EQ(heats.samples_ns[best - 1].size(), 3);
  EXPECT_GT(heats.samples_ns[best].size(), 20);
}

TEST(Halving, RunsOneRoundWhenTheBudgetIsSpent) {
  EXPECT_THAT(race(0).samples_ns, testing::Each(testing::SizeIs(3)));
}

}  // namespace
}  // namespace warpsmith
