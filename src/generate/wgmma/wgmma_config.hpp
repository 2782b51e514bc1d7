// Configurations of the wgmma GEMM: their names, their limits and their use of registers and shared memory.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>

#include "generate/core/pieces.hpp"
#include "generate/core/repack.hpp"

namespace warpsmith {

enum class WgmmaSchedule {
  solo,         ///< One consumer warpgroup.
  cooperative,  ///< Two, each with half of a tile's rows.
  ping_pong,    ///< Two, taking whole tiles in turns.
};

struct WgmmaConfig {
  static constexpr int step_bytes = 128;  ///< Of a stage, along K.

  int tile_m = 0;
  int tile_n = 0;
  WgmmaSchedule schedule = WgmmaSchedule::solo;
  int stages = 0;
  int cluster_m = 1;  ///< Blocks along M, which share a tile of B.
  int cluster_n = 1;  ///< Blocks along N, which share a tile of A.
  int split = 1;      ///< Blocks of a cluster that share a tile's steps along K.
  /// Computes the transposed product, so that the problem's M takes the tile's columns, which can be few.
  bool swap = false;
  /// Steps along K that the grid brings into the L2 while its blocks set up.
  int prefetches = 0;
  /// May start while the previous kernel ends. That saves about a microsecond behind a kernel that lets it,
  /// and costs a tenth of that behind an ordinary one.
  bool chained = false;
  /// Goes from the last rows to the first. After a kernel that went down them, it starts on those that the L2
  /// still holds.
  bool upward = false;
  /// Takes operands at any address, by repacking both inputs and storing without TMA.
  bool any_address = false;
  /// Set by a convolution whose output has the tile's rows next to each other. It is not part of the name.
  bool stores_directly = false;
  /// Likewise, by one whose rows are aligned but not evenly spaced, so that TMA cannot store them.
  bool scatters_rows = false;

  int consumers() const { return schedule == WgmmaSchedule::solo ? 1 : 2; }
  /// The rows of a tile that one consumer holds.
  int consumer_rows() const { return schedule == WgmmaSchedule::cooperative ? tile_m / 2 : tile_m; }
  int cluster_blocks() const { return cluster_m * cluster_n * split; }
  bool operator==(const WgmmaConfig&) const = default;
};

/// "wgmma_128x256_coop_s4_c2x1", then any of "_k2", "_swap", "_p2", "_chain", "_up" and "_any".
std::string name(const WgmmaConfig& config);
std::optional<WgmmaConfig> parse_wgmma_config(std::string_view text);

/// A convolution's name starts as its tile's does, but for the family: "im2col_128x256_coop_s4_c1x2".
std::string tile_name(std::string_view family, const WgmmaConfig& tile);
std::optional<WgmmaConfig> parse_leading_tile(std::string_view text);

/// Why no configuration can run this problem; empty if some can.
std::string wgmma_obstacle(const Gemm& gemm, const DeviceInfo& device);
/// Why this configuration is not valid; empty if it is.
std::string wgmma_obstacle(const WgmmaConfig& config, const Gemm& gemm, const DeviceInfo& device);

std::int64_t wgmma_steps(const Gemm& gemm);

/// An operand's tile in shared memory; see kernels/cuda/wgmma_operand.cuh.
struct OperandLayout {
  InputType type;
  int depth_bytes;
  bool k_major;
  int extent;
  int span;
  int sharers;
  int box_rows;
};

/// Under a swap, "A" and "M" are the kernel's, which are the problem's B and N.
struct WgmmaLayout {
  std::int64_t m;
  std::int64_t n;
  std::array<Feed, 2> feeds;  ///< An f32 B is split into pieces after its feed.
  std::array<OperandLayout, 2> tiles;
  int pieces;
  bool a_in_registers;
  int held_registers;    ///< A consumer thread's sums and operands.
  bool moves_registers;  ///< From the producer's warpgroup to the consumers.
  int resident_blocks;   ///< 2 if a block leaves room for one of the next launch.
  int lag;               ///< Steps by which the second cooperative consumer finishes after the first.
  bool tma_stores;
  int store_span;
  int store_buffers;  ///< For each warp; 0 where it stores from its registers.
  int useful_store_buffers;
  /// For each warp, of an epilogue program's inputs; 0 unless kernels/cuda/wgmma_program.cuh stages the
  /// program.
  int load_buffers;
  int useful_load_buffers;
  bool prefetches_inputs;  ///< Into the L2, for the units that have no buffer yet.
  int program_bytes;       ///< For each warp.
  int shared_bytes;

  /// Whether anything runs before the product.
  bool has_pre_pass() const {
    return pieces > 1 || feeds[0].workspace_bytes() + feeds[1].workspace_bytes() > 0;
  }
};

WgmmaLayout lay_out(const WgmmaConfig& config, const Gemm& gemm, const DeviceInfo& device);

}  // namespace warpsmith
