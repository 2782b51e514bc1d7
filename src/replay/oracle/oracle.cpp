#include "replay/oracle/oracle.hpp"

#include <algorithm>
#include <array>

namespace warpsmith {
namespace {

/// Of larger outputs, parts are compared that are spread evenly from the first to the last.
constexpr std::size_t most_watched_parts = 256;
/// Above this, a launch has so many elements that two sets of fresh data do.
constexpr std::int64_t large_launch_bytes = 32 * mebibyte;

constexpr TrialKind captured_trial{Draw::captured, 0, "the captured data"};
constexpr std::array fresh_trials{
    TrialKind{Draw::whole_range, 0xff, "fresh data"},
    TrialKind{Draw::lowest_third, 0x7b, "fresh data from the low end of the captured range"},
    TrialKind{Draw::whole_range_unsigned, 0xfb, "more fresh data"},
    TrialKind{Draw::highest_third, 0x01, "fresh data from the high end of the captured range"}};

}  // namespace

Oracle::Oracle(const Contest& contest)
    : state_{contest, SharedMemoryFiller(contest.stage.device()),
             std::vector<Evidence>(contest.spans.size())} {
  // A buffer that the captured launch leaves alone, such as an overflow flag, may be written on other data.
  std::vector<std::size_t> written, writable;
  for (std::size_t span = 0; span < contest.spans.size(); ++span) {
    for (const Piece& piece : pieces_of(contest.spans[span])) {
      const ByteMask& mask = contest.usages[span].written;
      const auto start = mask.begin() + static_cast<std::ptrdiff_t>(mask.empty() ? 0 : piece.offset);
      const auto end = start + static_cast<std::ptrdiff_t>(mask.empty() ? 0 : piece.bytes);
      if (std::find(start, end, true) != end) {
        written.push_back(state_.parts.size());
      } else if (!contest.spans[span].declared_const) {
        writable.push_back(state_.parts.size());
      }
      state_.parts.push_back({span, piece});
    }
  }
  for (const std::vector<std::size_t>& parts : {written, writable}) {
    const std::size_t count = std::min(parts.size(), most_watched_parts - state_.watched.size());
    for (std::size_t i = 0; i < count; ++i)
      state_.watched.push_back(parts[i * (parts.size() - 1) / std::max<std::size_t>(count - 1, 1)]);
  }
}

std::vector<std::string> Oracle::compare_on_captured_data() {
  if (state_.contest.unusable_trials.contains(captured_trial.stage_name())) return {};
  return compare_on(state_, captured_trial);
}

std::string Oracle::find_cause() {
  return find_cause_on(state_, {Draw::captured, 0xff, captured_trial.data});
}

std::vector<std::string> Oracle::compare_on_fresh_data() {
  std::int64_t bytes = 0;
  for (const MemorySpan& span : state_.contest.spans) bytes += span.bytes();
  for (const TrialKind& kind : fresh_trials) {
    if (state_.contest.unusable_trials.contains(kind.stage_name())) continue;
    if (std::vector<std::string> faults = compare_on(state_, kind); !faults.empty()) return faults;
    if (++fresh_trials_run_ == 2 && bytes > large_launch_bytes) break;
  }
  return {};
}

}  // namespace warpsmith
