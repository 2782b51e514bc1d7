// `warpsmith replay`: times a reproducer, and a variant beside it.

#include "cli/options/replay_options.hpp"
#include "cli/options/timing_options.hpp"
#include "cli/output.hpp"
#include "report/reproducer/replay_report.hpp"
#include "report/sweep/progress.hpp"

namespace warpsmith::cli::replay_command {
namespace {

struct Arguments {
  explicit Arguments(Options& options)
      : replay(options, true),
        output(options, {Format::text, Format::json, Format::csv, Format::markdown, Format::html}),
        timing(options, "-n,--iterations") {
    output.add_json_flag(options);
    options.repeated("--sweep", "NAME=A,B", axes,
                     "Try every combination of these lists, and rank those that validate. NAME is a macro, "
                     "block, grid or shared-bytes; NAME:NAME=A:A,B:B changes two together");
    options.footer(
        "Examples: warpsmith replay isolated/blur --variant blur_fast.cu\n"
        "          warpsmith replay isolated/blur --sweep UNROLL=1,2,4 --sweep block=64,128,256");
  }

  ReplayOptions replay;
  Output output;
  TimingOptions timing;
  std::vector<std::string> axes;
};

int run_sweep(const Arguments& arguments, const ReplayRequest& request) {
  constexpr double sample_time_per_point_s = 0.25;
  const std::vector<SweepPoint> points = sweep_points(arguments.axes, request.variant);
  const TimingSettings timing =
      arguments.timing.settings(std::max(1.0, sample_time_per_point_s * static_cast<double>(points.size())));
  std::optional<Progress> progress(std::in_place, std::ssize(points) + 1);
  const ReplaySweep sweep =
      sweep_replay(request, points, timing, [&](std::size_t done, const std::string& next) {
        progress->update(static_cast<std::int64_t>(done), next);
      });
  progress.reset();
  arguments.output.write(render_sweep(sweep, arguments.output.format(), arguments.output.colour()));
  return sweep.has_winner() ? 0 : arguments.output.finding("no combination has a time");
}

int run_replay(const Arguments& arguments) {
  const ReplayRequest request = arguments.replay.request(arguments.timing.timeout_s());
  arguments.output.check(arguments.replay.inputs());
  if (!arguments.axes.empty()) return run_sweep(arguments, request);
  const Replay done = replay(request, arguments.timing.settings());
  arguments.output.write(render_replay(done, arguments.output.format(), arguments.output.colour()));
  return conclude(done, arguments.output);
}

const Command command("replay", "Validate and time a reproducer, and a variant beside it",
                      declare<Arguments, run_replay>);

}  // namespace
}  // namespace warpsmith::cli::replay_command
