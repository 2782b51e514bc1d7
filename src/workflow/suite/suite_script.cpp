#include "workflow/suite/suite_script.hpp"

#include <unistd.h>

#include "base/text/strings.hpp"
#include "workflow/suite/suite_step.hpp"

namespace warpsmith {
namespace {

/// From the last line that has "median_ns: N".
std::optional<double> median_in(const Path& log) {
  constexpr std::string_view label = "median_ns:";
  std::optional<double> median_ns;
  for_each_line(log, [&](std::string_view line) {
    const std::size_t at = line.rfind(label);
    const bool is_whole_word = at == 0 || (at != std::string_view::npos && line[at - 1] != '_' &&
                                           std::isalnum(static_cast<unsigned char>(line[at - 1])) == 0);
    if (!is_whole_word) return;
    std::string_view number = trim(line.substr(at + label.size()));
    number = number.substr(0, number.find_first_of(" \t"));
    if (number.ends_with(',')) number.remove_suffix(1);
    median_ns = parse_real(number);
  });
  return median_ns && *median_ns >= 0 && *median_ns < 1e18 ? median_ns : std::nullopt;
}

/// Archives and checkouts often lose the permission to execute.
std::vector<std::string> command_of(const Path& script) {
  if (access(script.c_str(), X_OK) == 0 && read_file(script).starts_with("#!")) return {script};
  return {"bash", script};
}

}  // namespace

void run_script_problem(const SuiteRequest& request, const Path& folder, SuiteResult& result) {
  const SuiteSteps steps{request, folder, folder / ".perfxpert"};
  const Draft recorded(steps.output / "trace.wstrace");
  const Path given = folder / "rocprof.db";
  if (!is_regular_file(folder / "run.sh")) fail(ErrorKind::bad_input, "the folder has no run.sh");
  create_directories(steps.output);

  std::error_code absent;
  const auto written_before = last_write_time(given, absent);
  std::vector<std::string> command = command_of(folder / "run.sh");
  steps.run("run.sh", command, "run.log");
  result.baseline_ns = median_in(steps.output / "run.log");
  if (!result.baseline_ns) result.error = "run.sh printed no 'median_ns: N'";

  if (exists(given)) {
    result.trace_is_old = last_write_time(given) == written_before;
    result.trace_path = given;
    steps.analyse(given, result, "");
    return;
  }
  // A second run, so that the baseline is free of the cost of tracing.
  command.insert(command.begin(), {request.program, "profile", "-o", recorded.path(), "--"});
  steps.run("tracing run.sh", command, "profile.log");
  steps.analyse(recorded.path(), result,
                "there is no rocprof.db, and tracing run.sh showed no CUDA, HIP or OpenCL kernel");
  result.trace_path = recorded.publish();
}

}  // namespace warpsmith
