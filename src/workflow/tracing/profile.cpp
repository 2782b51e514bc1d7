#include "workflow/tracing/profile.hpp"

#include <algorithm>
#include <cctype>
#include <nlohmann/json.hpp>

#include "base/error.hpp"
#include "base/process/programs.hpp"
#include "base/process/ranks.hpp"
#include "base/text/printable.hpp"
#include "base/text/strings.hpp"
#include "record/operator_hook.hpp"
#include "record/raw_trace.hpp"
#include "record/rocprof.hpp"
#include "trace/cut.hpp"
#include "trace/missing_ranks.hpp"
#include "trace/read.hpp"

namespace warpsmith {
namespace {

/// After the window, the agents need this long to write the work that was launched within it.
constexpr double settling_s = 1.25;
/// rocprofv3 writes all its records when the program is told to end.
constexpr double rocprof_grace_s = 30;

Trace collect(const ProfileRequest& request, const Path& folder, const AgentMessages& messages) {
  Trace trace = read_raw_trace(folder);
  trace.command = request.with_arguments ? request.command : without_arguments(request.command);
  trace.window_flags = request.window_flags;
  trace.warnings.insert(trace.warnings.begin(), messages.warnings.begin(), messages.warnings.end());
  trace.warnings.insert(trace.warnings.begin(), messages.errors.begin(), messages.errors.end());
  return trace;
}

std::int64_t to_nanoseconds(double seconds) {
  return static_cast<std::int64_t>(std::min(seconds * 1e9, 4e18));
}

void cut_to_window(Trace& trace, const Window& window) {
  if (window.delay_s == 0 && !window.duration_s && window.nvtx_range.empty()) return;
  const Span limit{to_nanoseconds(window.delay_s),
                   to_nanoseconds(window.delay_s + window.duration_s.value_or(4e9))};
  std::vector<std::vector<Span>> spans(trace.processes.size());
  if (window.nvtx_range.empty()) {
    std::ranges::fill(spans, std::vector{limit});
  } else {
    for (const TraceRange& range : trace.ranges) {
      if (trace.strings[range.name] != window.nvtx_range) continue;
      spans[trace.threads[range.thread].process].push_back(
          {std::max(range.span.start_ns, limit.start_ns), std::min(range.span.end_ns, limit.end_ns)});
    }
    if (std::ranges::all_of(spans, &std::vector<Span>::empty)) {
      fail(ErrorKind::bad_input, "the trace has no range named '{}'", excerpt(window.nvtx_range));
    }
  }
  if (!trace.totals.empty())
    trace.warnings.emplace_back("the window does not apply to totals, which have no timeline");
  cut_trace(trace, std::move(spans));
}

void require_rocprof_can(const ProfileRequest& request) {
  const char* otherwise = "if the program does not use HIP, set WARPSMITH_ROCPROF=never";
  if (request.keep_running) {
    fail(ErrorKind::bad_input,
         "rocprofv3 writes its trace only when the program ends, so leave out --keep-running; {}", otherwise);
  }
  if (request.window.profiler_api) {
    fail(ErrorKind::bad_input,
         "rocprofv3 cannot honour --profiler-api, so mark a ROCTx range and name it with --nvtx; {}",
         otherwise);
  }
}

bool has_work(const Trace& trace) { return !trace.launches.empty() || !trace.transfers.empty(); }

/// Whether the agents saw OpenCL's work on an AMD GPU, which rocprofv3 records too.
bool has_amd_work(const Trace& trace) {
  return std::ranges::any_of(trace.streams, [&](const TraceStream& stream) {
    const TraceDevice& device = trace.devices[stream.device];
    const std::string& vendor = trace.strings[device.vendor];
    return trace.strings[device.arch] == "gpu" &&
           (contains(vendor, "AMD") || contains(vendor, "Advanced Micro"));
  });
}

/// Adds rocprofv3's records to the agents'. Whatever keeps them out is an error in `outcome` and a warning.
void add_rocprof_trace(Trace& trace, const RocprofRun& rocprof, const Window& window, AgentOutcome& outcome) {
  Trace theirs;
  try {
    theirs = rocprof.read();
    if (has_work(theirs)) cut_to_window(theirs, window);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::bad_input) throw;
    outcome.messages.errors.push_back(fmt::format("rocprofv3's records are left out: {}", error.what()));
    trace.warnings.push_back(outcome.messages.errors.back());
    return;
  }
  if (!has_work(theirs)) {
    if (outcome.exit.signal != 0 && theirs.hosts.empty())
      trace.warnings.emplace_back(
          "rocprofv3 writes its records as the program ends, and a signal can prevent that");
    return;
  }
  theirs.command = trace.command;
  theirs.window_flags = trace.window_flags;
  if (!has_work(trace) || has_amd_work(trace)) {
    theirs.warnings.insert(theirs.warnings.end(), trace.warnings.begin(), trace.warnings.end());
    trace = std::move(theirs);
  } else {
    append_trace(trace, std::move(theirs));
  }
}

/// Ctrl-C is how a server's trace is usually ended, so it is neither a failure nor a good end.
void record_ending(Trace& trace, const AgentOutcome& outcome) {
  if (outcome.timed_out) {
    trace.failures.emplace_back("the program was stopped at the timeout");
  } else if (outcome.stopped) {
    trace.ended_well = true;
  } else if (outcome.interrupted) {
    trace.warnings.emplace_back("the program was interrupted, so the trace may not hold all of its work");
  } else if (!outcome.exit.succeeded()) {
    trace.failures.push_back("the program " + outcome.exit.describe());
  } else {
    // A wrapper script can succeed although the process that did the work has crashed.
    trace.ended_well = !has_abrupt_exit(trace);
  }
}

/// A stored trace of ours may not say how its program ended. If it is very short too, a crash is a likely
/// cause.
void warn_of_unknown_ending(Trace& trace) {
  constexpr std::size_t few_launches = 20;
  const auto is_ours = [&](const TraceHost& host) { return trace.strings[host.source] == "warpsmith"; };
  if (trace.ended_well || !trace.failures.empty() || !trace.warnings.empty() ||
      trace.launches.size() >= few_launches || std::ranges::none_of(trace.hosts, is_ours))
    return;
  trace.warnings.emplace_back(
      "the trace has few launches and does not say how its program ended, so the program may have crashed; "
      "record it again to know");
}

}  // namespace

AgentOutcome profile_program(const ProfileRequest& request,
                             const std::function<void(const Trace&)>& deliver) {
  const TemporaryFolder folder;
  const Json settings{
      {"mode", "trace"}, {"calls", request.record_calls}, {"graph_nodes", request.record_operators}};
  const Window& window = request.window;
  bool delivered = false;
  std::exception_ptr failure;
  const auto should_stop = [&](double elapsed_s) {
    if (!window.duration_s || elapsed_s < window.delay_s + *window.duration_s + settling_s) return false;
    if (!request.keep_running) return true;
    if (std::exchange(delivered, true)) return false;
    // Held back, because unwinding from here would kill a program that was to be left running.
    try {
      Trace trace = collect(request, folder.path(), read_agent_messages(folder.path()));
      trace.ended_well = true;
      deliver(trace);
    } catch (const std::exception&) {
      failure = std::current_exception();
    }
    return false;
  };
  AgentRun run{request.command, settings, folder.path(), window, request.timeout_s, should_stop};
  if (request.record_operators) run.environment = install_operator_hook(folder.path());
  const std::optional<RocprofRun> rocprof =
      request.command.empty() ? std::nullopt : RocprofRun::plan(request.command.front(), folder.path());
  if (rocprof) {
    require_rocprof_can(request);
    run.command = rocprof->command(request.command, request.record_calls);
    run.grace_s = rocprof_grace_s;
  }
  AgentOutcome outcome = run_under_agents(run);
  if (failure) std::rethrow_exception(failure);
  if (delivered) return outcome;

  Trace trace = collect(request, folder.path(), outcome.messages);
  if (rocprof) {
    add_rocprof_trace(trace, *rocprof, window, outcome);
  } else if (!has_work(trace) && is_amd_machine()) {
    trace.warnings.emplace_back(
        "HIP's work is seen only under rocprofv3; install rocprofiler-sdk, or name its folder in ROCM_PATH");
  }
  if (!has_work(trace) && !request.window_flags.empty()) {
    trace.warnings.push_back(fmt::format("the window ({}) holds no work; check it, or leave it out",
                                         join(request.window_flags, " ")));
  }
  if (request.record_operators && trace.operators.empty()) {
    trace.warnings.emplace_back(
        "no operators were recorded; --operators needs a Python program that imports a PyTorch for GPUs, and "
        "that "
        "reads PYTHONPATH, which python -I and -E do not");
  }
  if (outcome.left_running > 0) {
    trace.warnings.push_back(
        fmt::format("the program left {} of its processes running; their later work is not traced",
                    outcome.left_running));
  }
  record_ending(trace, outcome);
  deliver(trace);
  return outcome;
}

Path unused_trace_path(const std::vector<std::string>& command) {
  std::string stem = Path(command.at(0)).stem().string().substr(0, 64);
  std::erase_if(stem, [](unsigned char c) { return std::isalnum(c) == 0 && c != '_'; });
  if (stem.empty()) stem = "program";
  if (rank_among_others()) stem = path_for_rank(stem + "-%h-rank%r-%p");
  Path path = stem + ".wstrace";
  for (int number = 2; exists(symlink_status(path)); ++number)
    path = fmt::format("{}-{}.wstrace", stem, number);
  return path;
}

std::vector<std::string> files_named_by(const std::vector<std::string>& command) {
  std::vector<std::string> files = command;
  if (command.empty()) return files;
  for (const Path& folder : folders_on_path()) files.push_back(folder / command.front());
  return files;
}

void select_window(Trace& trace, const Window& window) {
  const std::size_t launches = trace.launches.size();
  cut_to_window(trace, window);
  if (launches > 0 && trace.launches.empty())
    trace.warnings.emplace_back("the window holds none of the trace's launches; widen it, or leave it out");
}

Trace load_traces(const std::vector<std::string>& paths, const Window& window) {
  Trace trace = read_traces(paths);
  std::ranges::move(missing_ranks(trace), std::back_inserter(trace.warnings));
  warn_of_unknown_ending(trace);
  select_window(trace, window);
  return trace;
}

}  // namespace warpsmith
