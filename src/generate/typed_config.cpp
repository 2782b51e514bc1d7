#include "generate/typed_config.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/text/printable.hpp"
#include "base/text/strings.hpp"
#include "generate/async/async_config.hpp"
#include "generate/attention/flash_config.hpp"
#include "generate/conv/gather/gather_product.hpp"
#include "generate/conv/im2col/im2col_product.hpp"
#include "generate/conv/planes/planes_product.hpp"
#include "generate/conv/pointwise_conv.hpp"
#include "generate/conv/stem/stem_window.hpp"
#include "generate/core/config_name.hpp"
#include "generate/mfma/mfma_config.hpp"
#include "generate/strict_f32.hpp"
#include "generate/wgmma/wgmma_config.hpp"

namespace warpsmith {
namespace {

/// With a "0" for each number.
std::string form_of(std::string_view name) {
  std::string form;
  for (const char c : name) {
    const bool is_digit = c >= '0' && c <= '9';
    if (!is_digit || !form.ends_with('0')) form += is_digit ? '0' : c;
  }
  return form;
}

struct Syntax {
  std::string_view example;
  bool (*fits)(std::string_view name);
};

constexpr auto is_async = [](std::string_view name) { return parse_async_config(name).has_value(); };

constexpr auto is_flash = [](std::string_view name) { return parse_flash_config(name).has_value(); };

constexpr Syntax syntaxes[] = {
    {"wgmma_128x256_coop_s4_c2x1",
     [](std::string_view name) { return parse_wgmma_config(name).has_value(); }},
    {"mma_128x128x32_w2x2_s4", is_async},
    {"fma_128x128x8_w2x2_s4", is_async},
    {"im2col_128x256_coop_s4_c1x2",
     [](std::string_view name) { return parse_conv_config(name).has_value(); }},
    {"planes_128x256_coop_s4_c2x1_d64x3",
     [](std::string_view name) { return parse_planes_config(name).has_value(); }},
    {"stem_s4_b3", [](std::string_view name) { return parse_stem_config(name).has_value(); }},
    {"gemm_wgmma_128x256_coop_s4_c2x1",
     [](std::string_view name) {
       const auto config = parse_pointwise_config(name);
       return config && !config->inner.starts_with("gemm_") && typed_config(config->inner) == config->inner;
     }},
    {"gather_mma_128x128x32_w2x2_s4",
     [](std::string_view name) { return parse_gather_config(name).has_value(); }},
    {"mfma_128x128x32_w2x2_compv4_intrawave",
     [](std::string_view name) {
       const auto wrapped = unwrap(name, "");
       return wrapped && parse_mfma_config(wrapped->inner);
     }},
    {"f32_fma_128x128x8_w2x2_s4",
     [](std::string_view name) {
       const std::string_view inner = name.substr(std::min(name.size(), strict_prefix.size()));
       return !contains(inner, strict_prefix) && typed_config(inner) == inner;
     }},
    {"flash_192x128_s3x2", is_flash},
    {"flashmma_128x64_s2x1_b2", is_flash},
    {"depthwise_t4", [](std::string_view name) { return form_of(name) == "depthwise_t0"; }},
    {"tiled_128x128x8", [](std::string_view name) { return form_of(name) == "tiled_0x0x0"; }},
    {"cpu_12x32_b512x256x128", [](std::string_view name) { return form_of(name) == "cpu_0x0_b0x0x0"; }},
};

}  // namespace

std::string typed_config(std::string_view text) {
  std::string name = to_lower(trim(text));
  std::vector<std::string> examples;
  for (const auto& [example, fits] : syntaxes) {
    examples.emplace_back(example);
    if (family_of(name) != family_of(example)) continue;
    if (fits(name)) return name;
    examples = {std::string(example)};
    break;
  }
  fail(ErrorKind::bad_input, "'{}' is not a configuration's name, such as {}; see docs/internals/kernels.md",
       excerpt(text), join(examples, ", "));
}

std::vector<std::string> typed_configs(const std::vector<std::string>& texts) {
  std::vector<std::string> names;
  for (const std::string& text : texts) {
    if (std::string name = typed_config(text); std::ranges::count(names, name) == 0)
      names.push_back(std::move(name));
  }
  return names;
}

}  // namespace warpsmith
