// The JSON of nvbench, Google Benchmark and pytest-benchmark.
#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <set>

#include "base/error.hpp"
#include "base/json_input.hpp"
#include "base/text/printable.hpp"
#include "base/text/strings.hpp"
#include "results/readers/readers.hpp"
#include "results/readers/scan.hpp"

namespace warpsmith {
namespace {

/// Google Benchmark writes NaN and Infinity bare, which JSON forbids; they become null.
std::string strict_json(std::string_view text) {
  std::string strict;
  for (bool in_string = false; !text.empty();) {
    std::size_t length = in_string && text.front() == '\\' ? 2 : 1;
    std::string_view piece = text.substr(0, length);
    in_string ^= piece == "\"";
    for (const std::string_view word : {"NaN", "-NaN", "Infinity", "-Infinity"}) {
      if (in_string || !text.starts_with(word)) continue;
      length = word.size();
      piece = "null";
    }
    strict += piece;
    text.remove_prefix(std::min(length, text.size()));
  }
  return strict;
}

/// Null if it is absent.
const Json& member(const Json& object, const char* key) {
  static const Json absent;
  const auto found = object.find(key);
  return found == object.end() ? absent : *found;
}

std::string text_of(const Json& value) {
  if (value.is_string()) return value.get<std::string>();
  return value.is_null() || value.is_structured() ? "" : to_text(value);
}

std::string text_at(const Json& object, const char* key) { return text_of(member(object, key)); }

/// nvbench writes numbers as strings.
std::optional<double> number_at(const Json& object, const char* key) {
  return parse_real(text_at(object, key));
}

std::optional<double> summary_value(const Json& state, const std::string& tag) {
  for (const Json& summary : member(state, "summaries")) {
    if (text_at(summary, "tag") != tag) continue;
    for (const Json& item : member(summary, "data")) {
      if (text_at(item, "name") == "value") return number_at(item, "value");
    }
  }
  return std::nullopt;
}

/// From the number of samples behind a mean, and their deviation relative to it.
void set_noise_of_mean(Record& record, double deviation, double count) {
  if (deviation >= 0 && std::isfinite(deviation + count) && count > 1)
    record.noise = {deviation / std::sqrt(count), count - 1};
}

Record nvbench_record(Run& run, const Json& benchmark, const Json& state) {
  std::set<std::string> axes;
  for (const Json& axis : member(state, "axis_values"))
    axes.insert(text_at(axis, "name") + "=" + text_at(axis, "value"));
  const std::string name = text_at(benchmark, "name");
  Record record{.problem = squeezed(fmt::format("{} Device={} {}", name, text_at(state, "device"),
                                                join({axes.begin(), axes.end()}, " "))),
                .label = name + " " + text_at(state, "name")};
  for (const auto& [kind, clock] : {std::pair{"cold", "gpu"}, {"batch", "gpu"}, {"cpu_only", "cpu"}}) {
    const std::string tag = fmt::format("nv/{}/time/{}/", kind, clock);
    const std::optional<double> mean_s = summary_value(state, tag + "mean");
    if (!mean_s) continue;
    add_fact(run, "method", kind);
    set_measurement(record, *mean_s * 1e9, std::nullopt, Status::failed);
    set_noise_of_mean(record, summary_value(state, tag + "stdev/relative").value_or(NAN),
                      summary_value(state, fmt::format("nv/{}/sample_size", kind)).value_or(0));
    return record;
  }
  record.status = member(state, "is_skipped") == true ? Status::unsupported : Status::failed;
  record.reason = text_at(state, "skip_reason");
  return record;
}

void read_nvbench(Run& run, const Json& document) {
  run.format = "nvbench";
  for (const Json& device : member(document, "devices")) add_fact(run, "device", text_at(device, "name"));
  add_fact(run, "nvbench", text_at(member(member(member(document, "meta"), "version"), "nvbench"), "string"));
  for (const Json& benchmark : member(document, "benchmarks")) {
    for (const Json& state : member(benchmark, "states"))
      run.records.push_back(nvbench_record(run, benchmark, state));
  }
}

/// A row's benchmark and, for an aggregate, which one it is. Old files say that only in the name.
std::pair<std::string, std::string> name_and_aggregate(const Json& row) {
  const std::string name = text_at(row, "name");
  const std::string aggregate = text_at(row, "aggregate_name");
  for (const std::string& known : {aggregate, std::string("mean"), std::string("median"),
                                   std::string("stddev"), std::string("BigO"), std::string("RMS")}) {
    if (!known.empty() && name.ends_with("_" + known) && text_at(row, "run_type") != "iteration")
      return {name.substr(0, name.size() - known.size() - 1), known};
  }
  return {name, aggregate};
}

void add_repetition(Record& record, const Json& row, const std::string& file) {
  static const std::map<std::string, double> units{{"", 1}, {"ns", 1}, {"us", 1e3}, {"ms", 1e6}, {"s", 1e9}};
  const auto unit = units.find(text_at(row, "time_unit"));
  if (unit == units.end()) {
    fail(ErrorKind::bad_input, "{}: {} has the unknown time_unit '{}'", file, excerpt(record.problem),
         excerpt(text_at(row, "time_unit")));
  }
  if (member(row, "error_occurred") == true || member(row, "skipped") == true) {
    record.status = member(row, "skipped") == true ? Status::unsupported : Status::failed;
    record.reason = text_at(row, "error_message") + text_at(row, "skip_message");
  }
  set_measurement(record, number_at(row, "real_time").value_or(0) * unit->second, std::nullopt,
                  Status::failed);
}

void read_google_benchmark(Run& run, const Json& document) {
  run.format = "Google Benchmark";
  for (const char* key :
       {"num_cpus", "mhz_per_cpu", "cpu_scaling_enabled", "library_build_type", "library_version"})
    add_fact(run, key, text_at(member(document, "context"), key));
  std::vector<std::string> names;
  std::map<std::string, std::map<std::string, Record>> forms;  // By name, then by aggregate.
  for (const Json& row : member(document, "benchmarks")) {
    const auto [name, aggregate] = name_and_aggregate(row);
    if (name.empty()) fail(ErrorKind::bad_input, "{}: a benchmark has no name", run.name);
    if (!has_column({"", "median", "mean"}, aggregate)) continue;
    if (!forms.contains(name)) names.push_back(name);
    Record& record = forms[name][aggregate];
    record.problem = name;
    add_repetition(record, row, run.name);
  }
  for (const std::string& name : names) {
    std::map<std::string, Record>& found = forms[name];
    run.records.push_back(std::move(found[found.contains("")         ? ""
                                          : found.contains("median") ? "median"
                                                                     : "mean"]));
  }
}

void read_pytest_benchmark(Run& run, const Json& document) {
  run.format = "pytest-benchmark";
  add_fact(run, "cpu", text_at(member(member(document, "machine_info"), "cpu"), "brand_raw"));
  for (const Json& row : member(document, "benchmarks")) {
    const std::string name = text_at(row, "name");
    if (name.empty()) fail(ErrorKind::bad_input, "{}: a benchmark has no name", run.name);
    Record record{.problem = row.contains("fullname") ? text_at(row, "fullname") : name, .label = name};
    const Json& statistics = member(row, "stats");
    const double mean_s = number_at(statistics, "mean").value_or(0);
    set_measurement(record, mean_s * 1e9, std::nullopt, Status::failed);
    if (mean_s > 0) {
      set_noise_of_mean(record, number_at(statistics, "stddev").value_or(NAN) / mean_s,
                        number_at(statistics, "rounds").value_or(0));
    }
    run.records.push_back(std::move(record));
  }
}

}  // namespace

std::optional<Run> read_benchmark_json(std::string_view text, const std::string& name) {
  if (!trim(text).starts_with('{') || !contains(text, "\"benchmarks\"")) return std::nullopt;
  const Json document = parse_json(strict_json(text), name + " is damaged JSON");
  const Json& benchmarks = member(document, "benchmarks");
  if (!benchmarks.is_array()) return std::nullopt;
  Run run{.name = name};
  const auto has = [&](const char* key) {
    return std::any_of(benchmarks.begin(), benchmarks.end(),
                       [key](const Json& row) { return row.contains(key); });
  };
  // Other tools, such as pyperf, also call their list "benchmarks".
  if (has("states")) {
    read_nvbench(run, document);
  } else if (has("stats")) {
    read_pytest_benchmark(run, document);
  } else if (has("real_time") || document.contains("context") || benchmarks.empty()) {
    read_google_benchmark(run, document);
  } else {
    return std::nullopt;
  }
  return run;
}

}  // namespace warpsmith
