// Finds the pages of a capture that its launch does not need, by halving the ranges that replays do need.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "replay/replayer.hpp"

namespace warpsmith {

/// As `TrimTrials::is_needless`; nothing if the kernel faulted or hung.
using PageTrial = std::function<std::optional<bool>(const RegionRange& part, bool drop)>;

struct NeedlessPages {
  std::vector<RegionRange> ranges;
  bool is_cut_short = false;  ///< By the time limit or by faults, so there may be more.
  std::int64_t needed_bytes = 0;
  std::int64_t undecided_bytes = 0;  ///< Of the ranges that were still to be halved.
};

/// Tries each of `blocks`, then halves of those that are needed, largest first, for up to `limit_s` more.
/// A range whose sampled pages are all needed is kept whole. The search also ends when no more than
/// `tolerance` of what is not needless is undecided. `unit_bytes` is the size of its pages.
NeedlessPages search_pages(const std::vector<RegionRange>& blocks, const PageTrial& trial, double limit_s,
                           std::int64_t unit_bytes = trim_page_bytes, double tolerance = 0);

/// `replayer` must have validated the original of the reproducer in `folder`, and is of no use afterwards.
NeedlessPages find_needless_pages(Replayer& replayer, const Path& folder, const Reproducer& reproducer,
                                  double limit_s);

}  // namespace warpsmith
