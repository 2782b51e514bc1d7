// Keeps Warpsmith's runs, of every user, from timing on one device at once.
#pragma once

#include <functional>

#include "base/files/files.hpp"
#include "base/gpu/device_info.hpp"

namespace warpsmith {

/// Held until destruction or the end of the process, however that comes. The lock files are in /tmp, or in
/// `WARPSMITH_LOCK_DIR`, which containers that share a GPU should share.
class DeviceLock {
 public:
  /// If another run has the device, says so through `warn`, once, and waits for it.
  DeviceLock(const DeviceInfo& device, const std::function<void(const std::string&)>& warn);

 private:
  Descriptor file_;
};

}  // namespace warpsmith
