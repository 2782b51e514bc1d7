#include "generate/gemm/wgmma_gemm.hpp"

#include <algorithm>

#include "base/arithmetic.hpp"
#include "base/error.hpp"
#include "generate/wgmma/wgmma_model.hpp"
#include "generate/wgmma/wgmma_source.hpp"

namespace warpsmith {
namespace wgmma_gemm {
namespace {

/// Those of the first matrix of a batch.
FirstLines first_lines(const Feed& feed, int steps, const DeviceInfo& device) {
  constexpr int line_bytes = 128;
  const Matrix matrix = feed.matrix();
  const int bytes = size_bytes(matrix.type);
  const std::int64_t depth = std::int64_t{steps} * WgmmaConfig::step_bytes / bytes;
  const std::int64_t rows = feed.k_major() ? matrix.rows : std::min(matrix.rows, depth);
  const std::int64_t columns = feed.k_major() ? std::min(matrix.columns, depth) : matrix.columns;
  const std::int64_t per_row = ceil_div(columns * bytes, line_bytes);
  return {matrix.pitch * bytes, divisor(std::max<std::int64_t>(per_row, 1)),
          to_int(std::min(rows * per_row, device.cache_bytes / line_bytes))};
}

PlannedLaunch launch(const WgmmaConfig& config, const Gemm& gemm, const WgmmaLayout& layout,
                     const std::array<Place, 2>& places, Place pieces, const DeviceInfo& device) {
  Output output = output_of(gemm);
  if (config.swap) std::swap(output.m, output.n);
  auto [order, shape] = wgmma_grid(config, layout, output, gemm.batch, device);
  // A pre-pass lets the product start early, whatever ran before the two.
  shape.overlaps_previous = config.chained || layout.has_pre_pass();
  const auto mask = [&](std::size_t i) { return layout.feeds[i].given.batch_stride == 0 ? 0 : -1; };
  const GemmWork work{.order = order,
                      .k_steps = static_cast<std::int32_t>(wgmma_steps(gemm)),
                      .a_batch_mask = mask(0),
                      .b_batch_mask = mask(1)};

  const auto operand = [&](std::size_t i) {
    const Feed& feed = layout.feeds[i];
    if (i == 0 || layout.pieces == 1) return operand_map(places[i], feed.matrix(), layout.tiles[i]);
    return operand_map(pieces, whole_operand(feed).lines.pieces(gemm.a_type), layout.tiles[i]);
  };
  const auto lines = [&](std::size_t i) {
    return by_value(first_lines(layout.feeds[i], config.prefetches, device));
  };
  return {"wgmma_gemm",
          shape,
          {operand(0), operand(1), output_map({operand_d}, gemm.d(), layout), Place{operand_c},
           Place{operand_d}, by_value(output), by_value(work), places[0], places[1], lines(0), lines(1)}};
}

KernelPlan plan(std::string_view text, const Gemm& gemm, const DeviceInfo& device) {
  const std::optional<WgmmaConfig> parsed = parse_wgmma_config(text);
  if (!parsed) fail(ErrorKind::unsupported, "'{}' is not a name such as wgmma_128x256_coop_s4_c2x1", text);
  const WgmmaConfig& config = *parsed;
  if (const std::string obstacle = wgmma_obstacle(config, gemm, device); !obstacle.empty()) {
    fail(ErrorKind::unsupported, "{}: {}", name(config), obstacle);
  }
  const WgmmaLayout layout = lay_out(config, gemm, device);
  KernelPlan result{.config = name(config),
                    .alignment_bytes = config.any_address ? 1 : 16,
                    .epilogue = epilogue_site(config, gemm, layout)};
  const std::array<Place, 2> places = plan_repack(layout.feeds, device, result);
  result.source = wgmma_settings(config, gemm, layout)
                      .flag("prefetches", config.prefetches > 0)
                      .source("cuda/wgmma_gemm.cu", layout.feeds);
  PlannedPieces pieces;
  if (layout.pieces > 1) {
    pieces = plan_pieces(gemm.a_type, whole_operand(layout.feeds[0]), whole_operand(layout.feeds[1]), result);
    add_pieces_source(gemm.a_type, result);
  }
  result.launches.push_back(launch(config, gemm, layout, places, pieces.pieces, device));
  add_piece_arguments(config, gemm, pieces, result.launches.back(), result);
  return result;
}

}  // namespace
}  // namespace wgmma_gemm

const Family<Gemm> wgmma_family{"wgmma", wgmma_estimates, wgmma_gemm::plan, true};

}  // namespace warpsmith
