// The geometry and attributes of a kernel launch.
#pragma once

#include <array>
#include <cstdint>
#include <string>

#include "base/json.hpp"

namespace warpsmith {

using Dim3 = std::array<std::int64_t, 3>;

struct LaunchShape {
  Dim3 grid{1, 1, 1};  ///< In blocks (work-groups) under every runtime.
  Dim3 block{1, 1, 1};
  std::int64_t shared_bytes = 0;  ///< Dynamic shared memory.

  // CUDA only.
  Dim3 cluster{1, 1, 1};
  /// May start before the previous kernel has ended. The kernel must wait for it before it touches memory.
  bool overlaps_previous = false;
  bool cooperative = false;
  int cluster_scheduling = 0;  ///< CUDA's policy, by its number.
  int carveout_percent = -1;   ///< The preferred share of L1 for shared memory; -1 leaves it to the driver.

  // OpenCL only.
  int dimensions = 3;
  Dim3 offset{0, 0, 0};
  bool free_block = false;  ///< The runtime chooses the block. `block` is all ones, so `grid` counts threads.

  bool operator==(const LaunchShape&) const = default;
};

/// Whether the two start the same threads with the same shared memory.
bool same_geometry(const LaunchShape& a, const LaunchShape& b);

/// "grid 64x2, block 256, 4096 B shared".
std::string describe(const LaunchShape& shape);

void to_json(Json& json, const LaunchShape& value);
void from_json(const Json& json, LaunchShape& value);

}  // namespace warpsmith
