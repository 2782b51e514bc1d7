// `warpsmith compare`: pairs two runs and judges them.
#include "workflow/comparison/compare.hpp"

#include "base/error.hpp"
#include "base/text/strings.hpp"
#include "cli/options/window_options.hpp"
#include "cli/output.hpp"
#include "report/comparison/comparison_report.hpp"

namespace warpsmith::cli::compare_command {
namespace {

struct Arguments {
  explicit Arguments(Options& options) : output(options, comparison_formats()), window(options, false) {
    options.option("baseline,--baseline-perf-file", "FILE", baseline,
                   "Results or a trace, ours or another tool's; - is standard input");
    options.option("candidate,--perf-file", "FILE", candidate, "The run to judge");
    options.real("--threshold", "PERCENT", threshold, 0, "The slowdown that is a regression (default 5)");
    options.option("--kernel", "NAME", kernel, "Only this kernel: the text before '<', or 'all'");
    options.list("--provider", "NAME", providers, "Let only these providers fail the comparison");
    options.option("--relative-to", "vendor", relative_to, "Judge ratios to the vendor's time, not times");
    options.option("--fail-on", "VERDICT", fail_on, "slower (default), or unclear to fail on both");
    options.option("--output-dir", "DIR", folder, "Draw the histogram as DIR/performance_NAME.png and .svg");
    options.footer(
        "Exits with 1 for a regression or an incomplete run, and with 2 if nothing can be judged.\n"
        "Example: warpsmith compare main.json branch.json --provider warpsmith -o comment.md");
  }

  Output output;
  WindowOptions window;
  std::string baseline;
  std::string candidate;
  std::optional<double> threshold;
  std::string kernel;
  std::vector<std::string> providers;
  std::string relative_to;
  std::string fail_on = "slower";
  std::string folder;
};

CompareSettings settings_of(const Arguments& arguments) {
  if (!arguments.relative_to.empty() && arguments.relative_to != "vendor")
    fail(ErrorKind::bad_input, "--relative-to takes 'vendor', not '{}'", arguments.relative_to);
  if (arguments.fail_on != "slower" && arguments.fail_on != "unclear")
    fail(ErrorKind::bad_input, "--fail-on takes 'slower' or 'unclear', not '{}'", arguments.fail_on);
  CompareSettings settings{.kernel = arguments.kernel == "all" ? "" : arguments.kernel,
                           .providers = arguments.providers,
                           .relative_to_vendor = !arguments.relative_to.empty(),
                           .fail_on_unclear = arguments.fail_on == "unclear"};
  settings.threshold_percent = arguments.threshold.value_or(settings.threshold_percent);
  return settings;
}

int run_compare(const Arguments& arguments) {
  if (arguments.baseline.empty() || arguments.candidate.empty())
    fail(ErrorKind::bad_input, "give a baseline and a candidate; see 'warpsmith compare --help'");
  const CompareSettings settings = settings_of(arguments);
  arguments.output.check({arguments.baseline, arguments.candidate});
  const Comparison comparison =
      compare_files(arguments.baseline, arguments.candidate, settings, arguments.window.window());
  arguments.output.write(render_comparison(comparison, arguments.output.format(), arguments.output.colour()));
  if (!arguments.folder.empty() && comparison.spread) {
    write_histograms(comparison, arguments.folder);
    const std::vector<Path> paths = histogram_paths(arguments.folder, settings.kernel);
    warn("the histogram is in " + join({paths.begin(), paths.end()}, " and "));
  } else if (!arguments.folder.empty()) {
    warn("no pair has a speed-up, so no histogram was drawn");
  }
  for (const std::string& omission : comparison.omissions) warn(omission);
  if (const std::int64_t failures = std::ssize(comparison.failures()); failures > 0)
    return arguments.output.finding(fmt::format("the comparison fails for {}", counted(failures, "case")));
  if (comparison.judged_nothing) return 2;
  return comparison.passed() ? 0 : 1;
}

const Command command("compare", "Pair two runs or traces, and say whether anything became slower",
                      declare<Arguments, run_compare>);

}  // namespace
}  // namespace warpsmith::cli::compare_command
