#include "replay/written_memory.hpp"

#include <algorithm>

#include "base/json_fields.hpp"
#include "replay/trim_trials.hpp"

namespace warpsmith {
namespace {

/// An update in place can leave some bytes of each element as they were, so single bytes would undercount.
constexpr std::int64_t sector_bytes = 32;

std::int64_t page_start(std::int64_t offset) { return offset - offset % footprint_page_bytes; }

/// Counted from the span's start, and joined where they touch.
std::vector<ByteRange> written_sectors(const MemorySpan& span, const ByteMask& written) {
  std::vector<ByteRange> runs;
  if (written.empty()) return runs;
  auto flags = written.begin();
  for (const ByteRange& kept : span.kept) {
    for (std::int64_t at = kept.begin; at < kept.end; at += sector_bytes) {
      const ByteRange sector{at, std::min(at + sector_bytes, kept.end)};
      const auto first = std::exchange(flags, flags + sector.bytes());
      if (std::find(first, flags, true) == flags) continue;
      if (runs.empty() || runs.back().end != at) runs.push_back(sector);
      runs.back().end = sector.end;
    }
  }
  return runs;
}

}  // namespace

WrittenMemory find_written_memory(const Reproducer& reproducer, const std::vector<MemorySpan>& spans,
                                  const std::vector<Usage>& usages) {
  WrittenMemory memory;
  Footprint& footprint = memory.footprint;
  const auto size_of = [&](int region) { return reproducer.regions[static_cast<std::size_t>(region)].bytes; };
  std::vector<RegionRange> pages;
  for (std::size_t i = 0; i < spans.size(); ++i) {
    const int region = spans[i].region;
    for (const ByteRange& run : written_sectors(spans[i], usages[i].written)) {
      footprint.written_bytes += run.bytes();
      if (usages[i].kind == Usage::Kind::read_write) footprint.read_bytes += run.bytes();
      if (usages[i].kind == Usage::Kind::unknown) footprint.undecided_bytes += run.bytes();
      const std::int64_t end = std::min(round_up(run.end, footprint_page_bytes), size_of(region));
      pages.push_back({region, {page_start(run.begin), end}});
      for (std::int64_t at = run.begin - run.begin % chunk_bytes; at < run.end; at += chunk_bytes)
        memory.chunks.insert({region, at});
    }
  }

  Reproducer unwritten{.regions = reproducer.regions};
  drop_pages(unwritten.regions, pages);
  // The rest of a page that is written in part cannot be put on trial.
  footprint.undecided_bytes += dropped_bytes(unwritten) - dropped_bytes(reproducer) - footprint.written_bytes;
  for (const MemorySpan& span : spans) {
    const ByteRange whole{page_start(span.begin),
                          span.end == size_of(span.region) ? span.end : page_start(span.end)};
    for (const ByteRange& part :
         without(whole, unwritten.regions[static_cast<std::size_t>(span.region)].dropped)) {
      for (std::int64_t at = part.begin; at < part.end; at += most_trial_bytes)
        memory.others.push_back({span.region, {at, std::min(at + most_trial_bytes, part.end)}});
    }
  }
  return memory;
}

WARPSMITH_JSON_FIELDS(ChunkId, region, offset)
WARPSMITH_JSON_FIELDS(ByteRange, begin, end)
WARPSMITH_JSON_FIELDS(RegionRange, region, range)
WARPSMITH_JSON_FIELDS(WrittenMemory, footprint, chunks, others)

}  // namespace warpsmith
