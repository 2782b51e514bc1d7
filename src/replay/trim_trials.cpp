#include "replay/trim_trials.hpp"

#include <algorithm>

#include "replay/write_set.hpp"

namespace warpsmith {
namespace {

/// Names the first dropped page that does not hold `filler`; empty if all do.
std::string find_stray_write(Stage& stage, const StagedKernel& kernel, const std::vector<MemorySpan>& spans,
                             Filler filler) {
  for (int index = 0; const MemoryRegion& region : stage.reproducer().regions) {
    for (const ByteRange& range : region.dropped) {
      const std::vector<std::int64_t> pages =
          stage.filler().overwritten(*kernel.memory[static_cast<std::size_t>(index)], range, filler);
      if (pages.empty()) continue;
      const auto span = std::ranges::find_if(
          spans, [&](const MemorySpan& one) { return one.region == index && one.end > pages.front(); });
      return fmt::format(
          "{}: written in the page at byte {}, which the original leaves alone and was trimmed", span->label,
          pages.front() - span->origin);
    }
    ++index;
  }
  return {};
}

}  // namespace

TrimTrials::TrimTrials(Stage& stage, StagedKernel& original, const std::vector<MemorySpan>& spans,
                       Spreads spreads, std::set<ChunkId> watched)
    : stage_(stage),
      original_(original),
      spans_(spans),
      spreads_(std::move(spreads)),
      watched_(std::move(watched)) {
  stage_.distrust(watched_);
  stage_.restore(original_);
  reset_ = stage_.back_up(original_, watched_);
}

const Buffer& TrimTrials::memory_of(const RegionRange& part) const {
  return *original_.memory.at(static_cast<std::size_t>(part.region));
}

bool TrimTrials::matches_program() {
  reset_();
  original_.enqueue({});
  return has_programs_results();
}

bool TrimTrials::has_programs_results() {
  return stage_.inspect_watched(original_, watched_) ||
         (!spreads_.empty() && warpsmith::matches_program(stage_, original_, spans_, spreads_));
}

std::function<void()> TrimTrials::set_aside(const RegionRange& part) {
  Device& device = stage_.device();
  const std::int64_t bytes = part.range.bytes();
  if (!spare_ || spare_->size_bytes() < bytes) {
    spare_.reset();
    spare_ = device.allocate(bytes);
  }
  const std::shared_ptr<Buffer> live = memory_of(part).slice(part.range.begin, bytes);
  device.copy(*spare_, *live);
  return [&device, live, copy = spare_->slice(0, bytes)] { device.copy(*live, *copy); };
}

std::set<std::int64_t> TrimTrials::written_chunks(const RegionRange& part) {
  const auto put_back = set_aside(part);
  stage_.filler().fill(memory_of(part), part.range, Filler::faint);
  matches_program();
  std::set<std::int64_t> chunks;
  for (const std::int64_t page : stage_.filler().overwritten(memory_of(part), part.range, Filler::faint))
    chunks.insert(page - page % chunk_bytes);
  put_back();
  // A true run also mends the outputs that are not watched yet.
  require_sound();
  return chunks;
}

bool TrimTrials::is_needless(const RegionRange& part, bool drop) {
  const auto put_back = set_aside(part);
  const bool needless = std::ranges::all_of(all_fillers, [&](Filler filler) {
    stage_.filler().fill(memory_of(part), part.range, filler);
    // Reading the range back is the slow part, and `written_chunks` has done it under another filler.
    return matches_program() && (filler != Filler::huge ||
                                 stage_.filler().overwritten(memory_of(part), part.range, filler).empty());
  });
  if (!needless || !drop) put_back();
  if (!needless) require_sound();
  return needless;
}

bool TrimTrials::is_unread(const RegionRange& part) {
  const auto put_back = set_aside(part);
  const bool unread = std::ranges::all_of(all_fillers, [&](Filler filler) {
    reset_();
    stage_.filler().fill(memory_of(part), part.range, filler);
    original_.enqueue({});
    // Before the comparison, since the part may share a chunk with the results.
    put_back();
    return has_programs_results();
  });
  if (!unread) require_sound();
  return unread;
}

void TrimTrials::require_sound() {
  if (!matches_program()) fail(ErrorKind::failed, "the launch does not repeat its results");
}

std::string use_of_dropped_pages(Stage& stage, StagedKernel& kernel, const std::vector<MemorySpan>& spans,
                                 const std::function<bool()>& is_right) {
  const auto run_under = [&](Filler filler) {
    stage.fill_dropped(filler);
    stage.restore(kernel);
    return stage.run(kernel);
  };
  std::set<bool> verdicts;
  std::vector<std::uint64_t> outcomes;
  for (const Filler filler : all_fillers) {
    outcomes.push_back(run_under(filler));
    verdicts.insert(is_right());
    if (std::string stray = find_stray_write(stage, kernel, spans, filler); !stray.empty()) return stray;
  }
  const bool follows_filler =
      verdicts.size() > 1 ||
      (verdicts.contains(false) && std::ranges::count(outcomes, outcomes.back()) < std::ssize(outcomes) &&
       run_under(all_fillers.back()) == outcomes.back());
  if (!follows_filler) return {};
  return "its results depend on memory that the original does not need, and that was trimmed; if it is meant "
         "to read there, extract the launch again with --no-trim";
}

}  // namespace warpsmith
