// The tiles of kernels/portable/tiled_pipeline.h, for the GEMM and the convolution that are built on it.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "generate/core/plan.hpp"
#include "problem/gemm/gemm.hpp"

namespace warpsmith {

inline constexpr std::int64_t tiled_block_threads = 256;

struct SquareTile {
  std::int64_t side;
  std::int64_t depth;
};

/// "tiled_128x128x8".
std::string name(const SquareTile& tile);

/// Throws `unsupported` unless `config` names a tile that the device can run.
SquareTile parse_square_tile(std::string_view config, const DeviceInfo& device);

std::int64_t tile_count(const Gemm& gemm, const SquareTile& tile);

/// First the tile that leaves the least work to the busiest compute unit, and then the others worth trying.
std::vector<Estimate> square_tile_estimates(const Gemm& gemm, const DeviceInfo& device);

/// The embedded `file`, for this tile and for the types and transposes of `gemm`.
KernelSource tiled_source(std::string_view file, const Gemm& gemm, const SquareTile& tile);

/// Launches of `blocks` in all. Each gets the index of its first block after `arguments`.
std::vector<PlannedLaunch> tiled_launches(const std::string& kernel, std::int64_t blocks,
                                          const std::vector<PlannedArgument>& arguments,
                                          std::int64_t threads = tiled_block_threads);

}  // namespace warpsmith
