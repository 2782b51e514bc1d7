#include "report/comparison/comparison_report.hpp"

#include <cctype>
#include <nlohmann/json.hpp>

#include "base/files/paths.hpp"
#include "base/json_values.hpp"
#include "base/text/strings.hpp"
#include "report/comparison/comparison_page.hpp"
#include "report/plot/histogram.hpp"
#include "report/sweep/omissions_report.hpp"

namespace warpsmith {
namespace {

void add_side(Json& json, const std::string& which, const std::optional<Side>& side) {
  json[which + "_status"] = side ? name(side->status) : "missing";
  json[which + "_ns"] = side ? or_null(side->time_ns) : Json();
  json[which + "_tflops"] = side ? or_null(side->tflops) : Json();
  json[which + "_rounds"] = side ? side->rounds : 0;
  json[which + "_config"] = side ? side->config : "";
}

Json pair_json(const Pair& pair) {
  Json json;
  json["key"] = pair.key;
  json["speedup"] = or_null(pair.speedup);
  json["verdict"] = pair.is_judged() ? Json(name(pair.verdict)) : Json();
  json["speedup_low"] = pair.interval ? Json(pair.interval->low) : Json();
  json["speedup_high"] = pair.interval ? Json(pair.interval->high) : Json();
  json["fails"] = pair.fails;
  json["reason"] = pair.reason;
  json["problem"] = pair.problem;
  json["instance"] = pair.instance;
  json["split"] = pair.split;
  add_side(json, "baseline", pair.baseline);
  add_side(json, "candidate", pair.candidate);
  return json;
}

Json keys_json(const std::vector<Pair>& pairs) {
  Json keys = Json::array();
  for (const Pair& pair : pairs) keys.push_back(pair.key);
  return keys;
}

Json summary_json(const Comparison& comparison) {
  Json json;
  for (const PairVerdict verdict :
       {PairVerdict::slower, PairVerdict::unclear, PairVerdict::faster, PairVerdict::same})
    json[std::string(name(verdict))] = comparison.count(verdict);
  if (!comparison.spread) return json;
  const Distribution& spread = *comparison.spread;
  json["count"] = spread.percents.size();
  for (const auto& [key, value] : {std::pair{"geomean_pct", spread.geometric_mean},
                                   {"mean_pct", spread.mean},
                                   {"stddev_pct", spread.standard_deviation},
                                   {"min_pct", spread.percents.front()},
                                   {"q1_pct", spread.lower_quartile},
                                   {"median_pct", spread.median},
                                   {"q3_pct", spread.upper_quartile},
                                   {"max_pct", spread.percents.back()}}) {
    json[key] = value;
  }
  json["below_100"] = spread.below;
  json["above_100"] = spread.above;
  json["worst"] = comparison.pairs[spread.worst].key;
  json["best"] = comparison.pairs[spread.best].key;
  return json;
}

std::string render_json(const Comparison& comparison) {
  Json json;
  json["schema_version"] = 1;
  json["baseline"] = comparison.baseline_name;
  json["candidate"] = comparison.candidate_name;
  json["threshold_pct"] = comparison.settings.threshold_percent;
  json["passed"] = comparison.passed();
  json["omissions"] = comparison.omissions;
  json["step_speedup"] = comparison.step() != nullptr ? or_null(comparison.step()->speedup) : Json();
  json["geomean_speedup"] = comparison.spread ? Json(comparison.spread->geometric_mean / 100) : Json();
  json["geomean_by_provider"] = comparison.geomean_by_provider;
  json["summary"] = summary_json(comparison);
  json["notes"] = comparison.notes;
  for (const char* list : {"failures", "differences", "pairs", "best_instances"}) json[list] = Json::array();
  for (const Pair* pair : comparison.failures()) json["failures"].push_back(pair->key);
  for (const auto& [what, baseline, candidate] : comparison.differences)
    json["differences"].push_back({{"what", what}, {"baseline", baseline}, {"candidate", candidate}});
  for (const Pair& pair : comparison.pairs) json["pairs"].push_back(pair_json(pair));
  for (const BestInstance& best : comparison.best_instances) {
    json["best_instances"].push_back({{"problem", best.problem},
                                      {"baseline", best.baseline_instance},
                                      {"candidate", best.candidate_instance},
                                      {"speedup", best.speedup}});
  }
  json["only_in_baseline"] = keys_json(comparison.only_in_baseline);
  json["only_in_candidate"] = keys_json(comparison.only_in_candidate);
  json["timed_in_neither"] = keys_json(comparison.timed_in_neither);
  return to_text(json, 2) + '\n';
}

std::string render_csv(const Comparison& comparison) {
  Table table;
  const Json blank = pair_json({});
  for (const auto& field : blank.items()) table.columns.push_back({field.key()});
  for (const auto* list : {&comparison.pairs, &comparison.only_in_baseline, &comparison.only_in_candidate,
                           &comparison.timed_in_neither}) {
    for (const Pair& pair : *list) add_record(table, pair_json(pair));
  }
  add_omission_columns(table, comparison.omissions);
  return render_table(table, Format::csv);
}

}  // namespace

std::vector<Format> comparison_formats() {
  return {Format::text, Format::json, Format::csv, Format::markdown, Format::html};
}

std::string render_comparison(const Comparison& comparison, Format format, bool colour) {
  if (format == Format::json) return render_json(comparison);
  if (format == Format::csv) return render_csv(comparison);
  return format == Format::html ? comparison_html(comparison) : comparison_text(comparison, format, colour);
}

std::vector<Path> histogram_paths(const Path& folder, const std::string& kernel) {
  constexpr std::size_t longest = 200;
  std::string stem = "performance_" + (kernel.empty() ? "all" : kernel.substr(0, longest));
  for (char& c : stem) {
    if (std::isalnum(static_cast<unsigned char>(c)) == 0 && !contains("-.", {&c, 1})) c = '_';
  }
  return {folder / (stem + ".png"), folder / (stem + ".svg")};
}

void write_histograms(const Comparison& comparison, const Path& folder) {
  make_writable_folder(folder);
  const Drawing drawing = draw_histogram(comparison);
  for (const Path& path : histogram_paths(folder, comparison.settings.kernel))
    write_file_atomically(path, path.extension() == ".png" ? to_png(drawing) : to_svg(drawing));
}

}  // namespace warpsmith
