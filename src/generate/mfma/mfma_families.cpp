#include "generate/mfma/mfma_families.hpp"

#include <numeric>

#include "base/error.hpp"
#include "generate/conv/conv_passes.hpp"
#include "generate/conv/gather/gather_plan.hpp"
#include "generate/core/config_name.hpp"
#include "generate/mfma/mfma_config.hpp"
#include "problem/problem.hpp"

namespace warpsmith {
namespace {

void require(std::string_view config, const std::string& obstacle) {
  if (!obstacle.empty()) fail(ErrorKind::unsupported, "{}: {}", config, obstacle);
}

MfmaConfig parsed(std::string_view text, std::string_view inner) {
  const std::optional<MfmaConfig> config = parse_mfma_config(inner);
  if (!config)
    fail(ErrorKind::unsupported, "'{}' is not a name such as mfma_128x128x32_w2x2_compv4_intrawave", text);
  return *config;
}

/// Operands are read in place, in runs that never pass the end of a row.
Reading reading_of(const Feed& feed, bool any_address) {
  const Matrix& matrix = feed.given;
  const int bytes = size_bytes(matrix.type);
  std::int64_t run = any_address ? 1 : std::gcd(std::int64_t{16} / bytes, matrix.columns);
  if (matrix.rows > 1) run = std::gcd(run, matrix.pitch);
  if (matrix.batch > 1) run = std::gcd(run, matrix.batch_stride);
  return {feed.k_major(), to_int(run * bytes)};
}

std::array<Feed, 2> feeds_of(const Gemm& gemm) {
  return {feed_of(gemm, operand_a), feed_of(gemm, operand_b)};
}

MfmaLayout lay_out_gemm(const MfmaConfig& config, const Gemm& gemm, const DeviceInfo& device) {
  const auto [a, b] = feeds_of(gemm);
  return lay_out(config, gemm, {reading_of(a, config.any_address), reading_of(b, config.any_address)}, 0,
                 device);
}

/// All of them, since a caller of the dispatcher may ask for any tile, pipeline and scheduler.
std::vector<Estimate> gemm_estimates(const Gemm& gemm, const DeviceInfo& device) {
  std::vector<Estimate> all;
  if (!mfma_obstacle(gemm, device).empty()) return all;
  for (const bool any_address : {false, true}) {
    std::vector<Estimate> some;
    for (MfmaConfig config : mfma_configs(gemm)) {
      config.any_address = any_address;
      const MfmaLayout layout = lay_out_gemm(config, gemm, device);
      if (room_obstacle(config, layout, device).empty())
        some.push_back({name(config), predicted_ns(config, gemm, layout, memory_ns(gemm, {}), device)});
    }
    for (Estimate& estimate : best_estimates(some, any_address ? 1 : some.size())) {
      if (any_address) estimate.predicted_ns = std::max(estimate.predicted_ns, all.back().predicted_ns);
      all.push_back(std::move(estimate));
    }
  }
  return all;
}

KernelPlan plan_gemm(std::string_view text, const Gemm& gemm, const DeviceInfo& device) {
  const MfmaConfig config = parsed(text, text);
  require(text, mfma_obstacle(gemm, device));
  require(text, shape_obstacle(config, gemm));
  const MfmaLayout layout = lay_out_gemm(config, gemm, device);
  require(text, room_obstacle(config, layout, device));
  const PatchOrder order = order_patches(output_of(gemm), gemm.batch, config.tile_m, config.tile_n,
                                         device.compute_units * layout.resident_blocks);
  const LaunchShape shape{.grid = {order.count, 1, 1},
                          .block = {config.shape().threads, 1, 1},
                          .shared_bytes = layout.shared_bytes};
  return {.config = name(config),
          .source = mfma_settings(config, gemm, layout).source("hip/mfma_gemm.hip"),
          .launches = {{"mfma_gemm", shape,
                        gemm_arguments(gemm, feeds_of(gemm), {Place{operand_a}, Place{operand_b}}, order)}},
          .alignment_bytes = std::max(layout.tiles[0].copy_bytes, layout.tiles[1].copy_bytes)};
}

std::string conv_obstacle(const Conv& conv, const DeviceInfo& device) {
  const std::string obstacle = mfma_obstacle(make_gemm(conv.type, 1, 1, 1), device);
  return obstacle.empty() ? gather_obstacle(conv) : obstacle;
}

struct ConvLayoutInLds {
  GatherTables tables;
  MfmaLayout pipeline;
};

ConvLayoutInLds lay_out_conv(const MfmaConfig& config, const GatherProduct& product,
                             const DeviceInfo& device) {
  const std::array readings = product.operand_readings();
  const GatherTables tables =
      gather_tables(config.shape(), lay_out(config, product.gemm, readings, 0, device).tiles, product);
  return {tables, lay_out(config, product.gemm, readings, tables.bytes, device)};
}

std::vector<Estimate> conv_estimates(const Conv& given, const DeviceInfo& device) {
  const Conv conv = plain(given);
  std::vector<Estimate> all;
  if (!conv_obstacle(conv, device).empty()) return all;
  const GatherProduct product = gather_product(conv, false);
  const double memory_ns =
      static_cast<double>(conv.signature().moved_bytes()) / ModelConstants().memory_bytes_per_ns;
  for (const MfmaConfig& config : mfma_configs(product.gemm)) {
    const MfmaLayout layout = lay_out_conv(config, product, device).pipeline;
    if (!room_obstacle(config, layout, device).empty()) continue;
    for (const int parts : part_counts(config.shape(), layout.resident_blocks, product, device)) {
      if (!parts_obstacle(config.shape(), parts, product).empty()) continue;
      all.push_back(
          {name(config) + parts_suffix(parts),
           predicted_ns(config, product.in_parts(parts), layout, memory_ns, device) +
               (product.sums_pixels ? reduce_ns(partial_sums(conv, product.gemm.m, parts), {}) : 0)});
    }
  }
  return all;
}

KernelPlan plan_conv(std::string_view text, const Conv& given, const DeviceInfo& device) {
  const Wrapped wrapped = unwrap(text, "").value_or(Wrapped());
  const MfmaConfig config = parsed(text, wrapped.inner);
  const Conv conv = plain(given);
  require(text, config.any_address ? "a convolution's tensors must be aligned" : conv_obstacle(conv, device));
  const GatherProduct product = gather_product(conv, false);
  require(text, shape_obstacle(config, product.gemm));
  require(text, parts_obstacle(config.shape(), wrapped.parts, product));
  const auto [tables, layout] = lay_out_conv(config, product, device);
  require(text, room_obstacle(config, layout, device));
  KernelPlan plan = plan_gather({"mfma_conv", "hip/mfma_conv.hip", config.shape(), wrapped.parts,
                                 layout.shared_bytes, layout.resident_blocks, tables},
                                mfma_settings(config, product.gemm, layout), conv, product, device);
  plan.config = text;
  return plan;
}

}  // namespace

const Family<Gemm> mfma_family{"mfma", gemm_estimates, plan_gemm};
const Family<Conv> mfma_conv_family{"mfma", conv_estimates, plan_conv};

}  // namespace warpsmith
