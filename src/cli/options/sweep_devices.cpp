#include "cli/options/sweep_devices.hpp"

#include <algorithm>

#include "workflow/sweep/all_devices.hpp"
#include "workflow/sweep/problem_sweep.hpp"
#include "workflow/sweep/sweep.hpp"

namespace warpsmith::cli {

SweepDevices::SweepDevices(Options& options) {
  options.option(
      "--device", "ID", request_,
      "cuda[:N], hip[:N], opencl[:N] or cpu; or all or cuda:all for a worker on each GPU; the default "
      "is the first GPU, else the CPU");
}

std::string SweepDevices::request() const { return first_of_all(request_).value_or(request_); }

std::vector<DeviceInfo> SweepDevices::choose(const std::vector<std::string>& providers) const {
  const auto [first, warnings] = choose_sweep_device(request(), providers);
  std::ranges::for_each(warnings, warn);
  return first_of_all(request_) ? devices_like(first, warn) : std::vector{first};
}

}  // namespace warpsmith::cli
