#include "analyze/steady_state.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "base/text/strings.hpp"

namespace warpsmith {
namespace {

using Tokens = std::vector<std::uint32_t>;

/// Positions in the order of issue: the start of each step, then the end of the last.
using Cuts = std::vector<std::size_t>;

/// For each shift, how many items from the shift on equal those from the start on (the Z algorithm).
template <typename Iterator>
std::vector<Index> self_matches(const Iterator& items, Index count) {
  std::vector<Index> matches(count + 1);
  for (Index shift = 1, left = 0, right = 0; shift < count; ++shift) {
    Index length = shift < right ? std::min(right - shift, matches[shift - left]) : 0;
    while (shift + length < count && items[length] == items[shift + length]) ++length;
    matches[shift] = length;
    if (shift + length > right) {
      left = shift;
      right = shift + length;
    }
  }
  return matches;
}

struct Run {
  std::size_t begin = 0;
  std::size_t end = 0;
  std::size_t period = 0;

  /// How many items repeat the one a period before. A multiple of the true period scores less than it.
  std::size_t score() const { return end - begin - period; }
};

/// The best of the periodic runs that reach back from `probe`, continued beyond it.
Run run_through(const Tokens& tokens, std::size_t probe) {
  const auto count = static_cast<Index>(probe);
  const std::vector<Index> matches = self_matches(std::make_reverse_iterator(tokens.begin() + count), count);
  Run run;
  for (std::size_t period = 1; period < count; ++period) {
    if (matches[period] >= period && matches[period] > run.score())
      run = {probe - period - matches[period], probe, period};
  }
  while (run.period > 0 && run.end < tokens.size() && tokens[run.end] == tokens[run.end - run.period])
    ++run.end;
  return run;
}

class Finder {
 public:
  Finder(const Trace& trace, const HostCalls& calls, std::vector<WorkId> work)
      : trace_(&trace), calls_(&calls), work_(std::move(work)), first_ns_(at(0).span.start_ns) {
    // Streams interleave differently from step to step, but the host issues in one order.
    const auto issued = [&](WorkId id) { return issued_ns(trace, work_at(trace, id)); };
    if (!std::ranges::is_sorted(work_, {}, issued)) std::ranges::stable_sort(work_, {}, issued);
    done_ns_.reserve(work_.size() + 1);
    done_ns_.push_back(first_ns_);
    for (std::size_t i = 0; i < work_.size(); ++i)
      done_ns_.push_back(std::max(done_ns_.back(), at(i).span.end_ns));
  }

  SteadyState find() const {
    if (const Cuts cuts = marked_steps(); cuts.size() > 2) return without_warm_up(cuts, SteadyBasis::ranges);
    for (const bool with_waits : {true, false}) {
      const Cuts cuts = repeats(with_waits);
      if (cuts.empty()) continue;
      SteadyState steady = without_warm_up(cuts, SteadyBasis::repetition);
      steady.has_waits = has_regular_wait({cuts.front(), cuts.back(), cuts[1] - cuts[0]});
      return steady;
    }
    const std::size_t settled = after_first_uses();
    return {{done_ns_[settled], done_ns_.back()}, settled > 0 ? SteadyBasis::settled : SteadyBasis::whole};
  }

 private:
  const DeviceWork& at(std::size_t position) const { return work_at(*trace_, work_[position]); }

  std::uint32_t token(std::size_t position) const {
    const TraceTransfer* transfer = transfer_at(*trace_, work_[position]);
    return transfer != nullptr ? static_cast<std::uint32_t>(trace_->strings.size()) +
                                     static_cast<std::uint32_t>(transfer->kind)
                               : trace_->shapes[trace_->launches[work_[position]].shape].name;
  }

  Cuts marked_steps() const {
    const Index process = trace_->streams[at(work_.size() / 2).stream].process;
    std::map<StringId, std::string> families;
    std::map<std::string, std::set<std::size_t>> starts;
    std::map<std::string, std::size_t> ends;
    const auto position = [&](std::int64_t ns) -> std::size_t {
      const auto issued = [&](WorkId id) { return issued_ns(*trace_, work_at(*trace_, id)); };
      return std::ranges::lower_bound(work_, ns, {}, issued) - work_.begin();
    };
    for (const TraceRange& range : trace_->ranges) {
      const auto [family, is_new] = families.try_emplace(range.name);
      if (is_new) family->second = step_family(trace_->strings[range.name]);
      if (family->second.empty() || trace_->threads[range.thread].process != process) continue;
      const std::size_t begin = position(range.span.start_ns);
      const std::size_t end = position(range.span.end_ns);
      if (begin >= end) continue;
      starts[family->second].insert(begin);
      ends[family->second] = std::max(ends[family->second], end);
    }
    Cuts best;
    for (const auto& [family, begins] : starts) {
      if (!best.empty() && ends[family] - *begins.begin() <= best.back() - best.front()) continue;
      best.assign(begins.begin(), begins.end());
      best.push_back(ends[family]);
    }
    return best;
  }

  double kernel_ns(std::size_t begin, std::size_t end) const {
    double total_ns = 0;
    for (std::size_t i = begin; i < end; ++i) {
      if (is_launch(*trace_, work_[i])) total_ns += length_ns(at(i).span);
    }
    return total_ns;
  }

  bool is_the_main_loop(const Run& run) const {
    const double own_ns = kernel_ns(run.begin, run.end);
    const double before_ns = kernel_ns(0, run.begin);
    const double after_ns = kernel_ns(run.end, work_.size());
    // Like layers within one pass have no wait among them, and other work of that pass after them.
    const bool has_waits = calls_->wait_between(at(run.begin).call, at(run.end - 1).call) != no_index;
    if (after_ns > own_ns / (has_waits ? 3 : 20)) return false;
    // A set-up that costs more than the loop, as autotuning can, needs a loop that is beyond doubt.
    return own_ns >= 2 * before_ns || (run.score() >= 4 * run.period && own_ns >= before_ns / 10);
  }

  /// The host's last wait between this work and the next, or `no_index`.
  Index wait_after(std::size_t position) const {
    if (position + 1 == work_.size()) return no_index;
    return calls_->wait_between(at(position).call, at(position + 1).call);
  }

  /// Whether the host waits at one and the same place in every period.
  bool has_regular_wait(const Run& run) const {
    for (std::size_t first = run.begin; first < run.begin + run.period; ++first) {
      std::size_t i = first;
      while (i + 1 < run.end && wait_after(i) != no_index) i += run.period;
      if (i > first && i + 1 >= run.end) return true;
    }
    return false;
  }

  /// A loop that logs or times every few steps has one more wait there, and so repeats exactly only over that
  /// many steps. Its step is the shortest part that has the same work and a wait of its own.
  std::size_t shortest_step(const Run& run) const {
    for (std::size_t period = 1; 2 * period <= run.period; ++period) {
      if (run.period % period != 0) continue;
      std::size_t i = run.begin;
      while (i < run.begin + run.period && token(i) == token(i + period)) ++i;
      if (i == run.begin + run.period && has_regular_wait({run.begin, run.end, period})) return period;
    }
    return run.period;
  }

  /// The host's waits tell a step from the like layers within it.
  Cuts repeats(bool with_waits) const {
    const std::size_t count = work_.size();
    Tokens tokens(count);
    for (std::size_t i = 0; i < count; ++i) {
      const Index wait = with_waits ? wait_after(i) : no_index;
      tokens[i] = token(i) + (wait == no_index ? 0 : (trace_->calls[wait].name + 1) * 0x9e3779b1U);
    }
    Run best;
    for (const std::size_t probe : {count - 1, count - count / 8, count - count / 4, count / 2}) {
      if (probe > best.begin && probe <= best.end && best.score() > count / 2) continue;
      if (const Run run = run_through(tokens, probe); run.score() > best.score()) best = run;
    }
    if (best.period == 0) return {};
    // The last work has no successor to show its wait by.
    if (best.end + 1 == count && token(best.end) == token(best.end - best.period)) ++best.end;
    if (!is_the_main_loop(best)) return {};
    best.period = shortest_step(best);
    Cuts cuts;
    for (std::size_t cut = best.begin + (best.end - best.begin) % best.period; cut <= best.end;
         cut += best.period)
      cuts.push_back(cut);
    return cuts;
  }

  /// Leaves out the first step, and the early ones that are slower than any in the later half.
  SteadyState without_warm_up(const Cuts& cuts, SteadyBasis basis) const {
    const std::size_t steps = cuts.size() - 1;
    const auto step_ns = [&](std::size_t step) {
      return length_ns({done_ns_[cuts[step]], done_ns_[cuts[step + 1]]});
    };
    double slowest_late_ns = 0;
    for (std::size_t step = steps / 2; step < steps; ++step)
      slowest_late_ns = std::max(slowest_late_ns, step_ns(step));
    std::size_t first = 1;
    for (std::size_t step = 1; step < steps / 2; ++step) {
      if (step_ns(step) > 1.5 * slowest_late_ns) first = step + 1;
    }
    return {{done_ns_[cuts[first]], done_ns_[cuts.back()]}, basis, static_cast<std::int64_t>(steps - first)};
  }

  /// The position after the last first use of a kernel in the earlier half, if hardly any follow; else 0.
  std::size_t after_first_uses() const {
    constexpr std::size_t least_work = 20;
    if (work_.size() < least_work) return 0;
    std::set<std::uint32_t> seen;
    std::size_t settled = 0;
    std::size_t late = 0;
    for (std::size_t i = 0; i < work_.size(); ++i) {
      if (!seen.insert(token(i)).second) continue;
      if (i < work_.size() / 2) {
        settled = i + 1;
      } else {
        ++late;
      }
    }
    const bool keeps_most = kernel_ns(settled, work_.size()) >= kernel_ns(0, settled);
    return keeps_most && late * least_work <= seen.size() ? settled : 0;
  }

  const Trace* trace_;
  const HostCalls* calls_;
  std::vector<WorkId> work_;
  std::int64_t first_ns_;
  std::vector<std::int64_t> done_ns_;  ///< For each position, when all work before it had ended.
};

}  // namespace

std::string step_family(std::string_view name) {
  const std::string family = to_lower(name.substr(0, name.find_last_not_of("0123456789#:_- ") + 1));
  static const std::set<std::string> known{"profilerstep", "step",      "train_step", "training_step",
                                           "iter",         "iteration", "batch"};
  return known.contains(family) ? family : "";
}

SteadyState find_steady_state(const Trace& trace, const HostCalls& calls, std::vector<WorkId> work) {
  return Finder(trace, calls, std::move(work)).find();
}

}  // namespace warpsmith
