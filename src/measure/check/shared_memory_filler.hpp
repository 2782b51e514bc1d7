// Decides what shared memory holds when the next kernel starts, so that reading it unwritten shows.
#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "device/device.hpp"

namespace warpsmith {

class SharedMemoryFiller {
 public:
  explicit SharedMemoryFiller(Device& device);

  /// Fills every compute unit's shared memory with `byte`.
  void enqueue(std::uint8_t byte);
  /// Why `enqueue` does nothing, as where the runtime's compiler is not installed; else empty.
  const std::string& obstacle() const { return obstacle_; }

 private:
  Device& device_;
  std::shared_ptr<Kernel> kernel_;
  std::shared_ptr<Buffer> started_;  ///< The kernel counts its blocks there, over all launches.
  int awaited_ = 0;
  std::string obstacle_;
};

}  // namespace warpsmith
