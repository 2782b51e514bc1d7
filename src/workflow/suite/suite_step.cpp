#include "workflow/suite/suite_step.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <nlohmann/json.hpp>

#include "base/json.hpp"
#include "base/process/interrupt.hpp"
#include "base/process/orphan_guard.hpp"
#include "base/stopwatch.hpp"
#include "base/text/printable.hpp"
#include "base/text/strings.hpp"
#include "record/process_tree.hpp"

namespace warpsmith {
namespace {

constexpr double poll_s = 0.05;
constexpr double grace_s = 2;
constexpr std::size_t most_line_bytes = 1 << 20;

}  // namespace

Draft::Draft(Path target)
    : target_(std::move(target)), path_(target_.parent_path() / "new-" += target_.filename()) {
  discard();  // A run that was killed may have left one.
}

Draft::~Draft() { discard(); }

Path Draft::publish() const {
  std::filesystem::rename(path_, target_);
  return target_;
}

void Draft::discard() const {
  std::error_code ignored;
  remove(path_, ignored);
}

void SuiteSteps::run(std::string_view what, const std::vector<std::string>& command,
                     const char* log_name) const {
  const Path log = output / log_name;
  remove(log);
  const Descriptor out(open(log.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_APPEND | O_CLOEXEC, 0666));
  if (!out) fail(ErrorKind::failed, "cannot write {}: {}", log.string(), errno_text());
  const Descriptor in = memory_file();
  ProcessSpec spec{
      .command = command,
      .environment = environment,
      .folder = folder,
      .descriptors = {{STDIN_FILENO, in.get()}, {STDOUT_FILENO, out.get()}, {STDERR_FILENO, out.get()}},
      .own_group = true};
  const OrphanGuard guard(request.program);
  guard.mark(spec);
  Process process(spec);
  guard.watch(process);
  const auto stop = [&] {
    stop_process_tree(process, guard.marker(), grace_s);
    kill(-process.pid(), SIGKILL);
  };
  std::optional<ExitStatus> exit;
  try {
    for (const Stopwatch watch; !exit && watch.seconds() < request.timeout_s; check_interrupt())
      exit = process.wait_for(poll_s);
  } catch (const Error&) {
    stop();
    throw;
  }
  stop();
  if (!exit)
    throw StepTimeout(fmt::format("{} timed out after {} s; --timeout allows more", what, request.timeout_s));
  if (exit->succeeded()) return;
  std::string last_error_line;
  for_each_line(log, [&](std::string_view line) {
    if (!line.empty()) last_error_line = ": " + excerpt(line, 300);
  });
  fail(ErrorKind::failed, "{} {}{}", what, exit->describe(), last_error_line);
}

void SuiteSteps::analyse(const Path& trace, SuiteResult& result, std::string_view without_kernels) const {
  const Draft draft(report());
  run("the analysis", {request.program, "analyze", trace, "--format", "json", "-o", draft.path()},
      "analyze.log");
  const Json analysis = Json::parse(read_file(draft.path()));
  if (!without_kernels.empty() && analysis.at("summary").at("kernel_launches") == 0)
    fail(ErrorKind::failed, "{}", without_kernels);
  result.recommendation_count = std::ssize(analysis.value("recommendations", Json::array()));
  result.report_path = draft.publish();
}

void for_each_line(const Path& log, const std::function<void(std::string_view)>& visit) {
  const Descriptor file(open(log.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) return;
  std::string line;
  std::array<char, 65536> piece{};
  while (const std::size_t count = read_some(file.get(), piece, log.native())) {
    for (bool continues = true; const std::string_view part : split({piece.data(), count}, '\n')) {
      if (!std::exchange(continues, false)) visit(trim(std::exchange(line, {})));
      line += part;
    }
    if (line.size() > 2 * most_line_bytes) line.erase(0, line.size() - most_line_bytes);
  }
  if (!line.empty()) visit(trim(line));
}

void note_failure(std::string& errors, const std::function<void()>& work) {
  try {
    work();
  } catch (const std::exception& error) {
    const auto* ours = dynamic_cast<const Error*>(&error);
    if (ours != nullptr && ours->kind() == ErrorKind::interrupted) throw;
    errors += fmt::format("{}{}", errors.empty() ? "" : "; ", error.what());
  }
}

}  // namespace warpsmith
