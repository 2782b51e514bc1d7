#include "workflow/comparison/compare.hpp"

#include <variant>

#include "base/error.hpp"
#include "base/files/paths.hpp"
#include "base/text/strings.hpp"
#include "base/text/text_input.hpp"
#include "results/read.hpp"
#include "results/readers/readers.hpp"
#include "trace/read.hpp"
#include "workflow/comparison/trace_runs.hpp"
#include "workflow/tracing/profile.hpp"

namespace warpsmith {
namespace {

using Input = std::variant<Run, Trace>;

Input read_side(const std::string& path) {
  if (path != "-" && is_folder(path)) return read_traces({path});
  InputStream input(path);
  const std::string_view head = input.head();
  const std::string& name = input.name();
  if (is_result_store(head)) {
    const bool is_seekable = path != "-" && is_file(path);
    return run_of_results(is_seekable ? read_results(path) : parse_results(read_input(input), name), name);
  }
  if (starts_as_trace(head)) return read_traces(input, path);
  std::string text = decode_text(read_input(input), name);
  if (trim(text).starts_with('{') && contains(text, "\"schema_version\""))
    return run_of_results(parse_results(text, name), name);
  if (std::optional<Run> run = read_foreign_run(text, name)) return std::move(*run);
  return read_trace_text(
      std::move(text), path,
      "neither a trace nor results. compare reads those of Warpsmith (JSON or database), "
      "ckProfiler, perfRunner, MIOpenDriver with -t 1, rocblas-bench, hipblaslt-bench, cutlass_profiler "
      "(CSV), nvbench, Google Benchmark and pytest-benchmark (JSON)");
}

Trace windowed(Trace trace, const Window& window, const std::string& path) {
  const bool had_launches = !trace.launches.empty();
  try {
    select_window(trace, window);
  } catch (const Error& error) {
    fail(error.kind(), "{}: {}", input_name(path), error.what());
  }
  if (had_launches && trace.launches.empty())
    fail(ErrorKind::bad_input, "{}: {}", input_name(path), trace.warnings.back());
  return trace;
}

}  // namespace

Comparison compare_files(const std::string& baseline, const std::string& candidate,
                         const CompareSettings& settings, const Window& window) {
  if (baseline == "-" && candidate == "-") fail(ErrorKind::bad_input, "only one run can be standard input");
  Input before = read_side(baseline);
  Input after = read_side(candidate);
  if (before.index() != after.index()) {
    const bool is_first = std::holds_alternative<Trace>(before);
    fail(ErrorKind::bad_input, "{} is a trace and {} is a benchmark's results; give two of a kind",
         input_name(is_first ? baseline : candidate), input_name(is_first ? candidate : baseline));
  }
  if (std::holds_alternative<Run>(before)) {
    if (window.delay_s > 0 || window.duration_s || !window.nvtx_range.empty())
      fail(ErrorKind::bad_input,
           "--delay, --duration and --nvtx cut traces, and these are results; leave them out");
    return compare_runs(std::get<Run>(std::move(before)), std::get<Run>(std::move(after)), settings);
  }
  auto [first, second] = runs_of_traces(windowed(std::get<Trace>(std::move(before)), window, baseline),
                                        windowed(std::get<Trace>(std::move(after)), window, candidate));
  first.name = input_name(baseline);
  second.name = input_name(candidate);
  return compare_runs(std::move(first), std::move(second), settings);
}

}  // namespace warpsmith
