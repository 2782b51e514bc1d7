// Launch shapes and tile maps in the driver's terms, for whatever launches a kernel or writes a launcher.
#pragma once

#include <vector>

#include "base/gpu/launch_shape.hpp"
#include "device/cuda/driver.hpp"
#include "device/tile_map.hpp"

namespace warpsmith::cuda {

/// Lets `function` be launched with `shape`. It replaces the limit on shared memory that an earlier call set.
void prepare_function(CUfunction function, const LaunchShape& shape);

std::vector<CUlaunchAttribute> launch_attributes(const LaunchShape& shape);

/// The result points into `attributes`.
CUlaunchConfig launch_config(const LaunchShape& shape, std::vector<CUlaunchAttribute>& attributes,
                             CUstream stream);

struct TileMapModes {
  CUtensorMapDataType type;
  CUtensorMapSwizzle swizzle;
  CUtensorMapL2promotion promotion;
};

/// Needs no driver.
TileMapModes tile_map_modes(const TileMapSpec& spec);

CUtensorMap encode_tile_map(const TileMapSpec& spec, void* address);

}  // namespace warpsmith::cuda
