// `warpsmith problems`: turns lists, logs and traces into canonical problem lines.
#include <algorithm>

#include "base/error.hpp"
#include "cli/options/sweep_options.hpp"
#include "cli/output.hpp"
#include "report/sweep/problems_report.hpp"
#include "workflow/tracing/trace_problems.hpp"

namespace warpsmith::cli::problems_command {
namespace {

struct Arguments {
  explicit Arguments(Options& options)
      : sweep(options), output(options, {Format::text, Format::json, Format::csv, Format::markdown}) {
    options.option("files", "FILE", files,
                   "Problem lists, library logs, CSV tables or PyTorch traces; - is standard input");
    options.flag("--expand", expand, "Give each case of a sweep its own entry");
    options.flag("--strict", strict, "Exit with 1 if a line is damaged, which is the default");
    options.trailing("PROBLEM", problem);
    options.footer("Example: warpsmith problems miopen.log -o problems.txt");
  }

  SweepOptions sweep;
  Output output;
  std::vector<std::string> files;
  std::vector<std::string> problem;
  bool expand = false;
  bool strict = false;
};

int run_problems(const Arguments& arguments) {
  const Sweep sweep = arguments.sweep.sweep();
  arguments.output.check(arguments.files);
  if (arguments.files.empty() && arguments.problem.empty()) {
    fail(ErrorKind::bad_input, "give a file, or a problem after --; see 'warpsmith problems --help'");
  }
  if (arguments.strict && arguments.sweep.skips_damaged())
    fail(ErrorKind::bad_input, "give --strict or --skip-damaged, not both");
  ProblemList list = read_problem_files(arguments.files, sweep);
  append(list, parse_problem_words(arguments.problem, sweep));
  warn_of_skipped(list);
  if (list.entries.empty() && std::ranges::all_of(list.skipped, &SkippedLine::damaged)) {
    fail(ErrorKind::bad_input, "found no problems; a line looks like 'gemm -t f16 -m 1024 -n 512 -k 768'");
  }

  // A line that omits its swept fields would, read again, forget what the options chose.
  const bool chosen = !sweep.types.empty() || !sweep.layouts.empty() || !sweep.directions.empty();
  const Format format = arguments.output.format();
  if (arguments.expand || (chosen && format != Format::json)) list = expanded(list);
  const Omissions omissions{damaged_lines(list, arguments.sweep.skips_damaged())};
  arguments.output.write(render_problems(list, omissions, format));
  return exit_code_for(omissions);
}

const Command command("problems", "Turn problem lists, library logs and traces into canonical problem lines",
                      declare<Arguments, run_problems>);

}  // namespace
}  // namespace warpsmith::cli::problems_command
