#include "generate/attention/flash_search.hpp"

#include <algorithm>
#include <set>

#include "base/arithmetic.hpp"
#include "generate/attention/flash_model.hpp"

namespace warpsmith {
namespace {

/// With fewer registers than this beside its tiles, a consumer spills.
constexpr int spare_registers = 32;
constexpr std::size_t listed_for_pass = 16;
constexpr int most_stages = 6;

struct RankedPass {
  double ns;
  PassConfig config;
};

class PassSearch {
 public:
  PassSearch(const Attention& attention, const PassKind& kind, const DeviceInfo& device)
      : attention_(attention), kind_(kind), device_(device) {}

  /// The fastest first.
  std::vector<RankedPass> ranked(bool uses_mma) && {
    for (const auto& [rows, blocks] :
         {std::pair{64, 1}, {64, 2}, {64, 3}, {128, 1}, {128, 2}, {192, 1}, {256, 1}}) {
      if (rows * blocks == 256 && (blocks == 2) != uses_mma) continue;
      PassConfig config{
          .uses_mma = uses_mma, .rows = rows, .stages = 2, .resident_stages = 1, .resident_blocks = blocks};
      for (const bool finds_deltas : {false, true}) {
        config.finds_deltas = finds_deltas;
        add_tiles(config);
      }
    }
    const auto end = found_.begin() + static_cast<std::ptrdiff_t>(std::min(listed_for_pass, found_.size()));
    std::ranges::partial_sort(found_, end, {}, &RankedPass::ns);
    found_.erase(end, found_.end());
    return std::move(found_);
  }

 private:
  FlashPass pass_of(const PassConfig& config) const { return flash_pass(attention_, kind_, config, device_); }

  bool fits(const PassConfig& config) const {
    const FlashPass pass = pass_of(config);
    return pass.tile_registers() + spare_registers <= pass.consumer_registers &&
           pass.shared_bytes <= shared_bytes_of_block(config, device_);
  }

  void add_tiles(PassConfig config) {
    const std::int64_t columns = kind_.has_key_rows ? attention_.queries : attention_.keys;
    const auto add_widths = [&] {
      for (config.columns = 16; config.columns < columns + 16 && add_forms(config);) config.columns += 16;
    };
    const auto strips = [&] { return pass_of(config).sides[0].strips + pass_of(config).sides[1].strips; };
    add_widths();
    const int narrow_strips = strips();
    config.has_wide_strips = true;
    if (!config.uses_mma && strips() < narrow_strips) add_widths();
  }

  /// Returns whether the tile fits at all.
  bool add_forms(PassConfig config) {
    bool has_any = false;
    for (const bool in_registers : {false, true}) {
      config.rows_in_registers = in_registers;
      config.is_lean = false;
      config.is_lean = !fits(config);
      if (!fits(config) || !pass_obstacle(attention_, kind_, config, device_).empty()) break;
      add_divisions(with_rings(config));
      has_any = true;
    }
    return has_any;
  }

  /// Enough stages to load one ahead, then a second copy of the rows, then more stages.
  PassConfig with_rings(PassConfig config) const {
    const auto grow = [&](int PassConfig::* count, int most) {
      for (PassConfig larger = config; ++(larger.*count) <= most && fits(larger);) config = larger;
    };
    grow(&PassConfig::stages, kind_.has_scores(1) && !config.uses_mma ? 3 : 2);
    if (config.uses_mma) return config;
    grow(&PassConfig::resident_stages, 2);
    grow(&PassConfig::stages, 4);
    grow(&PassConfig::resident_stages, 3);
    grow(&PassConfig::stages, most_stages);
    return config;
  }

  void add_divisions(PassConfig config) {
    const auto units = [&] { return std::int64_t{pass_of(config).work.units}; };
    const std::int64_t unpacked = units();
    config.packs_heads = !kind_.has_key_rows;
    config.packs_heads = units() < unpacked;
    const AttentionPass whole = pass_of(config).work;
    const std::int64_t concurrent = std::int64_t{device_.compute_units} * config.resident_blocks;
    const std::int64_t most_parts = std::min<std::int64_t>(ceil_div(whole.columns, config.columns), 256);
    std::set<std::int64_t> parts{1};
    for (const std::int64_t waves : {1, 2, 3})
      parts.insert(std::clamp<std::int64_t>(waves * concurrent / whole.units, 1, most_parts));
    for (const std::int64_t count : parts) {
      config.parts = to_int(count);
      for (const bool takes_turns : {false, true}) {
        config.takes_turns = takes_turns;
        if (takes_turns && (config.uses_mma || config.rows == 64)) continue;
        found_.push_back({pass_ns(pass_of(config), attention_, device_), config});
      }
    }
  }

  const Attention& attention_;
  PassKind kind_;
  const DeviceInfo& device_;
  std::vector<RankedPass> found_;
};

/// The passes' times add up, so each alternative for one pass is listed with the best for the others.
std::vector<Estimate> estimates(const Attention& attention, const DeviceInfo& device, bool uses_mma) {
  std::vector<std::pair<double, FlashConfig>> all;
  for (const std::size_t count : {1, 2, 3}) {
    std::vector<std::vector<RankedPass>> ranked;
    for (const PassKind& kind : pass_kinds(attention, count))
      ranked.push_back(PassSearch(attention, kind, device).ranked(uses_mma));
    if (ranked.empty() || std::ranges::any_of(ranked, &std::vector<RankedPass>::empty)) continue;
    FlashConfig best;
    double best_ns = 0;
    for (const std::vector<RankedPass>& pass : ranked) {
      best.passes.push_back(pass.front().config);
      best_ns += pass.front().ns;
    }
    all.emplace_back(best_ns, best);
    for (std::size_t i = 0; i < count; ++i) {
      for (const RankedPass& other : std::span(ranked[i]).subspan(1))
        all.emplace_back(best_ns + other.ns - ranked[i].front().ns, best).second.passes[i] = other.config;
    }
  }
  if (all.empty()) return {};
  std::ranges::stable_sort(all, {}, &std::pair<double, FlashConfig>::first);
  const double around_ns = row_passes_ns(attention, false);
  std::vector<Estimate> listed;
  listed.reserve(all.size() + 1);
  for (const auto& [ns, config] : all) listed.push_back({name(config), around_ns + ns});
  FlashConfig tolerant = all.front().second;
  tolerant.any_address = true;
  listed.push_back(
      {name(tolerant), std::max(predicted_ns(tolerant, attention, device), listed.back().predicted_ns)});
  return listed;
}

}  // namespace

std::vector<Estimate> flash_estimates(const Attention& attention, const DeviceInfo& device) {
  return estimates(attention, device, false);
}

std::vector<Estimate> flash_mma_estimates(const Attention& attention, const DeviceInfo& device) {
  return estimates(attention, device, true);
}

}  // namespace warpsmith
