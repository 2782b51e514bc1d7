#include "replay/footprint.hpp"

#include <algorithm>

#include "base/json_fields.hpp"
#include "base/stopwatch.hpp"
#include "replay/trim_search.hpp"

namespace warpsmith {
namespace {

/// The search of a block ends when no more than this share of what may be read is undecided.
constexpr double footprint_tolerance = 0.02;

}  // namespace

WARPSMITH_JSON_FIELDS(Footprint, read_bytes, written_bytes, undecided_bytes)

std::optional<Footprint> measure_footprint(Replayer& replayer, double limit_s) {
  WrittenMemory memory = replayer.written_memory();
  Footprint& footprint = memory.footprint;
  if (footprint.written_bytes == 0) return std::nullopt;
  replayer.watch(memory.chunks);
  const PageTrial is_unread = [&](const RegionRange& part, bool /*drop*/) {
    return replayer.is_unread(part);
  };
  std::ranges::sort(memory.others, {}, [](const RegionRange& one) { return one.range.bytes(); });
  const Stopwatch watch;
  for (const RegionRange& block : memory.others) {
    const double left_s = limit_s - watch.seconds();
    if (left_s <= 0) {
      footprint.undecided_bytes += block.range.bytes();
      continue;
    }
    // Scattered reads can take any amount of time, so each block leaves half of it to the larger ones.
    const double share_s = &block == &memory.others.back() ? left_s : left_s / 2;
    const NeedlessPages unread =
        search_pages({block}, is_unread, share_s, footprint_page_bytes, footprint_tolerance);
    footprint.read_bytes += unread.needed_bytes;
    footprint.undecided_bytes += unread.undecided_bytes;
  }
  return footprint;
}

}  // namespace warpsmith
