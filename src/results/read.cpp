#include "results/read.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/error.hpp"
#include "base/files/database_formats.hpp"
#include "base/json_input.hpp"
#include "base/text/strings.hpp"
#include "base/text/text_input.hpp"

namespace warpsmith {
namespace {

Json parse_stored(std::string_view text, const std::string& source_name) {
  return parse_json(text, source_name + " is neither a results database nor the JSON of 'warpsmith bench'");
}

/// Puts `place` in front of the error that `read` throws.
template <typename Read>
auto naming(const std::string& place, const Read& read) {
  try {
    return read();
  } catch (const Error& error) {
    fail(ErrorKind::bad_input, "{}: {}", place, error.what());
  }
}

template <typename Value>
Value convert(const Json& json, const std::string& place) {
  return naming(place, [&] { return json.get<Value>(); });
}

CaseRecord record_in(const Json& json, const std::string& source_name) {
  return naming(source_name, [&] { return case_record(json); });
}

void add_result(Results& results, const Json& json, const std::string& source_name) {
  results.results.push_back(
      convert<Result>(json, fmt::format("{}, result {}", source_name, results.results.size() + 1)));
}

/// A run that does not name its timing method timed its problems back to back. A replayed launch, which has
/// no count of FLOPs, is not timed by either method.
Results with_method(Results results) {
  const auto has = [&](auto test) { return std::ranges::any_of(results.results, test); };
  if (results.run.timing_method.empty() &&
      has([](const Result& one) { return !one.is_external() && one.flops > 0; }))
    results.run.timing_method = name(TimingMethod::back_to_back);
  return results;
}

bool has_table(Database& database, std::string_view table) {
  return database.prepare("SELECT 1 FROM sqlite_master WHERE name = ?").bind(table).step();
}

StoredSweep stored_sweep(Database& database, const std::string& source_name) {
  StoredSweep sweep;
  Statement head = database.prepare("SELECT run.json, sweep.json FROM run, sweep");
  if (!head.step()) fail(ErrorKind::bad_input, "{} holds no run", source_name);
  sweep.run = convert<RunInfo>(parse_stored(head.text(0), source_name), source_name);
  sweep.plan = convert<SweepPlan>(parse_stored(head.text(1), source_name), source_name);
  for (Statement rows = database.prepare("SELECT json FROM results ORDER BY id"); rows.step();)
    sweep.records.push_back(record_in(parse_stored(rows.text(0), source_name), source_name));
  return sweep;
}

Results read_store(Database database, const std::string& source_name) {
  database.require_format(results_format);
  if (has_table(database, "sweep") &&
      database.prepare("SELECT 1 FROM sweep WHERE json_extract(json, '$.command') = 'suite'").step())
    fail(ErrorKind::bad_input, "{} is a suite's store; 'warpsmith merge' shows it", source_name);
  Statement run = database.prepare("SELECT json FROM run");
  if (!run.step()) fail(ErrorKind::bad_input, "{} holds no run", source_name);
  Results results{convert<RunInfo>(parse_stored(run.text(0), source_name), source_name), {}};
  Statement rows = database.prepare("SELECT json FROM results ORDER BY id");
  while (rows.step()) add_result(results, parse_stored(rows.text(0), source_name), source_name);
  if (has_table(database, "sweep")) results.omissions = omissions_of(stored_sweep(database, source_name));
  return with_method(std::move(results));
}

void require_results(const Json& document, const std::string& source_name) {
  const auto version = document.find("schema_version");
  const bool has_version = version != document.end() && is_int64(*version);
  if (has_version && *version > results_schema_version) {
    fail(ErrorKind::bad_input, "{} has schema_version {}, and this build reads up to {}; update Warpsmith",
         source_name, to_text(*version), results_schema_version);
  }
  if (!has_version || !document.contains("results") || !document["results"].is_array()) {
    fail(ErrorKind::bad_input,
         "{} is not the JSON of 'warpsmith bench', which has schema_version and results", source_name);
  }
}

StoredSweep sweep_in_document(const Json& document, const std::string& source_name) {
  require_results(document, source_name);
  StoredSweep sweep;
  if (!document.contains("sweep") || !document.contains("run")) return sweep;
  sweep.run = convert<RunInfo>(document["run"], source_name);
  sweep.plan = convert<SweepPlan>(document["sweep"], source_name);
  for (const Json& result : document["results"]) sweep.records.push_back(record_in(result, source_name));
  return sweep;
}

Results read_document(const Json& document, const std::string& source_name) {
  require_results(document, source_name);
  if (document.contains("suite")) {
    fail(ErrorKind::bad_input, "{} is a suite's summary; 'warpsmith merge' shows its shards or its store",
         source_name);
  }
  Results results;
  if (document.contains("run")) results.run = convert<RunInfo>(document["run"], source_name);
  for (const Json& result : document["results"]) add_result(results, result, source_name);
  if (document.contains("sweep") && document.contains("run")) {
    results.omissions = omissions_of(sweep_in_document(document, source_name));
  } else {
    results.omissions = naming(source_name, [&] { return read_omissions(document); });
    results.omissions.nothing_ran =
        !results.omissions.is_unfinished() && std::ranges::all_of(results.results, [](const Result& one) {
          return one.status == Status::unsupported;
        });
  }
  return with_method(std::move(results));
}

/// Makes a `Value` of a store or of JSON, whichever it is given.
template <typename Value>
struct Reader {
  Value (*of_store)(Database, const std::string& source_name);
  Value (*of_document)(const Json&, const std::string& source_name);

  Value parse(std::string_view bytes, const std::string& source_name) const {
    if (is_sqlite(bytes)) return of_store(Database::from_bytes(bytes, source_name), source_name);
    const std::string text = decode_text(bytes, source_name);
    if (const std::string_view content = trim(text); !content.starts_with('{') && !content.starts_with('[')) {
      fail(ErrorKind::bad_input, "{} is {}; 'warpsmith bench -o FILE.json' writes results", source_name,
           content.empty() ? "empty" : "neither a results database nor their JSON");
    }
    return of_document(parse_stored(text, source_name), source_name);
  }

  Value read(const std::string& path) const {
    if (path != "-" && is_sqlite(head_of_file(path))) return of_store(Database::open_untrusted(path), path);
    return parse(read_input(path), input_name(path));
  }
};

constexpr Reader<Results> results_reader{read_store, read_document};
constexpr Reader<StoredSweep> sweep_reader{sweep_in_store, sweep_in_document};

}  // namespace

StoredSweep sweep_in_store(Database database, const std::string& source_name) {
  database.require_format(results_format);
  return has_table(database, "sweep") ? stored_sweep(database, source_name) : StoredSweep();
}

StoredSweep read_sweep(const std::string& path) { return sweep_reader.read(path); }

Results read_results(const std::string& path) { return results_reader.read(path); }

Results parse_results(std::string_view bytes, const std::string& source_name) {
  return results_reader.parse(bytes, source_name);
}

bool is_result_store(std::string_view head) { return has_format(head, results_format); }

}  // namespace warpsmith
