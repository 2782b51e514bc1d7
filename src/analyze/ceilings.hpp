// What a traced device can do at best: the trace's own properties, completed from its architecture.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/precision.hpp"
#include "trace/trace.hpp"

namespace warpsmith {

struct Architecture;

enum class Vendor { nvidia, amd, other };

/// Data-sheet peaks, which real kernels stay below. Whatever is unknown is 0.
struct DataSheet {
  Vendor vendor = Vendor::other;
  TraceDevice device;  ///< With the limits that the trace lacks filled in, if the architecture is known.
  double f32_flops_per_s = 0;
  double tensor_flops_per_s = 0;    ///< Dense f16 on tensor or matrix cores.
  bool lacks_tensor_cores = false;  ///< As opposed to its being unknown.
  bool has_tf32 = false;
  bool lacks_bf16 = false;  ///< Its matrix units are known not to take it.
  std::string card;         ///< The name of the device.
  const Architecture* architecture = nullptr;
  double link_bytes_per_s = 0;  ///< What a pinned copy to or from the host achieves.
};

DataSheet ceilings_of(const Trace& trace, Index device);

/// Of dense products in that type, on the fastest units that take it. 0 if unknown.
double product_flops_per_s(const DataSheet& ceilings, InputType type);

enum class OccupancyLimit { warps, blocks, registers, shared_memory };

/// "registers", "shared memory".
std::string_view name(OccupancyLimit limit);

/// The most that a kernel's resources let one SM or CU hold, whatever its grid.
struct Occupancy {
  std::int64_t blocks_per_unit = 0;
  std::int64_t warps_per_unit = 0;
  double fraction = 0;  ///< Of the unit's warps.
  OccupancyLimit limit = OccupancyLimit::warps;
};

/// Nothing unless the block, the registers and the device's limits are known and agree.
std::optional<Occupancy> occupancy_of(const KernelShape& shape, const DataSheet& ceilings);

/// The product of the three, saturating; 0 if unknown.
std::int64_t volume(const std::array<std::uint32_t, 3>& extent);

}  // namespace warpsmith
