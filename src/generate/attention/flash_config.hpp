// The configurations of attention on the tensor cores. kernels/cuda/attention/items.cuh describes the passes.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace warpsmith {

/// "192x128_s3x2_b2_turns_lean_regs_pack_delta_wide_r4", of which only the first two fields are always there.
struct PassConfig {
  bool uses_mma = false;  ///< In place of Hopper's wgmma and TMA. All the passes of a configuration agree.
  int rows = 0, columns = 0;
  int stages = 0, resident_stages = 0;
  int resident_blocks = 1;
  bool takes_turns = false;
  bool is_lean = false;  ///< It waits for a tile's sums before it starts dP, which saves registers.
  bool rows_in_registers = false;
  bool packs_heads = false;      ///< A block's rows are of several query heads that share their keys.
  bool finds_deltas = false;     ///< The pass over the queries does the work of the statistics' pre-pass.
  bool has_wide_strips = false;  ///< Strips of 128 bytes, even where shorter ones would waste less.
  int parts = 1;                 ///< The columns are divided among this many blocks.

  bool operator==(const PassConfig&) const = default;
};

/// "flash_" or "flashmma_", the passes joined by "_and_", and "_any" for operands at any address.
struct FlashConfig {
  /// The forward pass alone; or that for the gradient of Q, and then one for those of K and V, or one for
  /// each.
  std::vector<PassConfig> passes;
  bool any_address = false;
};

std::string name(const FlashConfig& config);
std::optional<FlashConfig> parse_flash_config(std::string_view text);

}  // namespace warpsmith
