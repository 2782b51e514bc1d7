// Which configurations the sweeps of convolutions try.
#pragma once

#include <map>
#include <set>

#include "generate/conv/gather/gather_conv.hpp"
#include "generate/conv/im2col/im2col_model.hpp"
#include "generate/conv/planes/planes_model.hpp"
#include "generate/generator.hpp"
#include "support/conv_cases.hpp"
#include "support/kinds.hpp"
#include "support/support.hpp"

namespace warpsmith::test {

/// Each case is a line, a configuration that Hopper must refuse for it, and part of the reason.
inline void expect_refusals(const std::vector<std::array<std::string, 3>>& cases) {
  for (const auto& [line, config, reason] : cases) {
    const Conv conv = conv_of(line);
    const std::string& name = config;
    EXPECT_THAT(error_of(ErrorKind::unsupported, [&] { plan_problem({conv}, hopper, name); }),
                testing::HasSubstr(reason))
        << config << " for " << line;
  }
}

/// The same on every machine of a kind, so that a compile test can fill the kernel cache for a GPU.
inline Conv sweep_case(int index, bool is_small) {
  using enum ElementType;
  std::mt19937 random(index);
  constexpr auto types = std::to_array<InputType>({f16, f32, bf16, i8, f16, tf32, f16x3, bf16});
  return random_conv(types.at(random() % types.size()), random, is_small ? 1 : 1 + index % 3 * 2);
}

/// The first configuration of each family that can run it.
inline std::vector<std::string> first_of_each_family(const Conv& conv, const DeviceInfo& device) {
  std::set<std::string> families;
  std::vector<std::string> firsts;
  for (const std::string& config : ranked_configs({conv}, device)) {
    if (families.insert(config.substr(0, config.find('_'))).second) firsts.push_back(config);
  }
  return firsts;
}

/// Under CUDA, one for each implicit GEMM of the many that its model considers and may never put first.
inline std::vector<std::string> unlikely_configs(const Conv& conv, int seed, const DeviceInfo& device) {
  std::vector<std::string> configs;
  const auto add_one = [&](const auto& all) {
    if (!all.empty()) configs.push_back(name(all[std::mt19937(seed)() % all.size()]));
  };
  add_one(im2col_configs(plain(conv), device));
  add_one(planes_configs(plain(conv), device));
  add_one(gather_configs(plain(conv), device));
  return configs;
}

inline std::vector<std::string> sweep_configs(const Conv& conv, int seed, const DeviceInfo& device) {
  std::vector<std::string> configs = first_of_each_family(conv, device);
  std::ranges::copy(unlikely_configs(conv, seed, device), std::back_inserter(configs));
  return configs;
}

/// The general sweep seldom draws what `planes` takes, or enough of it to go round a ring.
inline std::pair<Conv, std::string> planes_case(int index, const DeviceInfo& device) {
  std::mt19937 random(index);
  for (;;) {
    Conv conv = random_conv(index % 4 == 0 ? ElementType::bf16 : ElementType::f16, random);
    conv.in_layout = conv.out_layout = ConvLayout::nchw;
    if (index % 6 == 5) {
      // Few of the drawn filters have one tap.
      for (ConvAxis* axis : {&conv.h, &conv.w})
        *axis = {.input = axis->input, .stride = index % 12 == 5 ? 2 : 1};
    }
    conv.n *= 1 + static_cast<std::int64_t>(random() % 6);
    (random() % 2 == 0 ? conv.c : conv.k) *= 1 + static_cast<std::int64_t>(random() % 6);
    const std::vector<PlanesConfig> configs = planes_configs(plain(conv), device);
    if (configs.empty() || conv.signature().flops > 1e8) continue;
    PlanesConfig config = configs[random() % configs.size()];
    if (random() % 2 == 0) config.slabs = config.tile.stages = 2;
    return {conv, name(config)};
  }
}

/// Nor does it draw many images with few channels, or any with several segments in a row.
inline std::pair<Conv, std::string> stem_case(int index, const DeviceInfo& device) {
  std::mt19937 random(index);
  for (;;) {
    Conv conv = plain(random_conv(index % 4 == 0 ? ElementType::bf16 : ElementType::f16, random));
    conv.groups = 1;
    conv.c = 1 + static_cast<std::int64_t>(random() % (index % 3 == 0 ? 12 : 4));
    conv.k *= 1 + static_cast<std::int64_t>(random() % 3);
    conv.w.input += static_cast<std::int64_t>(random() % 200);
    std::vector<std::string> configs = ranked_configs({conv}, device);
    std::erase_if(configs, [](const std::string& config) { return !config.starts_with("stem_"); });
    if (!configs.empty() && conv.signature().flops < 3e7) return {conv, configs[random() % configs.size()]};
  }
}

using DrawCase = std::pair<Conv, std::string> (*)(int index, const DeviceInfo& device);

/// Small layers that reach each way of moving the data, with a configuration that takes it.
inline std::vector<std::pair<std::string, std::string>> arrangement_cases() {
  const std::string last = "-I NHWC -f NHWC -O NHWC ";
  const std::string stem = "-n 2 -c 3 -k 64 -H 24 -W 32 -y 7 -x 7 -p 3 -q 3 -u 2 -v 2";
  const std::string window = "-n 3 -c 24 -k 72 -H 8 -W 12 -y 3 -x 3 -p 1 -q 1";
  const std::string halving = "-n 3 -c 72 -k 80 -H 13 -W 14 -y 1 -x 1 -u 2 -v 2";
  const std::string pointwise = "-n 3 -c 72 -k 80 -y 1 -x 1";
  const std::string tile = "im2col_64x64_solo_s4_c1x1";
  const std::string mma = "gather_mma_64x64x32_w2x2_s4";
  const std::string fma = "gather_fma_64x64x16_w2x2_s4";
  return {{"convfp16 -F 2 " + last + stem, tile + "_b4x8"},
          {"convfp16 -F 2 " + stem, tile + "_b4x8"},
          {"convfp16 -F 1 " + last + stem, tile + "_fold_b2x1"},
          {"convbfp16 -F 1 " + stem, tile + "_swap_fold_b4x1"},
          {"convtf32 -F 1 " + stem, tile + "_fold"},
          {"convfp16 -F 4 " + stem, tile + "_fold_r2"},
          {"convfp16 -F 1 " + last + stem, "stem_s2_b4"},
          {"convbfp16 -F 1 " + stem, "stem_s2_b3"},
          {"convfp16 -F 4 " + last + stem, "stem_s4_b3"},
          {"convfp16 -F 4 " + stem, "stem_s2_b2"},
          {"convfp16 -F 1 " + last + window, tile + "_b1x3"},
          {"convint8 -F 1 " + window, tile + "_swap_pick_b2x2"},
          {"convfp16 -F 2 -u 2 -v 2 " + window, tile + "_swap_b1x2"},
          {"convtf32 -F 2 -u 2 -v 2 " + window, tile + "_swap_pick_b1x2"},
          {"convfp16 -F 2 " + halving, tile + "_swap_b1x2"},
          {"convfp16 -F 1 " + halving, tile + "_swap_pick"},
          {"convfp16 -F 4 " + halving, tile + "_pick_r2"},
          {"convfp16 -F 1 -H 14 -W 14 " + pointwise, "planes_128x128_ping_s3_c1x1_d64x2"},
          {"convbfp16 -F 2 -H 7 -W 7 " + pointwise, "planes_128x256_coop_s4_c2x1_d64x3"},
          {"convfp16 -F 2 " + window, "planes_256x64_coop_s4_c1x1_d32x2"},
          {"convfp16 -F 1 -u 2 -v 2 " + window, "planes_256x128_coop_s4_c1x1_d16x3"},
          {"convfp16 -F 2 -n 15 -c 27 -k 6 -H 18 -W 18 -y 5 -x 3 -p 2 -q 2 -l 2 -j 4",
           "planes_256x96_coop_s2_c2x1_d16x2"},
          {"convfp16 -F 2 -H 14 -W 14 -u 2 -v 2 " + pointwise, "planes_128x128_ping_s3_c1x1_d64x2"},
          {"convfp16 -F 2 -H 10 -W 56 -u 2 -v 2 " + pointwise, "planes_64x256_ping_s3_c1x1_d64x2"},
          {"convfp16 -F 4 " + window, "planes_128x128_coop_s4_c2x1_d128x2_r2"},
          {"convfp16 -F 4 -H 14 -W 14 " + pointwise, "planes_256x96_coop_s3_c1x1_d64x2_r3"},
          {"convfp16 -F 4 " + halving, "planes_128x64_coop_s3_c1x1_d64x2"},
          {"convfp16 -F 1 -H 14 -W 14 " + pointwise, mma},
          {"convfp16 -F 4 -H 14 -W 14 " + pointwise, mma + "_r9"},
          {"convfp16 -F 2 -H 7 -W 7 " + pointwise, mma},
          {"convfp16 -F 1 " + last + stem, mma},
          {"convfp16 -F 2 -g 3 -u 3 " + last + window, mma},
          {"conv -F 1 " + last + window, fma},
          {"conv -F 2 -u 2 -v 2 " + window, fma},
          {"conv -F 4 -g 2 " + window, fma + "_r2"}};
}

}  // namespace warpsmith::test
