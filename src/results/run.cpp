#include "results/run.hpp"

#include <algorithm>
#include <set>
#include <tuple>

#include "base/error.hpp"
#include "base/text/strings.hpp"
#include "results/summary.hpp"

namespace warpsmith {
namespace {

std::vector<double> times_over(const Record& record, const Record& vendor) {
  if (record.times_ns.empty()) return {*vendor.tflops / *record.tflops};
  // An external driver has one time, which every sample is measured against.
  std::vector<double> theirs = vendor.times_ns;
  if (theirs.size() == 1) theirs.assign(record.times_ns.size(), vendor.times_ns.front());
  std::vector<double> ratios(std::min(record.times_ns.size(), theirs.size()));
  for (std::size_t i = 0; i < ratios.size(); ++i) ratios[i] = record.times_ns[i] / theirs[i];
  return ratios;
}

}  // namespace

void add_fact(Run& run, const std::string& name, const std::string& value) {
  constexpr std::size_t longest = 400;
  if (value.empty()) return;
  std::string& all = run.facts[name];
  if (all.size() > longest) return;
  std::set<std::string> values{value};
  for (const std::string_view known : split(all, ';')) {
    if (!known.empty()) values.emplace(trim(known));
  }
  all = join({values.begin(), values.end()}, "; ");
}

Run run_of_results(const Results& results, const std::string& name) {
  Run run{.name = name, .format = "Warpsmith", .timing_method = results.run.timing_method};
  add_fact(run, "device", results.run.device.name);
  add_fact(run, "driver", results.run.device.driver);
  add_fact(run, "card", results.run.device.uuid);
  add_fact(run, "build", results.run.build);
  add_fact(run, "caches", results.run.cache_mode);
  for (const auto& [library, version] : results.run.versions) add_fact(run, library, version);
  Omissions of_list = results.omissions;
  of_list.planned_cases = 0;
  of_list.nothing_ran = false;  // A comparison says more of that.
  (of_list.is_complete() ? run.warnings : run.list_omissions) = summarise(of_list);
  run.omissions = summarise(Omissions{.finished_cases = results.omissions.finished_cases,
                                      .planned_cases = results.omissions.planned_cases});
  int rounds = 0;
  for (const Result& result : results.results) {
    add_fact(run, "tuning", result.tuning);
    if (result.is_external()) add_fact(run, "external timer", result.timed_by);
    rounds = std::max(rounds, result.round);
    Record& record = run.records.emplace_back(Record{.problem = result.problem,
                                                     .instance = result.provider,
                                                     .label = result.label,
                                                     .config = result.config,
                                                     .is_vendor = result.is_baseline,
                                                     .round = std::max(result.round, 1),
                                                     .status = result.status,
                                                     .reason = result.reason});
    if (!has_time(result)) continue;
    record.times_ns = result.samples_ns;
    record.tflops = tflops(result.flops, median(result.samples_ns));
  }
  add_fact(run, "rounds", std::to_string(rounds));
  return run;
}

void relate_to_vendor(Run& run) {
  if (std::ranges::none_of(run.records, &Record::is_vendor))
    fail(ErrorKind::bad_input, "--relative-to vendor needs a vendor's times, and {} has none", run.name);
  // A table can repeat a key, so each record meets the vendor's record of the same occurrence.
  using Case = std::tuple<std::string, std::map<std::string, std::string>, int>;
  std::map<Case, std::vector<Record>> vendors;
  for (const Record& record : run.records) {
    if (!record.is_vendor || (record.round > 0 && record.status != Status::ok)) continue;
    vendors[{record.problem, record.fields, record.round}].push_back(record);
  }
  std::erase_if(run.records, [](const Record& record) { return record.is_vendor; });
  std::map<std::pair<Case, std::string>, std::size_t> seen;
  for (Record& record : run.records) {
    const Case key{record.problem, record.fields, record.round};
    const std::vector<Record>& beside = vendors[key];
    const std::size_t occurrence = seen[{key, record.instance}]++;
    if (record.status != Status::ok) continue;
    if (occurrence < beside.size() && beside[occurrence].status == Status::ok) {
      record.times_of_vendor = times_over(record, beside[occurrence]);
    } else {
      record.status = Status::disturbed;
      record.reason = no_vendor_time;
    }
  }
}

}  // namespace warpsmith
