#include "generate/wgmma/wgmma_source.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/arithmetic.hpp"

namespace warpsmith {
namespace {

int block_threads(const WgmmaConfig& config, const WgmmaLayout& layout) {
  // Only a whole warpgroup can give up its registers.
  return 128 * config.consumers() + (layout.moves_registers ? 128 : 32);
}

/// Without clusters, runs of 16 consecutive blocks go to the SMs of one GPC, which fetches a line from the L2
/// once for all of them. A run down one tall band shares only B, and 128x128 tiles then take a seventh
/// longer. Operands that the L2 cannot keep need a taller band all the same, or they are read from memory too
/// often.
int tallest_band(const WgmmaConfig& config, const WgmmaLayout& layout, const DeviceInfo& device) {
  if (config.cluster_blocks() > 1) return INT32_MAX;
  const std::int64_t bytes = layout.feeds[0].given.span_bytes() + layout.feeds[1].given.span_bytes();
  return bytes <= device.cache_bytes / 2 ? 4 : 8;
}

}  // namespace

std::string wgmma_function(std::string_view function, const WgmmaInstruction& instruction) {
  const auto& [columns, a_type, b_type, a_in_registers, a_k_major, b_k_major] = instruction;
  const int count = columns / 2;
  const int bytes = size_bytes(b_type);
  const bool integers = is_integer(b_type);
  const int a_operands = a_in_registers ? 4 : 1;
  std::string modifiers = integers ? "" : ", 1, 1";
  if (bytes == 2 && !a_in_registers) modifiers += fmt::format(", {:d}", !a_k_major);
  if (bytes == 2) modifiers += fmt::format(", {:d}", !b_k_major);
  return fmt::format(
      R"(static __device__ __forceinline__ void {function}(Sum (&d)[{count}], {a_parameter}, u64 b, bool accumulate) {{
  asm volatile("{{ .reg .pred keep; setp.ne.u32 keep, %{flag}, 0;"
      " wgmma.mma_async.sync.aligned.m64n{n}k{k}.{sum}.{a_type}.{b_type} {{{registers}}},"
      " {a}, %{b}, keep{modifiers}; }}"
      : {sums}
      : {a_inputs}, "l"(b), "r"((u32)accumulate));
}})",
      fmt::arg("function", function), fmt::arg("count", count),
      fmt::arg("a_parameter", a_in_registers ? "const u32 (&a)[4]" : "u64 a"),
      fmt::arg("b", count + a_operands), fmt::arg("flag", count + a_operands + 1), fmt::arg("n", columns),
      fmt::arg("k", 32 / bytes), fmt::arg("sum", integers ? "s32" : "f32"),
      fmt::arg("a_type", ptx_type(a_type)), fmt::arg("b_type", ptx_type(b_type)),
      fmt::arg("registers", placeholders(0, count)),
      fmt::arg("a", a_in_registers ? "{" + placeholders(count, 4) + "}" : placeholders(count, 1)),
      fmt::arg("modifiers", modifiers), fmt::arg("sums", constraints(integers ? "+r" : "+f", "d", count)),
      fmt::arg("a_inputs", a_in_registers ? constraints("r", "a", 4) : "\"l\"(a)"));
}

Settings wgmma_settings(const WgmmaConfig& config, const Gemm& gemm, const WgmmaLayout& layout) {
  const auto& [a, b] = layout.tiles;
  Settings settings(gemm);
  settings.number("tile_m", config.tile_m)
      .number("tile_n", config.tile_n)
      .number("stages", config.stages)
      .number("consumers", config.consumers())
      .number("threads", block_threads(config, layout))
      .number("resident_blocks", layout.resident_blocks)
      .number("cluster_m", config.cluster_m)
      .number("cluster_n", config.cluster_n)
      .number("split", config.split)
      .number("lag", layout.lag)
      .number("store_span", layout.store_span)
      .number("store_buffers", layout.store_buffers)
      .number("load_buffers", layout.load_buffers)
      .number("program_bytes", layout.program_bytes)
      .number("shared_bytes", layout.shared_bytes)
      .number("pieces", layout.pieces)
      .flag("ping_pong", config.schedule == WgmmaSchedule::ping_pong)
      .flag("swapped", config.swap)
      .flag("tma_stores", layout.tma_stores)
      .flag("moves_registers", layout.moves_registers)
      .code(wgmma_function("multiply", {config.tile_n, layout.pieces > 1 ? b.type : a.type, b.type,
                                        layout.a_in_registers, a.k_major, b.k_major}));
  for (std::size_t i = 0; i < layout.tiles.size(); ++i) {
    const OperandLayout& tile = layout.tiles[i];
    settings.nest(i == 0 ? "A" : "B", Settings()
                                          .flag("k_major", tile.k_major)
                                          .number("extent", tile.extent)
                                          .number("span", tile.span)
                                          .number("sharers", tile.sharers)
                                          .number("box_rows", tile.box_rows));
  }
  if (layout.load_buffers > 0)
    settings.flag("prefetches_inputs", layout.prefetches_inputs).before_file("cuda/wgmma_program.cuh");
  return settings;
}

EpilogueSite epilogue_site(const WgmmaConfig& config, const Gemm& gemm, const WgmmaLayout& layout) {
  if (layout.load_buffers == 0) return {};
  return {.column_parts = gemm.batch * ceil_div(gemm.m, config.consumer_rows()),
          .row_parts = ceil_div(gemm.n, config.tile_n)};
}

WgmmaGrid wgmma_grid(const WgmmaConfig& config, const WgmmaLayout& layout, const Output& output,
                     std::int64_t batch, const DeviceInfo& device) {
  const int concurrent = std::max(1, device.compute_units / config.cluster_blocks());
  PatchOrder order =
      order_patches(output, batch, config.tile_m * config.cluster_m, config.tile_n * config.cluster_n,
                    concurrent, tallest_band(config, layout, device));
  order.is_upward = config.upward ? 1 : 0;
  // No more clusters than the longest share of patches needs: idle SMs leave the others more power.
  const std::int64_t clusters =
      config.split > 1 ? order.count : ceil_div(order.count, ceil_div(order.count, concurrent));
  return {order,
          {.grid = {clusters * config.cluster_blocks(), 1, 1},
           .block = {block_threads(config, layout), 1, 1},
           .shared_bytes = layout.shared_bytes,
           .cluster = {config.cluster_blocks(), 1, 1},
           .overlaps_previous = true,
           .carveout_percent = 100}};
}

void add_piece_arguments(const WgmmaConfig& config, const Gemm& gemm, PlannedPieces pieces,
                         PlannedLaunch& launch, KernelPlan& plan) {
  const bool has_runs = has_pieces(gemm.a_type) && wgmma_steps(gemm) / config.split >= 2 * steps_per_run;
  pieces.work.has_runs = has_runs ? 1 : 0;
  const Place totals =
      has_runs ? plan.reserve(4 * launch.shape.grid[0] * config.tile_m * config.tile_n) : Place{operand_c};
  launch.arguments.insert(launch.arguments.end(), {pieces.maxima, by_value(pieces.work), totals});
}

PlannedTileMap operand_map(Place place, const Matrix& matrix, const OperandLayout& tile) {
  TileMapSpec spec = boxes_of(matrix, tile.box_rows, tile.span / size_bytes(matrix.type));
  spec.type = tile.type;
  return {place, spec};
}

PlannedArgument output_map(Place place, const Matrix& matrix, const WgmmaLayout& layout) {
  if (!layout.tma_stores || layout.load_buffers > 0) return by_value(TileMap{});
  return PlannedTileMap{place, boxes_of(matrix, 16, layout.store_span / size_bytes(matrix.type))};
}

}  // namespace warpsmith
