// `warpsmith report`: shows a stored run again, in any format.
#include <memory>

#include "base/error.hpp"
#include "cli/output.hpp"
#include "report/sweep/results_report.hpp"
#include "results/read.hpp"

namespace warpsmith::cli::report_command {
namespace {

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
    const int exit_code = exit_code_for(results.omissions);
    return any_failure(results.results) ? output->finding("a result is wrong, failed or timed out")
                                        : exit_code;
  };
}

const Command command("report", "Show a stored run's results in any format", declare);

}  // namespace
}  // namespace warpsmith::cli::report_command
