// `warpsmith swap`: runs the untouched program with a variant in a kernel's place.

#include "base/quantities.hpp"
#include "cli/replay_options.hpp"
#include "cli/window_options.hpp"
#include "workflow/swap.hpp"

namespace warpsmith::cli {
namespace {

struct Arguments {
  explicit Arguments(Options& options) : replay(options, false), program(options) {
    options.flag("--any-geometry", swap.any_geometry,
                 "Also replace launches whose geometry is not the captured one");
    options.flag("--check", swap.check,
                 "Validate the variant on the first launch of each shape, and stop replacing at a mismatch");
    options.real("--timeout", "SECONDS", timeout_s, 0.001,
                 "Give up on a kernel in a check after this long (default 300)");
    options.footer(
        "Exits with the program's status, or with 1 if nothing was replaced or a check failed.\n"
        "Example: warpsmith swap isolated/blur --variant blur_fast.cu -- ./app");
  }

  ReplayOptions replay;
  ProgramOptions program;
  SwapOptions swap;
  std::optional<double> timeout_s;
};

/// Returns whether every check passed.
bool report_checks(const Swap& swap) {
  const SwapChecks& checks = swap.checks;
  warn(fmt::format("the variant passed the check of {}; a launch that is checked runs the original",
                   counted(checks.passed, "shape")));
  if (swap.trusted > 0) {
    warn(fmt::format("{} of the replaced launches had sizes that were not checked, in a geometry that was",
                     swap.trusted));
  }
  if (swap.held_back > 0)
    warn(fmt::format("{} more ran the original, for want of a check that passed", swap.held_back));
  if (checks.impossible > 0)
    warn(fmt::format("{} could not be checked", counted(checks.impossible, "shape")));
  if (!checks.mismatch.empty()) warn("replacing stopped at a MISMATCH on " + checks.mismatch);
  return checks.impossible == 0 && checks.mismatch.empty();
}

int run_swap(const Arguments& arguments) {
  const std::vector<std::string> program = arguments.program.command();
  const ReplayRequest request = arguments.replay.request(arguments.timeout_s.value_or(300));
  const BufferRules& rules = request.settings.rules;
  if (!arguments.swap.check &&
      (arguments.timeout_s || !rules.types.empty() || !rules.tolerances.empty() || !rules.rtols.empty()))
    fail(ErrorKind::bad_input, "--dtype, --tolerance, --rtol and --timeout apply only with --check");
  const Swap swap = swap_into(request, program, arguments.swap);
  const AgentMessages& messages = swap.outcome.messages;
  for (const std::string& warning : messages.warnings) warn(warning);
  for (const std::string& error : messages.errors) warn(error);
  warn(fmt::format("replaced {} launch{} of {}, and left {}", swap.replaced, swap.replaced == 1 ? "" : "es",
                   swap.kernel, swap.left + swap.namesakes));
  if (swap.replaced + swap.left + swap.namesakes + swap.held_back + swap.checks.passed == 0 &&
      swap.checks.mismatch.empty() && swap.checks.impossible == 0 && messages.errors.empty())
    warn("the program did not launch that kernel; give the command that it was extracted from");
  if (swap.namesakes > 0) {
    warn(
        fmt::format("{} of those are of another kernel of the same name, built from other source or options; "
                    "if the program has changed, extract the kernel again",
                    swap.namesakes));
  }
  if (swap.left > 0)
    warn(fmt::format("{} of those do not have the captured geometry ({}); --any-geometry replaces them too",
                     swap.left, describe(swap.shape)));
  const bool checks_passed = !arguments.swap.check || report_checks(swap);
  if (!swap.outcome.exit.succeeded()) warn("the program " + swap.outcome.exit.describe());
  if (!checks_passed || swap.replaced + swap.checks.passed == 0) return 1;
  return swap.outcome.exit.succeeded() && !messages.errors.empty() ? 1 : swap.outcome.exit.shell_code();
}

const Command command("swap", "Run the untouched program with a variant in place of the kernel",
                      declare<Arguments, run_swap>);

}  // namespace
}  // namespace warpsmith::cli
