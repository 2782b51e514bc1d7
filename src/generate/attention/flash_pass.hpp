// One pass of attention on the tensor cores: its tiles, what it needs of an SM, and how its work is divided.
#pragma once

#include <array>

#include "device/device.hpp"
#include "generate/attention/flash_config.hpp"
#include "generate/core/params.hpp"
#include "problem/attention/attention.hpp"

namespace warpsmith {

struct PassKind {
  std::string_view name;
  bool has_key_rows;
  std::array<bool, 2> sums;  ///< For each side.
  bool is_reversed = false;  ///< It starts with the heads with which the kernel before it ended.

  bool has_scores(std::size_t side) const { return side == 0 || sums[0]; }
  bool is_forward() const { return !has_key_rows && sums[1]; }
  bool is_of_queries() const { return !has_key_rows && sums[0]; }
};

/// The passes of a configuration that has `count` of them; none if no configuration of this problem has.
std::vector<PassKind> pass_kinds(const Attention& attention, std::size_t count);

/// Whether every row of a tensor can move in pieces of 16 bytes, and holds a multiple of 8 channels.
bool has_aligned_rows(const TensorSpec& tensor);

/// Whether pre-passes find what the bias hides. They read it once, which costs little if the heads share it.
bool summarises_mask(const Attention& attention);

/// The bf16 pieces of an f32, or 1.
int pieces_of(const Attention& attention);
/// The elements between a row's pieces in a packed copy of a side's tensor.
int piece_pitch(const Attention& attention, std::size_t side);

/// A side's tiles.
struct SideLayout {
  int channels = 0;  ///< A multiple of 8.
  int span = 0;      ///< The bytes of a row of one strip.
  int strips = 0;
};

struct FlashPass {
  PassKind kind;
  PassConfig config;
  int pieces = 1;
  std::array<SideLayout, 2> sides;
  int value_slices = 1;  ///< The forward pass divides very deep values among this many blocks.
  int threads = 0;
  int first_registers = 0;     ///< Those that each thread starts with.
  int producer_registers = 0;  ///< 0 if the threads keep those that they start with.
  int consumer_registers = 0;
  int shared_bytes = 0;
  AttentionPass work{};  ///< Without its outputs, its bias and what it waits for.
  std::int64_t blocks = 0;

  int consumers() const { return config.rows / 64; }
  /// The tensors of a side whose rows a block keeps.
  int residents(std::size_t side) const {
    return !kind.has_scores(side) ? 0 : side == 1 && config.finds_deltas ? 2 : 1;
  }
  /// Those of a consumer's thread that hold tiles.
  int tile_registers() const;
};

/// The most that each of an SM's blocks can have.
std::int64_t shared_bytes_of_block(const PassConfig& config, const DeviceInfo& device);

/// Why the pass cannot run; empty if it can.
std::string pass_obstacle(const Attention& attention, const PassKind& kind, const PassConfig& config,
                          const DeviceInfo& device);
/// For a pass that has no obstacle, or only that of its shared memory.
FlashPass flash_pass(const Attention& attention, const PassKind& kind, const PassConfig& config,
                     const DeviceInfo& device);

}  // namespace warpsmith
