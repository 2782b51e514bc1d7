#include "generate/attention/flash_config.hpp"

#include <fmt/core.h>

#include "base/text/strings.hpp"
#include "generate/core/config_name.hpp"

namespace warpsmith {
namespace {

constexpr std::string_view between_passes = "_and_";
constexpr std::pair<std::string_view, bool PassConfig::*> pass_flags[] = {
    {"_turns", &PassConfig::takes_turns},      {"_lean", &PassConfig::is_lean},
    {"_regs", &PassConfig::rows_in_registers}, {"_pack", &PassConfig::packs_heads},
    {"_delta", &PassConfig::finds_deltas},     {"_wide", &PassConfig::has_wide_strips}};

std::string pass_name(const PassConfig& pass) {
  std::string text = fmt::format("{}x{}_s{}x{}", pass.rows, pass.columns, pass.stages, pass.resident_stages);
  if (pass.resident_blocks != 1) text += fmt::format("_b{}", pass.resident_blocks);
  for (const auto& [word, flag] : pass_flags) text += pass.*flag ? word : "";
  return text + parts_suffix(pass.parts);
}

PassConfig read_pass(std::string_view text) {
  PassConfig pass;
  read_field(text, "", {&pass.rows, &pass.columns});
  read_field(text, "s", {&pass.stages, &pass.resident_stages});
  read_field(text, "b", {&pass.resident_blocks});
  read_field(text, "r", {&pass.parts});
  for (const auto& [word, flag] : pass_flags) pass.*flag = contains(text, word);
  return pass;
}

}  // namespace

std::string name(const FlashConfig& config) {
  std::vector<std::string> passes;
  passes.reserve(config.passes.size());
  for (const PassConfig& pass : config.passes) passes.push_back(pass_name(pass));
  return fmt::format("flash{}_{}{}", config.passes.at(0).uses_mma ? "mma" : "", join(passes, between_passes),
                     config.any_address ? "_any" : "");
}

std::optional<FlashConfig> parse_flash_config(std::string_view text) {
  FlashConfig config{.any_address = text.ends_with("_any")};
  for (std::size_t at = 0; at != std::string_view::npos;) {
    const std::size_t end = text.find(between_passes, at + 1);
    config.passes.push_back(read_pass(text.substr(at, end - at)));
    config.passes.back().uses_mma = family_of(text) == "flashmma";
    at = end;
  }
  return name(config) == text ? std::optional(config) : std::nullopt;
}

}  // namespace warpsmith
