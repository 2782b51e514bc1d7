// `warpsmith profile`: traces a program, stores the trace and ranks its kernels.
#include "workflow/tracing/profile.hpp"

#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <memory>

#include "base/error.hpp"
#include "base/files/database_formats.hpp"
#include "base/files/paths.hpp"
#include "base/process/ranks.hpp"
#include "base/text/printable.hpp"
#include "cli/options/ranking_options.hpp"
#include "cli/options/window_options.hpp"
#include "trace/missing_ranks.hpp"
#include "trace/store.hpp"

namespace warpsmith::cli::profile_command {
namespace {

class ProfileCommand {
 public:
  explicit ProfileCommand(Options& options) : program_(options), view_(options), window_(options) {
    options.option(
        "-o,--output", "TRACE", trace_path_,
        "Store the trace here (default: PROGRAM.wstrace); %h, %r and %p are the host, rank and process");
    options.option("--format", "FORMAT", format_, "The ranking's: one of " + format_names(ranking_formats()));
    options.option("--report", "FILE", report_path_,
                   "Write the ranking here, apart from the program's output");
    options.flag("--keep-running", keep_running_, "After --duration, report and leave the program running");
    options.flag("--no-calls", no_calls_, "Leave out CUDA's and HIP's calls, to slow the program less");
    options.flag("--operators", operators_,
                 "Record a PyTorch program's operators, their shapes and its modules");
    options.real("--timeout", "SECONDS", timeout_s_, 0.001,
                 "Stop the program after this long, and exit with 1");
    options.footer(
        "Exits with the program's status. When --duration runs out the program is stopped, and the status is "
        "0.\n"
        "Example: warpsmith profile --delay 30 --duration 5 -- python serve.py");
  }

  int run() {
    trace_path_ = path_for_rank(trace_path_);
    report_path_ = path_for_rank(report_path_);
    const ProfileRequest request{program_.command(), window_.window(), keep_running_,          !no_calls_,
                                 timeout_s_,         window_.flags(),  view_.with_arguments(), operators_};
    check(request);
    bool is_empty = false;
    const AgentOutcome outcome = profile_program(request, [&](const Trace& trace) {
      is_empty = trace.launches.empty() && trace.transfers.empty();
      deliver(trace, is_empty);
    });
    if (outcome.stopped) {
      warn(outcome.timed_out ? "the program was stopped at the timeout"
                             : "the program was stopped after the window; --keep-running leaves it running");
    } else if (!outcome.exit.succeeded()) {
      warn("the program " + outcome.exit.describe());
      return outcome.exit.shell_code();
    }
    return outcome.timed_out || (is_empty && !outcome.messages.errors.empty()) ? 1 : 0;
  }

 private:
  Format format() const { return choose_format(format_, report_path_, ranking_formats(), Format::text); }

  void check(const ProfileRequest& request) const {
    format();
    if (keep_running_ && !request.window.duration_s)
      fail(ErrorKind::bad_input, "--keep-running needs --duration");
    if (operators_ && no_calls_)
      fail(ErrorKind::bad_input,
           "--operators finds a kernel's operator through its call, so leave out --no-calls");
    if (trace_path_ == "-") fail(ErrorKind::bad_input, "-o takes a file: standard output is the program's");
    const Path trace = trace_path_.empty() ? unused_trace_path(request.command) : Path(trace_path_);
    require_replaceable(trace, files_named_by(request.command), &trace_format);
    if (const std::optional<Format> implied = format_of_file(trace)) {
      fail(ErrorKind::bad_input,
           "-o names the trace, which is not {}; use --report for the ranking, or 'warpsmith export' for "
           "Perfetto",
           implied == Format::json ? "JSON" : name(*implied));
    }
    if (!report_path_.empty()) require_replaceable(report_path_, files_named_by(request.command));
    if (!report_path_.empty() &&
        weakly_canonical(absolute(trace)) == weakly_canonical(absolute(Path(report_path_)))) {
      fail(ErrorKind::bad_input, "the trace and the report need different files");
    }
  }

  /// The ranking comes first, so that a trace which cannot be stored still leaves something.
  void deliver(const Trace& trace, bool is_empty) const {
    std::exception_ptr failure;
    try {
      show(trace);
    } catch (const Error&) {
      failure = std::current_exception();
    }
    const Path path = trace_path_.empty() ? unused_trace_path(trace.command) : Path(trace_path_);
    if (is_empty && (trace_path_.empty() || is_regular_file(path))) {
      warn(fmt::format("no CUDA, HIP or OpenCL work was seen{}, so no trace was written",
                       trace.window_flags.empty() ? "" : " in the window"));
    } else {
      write_trace(trace, path);
      warn("the trace is in " + printable(path.string()));
    }
    // As one rank of many, this sees only its own.
    for (const std::string& warning : rank_among_others() ? std::vector<std::string>() : missing_ranks(trace))
      warn(warning);
    if (failure) std::rethrow_exception(failure);
  }

  void show(const Trace& trace) const {
    // What the user reads beside the program's own output has commands that can be run as they are.
    const bool is_whole = view_.with_arguments() || (report_path_.empty() && format() == Format::text);
    const Ranking ranking =
        rank_kernels(trace, {}, is_whole ? program_.command() : std::vector<std::string>());
    const std::string text = view_.render(trace, ranking, format(), report_path_.empty());
    if (!report_path_.empty()) {
      write_file_atomically(report_path_, text);
      return;
    }
    // A reader that has gone, such as `head`, must not cost the trace.
    const auto previous = std::signal(SIGPIPE, SIG_IGN);
    const bool failed = !write_all(STDOUT_FILENO, text) && errno != EPIPE;
    std::signal(SIGPIPE, previous);
    if (failed) fail(ErrorKind::failed, "cannot write to standard output: {}", errno_text());
  }

  ProgramOptions program_;
  RankingOptions view_;
  WindowOptions window_;
  std::string trace_path_;
  std::string format_;
  std::string report_path_;
  bool keep_running_ = false;
  bool no_calls_ = false;
  bool operators_ = false;
  std::optional<double> timeout_s_;
};

Action declare(Options& options) {
  return [profile = std::make_shared<ProfileCommand>(options)] { return profile->run(); };
}

const Command command("profile", "Trace a program and rank its kernels", declare);

}  // namespace
}  // namespace warpsmith::cli::profile_command
