#include "workflow/reproducer/replay.hpp"

#include <algorithm>
#include <cmath>

#include "base/gpu/kernel_name.hpp"
#include "base/process/interrupt.hpp"
#include "device/device_lock.hpp"
#include "replay/editing/recipe.hpp"
#include "replay/source.hpp"
#include "stats/stats.hpp"

namespace warpsmith {
namespace {

/// Timestamps of different kinds disagree by about this much, whatever the kernel.
constexpr double method_gap_ns = 3000;
/// On a CPU a replay is timed by the host, and includes waking the runtime's threads.
constexpr double cpu_method_gap_ns = 100'000;
constexpr double far_apart_ratio = 1.5;

void compare_with_program(Replay& replay, bool warm) {
  const double program_ns = replay.reproducer.program_ns;
  const double replay_ns = median(replay.results.results.front().samples_ns);
  const double gap_ns = replay.device.is_cpu ? cpu_method_gap_ns : method_gap_ns;
  if (replay.device.is_cpu && replay_ns < 5 * gap_ns) {
    replay.warnings.emplace_back(
        "on a CPU each time includes tens of microseconds for starting the kernel, which hides part of any "
        "speed-up");
  }
  const auto [less, more] = std::minmax(program_ns, replay_ns);
  if (program_ns <= 0 || more < far_apart_ratio * less || more - less < gap_ns) return;
  const bool slower = replay_ns > program_ns;
  const char* cause =
      slower && !warm ? "the program probably had its data in the cache; --warm leaves it there"
      : slower        ? "clocks or the device may differ"
      : warm
          ? "the program probably had to fetch its data from memory; try without --warm"
          : "a first launch, idle clocks or other work may have slowed the program's; try a later --dispatch";
  replay.warnings.push_back(fmt::format("the replay is {:.1f} times {} than the launch in the program: {}",
                                        more / less, slower ? "slower" : "faster", cause));
}

}  // namespace

PreparedReplay prepare_replay(const ReplayRequest& request) {
  PreparedReplay prepared{.reproducer = read_reproducer(request.settings.folder),
                          .settings = request.settings};
  cut_into_spans(prepared.reproducer, request.settings.rules);
  prepared.shape = variant_shape(prepared.reproducer.shape, request.variant);
  prepared.device = choose_replay_device(prepared.reproducer, request.settings.device);
  prepared.settings.device = prepared.device.id;
  if (!request.variant.file.empty()) {
    prepared.variant = build_variant(request.settings.folder, prepared.reproducer, request.variant.file,
                                     request.variant.defines);
    prepared.shape = variant_shape(prepared.reproducer.shape, request.variant, prepared.variant->binary);
  } else if (!request.variant.defines.empty()) {
    fail(ErrorKind::bad_input, "-D needs source to apply to; give it with --variant");
  } else if (prepared.shape != prepared.reproducer.shape) {
    // The captured kernel itself, launched another way.
    prepared.variant = {prepared.reproducer.binary, prepared.reproducer.source,
                        prepared.reproducer.build_options};
  }
  return prepared;
}

void describe_launch(Result& result, const Reproducer& reproducer) {
  result.problem = fmt::format("{} [{}]", demangle(reproducer.symbol), describe(reproducer.shape));
  result.label = short_kernel_name(demangle(reproducer.symbol));
  result.family = "replay";
}

Replay replay(const ReplayRequest& request, const std::optional<TimingSettings>& timing) {
  PreparedReplay prepared = prepare_replay(request);
  const InterruptScope interrupts;
  const DeviceLock lock(prepared.device, request.warn);
  Replayer replayer(prepared.settings);
  if (prepared.variant) replayer.set_variant(*prepared.variant, prepared.shape);

  Replay done{.reproducer = std::move(prepared.reproducer),
              .device = prepared.device,
              .has_variant = prepared.variant.has_value()};
  if (done.device.name != done.reproducer.device_name) {
    done.warnings.push_back(
        fmt::format("it was captured on {}, and this is {}", done.reproducer.device_name, done.device.name));
  }
  if (const Path edited = request.variant.file.empty() ? edited_source(request.settings.folder) : Path();
      !edited.empty()) {
    done.warnings.push_back(
        fmt::format("{} has been edited, but this is the captured kernel; to check the edit, name its source "
                    "with --variant",
                    edited.string()));
  }
  done.validation = settled(done.has_variant ? replayer.validate_variant() : replayer.validate_original(),
                            request.accept_inconclusive);
  if (done.has_variant && std::isinf(done.validation.max_error) && dropped_bytes(done.reproducer) > 0) {
    done.warnings.emplace_back(
        "this reproducer is trimmed: where the original needs no memory, a variant finds filler");
  }
  if (!timing) return done;

  if (done.validation.passed) {
    if (done.has_variant) replayer.shortlist_variant();
    done.results = replayer.time(*timing);
    compare_with_program(done, timing->warm);
    done.demands = measure_demands(replayer, done.device, {"original", "variant"}, done.warnings);
  } else {
    done.results = {start_run(done.device, timing->warm),
                    {{.provider = done.has_variant ? "variant" : "original",
                      .status = done.validation.conclusive ? Status::wrong : Status::failed,
                      .reason = done.validation.details.front()}}};
  }
  for (Result& result : done.results.results) describe_launch(result, done.reproducer);
  return done;
}

}  // namespace warpsmith
