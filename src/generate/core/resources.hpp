// What a compiled kernel uses, read from ptxas's log or from an AMD code object.
#pragma once

#include <cstdint>
#include <string_view>

#include "generate/core/plan.hpp"

namespace warpsmith {

/// Each is the most of any kernel in the binary.
struct KernelResources {
  std::int64_t registers = 0;
  std::int64_t shared_bytes = 0;
  std::int64_t spill_bytes = 0;  ///< Stored to local memory for lack of registers.
  std::int64_t stack_bytes = 0;
  /// These are AMD's. The occupancy is the least of any launch, and 0 where it is not known.
  std::int64_t scalar_registers = 0;
  std::int64_t scalar_spills = 0;  ///< Registers that are kept in vector ones, not in memory.
  std::int64_t waves_per_simd = 0;
};

/// Throws `failed` if the log reports no kernel, so that a silent compiler never reads as "no spills".
KernelResources parse_resources(std::string_view log);

/// Of the `launches` of `binary`, with their dynamic shared memory.
KernelResources resources_of(const KernelBinary& binary, const std::vector<PlannedLaunch>& launches,
                             const DeviceInfo& device);

}  // namespace warpsmith
