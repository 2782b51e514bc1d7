// The part of HIP's binary interface that we use, as ROCm 6 and 7 have it. It is declared here so that a
// build needs no ROCm. tests/hip/abi_test.cpp compares it with AMD's headers and library.
#pragma once

#include <array>
#include <cstddef>
#include <cstring>
#include <string>

namespace warpsmith::hip {

using Status = int;
inline constexpr Status success = 0;
inline constexpr Status out_of_memory = 2;

using Stream = struct OpaqueStream*;
using Event = struct OpaqueEvent*;
using ModuleHandle = struct OpaqueModule*;
using Function = struct OpaqueFunction*;

/// `dim3`.
struct Extent {
  unsigned x, y, z;
};

/// `hipDeviceProp_tR0600`. ROCm 6 renamed the call along with the struct; the plain name fills ROCm 5's.
struct DeviceProperties {
  static constexpr const char* getter = "hipGetDevicePropertiesR0600";

  std::array<char, 256> name;
  std::array<char, 16> uuid;
  std::array<char, 16> unused_at_272;
  std::size_t memory_bytes;
  std::size_t shared_bytes;
  std::array<char, 16> unused_at_304;
  int max_block_threads;
  std::array<char, 24> unused_at_324;
  int clock_khz;
  std::array<char, 36> unused_at_352;
  int compute_units;
  std::array<char, 192> unused_at_392;
  int pci_bus, pci_device, pci_domain;
  std::array<char, 20> unused_at_596;
  int l2_bytes;
  std::array<char, 540> unused_at_620;
  std::array<char, 256> target;  ///< "gfx942:sramecc+:xnack-".
  std::array<char, 56> unused_at_1416;

  /// A card that the driver's list lacks has none of its own.
  std::string device_name() const {
    return name.front() != '\0' ? name.data()
                                : "AMD " + std::string(target.data(), std::strcspn(target.data(), ":"));
  }
};
static_assert(sizeof(DeviceProperties) == 1472 && offsetof(DeviceProperties, target) == 1160);

struct MemoryLocation {
  int type, id;
};

/// `hipMemAllocationProp`, whose fields ROCm 5 had in another order.
struct MemoryProperties {
  int type, handle_type;
  MemoryLocation location;
  std::array<void*, 2> unused;
};

struct MemoryAccess {
  MemoryLocation location;
  int flags;
};

}  // namespace warpsmith::hip
