// The host's side of the `planes` family.
#include "conv_configs.hpp"
#include "generate/core/config_name.hpp"
#include "generate/typed_config.hpp"

namespace warpsmith {
namespace {

using test::conv_of, test::hopper;

TEST(Planes, ASlabHoldsAllThatAnyRunOfPixelsReads) {
  for (int index = 0; index < 300; ++index) {
    const auto [conv, config] = test::planes_case(index, hopper);
    const PlanesProduct product = planes_product(plain(conv));
    const SlabShape slab = slab_shape(*parse_planes_config(config), product);
    const Walk& walk = product.walk;
    const std::int64_t plane = walk.per_image.value;
    std::vector<std::int64_t> origins;
    origins.reserve(plane + slab.pixels);
    for (std::int64_t pixel = 0; pixel < plane + slab.pixels; ++pixel) {
      origins.push_back(pixel / plane * product.plane_chunks * 8 +
                        pixel % plane / walk.per_row.value * walk.down.stride * product.source.w +
                        pixel % walk.per_row.value * walk.across.stride);
    }
    const std::int64_t reach = product.tap_offset(product.taps() - 1) + product.most_shift;
    for (std::int64_t first = 0; first < plane; ++first) {
      const std::span run = std::span(origins).subspan(first, slab.pixels);
      const auto [least, most] = std::ranges::minmax(run);
      const std::int64_t start = run.front() - slab.before;
      const std::int64_t end = run.back() + slab.after;
      // The start may be the last element of its chunk.
      ASSERT_TRUE(start <= least && most + reach <= end && (end - start + 7) / 8 < slab.chunks)
          << config << " at pixel " << first << " of " << conv.line();
    }
  }
}

TEST(Planes, TheModelChoosesThemWhereTmaCannotAddressThePlanes) {
  for (const char* direction : {"1", "2", "4"}) {
    const Conv conv =
        conv_of(fmt::format("convfp16 -F {} -n 256 -c 1024 -k 256 -H 14 -W 14 -y 1 -x 1", direction));
    const std::vector<Estimate> ranked = ranked_estimates({conv}, hopper);
    EXPECT_EQ(family_of(ranked.front().config), "planes");
    const std::vector<std::string> tried = shortlist(ranked, default_shortlist);
    EXPECT_EQ(tried.front(), ranked.front().config);
    EXPECT_THAT(tried, testing::Contains(testing::StartsWith("planes_")).Times(testing::Ge(4)));
  }
}

TEST(Planes, TheImagesStayWhereTheyAre) {
  const auto workspace_bytes = [](std::string_view line, const std::string& config) {
    return plan_problem({conv_of(line)}, hopper, config).workspace_bytes;
  };
  const std::string config = "planes_128x128_coop_s4_c1x1_d64x2";
  EXPECT_EQ(workspace_bytes("convfp16 -F 1 -n 64 -c 512 -k 128 -H 7 -W 7 -y 1 -x 1", config), 0);
  EXPECT_EQ(workspace_bytes("convfp16 -F 2 -n 64 -c 128 -k 64 -H 14 -W 14 -y 3 -x 3 -p 1 -q 1", config),
            128 * 64 * 9 * 2);
  EXPECT_EQ(
      workspace_bytes("convfp16 -F 4 -n 64 -c 64 -k 128 -H 57 -W 57 -y 3 -x 3 -u 2 -v 2", config + "_r3"),
      3 * 64 * 9 * 128 * 4);
}

TEST(Planes, NamesAreReadWhole) {
  EXPECT_EQ(typed_config(" Planes_128x256_coop_s4_c2x1_d64x3_r12"), "planes_128x256_coop_s4_c2x1_d64x3_r12");
  for (const char* name : {"planes", "planes_128x256_coop_s4_c2x1", "planes_128x256_coop_s4_c2x1_d64",
                           "planes_128x256_coop_s4_c2x1_swap_d64x3", "planes_128x256_coop_s4_c2x1_d64x3_r1"})
    EXPECT_FALSE(parse_planes_config(name)) << name;
}

TEST(Planes, RefusalsSayWhy) {
  const std::string layer = " -n 2 -c 64 -k 64 -H 7 -W 7";
  const std::string tile = "planes_128x128_coop_s4_c1x1";
  test::expect_refusals({{"conv -F 1" + layer, tile + "_d64x2", "f16 and bf16"},
                         {"convint8 -F 1" + layer, tile + "_d64x2", "f16 and bf16"},
                         {"convfp16 -F 1 -g 2" + layer, tile + "_d64x2", "one group"},
                         {"convfp16 -F 1 -O NHWC" + layer, tile + "_d64x2", "NCHW"},
                         {"convfp16 -F 2 -u 2" + layer, tile + "_d64x2", "stride of 1"},
                         {"convfp16 -F 1 -y 7 -x 7" + layer, tile + "_d64x2", "32 taps"},
                         {"convfp16 -F 4 -y 5 -x 5" + layer, tile + "_d64x2", "16 taps"},
                         {"convfp16 -F 1 -n 2 -c 3 -k 64 -H 7 -W 7", tile + "_d64x2", "multiple of 16 bytes"},
                         {"convfp16 -F 1 -n 2 -c 8 -k 8 -H 2000 -W 2000", tile + "_d64x2", "million pixels"},
                         {"convfp16 -F 1 -n 2000 -c 8 -k 8 -H 1000 -W 1000", tile + "_d64x2", "30 bits"},
                         {"convfp16 -F 1 -n 2 -c 8 -k 8 -H 8 -W 2000", tile + "_d16x2", "a slab's rows"},
                         {"convfp16 -F 1" + layer, "planes_64x64_solo_s4_c1x1_d64x2", "coop"},
                         {"convfp16 -F 4" + layer, "planes_128x128_ping_s4_c1x1_d64x2", "coop"},
                         {"convfp16 -F 1" + layer, "planes_256x256_coop_s2_c1x1_d64x2", "up to 128"},
                         {"convfp16 -F 1" + layer, tile + "_d0x2", "16, 32 or 64 channels"},
                         {"convfp16 -F 4" + layer, tile + "_d32x2", "64, 128 or 256 pixels"},
                         {"convfp16 -F 1" + layer, tile + "_d64x1", "2 to 32"},
                         {"convfp16 -F 1" + layer, tile + "_d64x30", "shared memory"},
                         {"convfp16 -F 1" + layer, tile + "_d64x2_r2", "only backward-weight"},
                         {"convfp16 -F 4" + layer, tile + "_d64x2_r2", "too few for 2 parts"}});
}

}  // namespace
}  // namespace warpsmith
