// Divides a launch's memory into what it writes and what it can only read.
#pragma once

#include <set>
#include <vector>

#include "base/json.hpp"
#include "replay/footprint.hpp"
#include "replay/judge.hpp"
#include "reproducer/pages.hpp"

namespace warpsmith {

/// Reads are found in pages of this size, which is the least that every runtime can fill.
inline constexpr std::int64_t footprint_page_bytes = slice_alignment_bytes;

struct WrittenMemory {
  Footprint footprint;              ///< Of the pages that are written to.
  std::set<ChunkId> chunks;         ///< Those that hold such pages.
  std::vector<RegionRange> others;  ///< All other kept pages, cut where a span starts.
};

/// `usages` has an entry for each span.
WrittenMemory find_written_memory(const Reproducer& reproducer, const std::vector<MemorySpan>& spans,
                                  const std::vector<Usage>& usages);

// For the messages between a `Replayer` and its worker.
void to_json(Json& json, const ChunkId& value);
void from_json(const Json& json, ChunkId& value);
void to_json(Json& json, const RegionRange& value);
void from_json(const Json& json, RegionRange& value);
void to_json(Json& json, const WrittenMemory& value);
void from_json(const Json& json, WrittenMemory& value);

}  // namespace warpsmith
