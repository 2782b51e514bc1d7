// `warpsmith swap`: runs the untouched program with a variant in a kernel's place.

#include "cli/options/replay_options.hpp"
#include "cli/options/window_options.hpp"
#include "report/reproducer/swap_report.hpp"

namespace warpsmith::cli::swap_command {
namespace {

struct Arguments {
  explicit Arguments(Options& options) : replay(options, false), program(options) {
    options.flag("--any-geometry", swap.any_geometry,
                 "Also replace launches whose geometry is not the captured one; a --grid formula implies it");
    options.flag("--check", check,
                 "Validate the variant on each new launch before replacing it (the default)");
    options.flag("--no-check", no_check, "Replace launches without validating");
    options.real(
        "--check-time", "SECONDS", check_time_s, 0.001,
        fmt::format("How long checks may hold up each process (default {:g})", default_check_time_s));
    options.list("--any-value", "ARGUMENT", swap.any_values,
                 "An integer that is no size, such as a step counter, so that not every value needs a check");
    options.real("--timeout", "SECONDS", timeout_s, 0.001,
                 "Give up on a kernel in a check after this long (default 300)");
    options.footer(
        "Exits with the program's status, or with 1 if the variant was never used or a check did not pass.\n"
        "Example: warpsmith swap isolated/blur --variant blur_fast.cu -- ./app");
  }

  ReplayOptions replay;
  ProgramOptions program;
  SwapOptions swap;
  bool check = false;
  bool no_check = false;
  std::optional<double> check_time_s;
  std::optional<double> timeout_s;
};

int run_swap(const Arguments& arguments) {
  const std::vector<std::string> program = arguments.program.command();
  const ReplayRequest request = arguments.replay.request(arguments.timeout_s.value_or(300));
  if (arguments.no_check && (arguments.check || arguments.timeout_s))
    fail(ErrorKind::bad_input, "--no-check cannot go with --check or --timeout");
  SwapOptions options = arguments.swap;
  options.check = !arguments.no_check;
  options.check_time_s = arguments.check_time_s;
  const Swap swap = swap_into(request, program, options);
  for (const std::string& message : swap_messages(swap)) warn(message);
  return swap.exit_code();
}

const Command command("swap", "Run the untouched program with a variant in place of the kernel",
                      declare<Arguments, run_swap>);

}  // namespace
}  // namespace warpsmith::cli::swap_command
