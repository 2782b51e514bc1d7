// The option `--device` of a sweep, which takes `all` too.
#pragma once

#include <string>
#include <vector>

#include "base/gpu/device_info.hpp"
#include "cli/command.hpp"

namespace warpsmith::cli {

/// The parser writes into this object, so it stays where it is made.
class SweepDevices {
 public:
  explicit SweepDevices(Options& options);
  SweepDevices(const SweepDevices&) = delete;
  SweepDevices& operator=(const SweepDevices&) = delete;

  /// The request for the first device, as `choose_device` takes it.
  std::string request() const;

  /// At least one, and all of one model. Warns of any GPU that is passed over.
  std::vector<DeviceInfo> choose(const std::vector<std::string>& providers) const;

 private:
  std::string request_;
};

}  // namespace warpsmith::cli
