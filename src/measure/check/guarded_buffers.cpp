#include "measure/check/guarded_buffers.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/arithmetic.hpp"

namespace warpsmith {
namespace {

constexpr std::int64_t guard = GuardedBuffers::guard_bytes;

std::int64_t frame_bytes(std::int64_t bytes) { return round_up(bytes, slice_alignment_bytes) + 2 * guard; }

}  // namespace

GuardedBuffers::GuardedBuffers(Device& device, std::int64_t bytes, int copies)
    : bytes_(bytes), arena_(device.allocate(frame_bytes(bytes) * copies)) {
  for (int i = 0; i < copies; ++i) copies_.push_back(arena_->slice(i * frame_bytes(bytes) + guard, bytes));
}

double GuardedBuffers::arena_bytes(std::int64_t bytes, int copies) {
  return (static_cast<double>(bytes) + slice_alignment_bytes + 2 * guard) * copies;
}

std::string GuardedBuffers::locate(std::int64_t arena_offset) const {
  const std::int64_t offset = arena_offset % frame_bytes(bytes_) - guard;
  if (offset < 0) return fmt::format("before its start, by about {} bytes", -offset);
  if (offset + 8 > bytes_) {
    return fmt::format("past its end, by about {} bytes", std::max<std::int64_t>(offset - bytes_, 1));
  }
  return fmt::format("between its rows, near byte {}", offset);
}

}  // namespace warpsmith
