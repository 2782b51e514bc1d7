// What planning kernels/gpu/conv.cuh takes, on whichever pipeline.
#pragma once

#include "generate/conv/gather/gather_product.hpp"
#include "generate/core/cuda_source.hpp"

namespace warpsmith {

/// The numbers of parts that fill one wave of blocks, or a few. `resident_blocks` are on each compute unit.
std::vector<int> part_counts(const TileShape& tile, int resident_blocks, const GatherProduct& product,
                             const DeviceInfo& device);

struct GatherKernel {
  std::string name;
  std::string_view file;
  TileShape tile;
  int parts;
  int shared_bytes;
  int resident_blocks;
  GatherTables tables;
};

/// With any passes before and after it. `settings` are the pipeline's; the caller names the configuration.
KernelPlan plan_gather(const GatherKernel& kernel, Settings settings, const Conv& conv,
                       const GatherProduct& product, const DeviceInfo& device);

}  // namespace warpsmith
