// Profiles a program, extracts one of its kernels, and replays, validates or swaps that. Each returns its
// command's JSON.
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "base/files/database_formats.hpp"
#include "base/files/installation.hpp"
#include "base/files/paths.hpp"
#include "base/text/command_words.hpp"
#include "calls.hpp"
#include "report/reproducer/replay_report.hpp"
#include "report/reproducer/swap_report.hpp"
#include "report/tracing/ranking_report.hpp"
#include "trace/store.hpp"
#include "workflow/tracing/profile.hpp"

namespace warpsmith::python {
namespace {

/// As paths, they are encoded as the file system's names are, so any bytes get through.
using Words = std::vector<Path>;

std::vector<std::string> worker_command() { return {command_path(), "replay-worker"}; }

std::string profile(const Words& command, const std::optional<Path>& output, std::optional<double> timeout_s,
                    bool with_arguments) {
  if (output) {
    require_replaceable(*output, files_named_by({command.begin(), command.end()}),
                        output->extension() == ".json" ? nullptr : &trace_format);
  }
  std::string report;
  const auto deliver = [&](const Trace& trace) {
    const Ranking ranking =
        rank_kernels(trace, {}, with_arguments ? trace.command : std::vector<std::string>());
    for (const std::string& warning : ranking.warnings) warn(warning);
    report = render_ranking(ranking, Format::json);
    if (trace.launches.empty() && trace.transfers.empty()) {
      warn("no CUDA, HIP or OpenCL work was seen, so nothing was written");
    } else if (output && output->extension() == ".json") {
      write_file_atomically(*output, report);
    } else if (output) {
      write_trace(trace, *output);
    }
  };
  const ProfileRequest request{
      .command = {command.begin(), command.end()}, .timeout_s = timeout_s, .with_arguments = with_arguments};
  const AgentOutcome outcome = unlocked([&] { return profile_program(request, deliver); });
  if (outcome.timed_out) fail(ErrorKind::failed, "the program was stopped after {:g} s", *timeout_s);
  if (!outcome.exit.succeeded()) fail(ErrorKind::failed, "the program {}", outcome.exit.describe());
  return report;
}

std::string extract_kernel(const std::string& kernel, const Words& command,
                           const std::optional<Path>& source_dir, const std::optional<Path>& output,
                           const std::string& language, std::int64_t dispatch,
                           const std::vector<std::string>& defines, double timeout_s) {
  ExtractRequest request;
  request.command.assign(command.begin(), command.end());
  request.capture.kernel = kernel;
  request.capture.dispatch = dispatch;
  request.timeout_s = timeout_s;
  request.folder = output.value_or(default_reproducer_folder(kernel));
  request.language = language;
  request.source.defines = defines;
  if (source_dir) request.source.folders = {*source_dir};
  request.worker_command = worker_command();
  return unlocked([&] { return render_extraction(extract(request, warn), Format::json, false); });
}

ReplayRequest replay_request(const Path& folder, const std::optional<Path>& variant,
                             const std::vector<std::string>& keep_data, bool accept_inconclusive) {
  ReplayRequest request{.accept_inconclusive = accept_inconclusive, .warn = warn};
  request.settings.rules.kept = keep_data;
  request.settings.worker_command = worker_command();
  request.settings.folder = folder;
  request.variant.file = variant.value_or("");
  return request;
}

void set_tolerances(ReplayRequest& request, std::optional<double> tolerance, std::optional<double> rtol) {
  if (tolerance) request.settings.rules.tolerances = {fmt::format("{}", *tolerance)};
  if (rtol) request.settings.rules.rtols = {fmt::format("{}", *rtol)};
}

/// The JSON, then the text.
std::pair<std::string, nb::str> replay_kernel(const Path& folder, const std::optional<Path>& variant,
                                              std::optional<std::int64_t> iterations, bool dump_output,
                                              const std::vector<std::string>& keep_data,
                                              bool accept_inconclusive) {
  ReplayRequest request = replay_request(folder, variant, keep_data, accept_inconclusive);
  if (dump_output) request.settings.dump_folder = folder / "output";
  TimingSettings timing;
  timing.stop.samples = iterations;
  const Replay done = unlocked([&] { return replay(request, timing); });
  return {render_replay(done, Format::json, false), to_str(render_replay(done, Format::text, false))};
}

std::string validate(const Path& folder, const std::optional<Path>& variant, std::optional<double> tolerance,
                     std::optional<double> rtol, const std::vector<std::string>& keep_data,
                     bool accept_inconclusive) {
  ReplayRequest request = replay_request(folder, variant, keep_data, accept_inconclusive);
  set_tolerances(request, tolerance, rtol);
  return unlocked([&] { return render_validation(replay(request, std::nullopt), Format::json, false); });
}

std::string swap_kernel(const Path& folder, const Words& command, const Path& variant,
                        const std::string& grid, const std::string& block, bool any_geometry, bool check,
                        std::optional<double> check_time_s, const std::vector<std::string>& any_values,
                        std::optional<double> tolerance, std::optional<double> rtol,
                        const std::vector<std::string>& keep_data, bool accept_inconclusive) {
  ReplayRequest request = replay_request(folder, variant, keep_data, accept_inconclusive);
  request.variant.grid = parse_grid("grid", grid);
  request.variant.block = parse_extents("block", block);
  set_tolerances(request, tolerance, rtol);
  const SwapOptions options{any_geometry, check, check_time_s, any_values};
  return unlocked([&] { return render_swap(swap_into(request, {command.begin(), command.end()}, options)); });
}

}  // namespace

void bind_programs(nb::module_& module) {
  using namespace nb::literals;
  module.def("split_command", [](const std::string& line) { return split_command(line); });
  module.def("profile", profile, "command"_a, "output"_a, "timeout_s"_a, "with_arguments"_a);
  module.def("extract", extract_kernel, "kernel"_a, "command"_a, "source_dir"_a, "output"_a, "language"_a,
             "dispatch"_a, "defines"_a, "timeout_s"_a);
  module.def("swap", swap_kernel, "folder"_a, "command"_a, "variant"_a, "grid"_a, "block"_a, "any_geometry"_a,
             "check"_a, "check_time_s"_a, "any_values"_a, "tolerance"_a, "rtol"_a, "keep_data"_a,
             "accept_inconclusive"_a);
  module.def("replay", replay_kernel, "folder"_a, "variant"_a, "iterations"_a, "dump_output"_a, "keep_data"_a,
             "accept_inconclusive"_a);
  module.def("validate", validate, "folder"_a, "variant"_a, "tolerance"_a, "rtol"_a, "keep_data"_a,
             "accept_inconclusive"_a);
}

}  // namespace warpsmith::python
