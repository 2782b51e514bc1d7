#include "workflow/reproducer/swap.hpp"

#include <nlohmann/json.hpp>

#include "base/gpu/kernel_name.hpp"
#include "device/device_lock.hpp"
#include "workflow/reproducer/scalar_fields.hpp"
#include "workflow/reproducer/swap_check.hpp"

namespace warpsmith {
namespace {

void require_sound_without_checks(const ReplayRequest& request, const SwapOptions& options) {
  const BufferRules& rules = request.settings.rules;
  if (!rules.types.empty() || !rules.tolerances.empty() || !rules.rtols.empty() ||
      request.accept_inconclusive || options.check_time_s || !options.any_values.empty()) {
    fail(ErrorKind::bad_input,
         "--dtype, --tolerance, --rtol, --accept-inconclusive, --check-time and --any-value are for checks, "
         "and "
         "cannot go with --no-check");
  }
  if (options.any_geometry && request.variant.grid && request.variant.grid->is_fixed()) {
    fail(ErrorKind::bad_input,
         "a fixed grid may not cover launches of another geometry, and nothing would check it; give the grid "
         "as "
         "a formula of the original's, such as x/4");
  }
}

/// All but the variant's symbol and path.
SwapSettings settings_for(const ReplayRequest& request, const SwapOptions& options,
                          const Reproducer& reproducer, const Variant& variant) {
  const std::optional<GridRule>& grid = request.variant.grid;
  SwapSettings swap{.symbol = reproducer.symbol,
                    .shape = reproducer.shape,
                    .any_geometry = options.any_geometry || (grid && !grid->is_fixed()),
                    .variant_shape = shape_rule(request.variant, variant.binary),
                    .variant_is_source = !variant.source.empty(),
                    .build_options = variant.build_options,
                    .program = reproducer.runtime == "opencl"
                                   ? program_identity(reproducer.source, reproducer.build_options)
                                   : code_identity(reproducer.binary, reproducer.symbol),
                    .check = options.check,
                    .check_time_s = options.check_time_s.value_or(default_check_time_s),
                    .scalars = scalar_fields(reproducer, options.any_values)};
  for (const MemoryRegion& region : reproducer.regions) {
    if (!region.symbol.empty()) swap.variables.push_back(region.symbol);
  }
  return swap;
}

}  // namespace

std::int64_t Swap::count(LaunchFate fate) const {
  const auto found = fates.find(fate);
  return found != fates.end() ? found->second : 0;
}

std::int64_t Swap::checked() const {
  return count(LaunchFate::passed) + count(LaunchFate::inconclusive) + count(LaunchFate::mismatched);
}

std::int64_t Swap::replaced() const {
  return count(LaunchFate::replaced) + count(LaunchFate::replaced_by_likeness);
}

std::int64_t Swap::left() const { return launches() - checked() - replaced(); }

std::int64_t Swap::launches() const {
  std::int64_t total = 0;
  for (const auto& [fate, launches] : fates) total += launches;
  return total;
}

int Swap::exit_code() const {
  if (replaced() + count(LaunchFate::passed) == 0 || !findings.mismatch.empty() ||
      !findings.unproven.empty() || !findings.obstacles.empty())
    return 1;
  const bool fell_short = !outcome.messages.errors.empty() || count(LaunchFate::variables_in_graph) > 0;
  return outcome.exit.succeeded() && fell_short ? 1 : outcome.exit.shell_code();
}

Swap swap_into(const ReplayRequest& request, const std::vector<std::string>& command,
               const SwapOptions& options) {
  if (!options.check) require_sound_without_checks(request, options);
  const PreparedReplay prepared = prepare_replay(request);
  if (!prepared.variant) fail(ErrorKind::bad_input, "say what to swap in, with --variant FILE");
  const Reproducer& reproducer = prepared.reproducer;
  const Variant& variant = *prepared.variant;
  SwapSettings swap = settings_for(request, options, reproducer, variant);
  {
    const DeviceLock lock(prepared.device, request.warn);
    swap.variant_symbol = Replayer(prepared.settings).set_variant(variant, prepared.shape);
  }
  const TemporaryFolder work;
  swap.variant_path = work.path() / "variant";
  write_file_atomically(swap.variant_path, swap.variant_is_source ? variant.source : variant.binary);

  std::optional<SwapChecker> checker;
  if (options.check) {
    ReplayRequest on_chosen_device = request;
    on_chosen_device.settings = prepared.settings;
    checker.emplace(work.path(), std::move(on_chosen_device), variant, swap.variant_shape,
                    reproducer.arguments);
  }
  const auto answer_agents = [&](double /*elapsed_s*/) {
    if (checker) checker->poll();
    return false;
  };
  const Json settings{{"mode", "swap"}, {"swap", swap}, {"capture", CaptureSettings{}}};
  Swap done{.outcome = run_under_agents({command, settings, work.path(), {}, {}, answer_agents}),
            .kernel = short_kernel_name(demangle(reproducer.symbol)),
            .shape = reproducer.shape};
  if (checker && !done.outcome.interrupted) checker->poll();
  if (checker) done.findings = checker->findings();
  done.fates = read_swap_logs(work.path());
  return done;
}

}  // namespace warpsmith
