#include "generate/typed_config.hpp"

#include "generate/generator.hpp"
#include "support/kinds.hpp"
#include "support/support.hpp"

namespace warpsmith {
namespace {

using testing::HasSubstr;

TEST(TypedConfig, TakesEveryNameThatAFamilyLists) {
  const DeviceInfo cpu{.id = "opencl:0", .arch = "cpu", .is_cpu = true, .compute_units = 4};
  for (const DeviceInfo& device : {test::hopper, cpu}) {
    for (const ElementType type : {ElementType::f32, ElementType::bf16}) {
      for (const std::string& name : ranked_configs({make_gemm(type, 100, 2000, 3000)}, device))
        EXPECT_EQ(typed_config(name), name);
    }
  }
}

TEST(TypedConfig, ForgivesCaseSpaceAndRepeats) {
  EXPECT_THAT(typed_configs({" Tiled_64X64x16\r", "MMA_64x64x32_w2x2_s4", "tiled_64x64x16"}),
              testing::ElementsAre("tiled_64x64x16", "mma_64x64x32_w2x2_s4"));
}

TEST(TypedConfig, RefusesAMisspellingWithItsFamilysExample) {
  const auto refusal = [](const char* text) {
    return test::error_of(ErrorKind::bad_input, [&] { typed_config(text); });
  };
  for (const char* text : {"", "fastest", "tiled", "tiled_64x64", "tiled_64x64x16_", "tiled-64x64x16"})
    EXPECT_THAT(refusal(text), HasSubstr("tiled_128x128x8")) << text;
  EXPECT_THAT(refusal("wgmma_64x64_solo_s4_c1x1_p2_swap"), HasSubstr("such as wgmma_128x256_coop_s4_c2x1;"));
  EXPECT_THAT(refusal("cpu_12x32"), HasSubstr("such as cpu_"));
}

}  // namespace
}  // namespace warpsmith
