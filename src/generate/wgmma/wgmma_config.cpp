#include "generate/wgmma/wgmma_config.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "base/arithmetic.hpp"
#include "base/text/strings.hpp"
#include "generate/core/config_name.hpp"
#include "generate/core/cuda_source.hpp"

namespace warpsmith {
namespace {

constexpr std::array<std::string_view, 3> schedule_names{"solo", "coop", "ping"};
constexpr int step_bytes = WgmmaConfig::step_bytes;
constexpr int most_held_registers = 192;

/// The widest swizzle that divides a row of `bytes`.
int widest_span(int bytes) { return std::gcd(bytes, 128); }

/// wgmma reads an MN-major tile only if its elements have 16 bits. Registers can transpose the first operand.
Feed feed_for(const WgmmaConfig& config, const Gemm& gemm, bool is_first) {
  Feed feed = feed_of(gemm, is_first != config.swap ? operand_a : operand_b);
  // The pass that splits it reads any layout.
  if (!is_first && has_pieces(gemm.a_type)) return feed;
  const bool aligned = !config.any_address && has_aligned_rows(feed.given, 16);
  if (!feed.given_k_major && size_bytes(feed.given.type) != 2 && !(is_first && aligned)) {
    feed.repack = Repack::transposing;
  } else if (!aligned) {
    feed.repack = Repack::plain;
  }
  return feed;
}

OperandLayout lay_out_operand(InputType type, bool k_major, int depth_bytes, int extent, int sharers) {
  const int bytes = size_bytes(type);
  const int span = widest_span(k_major ? depth_bytes : extent * bytes);
  const int strip_rows = k_major ? extent : depth_bytes / bytes;
  return {type,
          depth_bytes,
          k_major,
          extent,
          span,
          sharers,
          std::gcd(strip_rows, extent * depth_bytes / span / sharers)};
}

std::array<OperandLayout, 2> lay_out_operands(const WgmmaConfig& config, const Gemm& gemm,
                                              const std::array<Feed, 2>& feeds) {
  const InputType type = gemm.a_type;
  const auto type_of = [&](const Feed& feed) { return type == tf32 ? type : feed.given.type; };
  return {lay_out_operand(type_of(feeds[0]), feeds[0].k_major(), step_bytes, config.tile_m, config.cluster_n),
          has_pieces(type) ? lay_out_operand(multiplied_as(type), true, 2 * piece_depth * piece_count(type),
                                             config.tile_n, config.cluster_m)
                           : lay_out_operand(type_of(feeds[1]), feeds[1].k_major(), step_bytes, config.tile_n,
                                             config.cluster_m)};
}

/// A warp's shared memory for a staged epilogue program.
struct ProgramBytes {
  int load_buffer = 0;
  int outputs = 0;
  int whole_inputs = 0;  ///< For each element of D.
  int registers = 0;     ///< An estimate of what the program adds to a thread's.
};

/// Nothing if there is no program, or if it cannot be staged.
std::optional<ProgramBytes> staged_program(const WgmmaLayout& layout, const WgmmaConfig& config,
                                           const Gemm& gemm) {
  if (gemm.epilogue.program.empty() || !(layout.tma_stores || config.scatters_rows) ||
      is_integer(gemm.a_type))
    return std::nullopt;
  const int box_columns = layout.store_span / size_bytes(gemm.out_type);
  ProgramBytes bytes{.registers = 8};
  for (const EpilogueStep& step : gemm.epilogue.program.tensor_steps()) {
    const int element_bytes = size_bytes(step.type);
    const bool is_whole = step.kind == StepKind::tensor || step.kind == StepKind::store;
    Matrix matrix = gemm.d();
    matrix.type = step.type;
    if (config.scatters_rows ? step.kind == StepKind::per_row || reduces_rows(step.kind)
                             : is_whole && (!has_aligned_rows(matrix, 16) || gemm.ldd > INT32_MAX))
      return std::nullopt;
    if ((is_whole || step.kind == StepKind::per_column) && gemm.n * element_bytes % 16 != 0)
      return std::nullopt;
    // The blocks of a split share out a tile's warps.
    if (step.kind == StepKind::column_sums && config.split > 1) return std::nullopt;
    (reads_tensor(step.kind) ? bytes.load_buffer : bytes.outputs) +=
        is_whole                             ? 16 * STAGED_PITCH(box_columns, element_bytes)
        : step.kind == StepKind::per_column  ? box_columns * element_bytes
        : step.kind == StepKind::column_sums ? config.tile_n * 4
                                             : 0;
    if (step.kind == StepKind::tensor) bytes.whole_inputs += element_bytes;
    bytes.registers += is_whole ? 8 : 4;
  }
  return bytes;
}

void lay_out_memory(WgmmaLayout& layout, const WgmmaConfig& config, const Gemm& gemm,
                    const DeviceInfo& device) {
  const int out_bytes = size_bytes(gemm.out_type);
  const int warps = 4 * config.consumers();
  const int inbox_bytes = (config.split - 1) * config.consumer_rows() * config.tile_n;
  layout.shared_bytes =
      config.stages * (config.tile_m * step_bytes + config.tile_n * layout.tiles[1].depth_bytes) +
      static_cast<int>(ceil_div(warps, config.split)) * inbox_bytes + 16 * (config.stages + 3);

  layout.store_span = std::max(32, widest_span(config.tile_n * out_bytes));
  const bool stages_stores =
      !config.swap && !config.stores_directly && config.tile_n * out_bytes % layout.store_span == 0;
  // TMA stores whole 16-byte units, so it would write past a row that ends inside one.
  layout.tma_stores =
      stages_stores && !config.any_address && has_aligned_rows(gemm.d(), 16) && gemm.n * out_bytes % 16 == 0;
  const int boxes = config.consumer_rows() / 64 * config.tile_n * out_bytes / layout.store_span;
  layout.useful_store_buffers = layout.tma_stores ? std::min(boxes, 8) : stages_stores ? 1 : 0;

  const std::optional<ProgramBytes> staged = staged_program(layout, config, gemm);
  const ProgramBytes program = staged.value_or(ProgramBytes{});
  layout.held_registers += program.registers;
  layout.useful_load_buffers = !staged ? 0 : program.load_buffer > 0 ? std::min(boxes, 8) : 1;
  // With more to read or a longer K, asking a whole tile early costs up to a tenth of the time.
  layout.prefetches_inputs = program.whole_inputs <= 2 && wgmma_steps(gemm) <= 8;
  if (staged) layout.useful_store_buffers = 1;
  layout.load_buffers = std::min(layout.useful_load_buffers, 1);
  layout.store_buffers = std::min(layout.useful_store_buffers, 1);
  const auto total_bytes = [&, fixed = layout.shared_bytes] {
    return fixed + warps * (layout.store_buffers * 16 * layout.store_span +
                            layout.load_buffers * program.load_buffer + program.outputs);
  };

  // Each block also takes 1 KiB for the system.
  const auto half = static_cast<int>(device.shared_bytes - kibibyte) / 2;
  const bool light = layout.held_registers <= (config.consumers() == 1 ? 112 : 64) && total_bytes() <= half;
  layout.resident_blocks = light ? 2 : 1;
  const auto grow = [&](int& buffers, int each_bytes, int most) {
    while (buffers < most && total_bytes() + warps * each_bytes <= (light ? half : device.shared_bytes))
      ++buffers;
  };
  for (const int most : {2, 8}) {
    grow(layout.load_buffers, program.load_buffer, std::min(most, layout.useful_load_buffers));
    grow(layout.store_buffers, 16 * layout.store_span, std::min(most, layout.useful_store_buffers));
  }
  layout.program_bytes = layout.load_buffers * program.load_buffer + program.outputs;
  layout.shared_bytes = total_bytes();
}

std::string cluster_obstacle(const WgmmaConfig& config, const Gemm& gemm) {
  if (std::min(config.cluster_m, config.cluster_n) != 1 || std::max(config.cluster_m, config.cluster_n) > 2)
    return "a cluster is 1x1, 2x1 or 1x2";
  if (config.split == 1) return {};
  if (config.split < 1 || config.split > most_split) return "K can be split among 2 to 8 blocks";
  if (config.cluster_blocks() != config.split || config.schedule == WgmmaSchedule::ping_pong)
    return "a split of K needs c1x1, and solo or coop";
  if (config.split > wgmma_steps(gemm))
    return fmt::format("K has {} steps, too few for {} blocks", wgmma_steps(gemm), config.split);
  return {};
}

}  // namespace

std::string name(const WgmmaConfig& config) {
  return fmt::format(
      "wgmma_{}x{}_{}_s{}_c{}x{}{}{}{}{}{}{}", config.tile_m, config.tile_n,
      schedule_names.at(static_cast<std::size_t>(config.schedule)), config.stages, config.cluster_m,
      config.cluster_n, config.split != 1 ? fmt::format("_k{}", config.split) : "",
      config.swap ? "_swap" : "", config.prefetches != 0 ? fmt::format("_p{}", config.prefetches) : "",
      config.chained ? "_chain" : "", config.upward ? "_up" : "", config.any_address ? "_any" : "");
}

std::optional<WgmmaConfig> parse_wgmma_config(std::string_view text) {
  WgmmaConfig config{.swap = contains(text, "_swap"),
                     .chained = contains(text, "_chain"),
                     .upward = contains(text, "_up"),
                     .any_address = contains(text, "_any")};
  read_field(text, "", {&config.tile_m, &config.tile_n});
  read_field(text, "s", {&config.stages});
  read_field(text, "c", {&config.cluster_m, &config.cluster_n});
  read_field(text, "k", {&config.split});
  read_field(text, "p", {&config.prefetches});
  for (const auto schedule : {WgmmaSchedule::solo, WgmmaSchedule::cooperative, WgmmaSchedule::ping_pong}) {
    config.schedule = schedule;
    if (name(config) == text) return config;
  }
  return std::nullopt;
}

std::string tile_name(std::string_view family, const WgmmaConfig& tile) {
  const std::string own = name(tile);
  return std::string(family) + own.substr(own.find('_'));
}

std::optional<WgmmaConfig> parse_leading_tile(std::string_view text) {
  const std::vector<std::string_view> fields = split(text, '_');
  if (fields.size() < 5) return std::nullopt;
  return parse_wgmma_config(fmt::format("wgmma_{}_{}_{}_{}", fields[1], fields[2], fields[3], fields[4]));
}

std::int64_t wgmma_steps(const Gemm& gemm) { return ceil_div(gemm.k * size_bytes(gemm.a_type), step_bytes); }

std::string wgmma_obstacle(const Gemm& gemm, const DeviceInfo& device) {
  if (cuda_capability(device) != 90) return "wgmma needs a Hopper GPU under CUDA";
  return common_obstacle(gemm);
}

std::string wgmma_obstacle(const WgmmaConfig& config, const Gemm& gemm, const DeviceInfo& device) {
  if (std::string obstacle = wgmma_obstacle(gemm, device); !obstacle.empty()) return obstacle;
  if (has_pieces(gemm.a_type) && config.schedule == WgmmaSchedule::ping_pong)
    return "products of pieces need solo or coop";
  const int partners = config.schedule == WgmmaSchedule::cooperative ? 2 : 1;
  if (config.tile_m < 64 || config.tile_m > 256 || config.tile_m % (64 * partners) != 0) {
    return fmt::format("a tile's rows must be a multiple of {}, up to 256", 64 * partners);
  }
  if (config.tile_n < 16 || config.tile_n > 256 || config.tile_n % 16 != 0)
    return "a tile's columns must be a multiple of 16, up to 256";
  if (std::string obstacle = cluster_obstacle(config, gemm); !obstacle.empty()) return obstacle;
  if (config.stages < 2 || config.stages > 32) return "there must be 2 to 32 stages";
  const WgmmaLayout layout = lay_out(config, gemm, device);
  if (layout.held_registers > most_held_registers) {
    return fmt::format("a thread would hold {} sums and operands, and has registers for {}",
                       layout.held_registers, most_held_registers);
  }
  if (layout.shared_bytes > device.shared_bytes) {
    return fmt::format("it needs {} bytes of shared memory, and a block can have {}", layout.shared_bytes,
                       device.shared_bytes);
  }
  return {};
}

WgmmaLayout lay_out(const WgmmaConfig& config, const Gemm& gemm, const DeviceInfo& device) {
  WgmmaLayout layout{.m = config.swap ? gemm.n : gemm.m,
                     .n = config.swap ? gemm.m : gemm.n,
                     .feeds = {feed_for(config, gemm, true), feed_for(config, gemm, false)}};
  layout.tiles = lay_out_operands(config, gemm, layout.feeds);
  layout.pieces = piece_count(gemm.a_type);
  layout.a_in_registers = layout.pieces > 1 || (!layout.feeds[0].k_major() && size_bytes(gemm.a_type) != 2);
  const int sums = config.tile_n / 2 * (is_8_bit_float(gemm.a_type) || layout.pieces > 1 ? 2 : 1);
  // Three pieces of one stage, or two pieces of two.
  const int operands = layout.pieces == 3 ? 24 : layout.pieces == 2 ? 32 : layout.a_in_registers ? 16 : 0;
  layout.held_registers = config.consumer_rows() / 64 * (sums + operands);
  // One consumer must keep the tensor cores busy alone, and a small tile is stored too soon to repay the
  // wait.
  const bool staggers = config.schedule == WgmmaSchedule::cooperative && config.split == 1 &&
                        !layout.a_in_registers && !is_8_bit_float(gemm.a_type) &&
                        config.tile_m * config.tile_n >= 128 * 112;
  layout.lag = staggers ? std::min(config.stages - 1, 4) : 0;
  lay_out_memory(layout, config, gemm, device);
  layout.moves_registers = config.consumers() == 2 && layout.held_registers > 112;
  return layout;
}

}  // namespace warpsmith
