#include "generate/attention/flash_source.hpp"

#include <fmt/core.h>

#include <bit>

#include "base/arithmetic.hpp"
#include "generate/async/async_source.hpp"
#include "generate/wgmma/wgmma_source.hpp"

namespace warpsmith {
namespace {

ElementType tile_type(const Attention& attention) {
  return pieces_of(attention) > 1 ? ElementType::bf16 : attention.type.stored;
}

Settings pass_settings(const Attention& attention, const FlashPass& pass, bool writes_parts) {
  const PassConfig& config = pass.config;
  const ElementType type = tile_type(attention);
  Settings settings;
  settings.number("rows", config.rows)
      .number("columns", config.columns)
      .number("stages", config.stages)
      .number("resident_stages", config.resident_stages)
      .number("resident_blocks", config.resident_blocks)
      .number("value_slices", pass.value_slices)
      .number("threads", pass.threads)
      .number("producer_registers", pass.producer_registers)
      .number("consumer_registers", pass.consumer_registers)
      .number("shared_bytes", pass.shared_bytes)
      .flag("has_key_rows", pass.kind.has_key_rows)
      .flag("sums_keys", pass.kind.sums[0])
      .flag("sums_values", pass.kind.sums[1])
      .flag("takes_turns", config.takes_turns)
      .flag("is_lean", config.is_lean)
      .flag("rows_in_registers", config.rows_in_registers)
      .flag("packs_heads", config.packs_heads)
      .flag("finds_deltas", config.finds_deltas)
      .flag("writes_parts", writes_parts);
  if (!config.uses_mma)
    settings.code(wgmma_function("multiply_scores",
                                 {config.columns, type, type, config.rows_in_registers, true, true}));
  for (std::size_t side = 0; side < 2; ++side) {
    const SideLayout& layout = pass.sides[side];
    Settings own;
    own.number("channels", layout.channels)
        .number("span", layout.span)
        .number("piece_pitch", piece_pitch(attention, side));
    if (pass.kind.sums[side] && !config.uses_mma)
      own.code(wgmma_function("multiply", {layout.channels, type, type, true, true, false}));
    settings.nest(side == 0 ? "Keys" : "Values", own);
  }
  return settings;
}

}  // namespace

int statistics_lanes(const Attention& attention) {
  return std::min(
      32, static_cast<int>(std::bit_floor(static_cast<std::uint64_t>(ceil_div(attention.value_depth, 8)))));
}

std::string kernel_name(const FlashPass& pass) { return fmt::format("flash_{}", pass.kind.name); }

KernelSource flash_source(const Attention& attention, const std::vector<FlashPass>& passes,
                          const std::vector<bool>& writes_parts) {
  Settings settings;
  settings.code("using Sum = float;")
      .type("type", attention.type.stored)
      .type("tile_type", tile_type(attention))
      .number("pieces", pieces_of(attention))
      .number("key_depth", attention.key_depth)
      .number("value_depth", attention.value_depth)
      .number("key_piece_pitch", piece_pitch(attention, 0))
      .number("value_piece_pitch", piece_pitch(attention, 1))
      .number("statistics_lanes", statistics_lanes(attention))
      .flag("is_backward", attention.is_backward)
      .flag("has_bias", attention.has_bias)
      .flag("summarises_mask", summarises_mask(attention))
      .flag("has_lengths", attention.has_lengths);
  std::string kernels;
  for (std::size_t i = 0; i < passes.size(); ++i) {
    settings.nest(fmt::format("Pass{}", i), pass_settings(attention, passes[i], writes_parts[i]));
    kernels += fmt::format("PASS_KERNEL({}, Config::Pass{}, {})\n", kernel_name(passes[i]), i,
                           attention.is_backward ? "Gradients" : "Softmax");
  }
  const bool uses_mma = passes.front().config.uses_mma;
  if (uses_mma) settings.code(mma_function(tile_type(attention), tile_type(attention)));
  KernelSource source = settings.source(uses_mma ? "cuda/attention/flash_mma.cu" : "cuda/attention/flash.cu");
  source.text += kernels;
  return source;
}

}  // namespace warpsmith
