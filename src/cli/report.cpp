// `warpsmith report`: shows a stored run again, in any format.
#include <memory>
#include <set>

#include "base/database_formats.hpp"
#include "base/error.hpp"
#include "cli/output.hpp"
#include "report/results_report.hpp"
#include "results/read.hpp"

namespace warpsmith::cli {
namespace {

void warn_if_unfinished(const std::string& path) {
  if (!is_result_store(head_of_file(path))) return;
  const StoredSweep sweep = read_sweep(path);
  std::set<std::pair<std::string_view, int>> stored;
  for (const CaseRecord& record : sweep.records) stored.emplace(record.problem, record.round);
  if (const std::int64_t planned = std::ssize(sweep.plan.own_cases()) * sweep.plan.rounds;
      std::ssize(stored) < planned) {
    warn(fmt::format("{} has only {} of {}; its command with --resume runs the rest", path, stored.size(),
                     counted(planned, "case")));
  }
}

Action declare(Options& options) {
  const auto path = std::make_shared<std::string>();
  options.option("results", "FILE", *path, "A run's database or JSON; - is standard input");
  const auto output = std::make_shared<Output>(options, results_formats());
  options.footer("Example: warpsmith report results.json -o results.md");
  return [path, output] {
    if (path->empty()) fail(ErrorKind::bad_input, "give a results file; see 'warpsmith report --help'");
    output->check({*path});
    const Results results = read_results(*path);
    output->write(render_results(results, output->format(), output->colour()));
    warn_if_unfinished(*path);
    return any_failure(results.results) ? output->finding("a result is wrong, failed or timed out") : 0;
  };
}

const Command command("report", "Show a stored run's results in any format", declare);

}  // namespace
}  // namespace warpsmith::cli
