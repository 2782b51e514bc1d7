// The host's side of the `stem` family.
#include "conv_configs.hpp"
#include "generate/conv/stem/stem_window.hpp"
#include "generate/core/config_name.hpp"
#include "generate/typed_config.hpp"

namespace warpsmith {
namespace {

using test::conv_of, test::hopper;

TEST(Stem, AFirstLayerIsOneLaunchWithNoCopy) {
  for (const char* layout : {"NCHW", "NHWC"}) {
    for (const char* shape : {"-H 224 -W 224 -y 7 -x 7 -p 3 -q 3 -u 2 -v 2",
                              "-H 230 -W 230 -y 7 -x 7 -u 2 -v 2", "-H 224 -W 224 -y 3 -x 3 -p 1 -q 1"}) {
      const Conv conv =
          conv_of(fmt::format("convfp16 -F 1 -I {0} -f {0} -O {0} -n 256 -c 3 -k 64 {1}", layout, shape));
      const KernelPlan plan = plan_problem({conv}, hopper);
      EXPECT_EQ(family_of(plan.config), "stem") << conv.line();
      EXPECT_EQ(plan.launches.size(), 1);
      EXPECT_EQ(plan.workspace_bytes, 0);
    }
  }
}

TEST(Stem, ARunStartsOnAWordIfEveryPixelsCan) {
  const std::string layer = "convfp16 -F 1 -I NHWC -n 2 -c 3 -k 64 -H 32 -W 32 -y 7 -x 7 -q 3";
  const StemWindow even = stem_window(conv_of(layer + " -v 2"));
  // Nine elements of padding, and one more to reach a word.
  EXPECT_EQ(even.margin - even.start, 10);
  EXPECT_EQ(even.groups(), 7 * 3);
  const StemWindow odd = stem_window(conv_of(layer));
  EXPECT_FALSE(odd.pairs);
  EXPECT_EQ(odd.margin - odd.start, 9);
}

TEST(Stem, NamesAreReadWhole) {
  EXPECT_EQ(typed_config(" Stem_s4_b3"), "stem_s4_b3");
  for (const char* name : {"stem", "stem_s4", "stem_b3_s4", "stem_s4_b3_r2"})
    EXPECT_FALSE(parse_stem_config(name)) << name;
}

TEST(Stem, RefusalsSayWhy) {
  const std::string layer = " -n 2 -c 3 -k 64 -H 32 -W 32 -p 1 -q 1";
  const std::string usual = "stem_s3_b2";
  test::expect_refusals({{"convtf32 -F 1" + layer, usual, "f16 and bf16"},
                         {"convfp16 -F 2" + layer, usual, "forward and backward-weight"},
                         {"convfp16 -F 1 -n 2 -c 4 -k 64 -g 2", usual, "one group"},
                         {"convfp16 -F 1 -f CHWN" + layer, usual, "NCHW and NHWC"},
                         {"convfp16 -F 1 -u 200" + layer, usual, "up to 128"},
                         {"convfp16 -F 1 -y 11 -x 11" + layer, usual, "256 elements"},
                         {"convfp16 -F 1 -n 2 -c 12 -k 64 -H 32 -W 32 -p 1 -q 1", usual, "256 elements"},
                         {"convfp16 -F 1 -n 2 -c 3 -k 64 -H 33 -W 33", usual, "4 bytes"},
                         {"convfp16 -F 1 -n 2 -c 3 -k 64 -H 32 -W 32", usual, "16 bytes"},
                         {"convfp16 -F 1 -n 1 -c 3 -k 8 -H 20000 -W 20000 -p 1 -q 1", usual, "30 bits"},
                         {"convfp16 -F 1" + layer, "stem_s1_b2", "2 to 16"},
                         {"convfp16 -F 1" + layer, "stem_s3_b0", "registers"},
                         {"convfp16 -F 4 -y 7 -x 3" + layer, "stem_s3_b4", "registers"},
                         {"convfp16 -F 4" + layer, "stem_s16_b2", "shared memory"}});
}

}  // namespace
}  // namespace warpsmith
