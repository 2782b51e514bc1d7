#include "generate/tiled/tiled_config.hpp"

#include <algorithm>

#include "base/arithmetic.hpp"
#include "base/error.hpp"
#include "generate/gemm/portable_gemm.hpp"

namespace warpsmith {
namespace {

constexpr SquareTile large_tile{.side = 128, .depth = 8};
constexpr SquareTile small_tile{.side = 64, .depth = 16};
/// An estimate: a smaller tile loads more for each product.
constexpr double small_tile_speed = 0.7;

/// Why the kernel cannot have this tile; empty if it can.
std::string obstacle(const SquareTile& tile, const DeviceInfo& device) {
  if (tile.side != 64 && tile.side != 128) return "a tile's side is 64 or 128";
  if (tile.depth != 4 && tile.depth != 8 && tile.depth != 16 && tile.depth != 32)
    return "a tile's depth is 4, 8, 16 or 32";
  // Two stages each of A and B, in padded rows of 32 bits, and a convolution's tables. CUDA allows 48 KiB to
  // be declared so.
  const std::int64_t bytes = 4 * tile.depth * (tile.side + 4) * 4 + (2 * tile.side + 4 * tile.depth) * 16;
  const std::int64_t limit = std::min(device.shared_bytes, 48 * kibibyte);
  if (bytes > limit) return fmt::format("it needs {} bytes of shared memory, and can have {}", bytes, limit);
  return {};
}

/// The work of the busiest compute unit, padding included.
double cost(const Gemm& gemm, const SquareTile& tile, const DeviceInfo& device) {
  const std::int64_t waves = ceil_div(tile_count(gemm, tile), std::max(device.compute_units, 1));
  return static_cast<double>(waves * tile.side * tile.side) /
         (tile.side == small_tile.side ? small_tile_speed : 1);
}

SquareTile choose_square_tile(const Gemm& gemm, const DeviceInfo& device) {
  return cost(gemm, large_tile, device) <= cost(gemm, small_tile, device) ? large_tile : small_tile;
}

}  // namespace

std::string name(const SquareTile& tile) { return fmt::format("tiled_{0}x{0}x{1}", tile.side, tile.depth); }

SquareTile parse_square_tile(std::string_view config, const DeviceInfo& device) {
  const std::vector<std::int64_t> numbers = numbers_in(config, 3);
  const SquareTile tile{.side = numbers[0], .depth = numbers[2]};
  if (name(tile) != config)
    fail(ErrorKind::unsupported, "'{}' is not a name such as {}, with a square tile", config,
         name(large_tile));
  if (const std::string reason = obstacle(tile, device); !reason.empty())
    fail(ErrorKind::unsupported, "{}: {}", config, reason);
  return tile;
}

std::int64_t tile_count(const Gemm& gemm, const SquareTile& tile) {
  return gemm.batch * ceil_div(gemm.m, tile.side) * ceil_div(gemm.n, tile.side);
}

std::vector<Estimate> square_tile_estimates(const Gemm& gemm, const DeviceInfo& device) {
  require_portable(gemm);
  std::vector<Estimate> all{{name(choose_square_tile(gemm, device)), no_model}};
  for (const SquareTile& tile : {large_tile, small_tile, {128, 16}, {64, 8}, {64, 32}}) {
    if (name(tile) != all.front().config && obstacle(tile, device).empty())
      all.push_back({name(tile), no_model});
  }
  return all;
}

KernelSource tiled_source(std::string_view file, const Gemm& gemm, const SquareTile& tile) {
  return portable_gemm_source(
      file, gemm, {{"TILE", tile.side}, {"TILE_K", tile.depth}, {"THREADS", tiled_block_threads}});
}

std::vector<PlannedLaunch> tiled_launches(const std::string& kernel, std::int64_t blocks,
                                          const std::vector<PlannedArgument>& arguments,
                                          std::int64_t threads) {
  // Some runtimes count a launch's threads in 32 bits.
  const std::int64_t max_blocks = (std::int64_t{1} << 30) / threads;
  std::vector<PlannedLaunch> all;
  for (std::int64_t first = 0; first < blocks; first += max_blocks) {
    all.push_back({kernel,
                   {.grid = {std::min(max_blocks, blocks - first), 1, 1}, .block = {threads, 1, 1}},
                   arguments});
    all.back().arguments.push_back(by_value(first));
  }
  return all;
}

}  // namespace warpsmith
