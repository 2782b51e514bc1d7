#include "reproducer/swap_protocol.hpp"

#include <fstream>
#include <nlohmann/json.hpp>

namespace warpsmith {
namespace {

template <typename Settings, typename Visit>
void each_setting(Settings& settings, Visit visit) {
  visit("symbol", settings.symbol);
  visit("shape", settings.shape);
  visit("any_geometry", settings.any_geometry);
  visit("variant_symbol", settings.variant_symbol);
  visit("variant_shape", settings.variant_shape);
  visit("variant_path", settings.variant_path);
  visit("variant_is_source", settings.variant_is_source);
  visit("build_options", settings.build_options);
  visit("variables", settings.variables);
  visit("program", settings.program);
  visit("check", settings.check);
  visit("check_time_s", settings.check_time_s);
}

}  // namespace

void to_json(Json& json, const SwapSettings& settings) {
  json = {{"scalars", Json::array()}};
  each_setting(settings, [&](const char* key, const auto& setting) { json[key] = setting; });
  for (const ScalarField& field : settings.scalars) {
    json["scalars"].push_back(
        Json::array({field.argument, field.at, field.bytes, field.role, field.exponent_bits}));
  }
}

void from_json(const Json& json, SwapSettings& settings) {
  each_setting(settings, [&](const char* key, auto& setting) { json.at(key).get_to(setting); });
  for (const Json& field : json.at("scalars"))
    settings.scalars.push_back({field[0], field[1], field[2], field[3], field[4]});
}

std::map<LaunchFate, std::int64_t> read_swap_logs(const Path& agent_folder) {
  std::map<LaunchFate, std::int64_t> counts;
  for (const auto& entry : std::filesystem::directory_iterator(agent_folder)) {
    if (entry.path().extension() != swap_log_extension) continue;
    std::ifstream log(entry.path());
    for (char letter = 0; log.get(letter);) ++counts[static_cast<LaunchFate>(letter)];
  }
  return counts;
}

}  // namespace warpsmith
