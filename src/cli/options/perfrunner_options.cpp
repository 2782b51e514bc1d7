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

std::string PerfRunnerMode::file_name(const std::string& chip, const std::vector<CountedProblem>& cases,
                                      const std::string& gemm_library) const {
  const bool all_gemms = std::ranges::all_of(
      cases, [](const CountedProblem& each) { return each.problem.kind().verb == "gemm"; });
  return chip + "_" +
         (file.empty() ? dated_name()
                       : fmt::format(fmt::runtime(file), !all_gemms             ? "miopen"
                                                         : gemm_library.empty() ? "rocblas"
                                                                                : gemm_library));
}

PerfRunnerOptions::PerfRunnerOptions(Options& options) {
  options.group("From perfRunner: a mode runs ResNet-50 by default, and writes that tool's CSV file");
  for (std::size_t i = 0; const PerfRunnerMode& each : modes())
    options.flag(each.flags, chosen_.at(i++), each.help);
  options.option("--mlir-build-dir", "DIR", mlir_build_,
                 "On an AMD GPU, test this build of rocMLIR in place of our kernels");
  options.option("--miopen-build-dir", "DIR", miopen_build_, "Run this build's MIOpenDriver");
  options.option("--rocmlir_gen_flags", "FLAGS", gen_flags_, "More flags for rocmlir-gen");
  options.option("-t,--tuning_db", "FILE", tuned_,
                 "Time rocMLIR with the configurations in tuningRunner's TSV file");
  options.option("--quick_tuning_db", "FILE", quick_, "The same for a quick tuning; also -qt");
  options.option("--external-gemm-library", "NAME", gemm_library_,
                 "The vendor's library for GEMMs: hipBLASLt, rocBLAS or CK");
  options.flag("--use-rocprof,--flush-last-level-cache", asks_for_defaults_,
               "Both are the default: rocprofv3 times rocMLIR, and our timer allows for the last cache");
  options.group("Options");
}

DriverSettings PerfRunnerOptions::drivers(const std::string& device) const {
  const std::optional<PerfRunnerMode> chosen = mode();
  const std::pair<const char*, std::string> given[] = {
      {"--mlir-build-dir", mlir_build_},   {"--miopen-build-dir", miopen_build_},
      {"--rocmlir_gen_flags", gen_flags_}, {"--tuning_db", tuned_},
      {"--quick_tuning_db", quick_},       {"--external-gemm-library", gemm_library_}};
  if (!chosen && std::ranges::all_of(given, [](const auto& option) { return option.second.empty(); }))
    return {};
  DriverSettings settings{
      .mlir_build = mlir_build_, .miopen_build = miopen_build_, .gemm_library = to_lower(gemm_library_)};
  if (const std::string& name = settings.gemm_library;
      !name.empty() && name != "hipblaslt" && name != "rocblas" && name != "ck")
    fail(ErrorKind::bad_input, "--external-gemm-library takes hipBLASLt, rocBLAS or CK, not '{}'", name);
  if (!tuned_.empty()) settings.tuned_configs = read_rocmlir_tuning(tuned_);
  if (!quick_.empty()) settings.quick_configs = read_rocmlir_tuning(quick_);
  if (!is_hip(device) && !find_amd_gpu(device)) {
    for (const auto& [flag, value] : given) {
      if (!value.empty()) warn(fmt::format("{} has no effect: the device is not an AMD GPU under HIP", flag));
    }
    return {};
  }
  const std::string flags = squeezed(gen_flags_);
  for (const std::string_view flag : split(flags, ' ')) {
    if (!flag.empty()) settings.rocmlir_gen_flags.emplace_back(flag);
  }
  const auto search = [](Path& build, Path (*find)(), const char* project) {
    if (!build.empty()) return;
    build = find();
    if (!build.empty()) warn(fmt::format("using the build of {} in {}", project, build.string()));
  };
  if ((chosen && !chosen->mlir_providers.empty()) || !tuned_.empty() || !quick_.empty())
    search(settings.mlir_build, search_rocmlir_build, "rocMLIR");
  if (chosen) search(settings.miopen_build, search_miopen_build, "MIOpen");
  return settings;
}

void add_tuned_rocmlir(std::vector<std::string>& providers, const DriverSettings& drivers,
                       bool keeps_untuned) {
  std::vector<std::string> tuned;
  if (!drivers.tuned_configs.empty()) tuned.emplace_back("rocmlir-tuned");
  if (!drivers.quick_configs.empty()) tuned.emplace_back("rocmlir-quick");
  const auto untuned = std::ranges::find(providers, "rocmlir");
  if (tuned.empty() || untuned == providers.end()) return;
  providers.insert(keeps_untuned ? untuned + 1 : providers.erase(untuned), tuned.begin(), tuned.end());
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
