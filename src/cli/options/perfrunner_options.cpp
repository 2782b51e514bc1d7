#include "cli/options/perfrunner_options.hpp"

#include <algorithm>
#include <ctime>

#include "base/error.hpp"
#include "base/text/strings.hpp"
#include "results/readers/scan.hpp"
#include "vendor/amd/drivers.hpp"
#include "vendor/amd/gpus.hpp"

namespace warpsmith::cli {
namespace {

std::array<PerfRunnerMode, 7> modes() {
  return {{{"-b,--batch_mlir", "Run the generated kernels alone", {"warpsmith"}, "", {"rocmlir"}},
           {"--batch_external", "Run the vendor's library alone", {"vendor"}},
           {"--batch_both,--batch_all",
            "Run both",
            {"warpsmith", "vendor"},
            "mlir_vs_{}_perf.csv",
            {"rocmlir", "vendor"}},
           {"--external", "Run the vendor's library on the problem after --", {"vendor"}},
           {"--tuning", "Only tune, as 'warpsmith tune' does", {}, "", {"miopen-mlir-tuning"}},
           {"--miopen_use_tuned_mlir",
            "Run the tuned kernels",
            {"warpsmith"},
            "miopen_tuned_perf.csv",
            {"miopen-mlir"}},
           {"--miopen_use_untuned_mlir",
            "Run the untuned kernels",
            {"untuned"},
            "miopen_untuned_perf.csv",
            {"miopen-mlir-untuned"}}}};
}

std::string dated_name() {
  const std::time_t now = std::time(nullptr);
  std::tm today{};
  localtime_r(&now, &today);
  return fmt::format("perf.{:02}{:02}{:02}", today.tm_mon + 1, today.tm_mday, today.tm_year % 100);
}

}  // namespace

std::string PerfRunnerMode::file_name(const std::string& chip,
                                      const std::vector<CountedProblem>& cases) const {
  const bool all_gemms = std::ranges::all_of(
      cases, [](const CountedProblem& each) { return each.problem.kind().verb == "gemm"; });
  return chip + "_" +
         (file.empty() ? dated_name() : fmt::format(fmt::runtime(file), all_gemms ? "rocblas" : "miopen"));
}

PerfRunnerOptions::PerfRunnerOptions(Options& options) {
  options.group("From perfRunner: a mode runs ResNet-50 by default, and writes that tool's CSV file");
  for (std::size_t i = 0; const PerfRunnerMode& each : modes())
    options.flag(each.flags, chosen_.at(i++), each.help);
  options.option("--mlir-build-dir", "DIR", mlir_build_,
                 "On an AMD GPU, test this build of rocMLIR in place of our kernels");
  options.option("--miopen-build-dir", "DIR", miopen_build_, "Run this build's MIOpenDriver");
  options.option("--rocmlir_gen_flags", "FLAGS", gen_flags_, "More flags for rocmlir-gen");
  options.group("Options");
}

DriverSettings PerfRunnerOptions::drivers(const std::string& device) const {
  const std::optional<PerfRunnerMode> chosen = mode();
  if (!chosen && mlir_build_.empty() && miopen_build_.empty() && gen_flags_.empty()) return {};
  if (!is_hip(device) && !find_amd_gpu(device)) {
    for (const auto& [flag, value] : {std::pair{"--mlir-build-dir", mlir_build_},
                                      {"--miopen-build-dir", miopen_build_},
                                      {"--rocmlir_gen_flags", gen_flags_}}) {
      if (!value.empty()) warn(fmt::format("{} has no effect: the device is not an AMD GPU under HIP", flag));
    }
    return {};
  }
  DriverSettings settings{.mlir_build = mlir_build_, .miopen_build = miopen_build_};
  const std::string flags = squeezed(gen_flags_);
  for (const std::string_view flag : split(flags, ' ')) {
    if (!flag.empty()) settings.rocmlir_gen_flags.emplace_back(flag);
  }
  const auto search = [](Path& build, Path (*find)(), const char* project) {
    if (!build.empty()) return;
    build = find();
    if (!build.empty()) warn(fmt::format("using the build of {} in {}", project, build.string()));
  };
  if (chosen && !chosen->mlir_providers.empty()) search(settings.mlir_build, search_rocmlir_build, "rocMLIR");
  if (chosen) search(settings.miopen_build, search_miopen_build, "MIOpen");
  return settings;
}

std::optional<PerfRunnerMode> PerfRunnerOptions::mode() const {
  std::optional<PerfRunnerMode> found;
  for (std::size_t i = 0; const PerfRunnerMode& each : modes()) {
    if (!chosen_.at(i++)) continue;
    if (found) fail(ErrorKind::bad_input, "{} and {} are both modes; give one", found->flags, each.flags);
    found = each;
  }
  return found;
}

}  // namespace warpsmith::cli
