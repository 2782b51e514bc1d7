// Decides what two traces can be compared by: whether their steps are the same unit of work, and whether one
// of them stops short of the other.
#pragma once

#include <optional>
#include <string>

#include "analyze/ranking.hpp"

namespace warpsmith {

struct RankedTrace {
  explicit RankedTrace(Trace whole) : trace(std::move(whole)), ranking(rank_kernels(trace)) {}

  Trace trace;
  Ranking ranking;
};

/// Whether both have steady-state steps on every device, and a step of one does the job of a step of the
/// other.
bool have_like_steps(const RankedTrace& first, const RankedTrace& second);

/// Removes the launches outside the steady state, such as an autotuner's, of every kernel that is in the
/// steady state of either trace. The rankings' hotspots follow; their other parts stay those of the whole
/// traces.
void keep_steady_launches(RankedTrace& first, RankedTrace& second);

/// For a trace that does not say that its program ended well: why it seems to be only the start of `other`.
std::optional<std::string> seems_cut_short(const RankedTrace& one, const RankedTrace& other);

}  // namespace warpsmith
