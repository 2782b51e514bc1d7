#include "worker/race_detector.hpp"

#include <algorithm>
#include <set>
#include <span>

#include "base/json_fields.hpp"
#include "base/process/programs.hpp"
#include "base/text/printable.hpp"
#include "base/text/strings.hpp"
#include "worker/worker.hpp"

namespace warpsmith {
namespace {

constexpr int most_starts = 4;
constexpr double longest_timeout_s = 20;
constexpr const char* stray_global_access = "an access outside its buffers";

struct Detector {
  std::string tool;
  std::vector<std::string> launcher;
  std::map<std::string, std::string> environment;
  std::string absence;  ///< What to do if it is not installed; else empty.
};

/// Oclgrind is an OpenCL driver too, which the loader can be told to offer alone.
Detector find_oclgrind() {
  Detector detector{.tool = "Oclgrind"};
  const Path program = find_on_path("oclgrind");
  for (const char* folder : {"lib/oclgrind", "lib", "lib64"}) {
    const Path driver = program.parent_path().parent_path() / folder / "liboclgrind-rt-icd.so";
    if (program.empty() || !exists(driver)) continue;
    detector.environment = {{"OCL_ICD_VENDORS", driver},
                            {"OCL_ICD_FILENAMES", driver},
                            {"OCLGRIND_DATA_RACES", "1"},
                            {"OCLGRIND_MAX_WGSIZE", "8192"},
                            {"OCLGRIND_LOCAL_MEM_SIZE", "16777216"},
                            {"OCLGRIND_CONSTANT_MEM_SIZE", "16777216"}};
    return detector;
  }
  detector.absence = "Oclgrind is not installed; on Debian and Ubuntu: apt-get install oclgrind";
  return detector;
}

Detector find_sanitizer() {
  const Path program = find_cuda_program("compute-sanitizer");
  return {.tool = "compute-sanitizer",
          .launcher = {program, "--tool", "racecheck", "--print-limit", "10"},
          .absence = program.empty()
                         ? "compute-sanitizer is not on the PATH, in CUDA_HOME or in /usr/local/cuda; "
                           "install the CUDA toolkit"
                         : ""};
}

/// The kind of fault whose report starts with this line of Oclgrind's; empty for any other line.
std::string oclgrind_kind(std::string_view line) {
  if (line.starts_with("Work-group divergence")) return "a barrier that only part of a work-group reaches";
  const bool is_local = contains(line, " at local memory"), is_global = contains(line, " at global memory");
  if (line.starts_with("Read-write data race") || line.starts_with("Write-write data race"))
    return fmt::format("a data race in {} memory", is_local ? "local" : "global");
  if (!line.starts_with("Invalid read") && !line.starts_with("Invalid write")) return {};
  return is_global ? stray_global_access : is_local ? "an access outside a local array" : "";
}

/// Each access of a report has a line such as "At line 7 (column 5) of input.cl:".
std::string oclgrind_place(std::span<const std::string_view> rest) {
  std::set<std::int64_t> numbers;
  for (std::size_t i = 0; i < rest.size() && oclgrind_kind(rest[i]).empty(); ++i) {
    const std::vector<std::string_view> words = split(trim(rest[i]), ' ');
    if (words.size() > 2 && words[0] == "At" && words[1] == "line")
      numbers.insert(parse_integer(words[2]).value_or(0));
  }
  numbers.erase(0);
  if (numbers.empty()) return {};
  return numbers.size() == 1 ? fmt::format(" at line {}", *numbers.begin())
                             : fmt::format(" between lines {} and {}", *numbers.begin(), *numbers.rbegin());
}

/// "Write access at k(float *)+0x70 in /demo/k.cu:7 [4 hazards]" becomes "a write at k.cu:7".
std::string sanitizer_access(std::string_view line) {
  const char* what = contains(line, "Write access") ? "a write" : "a read";
  const std::size_t in = line.rfind(" in ");
  if (in == std::string_view::npos) return what;
  const Path place(trim(line.substr(in + 4, line.rfind(" [") - in - 4)));
  return fmt::format("{} at {}", what, printable(place.filename().string()));
}

/// Why a run that found nothing may have missed something; empty if it was complete.
std::string obstacle_in(const Detector& detector, std::string_view log, const Json& answer) {
  if (!detector.launcher.empty())
    return contains(log, "RACECHECK SUMMARY") ? "" : "compute-sanitizer gave no verdict";
  if (!contains(answer["device_name"].get<std::string>(), "Oclgrind"))
    return "the OpenCL loader did not offer Oclgrind";
  if (contains(log, "OCLGRIND FATAL ERROR")) return "Oclgrind cannot run this kernel";
  return contains(log, "suppressing further errors") ? "Oclgrind stopped after too many other findings" : "";
}

}  // namespace

WARPSMITH_JSON_FIELDS(RaceLaunch, device_name, has_short_buffers, should_retry)

std::map<std::string, std::string> read_race_log(std::string_view log) {
  std::map<std::string, std::string> faults;
  const std::vector<std::string_view> lines = split(log, '\n');
  for (std::size_t i = 0; i < lines.size(); ++i) {
    if (const std::string kind = oclgrind_kind(lines[i]); !kind.empty()) {
      if (!faults.contains(kind)) faults[kind] = oclgrind_place(std::span(lines).subspan(i + 1));
    } else if (lines[i].starts_with("=====") && contains(lines[i], "Race reported between") &&
               i + 1 < lines.size()) {
      faults.try_emplace(
          "a data race in shared memory",
          fmt::format(" between {} and {}", sanitizer_access(lines[i]), sanitizer_access(lines[i + 1])));
    }
  }
  return faults;
}

RaceReport detect_races(const std::vector<std::string>& worker_command, Json request, double timeout_s) {
  const std::string device = request["device"];
  if (device.starts_with("hip")) return {.obstacle = "HIP has no race detector that Warpsmith can run"};
  const Detector detector = device.starts_with("cuda") ? find_sanitizer() : find_oclgrind();
  RaceReport report{.tool = detector.tool, .obstacle = detector.absence};
  if (!detector.absence.empty()) return report;
  if (detector.launcher.empty()) request["device"] = "opencl:0";
  timeout_s = std::min(timeout_s, longest_timeout_s);
  std::vector<std::string> command = detector.launcher;
  command.insert(command.end(), worker_command.begin(), worker_command.end());

  for (int start = 0; start < most_starts; ++start) {
    Worker worker(command, detector.environment);
    Json answer;
    const std::optional<WorkerFailure> failure = worker.ask(request, answer, timeout_s);
    if (!failure && answer["should_retry"].get<bool>()) continue;
    const std::string log = worker.finish();
    report.faults = read_race_log(log);
    if (failure || answer["has_short_buffers"].get<bool>()) report.faults.erase(stray_global_access);
    report.obstacle = !failure ? obstacle_in(detector, log, answer)
                      : failure->timed_out
                          ? fmt::format("{} did not finish in {:g} s", detector.tool, timeout_s)
                          : fmt::format("under {}, {}", detector.tool, excerpt(failure->reason, 300));
    return report;
  }
  report.obstacle = fmt::format("the program's addresses were taken under {}", detector.tool);
  return report;
}

}  // namespace warpsmith
