// Fresh and nudged data keep to the captured data's domain.
#include "replay/oracle/trial_data.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <random>

#include "support/made_reproducer.hpp"
#include "worker/race_detector.hpp"

namespace warpsmith {
namespace {

using testing::AllOf;
using testing::AnyOf;
using testing::Each;
using testing::Ge;
using testing::Le;

const ValueType& f32 = *find_value_type("f32");

std::vector<float> floats_of(const std::string& bytes) {
  std::vector<float> values(bytes.size() / sizeof(float));
  std::memcpy(values.data(), bytes.data(), bytes.size());
  return values;
}

std::vector<float> uniform(float low, float high) {
  std::mt19937 random(1);
  std::vector<float> values(4000);
  for (float& value : values) value = std::uniform_real_distribution(low, high)(random);
  return values;
}

std::vector<float> fresh(const std::vector<float>& captured, Draw draw = Draw::whole_range) {
  return floats_of(fresh_data(&f32, test::bytes_of(captured), draw, 7));
}

TEST(FreshData, KeepsRangeOrderAndWholeness) {
  std::vector<float> values = uniform(2, 5);
  EXPECT_NE(fresh(values), values);
  EXPECT_THAT(fresh(values), Each(AllOf(Ge(2), Le(5))));
  EXPECT_THAT(fresh(values, Draw::lowest_third), Each(Le(3.2)));
  std::ranges::sort(values);
  EXPECT_TRUE(std::ranges::is_sorted(fresh(values)));
  values = uniform(0, 3);
  for (float& value : values) value = std::floor(value);
  EXPECT_THAT(fresh(values), Each(AnyOf(0, 1, 2)));
}

TEST(FreshData, LeavesMasksIndicesAndSizesAlone) {
  std::vector<float> values = uniform(-1, 1);
  values[3] = -INFINITY;
  values[4] = std::bit_cast<float>(12345);
  values[5] = std::bit_cast<float>(-2);
  EXPECT_EQ(test::bytes_of(fresh(values)).substr(12, 12), test::bytes_of(values).substr(12, 12));
  EXPECT_THAT(fresh({1024, 0.5F}), testing::ElementsAre(1024, AllOf(Ge(0.25), testing::Lt(0.5))));
  const std::string integers = test::bytes_of(values);
  EXPECT_EQ(fresh_data(find_value_type("i32"), integers, Draw::whole_range, 7), integers);
}

TEST(FreshData, ShufflesUnknownBytesOnlyIfTheyLookLikeFloats) {
  const std::string numbers = test::bytes_of(uniform(-1, 1));
  EXPECT_NE(fresh_data(nullptr, numbers, Draw::whole_range, 7), numbers);
  std::mt19937_64 random(1);
  for (const std::uint64_t mask : {0xffff'0000'ffffUL, 0x7fff'ffff'ff00UL, ~0UL}) {
    std::vector<std::uint64_t> words(1000);
    for (std::uint64_t& word : words) word = random() & mask;
    EXPECT_EQ(fresh_data(nullptr, test::bytes_of(words), Draw::whole_range, 7), test::bytes_of(words));
  }
}

TEST(Nudges, MirrorEachOtherAcrossPowersOfTwo) {
  const std::vector<float> values = uniform(0.9995F, 1.0005F);
  const auto moved = [&](bool mirrored) {
    return floats_of(nudged_data(f32, test::bytes_of(values), {.shift = 10, .mirrored = mirrored}));
  };
  const std::vector<float> one = moved(false), other = moved(true);
  for (std::size_t i = 0; i < values.size(); ++i) {
    EXPECT_THAT(std::abs(one[i] - values[i]), AllOf(Ge(0x1p-14 - 0x1p-23), Le(0x1p-12)));
    EXPECT_NEAR(one[i] - values[i], values[i] - other[i], 0x1p-23);
  }
}

TEST(RaceLog, NamesBothAccessesOfComputeSanitizersFirstHazard) {
  const char* log =
      "========= COMPUTE-SANITIZER\n"
      "========= Error: Race reported between Write access at k(float *)+0x70 in /demo/k.cu:7\n"
      "=========     and Read access at k(float *)+0x90 in /demo/k.cu:9 [128 hazards]\n"
      "========= RACECHECK SUMMARY: 1 hazard displayed (1 error, 0 warnings)\n";
  EXPECT_THAT(read_race_log(log),
              testing::ElementsAre(testing::Pair("a data race in shared memory",
                                                 " between a write at k.cu:7 and a read at k.cu:9")));
  EXPECT_THAT(read_race_log("a kernel printed: Race reported between friends\n\n"), testing::IsEmpty());
}

}  // namespace
}  // namespace warpsmith
