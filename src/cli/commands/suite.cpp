// `warpsmith suite`: a baseline and an analysis for every problem of a suite.
#include <cmath>
#include <memory>

#include "base/error.hpp"
#include "base/files/paths.hpp"
#include "base/text/printable.hpp"
#include "base/text/strings.hpp"
#include "cli/long_sweep.hpp"
#include "workflow/suite/suite_problems.hpp"

namespace warpsmith::cli::suite_command {
namespace {

class SuiteCommand {
 public:
  explicit SuiteCommand(Options& options)
      : output_(options, {Format::text, Format::json, Format::csv, Format::markdown}), sweep_(options) {
    options.option("--suite-root", "DIR", root_,
                   "The suite, whose problems are DIR/LEVEL/ID_Name.py or DIR/LEVEL/NAME/run.sh");
    options.option("--level", "LEVEL", request_.level, "The folder of problems to run (default level1)");
    options.option("--filter", "REGEX", request_.filter,
                   "Run only problems whose names match this somewhere");
    options.real("--timeout", "SECONDS", timeout_s_, 0.001,
                 "Stop a problem, a candidate or an analysis after this long (default 600)");
    options.group("KernelBench's files");
    options.option("--candidates", "DIR", candidates_,
                   "Check and time these files that define ModelNew, and report fast_p");
    options.list("--fast-p", "P", thresholds_, "The speed-ups to report fast_p for (default 0,1,1.5,2)");
    options.option("--python", "PROGRAM", request_.python, "A Python that has PyTorch (default python3)");
    options.option("--device", "ID", request_.device,
                   "cuda[:N], cpu, or all for a problem on each GPU at once; the default is the first GPU, "
                   "else the CPU");
    options.option("--dtype", "TYPE", request_.dtype,
                   "Convert floating-point inputs and weights to f32, f16 or bf16");
    options.real("--sample-time", "SECONDS", sample_time_s_, 0,
                 "Take between 6 and 100 samples, for about this long (default 1)");
    options.footer(
        "Writes DIR/analysis_summary.json, and exits with 1 if a problem failed or a candidate is not "
        "proven.\n"
        "Examples:\n  warpsmith suite --suite-root kernelbench --filter 'gemm|softmax'\n"
        "  warpsmith suite --suite-root KernelBench --level 2 --candidates runs/mine");
  }

  int run() {
    if (root_.empty()) fail(ErrorKind::bad_input, "give --suite-root; see 'warpsmith suite --help'");

    require_different_files("--store", sweep_.store(), "the summary", suite_summary_path(root_));
    request_.root = root_;
    request_.timeout_s = timeout_s_.value_or(request_.timeout_s);
    request_.program = executable_path();
    request_.candidates = candidates_;
    request_.sample_time_s = sample_time_s_.value_or(request_.sample_time_s);
    if (!thresholds_.empty()) request_.thresholds = thresholds();
    if (parse_integer(request_.level) && !is_there(request_.root / request_.level))
      request_.level.insert(0, "level");
    problems_ = find_suite_problems(request_);
    output_.check(inputs());
    SweepCommand suite;
    suite.run_here = [this](SweepSession& session) { return run_here(session); };
    suite.submission = [this] { return Submission{subject(), std::ssize(problems_)}; };
    suite.receive = [this](const StoredSweep& whole) {
      write_suite_summary(root_, whole);
      warn(where_summary_is(whole));
    };
    return sweep_.run(suite, output_);
  }

 private:
  std::vector<std::string> inputs() const {
    std::vector<std::string> files;
    for (const SuiteProblem& problem : problems_)
      files.insert(files.end(), {problem.source(), problem.candidate, problem.path / "rocprof.db"});
    return files;
  }

  std::string subject() const {
    std::string text = "suite";
    for (const SuiteProblem& problem : problems_) text += " " + problem.path.string();
    return text;
  }

  std::string where_summary_is(const StoredSweep& sweep) const {
    return "the summary is in " + printable(suite_summary_path(root_, sweep.plan.shard).string());
  }

  StoredSweep run_here(SweepSession& session) {
    request_.storage = session.storage(subject());
    const auto starting = [&](std::int64_t started, const std::string& name) {
      session.starting(started, printable(name));
    };
    StoredSweep sweep = run_suite(request_, problems_, {session.warner(), starting});
    session.warner()(where_summary_is(sweep));
    return sweep;
  }

  std::vector<double> thresholds() const {
    if (candidates_.empty()) fail(ErrorKind::bad_input, "--fast-p needs --candidates");
    std::vector<double> values;
    for (const std::string& word : thresholds_) {
      values.push_back(parse_real(word).value_or(-1));
      if (!std::isfinite(values.back()) || values.back() < 0)
        fail(ErrorKind::bad_input, "--fast-p takes numbers from 0 up, not '{}'", excerpt(word));
    }
    return values;
  }

  Output output_;
  LongSweep sweep_;
  SuiteRequest request_;
  std::vector<SuiteProblem> problems_;
  std::string root_;
  std::string candidates_;
  std::vector<std::string> thresholds_;
  std::optional<double> timeout_s_;
  std::optional<double> sample_time_s_;
};

Action declare(Options& options) {
  return [suite = std::make_shared<SuiteCommand>(options)] { return suite->run(); };
}

const Command command("suite", "Time and analyse every problem of a suite", declare);

}  // namespace
}  // namespace warpsmith::cli::suite_command
