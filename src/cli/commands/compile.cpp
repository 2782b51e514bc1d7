// `warpsmith compile`: builds kernels with no GPU, and fills the cache.
#include <algorithm>

#include "base/text/printable.hpp"
#include "cli/options/case_options.hpp"
#include "cli/options/tuning_options.hpp"
#include "cli/output.hpp"
#include "generate/typed_config.hpp"
#include "report/sweep/compile_report.hpp"
#include "workflow/compilation/export_kernels.hpp"
#include "workflow/compilation/tuned_card.hpp"

namespace warpsmith::cli::compile_command {
namespace {

struct Arguments {
  explicit Arguments(Options& options)
      : cases(options),
        output(options, {Format::text, Format::json, Format::csv, Format::markdown}),
        tuning(options) {
    options.option("--arch", "ARCH", arch, "The architecture to build for, such as sm_90 or gfx942");
    options.option("--card", "NAME", card,
                   "Use the winners of the card with this in its name, if several were tuned");
    options.list("--config", "NAME", settings.configs,
                 "Build this configuration in place of the tuned or the cost model's choice");
    options.integer("--top", "N", settings.top, 1,
                    "Build the N configurations that 'tune --top N' would try");
    options.flag("--all-configs", settings.all_configs,
                 "Build every configuration that the cost model considers");
    options.option("--export", "DIR", folder,
                   "Write each kernel here as a standalone CUDA file with a launcher");
    options.footer("Example: warpsmith compile --arch sm_90 -c problems.txt");
  }

  CaseOptions cases;
  Output output;
  TuningOptions tuning;
  std::string arch;
  std::string card;
  std::string folder;
  CompileSettings settings;
};

/// Empty if no winners are to be used.
Path tuning_path(const Arguments& arguments) {
  const CompileSettings& settings = arguments.settings;
  const int choosers =
      int{!settings.configs.empty()} + int{settings.top.has_value()} + int{settings.all_configs};
  if (choosers + int{arguments.tuning.names_a_file() || !arguments.card.empty()} > 1) {
    fail(ErrorKind::bad_input,
         "--config, --top, --all-configs and a choice of winners (--tuning-db, --card) each say what to "
         "build; "
         "give one of them");
  }
  const Path database = arguments.tuning.path();
  if (database.empty() && !arguments.card.empty())
    fail(ErrorKind::bad_input, "give --card or --no-tuning, not both");
  require_different_files("-o", arguments.output.path(), "--tuning-db", database);
  return choosers == 0 ? database : Path();
}

int run_compile(const Arguments& arguments) {
  arguments.output.check(arguments.cases.files());
  if (arguments.arch.empty()) fail(ErrorKind::bad_input, "say what to build for, as in --arch sm_90");
  const Path database = tuning_path(arguments);
  CompileSettings settings = arguments.settings;
  settings.configs = typed_configs(settings.configs);
  Target target = offline_target(arguments.arch);
  if (!arguments.folder.empty() && !target.device.arch.starts_with("sm_"))
    fail(ErrorKind::bad_input, "--export writes CUDA; on {}, call the kernels through the dispatcher",
         target.device.arch);
  const auto [cases, damaged, perf_configs] = arguments.cases.read(target.device);
  if (!database.empty()) {
    TunedCard card = find_tuned_card(database, target, cases, arguments.card);
    if (!card.winners.empty()) {
      warn(fmt::format("using the winners of {} in {}", printable(tuning_key(card.device)),
                       database.string()));
    } else if (arguments.tuning.names_a_file()) {
      warn(fmt::format("{} has no {} winner for these problems, so the cost model chooses", database.string(),
                       target.device.arch));
    }
    target.device = std::move(card.device);
    settings.winners = std::move(card.winners);
  }
  auto kernels = compile_cases(target, cases, settings);
  for (const CompiledKernel& kernel : kernels) {
    if (!kernel.note.empty()) warn(fmt::format("{}: {}", kernel.label, kernel.note));
  }
  if (!arguments.folder.empty()) export_kernels(kernels, target.device, arguments.folder);
  const auto is_built = [](const CompiledKernel& kernel) { return kernel.unsupported.empty(); };
  const Omissions omissions{.damaged = damaged, .nothing_ran = std::ranges::none_of(kernels, is_built)};
  arguments.output.write(
      render_compiled(target, kernels, omissions, arguments.output.format(), arguments.output.colour()));
  return exit_code_for(omissions);
}

const Command command("compile", "Build kernels with no GPU, fill the cache, and show registers and spills",
                      declare<Arguments, run_compile>);

}  // namespace
}  // namespace warpsmith::cli::compile_command
