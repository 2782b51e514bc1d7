// `warpsmith validate`: checks a replay against what the program itself computed.

#include "cli/options/replay_options.hpp"
#include "cli/output.hpp"
#include "report/reproducer/replay_report.hpp"

namespace warpsmith::cli::validate_command {
namespace {

struct Arguments {
  explicit Arguments(Options& options)
      : replay(options, true), output(options, {Format::text, Format::json, Format::markdown}) {
    output.add_json_flag(options);
    options.integer("-n,--iterations", "N", iterations, 1,
                    "Validate this many times, in new processes, up to the first failure");
    options.real("--timeout", "SECONDS", timeout_s, 0.001,
                 "Give up on a kernel after this long (default 300)");
    options.footer("Example: warpsmith validate isolated/blur --variant blur_fast.cu --rtol 1e-4");
  }

  ReplayOptions replay;
  Output output;
  std::optional<std::int64_t> iterations;
  std::optional<double> timeout_s;
};

int run_validate(const Arguments& arguments) {
  const ReplayRequest request = arguments.replay.request(arguments.timeout_s.value_or(300));
  arguments.output.check(arguments.replay.inputs());
  Replay done = replay(request, std::nullopt);
  for (std::int64_t run = 1; run < arguments.iterations.value_or(1) && done.validation.passed; ++run)
    done = replay(request, std::nullopt);
  arguments.output.write(render_validation(done, arguments.output.format(), arguments.output.colour()));
  return conclude(done, arguments.output);
}

const Command command("validate", "Check a reproducer, or a variant, against what the program computed",
                      declare<Arguments, run_validate>);

}  // namespace
}  // namespace warpsmith::cli::validate_command
