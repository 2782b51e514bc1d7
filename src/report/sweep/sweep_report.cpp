#include "report/sweep/sweep_report.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/text/printable.hpp"
#include "report/sweep/results_report.hpp"
#include "report/sweep/suite_report.hpp"
#include "report/sweep/tuning_report.hpp"

namespace warpsmith {
namespace {

std::string render_whole(const StoredSweep& sweep, Format format, bool colour) {
  const std::string& command = sweep.plan.command;
  if (command == "bench") return render_results(results_of(sweep), format, colour);
  choose_format(name(format), "", {Format::text, Format::json, Format::csv, Format::markdown}, format);
  if (command == "tune") return render_tuning(tuning_of(sweep), is_survey(sweep.plan), format, colour);
  if (command == "suite") return render_suite(summary_of(sweep), format, colour);
  fail(ErrorKind::bad_input, "this build has no sweep of '{}'; update Warpsmith", excerpt(command));
}

bool went_wrong(const Search& search) {
  return is_failure(search.result.status) || std::ranges::any_of(search.trials, [](const Trial& trial) {
           return trial.status && is_failure(*trial.status);
         });
}

}  // namespace

std::string render_sweep(const StoredSweep& sweep, Format format, bool colour) {
  const std::string report = render_whole(sweep, format, colour);
  return format == Format::json && sweep.plan.shard ? as_shard_json(report, sweep) : report;
}

bool has_finding(const StoredSweep& sweep) {
  if (sweep.plan.command == "suite") return has_failure(summary_of(sweep));
  if (sweep.plan.command != "tune") return any_failure(results_of(sweep).results);
  return std::ranges::any_of(tuning_of(sweep).searches, went_wrong);
}

}  // namespace warpsmith
