#include "replay/trim_search.hpp"

#include <algorithm>
#include <map>
#include <random>

#include "base/stopwatch.hpp"
#include "replay/trim_trials.hpp"

namespace warpsmith {
namespace {

/// Allocations up to this size are kept whole. Frameworks pool their indices and pointers in such.
constexpr std::int64_t small_region_bytes = 2 * mebibyte;
/// Each costs a new worker, which loads all that has not been dropped.
constexpr int max_faults = 24;
constexpr std::int64_t inner_samples = 4;

/// Its two ends, so that the edge of a tensor is always found, and a page from each of some equal parts.
std::vector<std::int64_t> sample_pages(std::int64_t pages, std::mt19937& random) {
  std::vector<std::int64_t> samples{0, pages - 1};
  const std::int64_t stride = pages / inner_samples;
  for (std::int64_t i = 0; i < inner_samples; ++i)
    samples.push_back(i * stride + static_cast<std::int64_t>(random()) % stride);
  return samples;
}

std::vector<RegionRange> blocks_outside(const Reproducer& reproducer, const std::set<ChunkId>& watched) {
  std::vector<RegionRange> blocks;
  for (int index = 0; const MemoryRegion& region : reproducer.regions) {
    for (ChunkId id{index++, 0}; id.offset < region.bytes; id.offset += chunk_bytes) {
      if (watched.contains(id)) continue;
      if (blocks.empty() || blocks.back().region != id.region || blocks.back().range.end != id.offset ||
          blocks.back().range.bytes() == most_trial_bytes)
        blocks.push_back({id.region, {id.offset, id.offset}});
      blocks.back().range.end = std::min(id.offset + chunk_bytes, region.bytes);
    }
  }
  return blocks;
}

}  // namespace

NeedlessPages search_pages(const std::vector<RegionRange>& blocks, const PageTrial& trial, double limit_s,
                           std::int64_t unit_bytes, double tolerance) {
  NeedlessPages found;
  const auto pages_in = [&](const ByteRange& range) { return ceil_div(range.bytes(), unit_bytes); };
  int faults = 0;
  std::multimap<std::int64_t, RegionRange, std::greater<>> needed;
  std::mt19937 random(1);
  const auto attempt = [&](const RegionRange& part, bool drop) {
    const std::optional<bool> needless = faults < max_faults ? trial(part, drop) : std::nullopt;
    if (!needless) ++faults;
    return needless;
  };
  // A range that holds something needed is halved again, unless it is within `least_bytes`.
  const auto keep = [&](const RegionRange& part, std::int64_t least_bytes) {
    const std::int64_t bytes = part.range.bytes();
    (bytes > least_bytes ? found.undecided_bytes : found.needed_bytes) += bytes;
    if (bytes > least_bytes) needed.emplace(bytes, part);
  };
  const auto is_close_enough = [&] {
    return static_cast<double>(found.undecided_bytes) <=
           tolerance * static_cast<double>(found.needed_bytes + found.undecided_bytes);
  };
  const auto try_to_drop = [&](const RegionRange& part) {
    const std::optional<bool> needless = attempt(part, true);
    if (needless.value_or(false)) {
      found.ranges.push_back(part);
    } else {
      keep(part, needless ? unit_bytes : chunk_bytes);
    }
    return needless.value_or(false);
  };
  const auto is_dense = [&](const RegionRange& part) {
    const std::int64_t pages = pages_in(part.range);
    return pages > 2 * inner_samples &&
           std::ranges::none_of(sample_pages(pages, random), [&](std::int64_t page) {
             const std::int64_t begin = part.range.begin + page * unit_bytes;
             return attempt({part.region, {begin, std::min(begin + unit_bytes, part.range.end)}}, false)
                 .value_or(false);
           });
  };

  std::ranges::for_each(blocks, try_to_drop);
  for (const Stopwatch watch; !is_close_enough() && faults < max_faults && watch.seconds() < limit_s;) {
    const RegionRange part = needed.extract(needed.begin()).mapped();
    found.undecided_bytes -= part.range.bytes();
    if (is_dense(part)) {
      found.needed_bytes += part.range.bytes();
      continue;
    }
    const std::int64_t middle = part.range.begin + pages_in(part.range) / 2 * unit_bytes;
    const RegionRange rest{part.region, {middle, part.range.end}};
    // If the first half is needless, the second is needed without a trial.
    if (!try_to_drop({part.region, {part.range.begin, middle}})) {
      try_to_drop(rest);
    } else {
      keep(rest, unit_bytes);
    }
  }
  found.is_cut_short = !needed.empty();
  return found;
}

NeedlessPages find_needless_pages(Replayer& replayer, const Path& folder, const Reproducer& reproducer,
                                  double limit_s) {
  std::set<ChunkId> watched;
  const Snapshot changed(after_path(folder), reproducer.regions);
  for (const auto& [id, chunk] : changed.chunks()) watched.insert(id);
  for (int index = 0; const MemoryRegion& region : reproducer.regions) {
    const bool stays = region.bytes <= small_region_bytes || !region.symbol.empty();
    for (ChunkId id{index++, 0}; stays && id.offset < region.bytes; id.offset += chunk_bytes)
      watched.insert(id);
  }

  // An output that held its answer already did not change, and unwatched it would let its inputs go.
  replayer.watch(watched);
  int faults = 0;
  for (const RegionRange& block : blocks_outside(reproducer, watched)) {
    const std::optional<std::set<std::int64_t>> written = replayer.written_chunks(block);
    if (!written && ++faults == max_faults) return {.is_cut_short = true};
    for (const std::int64_t offset : written.value_or(std::set<std::int64_t>()))
      watched.insert({block.region, offset});
  }
  replayer.watch(watched);
  return search_pages(
      blocks_outside(reproducer, watched),
      [&](const RegionRange& part, bool drop) { return replayer.is_needless(part, drop); }, limit_s);
}

}  // namespace warpsmith
