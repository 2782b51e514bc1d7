#include "workflow/swap.hpp"

#include <nlohmann/json.hpp>

#include "base/kernel_name.hpp"
#include "device/device_lock.hpp"
#include "workflow/swap_check.hpp"

namespace warpsmith {

Swap swap_into(const ReplayRequest& request, const std::vector<std::string>& command,
               const SwapOptions& options) {
  const PreparedReplay prepared = prepare_replay(request);
  if (prepared.reproducer.runtime == "hip")
    fail(ErrorKind::unsupported,
         "swap does not reach HIP programs; validate the variant, then rebuild the program with it");
  if (!prepared.variant) fail(ErrorKind::bad_input, "say what to swap in, with --variant FILE");
  const Reproducer& reproducer = prepared.reproducer;
  if (options.any_geometry && variant_shape(reproducer.shape, request.variant) != reproducer.shape) {
    fail(ErrorKind::bad_input,
         "--any-geometry keeps each launch's own geometry, so it cannot go with --grid, --block or "
         "--shared-bytes");
  }
  const Variant& variant = *prepared.variant;
  const TemporaryFolder work;
  SwapSettings swap{.symbol = reproducer.symbol,
                    .shape = reproducer.shape,
                    .any_geometry = options.any_geometry,
                    .variant_shape = prepared.shape,
                    .variant_path = work.path() / "variant",
                    .variant_is_source = !variant.source.empty(),
                    .build_options = variant.build_options,
                    .program = reproducer.runtime == "cuda"
                                   ? code_identity(reproducer.binary, reproducer.symbol)
                                   : program_identity(reproducer.source, reproducer.build_options)};
  swap.check = options.check;
  {
    const DeviceLock lock(prepared.device, request.warn);
    swap.variant_symbol = Replayer(prepared.settings).set_variant(variant, prepared.shape);
  }
  for (const MemoryRegion& region : reproducer.regions) {
    if (!region.symbol.empty()) swap.variables.push_back(region.symbol);
  }
  write_file_atomically(swap.variant_path, swap.variant_is_source ? variant.source : variant.binary);

  std::optional<SwapChecker> checker;
  if (options.check) {
    checker.emplace(work.path(), ReplayRequest{prepared.settings, {}, request.warn}, variant, swap,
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
  for (const KernelEvents& kernel : read_launch_logs(work.path())) {
    done.replaced += kernel.replaced;
    done.left += kernel.left;
    done.namesakes += kernel.namesakes;
    done.held_back += kernel.held_back;
    done.trusted += kernel.trusted;
  }
  if (checker && !done.outcome.interrupted) checker->poll();
  if (checker) done.checks = checker->checks();
  return done;
}

}  // namespace warpsmith
