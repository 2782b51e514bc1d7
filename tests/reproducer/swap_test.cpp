// Grid formulas, what makes a launch new, and which launches `swap` checks.
#include <nlohmann/json.hpp>

#include "core/check_ledger.hpp"
#include "support/support.hpp"

namespace warpsmith::agent {
namespace {

using enum LaunchFate;
using Role = ScalarField::Role;

Dim3 grid_from(std::string_view text, const Dim3& original = {7, 4, 3}) {
  const ShapeRule sent = Json(ShapeRule{.grid = GridRule::read(text)}).get<ShapeRule>();
  return sent.apply({.grid = original}).grid;
}

TEST(GridRule, IsFixedOrAFormulaThatRoundsUp) {
  EXPECT_EQ(grid_from("16x2"), (Dim3{16, 2, 1}));
  EXPECT_EQ(grid_from("16,2"), (Dim3{16, 2, 1}));
  EXPECT_EQ(grid_from("x/2"), (Dim3{4, 4, 3}));
  EXPECT_EQ(grid_from("( X / 2 * 3, 2*y )"), (Dim3{12, 8, 3}));
  EXPECT_EQ(grid_from("y,x"), (Dim3{4, 7, 3}));
  EXPECT_EQ(grid_from("x*y*z,1,1"), (Dim3{84, 1, 1}));
  EXPECT_TRUE(GridRule::read("16x2").value().is_fixed());
  EXPECT_FALSE(GridRule::read("16,y").value().is_fixed());
}

TEST(GridRule, RefusesWhatIsMalformedOrTooLarge) {
  for (const char* text : {"", "x/0", "x/", "/2", "x+1", "x/-2", "w", "x,y,z,x", "x/2x4", "0", "(x", "x/1.5"})
    EXPECT_FALSE(GridRule::read(text)) << text;
  for (const char* text : {"x*2", "x*x*x*x"})
    test::error_of(ErrorKind::bad_input, [&] { grid_from(text, {INT32_MAX, 1, 1}); });
}

template <typename... Values>
std::string bytes_of(const Values&... values) {
  return (std::string(reinterpret_cast<const char*>(&values), sizeof values) + ...);
}

constexpr std::uint64_t pool = 0x7f0000000000;
constexpr std::uint64_t other_pool = 0x7f0100000000;

/// Of a launch of 256 threads.
LaunchKey key(std::vector<std::string> values, const std::vector<ScalarField>& scalars = {},
              std::uint64_t pool_bytes = 1 << 20) {
  const Allocations allocations{{pool, {pool_bytes}}, {other_pool, {1 << 20}}};
  return key_of({.block = {256, 1, 1}}, with_pointers(std::move(values), allocations), scalars);
}

TEST(LaunchKey, HoldsThePointersAliasingAndAlignmentButNotTheirAddresses) {
  const auto of = [](std::uint64_t in, std::uint64_t out) { return key({bytes_of(in), bytes_of(7, out)}); };
  EXPECT_EQ(of(pool, other_pool), of(other_pool + 512, pool + 64));
  EXPECT_EQ(of(pool, pool), of(other_pool, other_pool));
  const std::set<std::string> kinds{of(pool, other_pool).kind,     of(pool, pool).kind,
                                    of(pool, pool + 16).kind,      of(pool + 16, pool).kind,
                                    of(pool + 4, other_pool).kind, of(pool, 0).kind};
  EXPECT_EQ(kinds.size(), 6);
  // Tensors far apart in one pool make a new launch of the same kind.
  EXPECT_EQ(of(pool, pool + 4096).kind, of(pool, other_pool).kind);
  EXPECT_NE(of(pool, pool + 4096), of(pool, pool + 8192));
}

TEST(LaunchKey, TakesForASizeWhateverCouldBeOne) {
  const auto same_kind = [](const std::string& a, const std::string& b,
                            const std::vector<ScalarField>& scalars, std::uint64_t pool_bytes = 1 << 20) {
    const LaunchKey first = key({a, bytes_of(pool)}, scalars, pool_bytes);
    const LaunchKey second = key({b, bytes_of(pool)}, scalars, pool_bytes);
    EXPECT_NE(first, second);
    return first.kind == second.kind;
  };
  EXPECT_FALSE(same_kind(bytes_of(-1), bytes_of(-7), {}));
  EXPECT_FALSE(same_kind(bytes_of('a'), bytes_of('b'), {}));
  EXPECT_FALSE(same_kind(bytes_of(64, 0.5F), bytes_of(65, 0.5F), {}));
  EXPECT_TRUE(same_kind(bytes_of(64, 0.5F), bytes_of(64, 0.25F), {}));
  EXPECT_FALSE(same_kind(bytes_of(1'000'000'000), bytes_of(1'000'000'001), {}, std::uint64_t{1} << 31U));
  EXPECT_FALSE(same_kind(bytes_of(1'000'000'000), bytes_of(1'000'000'001), {{0, 0, 4, Role::integer}}));
  EXPECT_TRUE(same_kind(bytes_of(1), bytes_of(2), {{0, 0, 4, Role::any_value}, {0, 0, 4, Role::integer}}));
  EXPECT_TRUE(same_kind(bytes_of(0.1), bytes_of(0.2), {{0, 0, 8, Role::real, 11}}));
  EXPECT_TRUE(
      same_kind(bytes_of(0x9e3779b97f4a7c15), bytes_of(0x3c6ef372fe94f82a), {{0, 0, 8, Role::integer}}));
}

LaunchKey launch(int size, float rate) {
  return key({bytes_of(size), bytes_of(rate)}, {{0, 0, 4, Role::integer}, {1, 0, 4, Role::real, 8}});
}

TEST(LaunchKey, PartsFloatsAtZeroOneAndInfinity) {
  std::set<std::string> ranges;
  for (const float rate : {0.F, 1e-9F, 0.99F, 1.F, 1.01F, 1e9F, -0.5F, -1.F, -2.F, INFINITY})
    ranges.insert(launch(1, rate).ranges);
  EXPECT_EQ(ranges.size(), 8);
}

/// A ledger whose checks take a set time and give a set verdict.
struct Checks {
  LaunchFate meet(const LaunchKey& key) {
    if (const std::optional<LaunchFate> fate = ledger.decide(key, false)) return *fate;
    ledger.record(key, verdict, duration_s);
    spent_s += duration_s;
    return verdict;
  }

  std::map<LaunchFate, int> decay(int launches) {
    std::map<LaunchFate, int> fates;
    for (int step = 0; step < launches; ++step)
      ++fates[meet(launch(64, 0.5F / static_cast<float>(step + 1)))];
    return fates;
  }

  double duration_s;
  LaunchFate verdict = passed;
  CheckLedger ledger{10};
  double spent_s = 0;
};

TEST(CheckLedger, ChangingFloatsStayWithinTheBudgetAndAreReplaced) {
  for (const double duration_s : {0.1, 1.0, 2.0, 3.0}) {
    Checks checks{duration_s};
    EXPECT_GE(checks.decay(10'000)[replaced_by_likeness], 9950);
    EXPECT_LE(checks.spent_s, 10);
  }
}

TEST(CheckLedger, AShortProgramHasNothingReplacedThatWasNotChecked) {
  EXPECT_THAT(Checks{3}.decay(30),
              testing::UnorderedElementsAre(std::pair(passed, 3), std::pair(between_checks, 27)));
}

TEST(CheckLedger, LikenessCoversNoOtherSizeNorRangeNorAScalarThatNeverVaried) {
  Checks checks{3};
  checks.decay(100);
  EXPECT_EQ(checks.meet(launch(64, 0.3F)), replaced_by_likeness);
  for (const LaunchKey& other : {launch(65, 0.5F), launch(64, -0.3F), launch(64, 0), launch(64, 2)})
    EXPECT_EQ(checks.meet(other), out_of_time);

  Checks one_rate{3};
  for (const int size : {1, 2, 3}) one_rate.meet(launch(size, 0.5F));
  for (int i = 0; i < 100; ++i) ASSERT_EQ(one_rate.meet(launch(1, 0.25F)), out_of_time);
}

TEST(CheckLedger, KeepsTimeForChecksLateInTheProgram) {
  Checks checks{1};
  EXPECT_EQ(checks.decay(20)[passed], 5);
  EXPECT_EQ(checks.decay(300)[passed], 4);
}

TEST(CheckLedger, SlowChecksAreFew) {
  EXPECT_EQ(Checks{12}.decay(100)[passed], 3);
  EXPECT_EQ(Checks{60}.decay(100)[passed], 1);
}

TEST(CheckLedger, AnInconclusiveCheckClearsNothingAndIsTriedAgain) {
  Checks checks{1, inconclusive};
  std::map<LaunchFate, int> fates;
  for (int i = 0; i < 20; ++i) ++fates[checks.meet(launch(64, 0.5F))];
  EXPECT_THAT(fates, testing::UnorderedElementsAre(std::pair(inconclusive, 7), std::pair(unproven, 13)));
  checks.verdict = passed;
  for (int i = 20; i < 33; ++i) checks.meet(launch(64, 0.5F));
  EXPECT_EQ(checks.meet(launch(64, 0.5F)), replaced);
}

TEST(CheckLedger, ALaunchInAGraphIsNeverChecked) {
  Checks checks{1};
  EXPECT_EQ(checks.ledger.decide(launch(64, 0.5F), true), in_graph);
  checks.meet(launch(64, 0.5F));
  EXPECT_EQ(checks.ledger.decide(launch(64, 0.5F), true), replaced);
  EXPECT_EQ(checks.ledger.decide(launch(64, 0.25F), true), in_graph);
}

}  // namespace
}  // namespace warpsmith::agent
