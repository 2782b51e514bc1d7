// `warpsmith report`: shows a stored run again, in any format.
#include <memory>

#include "base/database_formats.hpp"
#include "base/error.hpp"
#include "cli/output.hpp"
#include "report/results_report.hpp"
#include "results/read.hpp"

namespace warpsmith::cli {
namespace {

void warn_if_unfinished(const std::string& path) {
  if (!is_result_store(head_of_file(path))) return;
  if (const auto [stored, planned] = progress_of_store(path); stored < planned) {
    warn(fmt::format("{} has only {} of {}; its command with --resume runs the rest", path, stored,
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
