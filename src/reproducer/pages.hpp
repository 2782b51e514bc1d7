// Ranges of a region's bytes, and the bookkeeping of those that a trimmed reproducer leaves out.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "reproducer/reproducer.hpp"

namespace warpsmith {

/// The unit of trimming, counted from a region's start. A region's last page may be shorter.
inline constexpr std::int64_t trim_page_bytes = 1 << 16;

struct RegionRange {
  int region = 0;
  ByteRange range;
};

/// The parts of `whole` outside `holes`, which are sorted and apart.
std::vector<ByteRange> without(const ByteRange& whole, const std::vector<ByteRange>& holes);

/// Adds `ranges`, in any order, to their regions' dropped pages.
void drop_pages(std::vector<MemoryRegion>& regions, const std::vector<RegionRange>& ranges);

/// Zeroes the dropped bytes of `content`, which lies at `offset` in `region`. That is how they are stored.
void blank_dropped(std::string& content, const MemoryRegion& region, std::int64_t offset);

/// Whether its dropped ranges are whole pages of an allocation, sorted and apart.
bool has_valid_pages(const MemoryRegion& region);

std::int64_t memory_bytes(const Reproducer& reproducer);
std::int64_t dropped_bytes(const Reproducer& reproducer);

}  // namespace warpsmith
