// Runs a kernel with filler in place of some of its memory, to learn whether that memory matters.
#pragma once

#include <functional>
#include <set>

#include "replay/spread.hpp"
#include "reproducer/pages.hpp"

namespace warpsmith {

/// The most that is on trial at once, for which the device must have room to spare.
inline constexpr std::int64_t most_trial_bytes = 256 * mebibyte;

/// The worker's side of trimming. A trial moves nothing to or from the disk, and reads back only the watched
/// chunks and the range on trial. The stage is good for nothing else afterwards.
class TrimTrials {
 public:
  /// `watched` are the chunks that the original may write. Only `is_unread` may touch them.
  TrimTrials(Stage& stage, StagedKernel& original, const std::vector<MemorySpan>& spans, Spreads spreads,
             std::set<ChunkId> watched);

  /// The offsets of the chunks of `part` that the original writes, if only with what they held already.
  std::set<std::int64_t> written_chunks(const RegionRange& part);
  /// Whether the original gives the program's results under every filler, and leaves `part` alone. If so,
  /// `drop` leaves the filler there for the trials that follow.
  bool is_needless(const RegionRange& part, bool drop);
  /// Whether the original, which must write nothing in `part`, gives the program's results under every
  /// filler.
  bool is_unread(const RegionRange& part);
  /// Throws unless the original gives the program's results. A misled kernel may have written anywhere.
  void require_sound();

 private:
  bool matches_program();
  bool has_programs_results();
  /// Copies `part` aside. The result puts it back.
  std::function<void()> set_aside(const RegionRange& part);
  const Buffer& memory_of(const RegionRange& part) const;

  Stage& stage_;
  StagedKernel& original_;
  const std::vector<MemorySpan>& spans_;
  Spreads spreads_;
  std::set<ChunkId> watched_;
  std::function<void()> reset_;
  std::shared_ptr<Buffer> spare_;
};

/// Runs `kernel` on a trimmed reproducer under each filler, with `is_right` judging each run. Returns how it
/// uses the dropped pages; empty if it does not, or if it is wrong whatever they hold.
std::string use_of_dropped_pages(Stage& stage, StagedKernel& kernel, const std::vector<MemorySpan>& spans,
                                 const std::function<bool()>& is_right);

}  // namespace warpsmith
