// Tunes an extracted kernel: tries combinations of macros and geometry, and ranks those that validate.
#pragma once

#include "workflow/reproducer/replay.hpp"
#include "workflow/reproducer/sweep_points.hpp"

namespace warpsmith {

struct SweptVariant {
  SweepPoint point;
  Validation validation;
  Result result;
};

struct ReplaySweep {
  Replay original;  ///< If it does not validate, nothing else was tried.
  Path source;      ///< The file that the points were built from; empty for the captured kernel itself.
  std::vector<SweptVariant> variants;  ///< Those with a time, fastest first, and then the rest.

  bool has_winner() const { return !variants.empty() && has_time(variants.front().result); }
};

/// Is told how many points are finished, and the label of the next step.
using SweepProgress = std::function<void(std::size_t done, const std::string& next)>;

/// A point that does not build, launch or validate costs only itself. Macros with no variant apply to the
/// reproducer's copy of the source.
ReplaySweep sweep_replay(const ReplayRequest& request, const std::vector<SweepPoint>& points,
                         const TimingSettings& timing, const SweepProgress& progress);

}  // namespace warpsmith
