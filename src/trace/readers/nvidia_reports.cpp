#include "trace/readers/nvidia_reports.hpp"

#include "base/files/paths.hpp"
#include "base/process/programs.hpp"
#include "base/process/subprocess.hpp"
#include "base/text/command_words.hpp"
#include "base/text/printable.hpp"
#include "base/text/strings.hpp"
#include "trace/readers/database_file.hpp"

namespace warpsmith {

std::optional<NvidiaTool> tool_of_report(std::string_view head, const Path& name) {
  const Path extension = name.extension();
  if (head.starts_with("NVIDIA Tegra Profiler Report") || extension == ".nsys-rep" || extension == ".qdrep")
    return NvidiaTool::systems;
  if (head.starts_with(std::string_view("NVR\0", 4)) || extension == ".ncu-rep") return NvidiaTool::compute;
  return std::nullopt;
}

ExportedReport export_report(NvidiaTool tool, InputStream& input, const std::string& path,
                             const Path& scratch) {
  constexpr double export_timeout_s = 3600;
  const bool is_systems = tool == NvidiaTool::systems;
  const std::string name = is_systems ? "nsys" : "ncu";
  const auto refusal = [&](const std::string& cause) {
    const std::string word = shell_quote(input.name());
    return ExportedReport{
        .why_not = fmt::format("a report of Nsight {}, and {}; export it where it was recorded, with: {}",
                               is_systems ? "Systems" : "Compute", cause,
                               is_systems ? "nsys export --type sqlite " + word
                                          : "ncu --import " + word + " --csv --page raw > kernels.csv")};
  };
  const Path program = find_cuda_program(name);
  if (program.empty()) return refusal(fmt::format("{}, which alone reads it, is not on the PATH", name));

  // The tools go by the extension, and nsys writes beside a report that it has to convert.
  const bool is_old = Path(path).extension() == ".qdrep";
  const Path report = scratch / (is_old ? "report.qdrep" : "report." + name + "-rep");
  if (path != "-" && !input.is_compressed() && is_file(path)) {
    create_symlink(std::filesystem::absolute(path), report);
  } else {
    copy_out(input, report);
  }
  const Path exported = scratch / (is_systems ? "report.sqlite" : "report.csv");
  const Captured run = run_captured(
      {.command = is_systems ? std::vector<std::string>{program, "export", "--type", "sqlite", "--output",
                                                        exported, report}
                             : std::vector<std::string>{program, "--import", report, "--csv", "--page", "raw",
                                                        "--print-units", "base", "--log-file", exported}},
      "", export_timeout_s);
  if (run.exit.succeeded() && is_file(exported)) return {.file = exported};
  // ncu writes its errors into its log.
  const std::string said = !is_systems && is_file(exported) ? read_file(exported) : run.err + run.out;
  return refusal(fmt::format("{}, which may be older than it, {} on it ({})", program.string(),
                             run.timed_out ? "timed out" : "failed", excerpt(trim(said), 200)));
}

}  // namespace warpsmith
