// Copies of one operand, side by side in one allocation, with guard bytes before and after each.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "device/device.hpp"

namespace warpsmith {

class GuardedBuffers {
 public:
  static constexpr std::int64_t guard_bytes = 4096;

  GuardedBuffers(Device& device, std::int64_t bytes, int copies);

  /// The size of the allocation; a double, because it is asked of sizes that could never fit.
  static double arena_bytes(std::int64_t bytes, int copies);

  /// Everything, guards included.
  const Buffer& arena() const { return *arena_; }
  const std::shared_ptr<Buffer>& operator[](std::size_t copy) const { return copies_[copy]; }
  std::size_t size() const { return copies_.size(); }

  /// Where the 8-byte word at `arena_offset` lies: "past its end", "before its start", ...
  std::string locate(std::int64_t arena_offset) const;

 private:
  std::int64_t bytes_;
  std::shared_ptr<Buffer> arena_;
  std::vector<std::shared_ptr<Buffer>> copies_;
};

}  // namespace warpsmith
