#include "workflow/reproducer/replay_sweep.hpp"

#include <algorithm>
#include <cctype>
#include <map>

#include "base/process/interrupt.hpp"
#include "base/process/parallel.hpp"
#include "base/text/c_source.hpp"
#include "base/text/strings.hpp"
#include "device/device_lock.hpp"
#include "replay/editing/cubin.hpp"
#include "replay/editing/flags.hpp"
#include "replay/editing/recipe.hpp"
#include "replay/source.hpp"
#include "stats/stats.hpp"

namespace warpsmith {
namespace {

struct Build {
  Variant variant;
  std::optional<Error> error;
};

/// By their macros. Points that differ only in geometry share one.
using Builds = std::map<std::vector<std::string>, Build>;

Builds build_points(const Path& folder, const Reproducer& reproducer, const Path& source,
                    const std::vector<SweepPoint>& points) {
  Builds builds;
  for (const SweepPoint& point : points) {
    for (const std::string& definition : point.variant.defines) define_flag(definition, reproducer.runtime);
    builds[point.variant.defines].variant = {reproducer.binary, reproducer.source, reproducer.build_options};
  }
  if (source.empty()) return builds;
  parallel_for(builds.size(), [&](std::size_t index) {
    auto& [defines, build] = *std::next(builds.begin(), static_cast<std::ptrdiff_t>(index));
    try {
      build.variant = build_variant(folder, reproducer, source, defines);
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::bad_input) throw;
      build.error = error;
    }
  });
  if (std::ranges::all_of(builds, [](const auto& entry) { return entry.second.error.has_value(); }))
    throw Error(*builds.begin()->second.error);
  return builds;
}

/// Whether `-D name` can change `source`: it uses the name, and does not define it regardless.
bool heeds_macro(const std::string& source, const std::string& name) {
  std::string words = without_comments(source);
  std::ranges::replace_if(words, [](unsigned char c) { return std::isalnum(c) == 0 && c != '_'; }, ' ');
  for (std::string_view previous; const std::string_view word : split(words, ' ')) {
    if (word == name) return previous != "define";
    if (!word.empty()) previous = word;
  }
  return false;
}

/// A misspelt macro would otherwise give a ranking of noise.
std::vector<std::string> idle_macros(const Builds& builds) {
  std::vector<std::string> idle;
  const auto& [first_defines, first] = *builds.begin();
  for (std::size_t i = 0; i < first_defines.size() && !first.error; ++i) {
    const std::string name = macro_name(first_defines[i]);
    bool varies = false;
    bool matters = heeds_macro(first.variant.source, name);
    for (const auto& [defines, build] : builds) {
      varies = varies || defines[i] != first_defines[i];
      std::vector<std::string> with_first = defines;
      with_first[i] = first_defines[i];
      const auto other = builds.find(with_first);
      const Build& counterpart = other != builds.end() ? other->second : first;
      matters = matters || build.error || !is_same_code(build.variant.binary, counterpart.variant.binary);
    }
    if (varies && !matters) idle.push_back(name);
  }
  return idle;
}

SweptVariant try_point(Replayer& replayer, const SweepPoint& point, const Build& build,
                       const LaunchShape& shape, bool accept_inconclusive) {
  SweptVariant swept{.point = point};
  swept.result.provider = point.label;
  swept.result.config = describe(shape);
  try {
    if (build.error) throw Error(*build.error);
    replayer.set_variant(build.variant, shape);
    swept.validation = settled(replayer.validate_variant(), accept_inconclusive);
    if (swept.validation.passed) replayer.shortlist_variant();
    swept.result.status = swept.validation.passed       ? Status::ok
                          : swept.validation.conclusive ? Status::wrong
                                                        : Status::failed;
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::interrupted || error.kind() == ErrorKind::missing) throw;
    swept.validation.details = {error.what()};
    swept.result.status = error.kind() == ErrorKind::unsupported ? Status::unsupported : Status::failed;
  }
  if (!swept.validation.passed) swept.result.reason = swept.validation.details.front();
  return swept;
}

/// The verdicts took long to reach, so a timing that fails keeps them.
void time_and_rank(ReplaySweep& sweep, Replayer& replayer, const TimingSettings& timing) {
  const auto rest = std::ranges::stable_partition(
      sweep.variants, [](const SweptVariant& variant) { return variant.validation.passed; });
  const std::span passed(sweep.variants.begin(), rest.begin());
  if (passed.empty()) return;
  try {
    sweep.original.results = replayer.time(timing);
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::interrupted) throw;
    for (SweptVariant& variant : passed) {
      variant.result.status = Status::failed;
      variant.result.reason = fmt::format("it validated, but the timing failed: {}", error.what());
    }
    return;
  }
  std::vector<Result>& timed = sweep.original.results.results;
  std::vector<std::string> providers{timed.front().provider};
  for (std::size_t i = 0; i < passed.size(); ++i) {
    passed[i].result = std::move(timed.at(i + 1));
    passed[i].result.provider = providers.emplace_back(passed[i].point.label);
  }
  sweep.original.demands =
      measure_demands(replayer, sweep.original.device, providers, sweep.original.warnings);
  timed.resize(1);
  std::ranges::stable_sort(passed, {}, [](const SweptVariant& one) { return median(one.result.samples_ns); });
}

}  // namespace

ReplaySweep sweep_replay(const ReplayRequest& request, const std::vector<SweepPoint>& points,
                         const TimingSettings& timing, const SweepProgress& progress) {
  ReplaySettings settings = request.settings;
  if (!settings.dump_folder.empty())
    fail(ErrorKind::bad_input, "--dump-output is for one variant; give it without --sweep");
  ReplaySweep sweep{.source = request.variant.file};
  Replay& original = sweep.original;
  const Reproducer& reproducer = original.reproducer = read_reproducer(settings.folder);
  cut_into_spans(reproducer, settings.rules);
  original.device = choose_replay_device(reproducer, settings.device);
  settings.device = original.device.id;
  if (sweep.source.empty() && !points.front().variant.defines.empty()) {
    const Path kernel = read_recipe(settings.folder, reproducer.runtime).kernel;
    if (kernel.empty()) {
      fail(ErrorKind::bad_input, "{} has no source for the macros to apply to; give it with --variant",
           settings.folder.string());
    }
    sweep.source = (settings.folder / copy_folder_name / kernel).lexically_normal();
  }

  progress(0, "building");
  const Builds builds = build_points(settings.folder, reproducer, sweep.source, points);
  for (const std::string& name : idle_macros(builds)) {
    original.warnings.push_back(
        fmt::format("{} does not change the kernel; check its spelling{}", name,
                    sweep.source.extension() == ".py" ? "" : ", and put #ifndef around its #define"));
  }

  const InterruptScope interrupts;
  const DeviceLock lock(original.device, request.warn);
  Replayer replayer(settings);
  original.validation = replayer.prepare_judging();
  original.results.run = start_run(original.device, timing.warm);
  if (!original.validation.passed) return sweep;
  for (const SweepPoint& point : points) {
    progress(sweep.variants.size(), point.label);
    const Build& build = builds.at(point.variant.defines);
    sweep.variants.push_back(try_point(replayer, point, build,
                                       variant_shape(reproducer.shape, point.variant, build.variant.binary),
                                       request.accept_inconclusive));
  }
  progress(points.size(), "timing");
  time_and_rank(sweep, replayer, timing);
  for (Result& result : original.results.results) describe_launch(result, reproducer);
  for (SweptVariant& variant : sweep.variants) describe_launch(variant.result, reproducer);
  return sweep;
}

}  // namespace warpsmith
