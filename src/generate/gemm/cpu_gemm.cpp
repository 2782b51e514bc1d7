#include "generate/gemm/cpu_gemm.hpp"

#include <algorithm>
#include <limits>

#include "base/arithmetic.hpp"
#include "base/error.hpp"
#include "generate/gemm/portable_gemm.hpp"

namespace warpsmith {
namespace cpu_gemm {
namespace {

/// Keeps a panel of A well inside the L1 cache. Beyond 1024, sums of i8 products would not be exact.
constexpr std::int64_t max_depth = 256;
/// Bounds a worker's sums. By this height, packing B costs next to nothing.
constexpr std::int64_t max_block_rows = 1024;
constexpr std::int64_t max_block_columns = 4096;
constexpr std::int64_t line_floats = 16;

/// The part of D that is summed in registers.
struct Tile {
  std::int64_t lanes;
  std::int64_t rows;
  std::int64_t vectors;

  std::int64_t columns() const { return lanes * vectors; }
};

struct Config {
  Tile tile;
  std::int64_t rows, columns, depth;  ///< Of a block.
};

std::string name(const Config& config) {
  return fmt::format("cpu_{}x{}_b{}x{}x{}", config.tile.rows, config.tile.columns(), config.rows,
                     config.columns, config.depth);
}

/// Why the kernel cannot run so; empty if it can.
std::string obstacle(const Config& config) {
  const Tile& tile = config.tile;
  if (tile.rows != 3 && tile.rows != 6 && tile.rows != 12) return "a tile has 3, 6 or 12 rows";
  if (tile.rows * tile.vectors > 24)
    return fmt::format("a tile would take {} vector registers, and may have 24", tile.rows * tile.vectors);
  if (config.rows < 1 || config.rows > max_block_rows)
    return fmt::format("a block has 1 to {} rows", max_block_rows);
  if (config.columns < 1 || config.columns > max_block_columns || config.columns % tile.columns() != 0)
    return fmt::format("a block's columns must be a multiple of {}, up to {}", tile.columns(),
                       max_block_columns);
  if (config.depth < 1 || config.depth > max_depth || config.depth % line_floats != 0)
    return fmt::format("a block's depth must be a multiple of {}, up to {}", line_floats, max_depth);
  return {};
}

/// Fills the vector registers, but for a row of B and an element of A.
Tile tile_for(const DeviceInfo& device) {
  if (device.vector_floats >= 16) return {.lanes = 16, .rows = 12, .vectors = 2};
  if (device.vector_floats >= 8) return {.lanes = 8, .rows = 6, .vectors = 2};
#ifdef __aarch64__
  return {.lanes = 4, .rows = 6, .vectors = 4};  // NEON has 32 registers, where SSE has 16.
#else
  return {.lanes = 4, .rows = 6, .vectors = 2};
#endif
}

/// The rows of A that are packed at once. A transposed A needs many, to use whole cache lines.
std::int64_t strip_rows(const Gemm& gemm, const Tile& tile) { return gemm.trans_a ? 96 : tile.rows; }

// Rows and panels are padded with a line, so that they do not all fall in the same cache sets.
std::int64_t a_panel_floats(const Gemm& gemm, const Tile& tile) {
  return gemm.trans_a ? round_up(tile.rows, tile.lanes) * max_depth + line_floats
                      : tile.rows * (max_depth + line_floats);
}

std::int64_t b_panel_floats(const Tile& tile) { return tile.columns() * max_depth + line_floats; }

/// The size of the parts when `size` is cut into at most `parts`, each a multiple of `unit`.
std::int64_t part_size(std::int64_t size, std::int64_t parts, std::int64_t unit) {
  return round_up(std::max<std::int64_t>(ceil_div(size, std::max<std::int64_t>(parts, 1)), 1), unit);
}

/// Estimates the busiest core's cycles for each element of K.
double cost(const Gemm& gemm, const Tile& tile, std::int64_t rows, std::int64_t columns, std::int64_t cores) {
  constexpr double cycles_to_pack = 0.5;
  const std::int64_t blocks = gemm.batch * ceil_div(gemm.m, rows) * ceil_div(gemm.n, columns);
  const auto height = static_cast<double>(std::min(rows, gemm.m));
  const auto width = static_cast<double>(columns);
  const double multiplying = height * width / static_cast<double>(2 * tile.lanes);
  return static_cast<double>(ceil_div(blocks, cores)) * (multiplying + cycles_to_pack * (height + width));
}

/// Packed B takes half of the L2 cache, whose size CPU drivers give as their local memory's.
std::int64_t widest_block(const DeviceInfo& device) {
  return std::clamp(device.shared_bytes, 256 * kibibyte, mebibyte) / 2 / (max_depth * 4);
}

/// The blocks that load the cores most evenly, among those no larger than about `widest` by `deepest`.
Config choose_blocks(const Gemm& gemm, const DeviceInfo& device, const Tile& tile, std::int64_t widest,
                     std::int64_t deepest) {
  const std::int64_t cores = std::max(device.compute_units, 1);
  Config best{.tile = tile, .depth = part_size(gemm.k, ceil_div(gemm.k, deepest), line_floats)};
  const std::int64_t fewest_across = ceil_div(gemm.n, widest);
  const std::int64_t fewest_down = ceil_div(gemm.m, max_block_rows);
  double best_cost = std::numeric_limits<double>::infinity();
  for (std::int64_t down = fewest_down; down < fewest_down + cores; ++down) {
    for (std::int64_t across = fewest_across; across < fewest_across + cores; ++across) {
      const std::int64_t rows = part_size(gemm.m, down, tile.rows / 3);
      const std::int64_t columns = part_size(gemm.n, across, tile.columns());
      if (const double cycles = cost(gemm, tile, rows, columns, cores); cycles < best_cost) {
        best_cost = cycles;
        best.rows = rows;
        best.columns = columns;
      }
    }
  }
  return best;
}

Config first_choice(const Gemm& gemm, const DeviceInfo& device) {
  return choose_blocks(gemm, device, tile_for(device), widest_block(device), max_depth);
}

CpuBlocking lay_out(const Config& config, const Gemm& gemm, const DeviceInfo& device) {
  const Tile& tile = config.tile;
  CpuBlocking block{.rows = config.rows, .columns = config.columns, .depth = config.depth};
  const std::int64_t blocks = gemm.batch * ceil_div(gemm.m, block.rows) * ceil_div(gemm.n, block.columns);
  const std::int64_t sums =
      gemm.k > block.depth ? round_up(block.rows, tile.rows) * block.columns : tile.rows * tile.columns();
  block.workers = std::clamp<std::int64_t>(blocks, 1, std::max(device.compute_units, 1));
  block.b_offset = strip_rows(gemm, tile) / tile.rows * a_panel_floats(gemm, tile);
  block.sums_offset = block.b_offset + block.columns / tile.columns() * b_panel_floats(tile);
  // Whole pages, so that one core's prefetcher does not take lines that another core writes.
  block.worker_floats = round_up(block.sums_offset + sums, 1024);
  return block;
}

KernelPlan plan_config(std::string_view kernel, const Config& config, const Gemm& gemm,
                       const DeviceInfo& device) {
  const Tile& tile = config.tile;
  const CpuBlocking blocking = lay_out(config, gemm, device);
  std::vector<PlannedArgument> arguments = portable_gemm_arguments(gemm);
  arguments.insert(arguments.end(), {Place{}, by_value(blocking)});
  return {.config = name(config),
          .source = portable_gemm_source(fmt::format("opencl/{}.cl", kernel), gemm,
                                         {{"LANES", tile.lanes},
                                          {"TILE_ROWS", tile.rows},
                                          {"TILE_VECTORS", tile.vectors},
                                          {"STRIP_ROWS", strip_rows(gemm, tile)},
                                          {"A_PANEL_FLOATS", a_panel_floats(gemm, tile)},
                                          {"B_PANEL_FLOATS", b_panel_floats(tile)}}),
          .launches = {{std::string(kernel), {.grid = {blocking.workers, 1, 1}}, std::move(arguments)}},
          // At least one huge page, which spreads the panels evenly over the L2 cache's sets.
          .workspace_bytes = std::max(blocking.workers * blocking.worker_floats * 4, 2 * mebibyte)};
}

std::vector<Estimate> estimates(const Gemm& gemm, const DeviceInfo& device) {
  std::vector<Estimate> all;
  if (!device.is_cpu) return all;
  require_portable(gemm);
  const Tile usual = tile_for(device);
  const std::int64_t other_vectors = usual.vectors == 2 ? 4 : 2;
  const Tile other{usual.lanes, usual.rows * usual.vectors / other_vectors, other_vectors};
  for (const Tile& tile : {usual, other}) {
    for (const std::int64_t widest : {widest_block(device), widest_block(device) / 2}) {
      for (const std::int64_t deepest : {max_depth, max_depth / 2}) {
        std::string config = name(choose_blocks(gemm, device, tile, widest, deepest));
        if (std::ranges::count(all, config, &Estimate::config) == 0)
          all.push_back({std::move(config), no_model});
      }
    }
  }
  return all;
}

KernelPlan plan(std::string_view config, const Gemm& gemm, const DeviceInfo& device) {
  return plan_cpu_blocks("cpu_gemm", config, gemm, device);
}

}  // namespace
}  // namespace cpu_gemm

const Family<Gemm> cpu_family{"cpu", cpu_gemm::estimates, cpu_gemm::plan};

KernelPlan plan_cpu_blocks(std::string_view kernel, std::string_view text, const Gemm& gemm,
                           const DeviceInfo& device) {
  using namespace cpu_gemm;
  if (!device.is_cpu) fail(ErrorKind::unsupported, "{}: the cpu kernel needs a CPU under OpenCL", text);
  const std::vector<std::int64_t> numbers = numbers_in(text, 5);
  const std::int64_t lanes = tile_for(device).lanes;
  const Config config{{lanes, numbers[0], std::clamp<std::int64_t>(numbers[1] / lanes, 1, 4)},
                      numbers[2],
                      numbers[3],
                      numbers[4]};
  if (name(config) != text) {
    fail(ErrorKind::unsupported, "'{}' is not a name such as {}, with a tile of 1 to 4 times {} columns",
         text, name(first_choice(gemm, device)), lanes);
  }
  if (const std::string reason = obstacle(config); !reason.empty())
    fail(ErrorKind::unsupported, "{}: {}", text, reason);
  return plan_config(kernel, config, gemm, device);
}

}  // namespace warpsmith
