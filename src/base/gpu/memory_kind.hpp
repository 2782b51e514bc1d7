// Kinds of memory, and of transfers between them. Stored traces hold these numbers: add only at the end.
#pragma once

#include <cstdint>

namespace warpsmith {

enum class MemoryKind : std::uint8_t { unknown, pageable, pinned, device, managed };

enum class TransferKind : std::uint8_t {
  unknown,
  host_to_device,
  device_to_host,
  device_to_device,
  host_to_host,
  peer,
  fill
};

}  // namespace warpsmith
