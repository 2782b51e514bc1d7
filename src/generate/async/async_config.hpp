// Configurations of the cp.async GEMM, whose families are "mma" (tensor cores) and "fma" (strict f32).
#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>

#include "generate/core/padded_tile.hpp"
#include "generate/core/repack.hpp"

namespace warpsmith {

struct AsyncConfig {
  bool tensor_cores = false;
  int tile_m = 0;
  int tile_n = 0;
  int depth = 0;  ///< Elements of a stage along K.
  int warps_m = 0;
  int warps_n = 0;
  int stages = 0;
  int split = 1;  ///< Blocks of a cluster that share a tile's steps along K.
  /// Takes operands at any address, by repacking both inputs or by copying single f32 elements.
  bool any_address = false;

  int threads() const { return 32 * warps_m * warps_n; }
  /// The sums that one thread holds.
  int sums() const { return tile_m * tile_n / threads(); }
  TileShape shape() const { return {tile_m, tile_n, depth, threads(), stages}; }
  bool operator==(const AsyncConfig&) const = default;
};

/// "mma_128x128x32_w2x2_s4" or "fma_...", then any of "_k2" and "_any".
std::string name(const AsyncConfig& config);
std::optional<AsyncConfig> parse_async_config(std::string_view text);

/// Why no configuration of a family can run this problem; empty if some can.
std::string async_obstacle(bool tensor_cores, const Gemm& gemm, const DeviceInfo& device);
/// Why this configuration is not valid; empty if it is.
std::string async_obstacle(const AsyncConfig& config, const Gemm& gemm, const DeviceInfo& device);

struct AsyncLayout {
  std::array<Feed, 2> feeds;
  std::array<PaddedLayout, 2> tiles;
  int sums_pitch;
  int shared_bytes;
  int resident_blocks;  ///< On one SM; the compiler is held to the registers that allow it.
};

/// What a kernel needs beside the pipeline.
struct BlockOverhead {
  int shared_bytes = 0;
  int registers = 0;
};

AsyncLayout lay_out(const AsyncConfig& config, const Gemm& gemm, const DeviceInfo& device);
/// For operands that are not `gemm`'s matrices. It leaves the feeds to the caller.
AsyncLayout lay_out(const AsyncConfig& config, const Gemm& gemm, const std::array<Reading, 2>& readings,
                    BlockOverhead overhead, const DeviceInfo& device);
/// Empty if the device has the shared memory.
std::string memory_obstacle(const AsyncLayout& layout, const DeviceInfo& device);

}  // namespace warpsmith
