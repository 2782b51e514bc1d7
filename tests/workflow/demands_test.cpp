// What `replay` tells of a launch with no counters: its bytes, registers, spills and occupancy.
#include <numeric>

#include "workflow/validating.hpp"

namespace warpsmith::test {
namespace {

using testing::FieldsAre;
using testing::Optional;

class Demands : public Validating {
 protected:
  /// 1, 2, 3 and so on.
  static std::vector<float> ramp(std::size_t size) {
    std::vector<float> values(size);
    std::iota(values.begin(), values.end(), 1.0F);
    return values;
  }

  std::optional<Footprint> footprint(double limit_s = 600) const {
    Replayer replayer({{executable_path().parent_path() / "warpsmith", "replay-worker"}, folder, "cpu"});
    EXPECT_TRUE(replayer.validate_original().passed);
    return measure_footprint(replayer, limit_s);
  }

  static constexpr std::int64_t row_bytes = count * sizeof(float);
};

TEST_F(Demands, AnOutputCountsAlsoWhereItHeldTheAnswerAlready) {
  capture("out[i] = 2 * in[i];", {floats(1), floats(2)}, floats(2));
  EXPECT_THAT(footprint(), Optional(FieldsAre(row_bytes, row_bytes, 0)));
}

TEST_F(Demands, AnUpdateInPlaceCountsBothWaysAndAnUnusedArgumentNotAtAll) {
  capture("out[i] += 1;", {floats(1), floats(1)}, floats(1, 1));
  EXPECT_THAT(footprint(), Optional(FieldsAre(row_bytes, row_bytes, 0)));
}

TEST_F(Demands, OnlyThePartsOfAPoolThatAreUsedCount) {
  // It reads three rows far apart in the input, and a row of the output's own chunk.
  const std::vector<float> pool = ramp(1 << 20);
  std::vector<float> after = pool;
  for (int i = 0; i < count; ++i) after[i] = pool[i] + pool[i + 4096] + pool[i + 524288] + pool[i + 1024];
  capture("out[i] = in[i] + in[i + 4096] + in[i + 524288] + out[i + 1024];", {bytes_of(pool), bytes_of(pool)},
          bytes_of(after));
  EXPECT_THAT(footprint(), Optional(FieldsAre(4 * row_bytes, row_bytes, 0)));
  EXPECT_THAT(footprint(0), Optional(FieldsAre(0, row_bytes, 8 * mebibyte - row_bytes)));
}

TEST_F(Demands, AnInputOfZerosIsRead) {
  capture("out[i] = in[i] + 1;", {floats(0), floats(0)}, floats(0, 1));
  EXPECT_THAT(footprint(), Optional(FieldsAre(row_bytes, row_bytes, 0)));
}

TEST_F(Demands, TheBytesBetweenScatteredWritesAreUndecided) {
  std::vector<float> after(16 * count);
  for (int i = 0; i < count; ++i) after[16 * i] = static_cast<float>(i + 1);
  capture("out[16 * i] = in[i];", {floats(1), bytes_of(std::vector<float>(16 * count))}, bytes_of(after));
  EXPECT_THAT(footprint(), Optional(FieldsAre(row_bytes, 32 * count, 32 * count)));
}

TEST_F(Demands, ALaunchThatWritesNothingHasNoFootprint) {
  capture("if (in[i] == 0.5f) out[i] = 1;", {floats(1), floats(1)}, floats(1));
  EXPECT_FALSE(footprint().has_value());
}

TEST_F(Demands, ACpuTellsOnlySharedMemory) {
  capture("out[i] = 2 * in[i];", {floats(1), floats(0)}, floats(2));
  const LaunchDemands demands =
      run("local float staged[16]; staged[i % 16] = in[i ^ 1]; barrier(CLK_LOCAL_MEM_FENCE);"
          "out[i] = 2 * staged[(i ^ 1) % 16];",
          {}, TimingSettings{})
          .demands;
  EXPECT_EQ(demands.kernels.at("original").shape.shared_bytes, 0);
  const KernelDemands& variant = demands.kernels.at("variant");
  EXPECT_EQ(variant.shape.shared_bytes, 64);
  EXPECT_EQ(variant.shape.registers, not_known);
  EXPECT_EQ(variant.shape.local_bytes, not_known);
  EXPECT_FALSE(variant.occupancy.has_value());
}

TEST(Occupancy, FollowsFromRegistersAndFromStaticAndDynamicSharedMemory) {
  const auto occupancy = [](std::int64_t registers, std::int64_t dynamic_bytes, const char* arch) {
    return demands_of({{registers, 0, 16 * kibibyte}, {.block = {256, 1, 1}, .shared_bytes = dynamic_bytes}},
                      {.arch = arch})
        .occupancy;
  };
  EXPECT_THAT(occupancy(128, 0, "sm_90"), Optional(FieldsAre(2, 16, 0.25, OccupancyLimit::registers)));
  EXPECT_THAT(occupancy(32, 40 * kibibyte, "sm_90"),
              Optional(FieldsAre(4, 32, 0.5, OccupancyLimit::shared_memory)));
  EXPECT_FALSE(occupancy(32, 0, "sm_999").has_value());
}

}  // namespace
}  // namespace warpsmith::test
