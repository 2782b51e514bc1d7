// The option `--device`.
#pragma once

#include <string>

#include "cli/command.hpp"
#include "device/runtimes.hpp"

namespace warpsmith::cli {

class DeviceOption {
 public:
  explicit DeviceOption(Options& options) {
    options.option("--device", "ID", request_,
                   "cuda[:N], hip[:N], opencl[:N] or cpu; the default is the first GPU, else the CPU");
  }
  DeviceOption(const DeviceOption&) = delete;
  DeviceOption& operator=(const DeviceOption&) = delete;

  const std::string& request() const { return request_; }

  /// Warns if a GPU had to be passed over.
  DeviceInfo choose() const {
    const DeviceChoice choice = choose_device(request_);
    for (const std::string& warning : choice.warnings) warn(warning);
    return choice.device;
  }

 private:
  std::string request_;
};

}  // namespace warpsmith::cli
