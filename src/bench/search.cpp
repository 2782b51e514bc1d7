#include "bench/search.hpp"

#include "base/json_fields.hpp"
#include "base/json_values.hpp"
#include "stats/stats.hpp"

namespace warpsmith {
namespace {

constexpr std::string_view skipped = "skipped";

std::optional<double> number_if_any(const Json& json) {
  return json.is_null() ? std::nullopt : std::optional(json.get<double>());
}

}  // namespace

WARPSMITH_JSON_FIELDS(SearchSettings, budget_s, survey, timing)

void to_json(Json& json, const Trial& trial) {
  json = {{"config", trial.config},
          {"status", trial.status ? name(*trial.status) : skipped},
          {"median_ns", trial.samples_ns.empty() ? Json() : Json(median(trial.samples_ns))},
          {"predicted_ns", or_null(trial.predicted_ns)},
          {"seeded", trial.seeded},
          {"max_error", or_null(trial.max_error)},
          {"reason", trial.reason},
          {"samples_ns", trial.samples_ns}};
}

void from_json(const Json& json, Trial& trial) {
  trial = {.config = json.at("config"),
           .predicted_ns = number_if_any(json.at("predicted_ns")),
           .seeded = json.at("seeded"),
           .status = parse_status(json.at("status").get<std::string>()),
           .reason = json.at("reason"),
           .max_error = number_if_any(json.at("max_error")),
           .samples_ns = json.at("samples_ns")};
}

WARPSMITH_JSON_FIELDS(Search, result, kernel_version, untuned_ns, trials)

}  // namespace warpsmith
