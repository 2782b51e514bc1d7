// One device's steady state: its work in order, and whom each moment is charged to.
#pragma once

#include <vector>

#include "analyze/breakdown.hpp"
#include "analyze/host_calls.hpp"
#include "analyze/kernel_kinds.hpp"

namespace warpsmith {

/// A call that waited for the device and so let it run dry.
struct Stall {
  Index call = no_index;
  WorkId before = 0;       ///< The last work that it waited for.
  double idle_ns = 0;      ///< Its part of the unprofiled idle time after waits.
  bool allocates = false;  ///< The host allocated or freed memory before it issued more work.
};

/// A gap that is charged to the host's own work.
struct HostPause {
  WorkId after = 0;  ///< The work that ended it.
  double idle_ns = 0;
};

struct Timeline : DeviceBreakdown {
  Index device = 0;
  std::vector<WorkId> work;  ///< What starts in the steady state, in order of its start.
  std::vector<Stall> stalls;
  std::vector<HostPause> pauses;
  Index thread = no_index;  ///< The one that issued most of the work.
  ProfilerCost profiler;
  /// The time that `thread` needs to issue the work, with no waits and no profiler. Faster kernels cannot
  /// bring the wall time below it.
  double issuing_ns = 0;
};

/// A collective, or a copy between devices. `kinds` has an item for each shape.
bool is_communication(const Trace& trace, const std::vector<KernelKind>& kinds, WorkId id);

/// One for each device that has timed work on a timeline. Sets the
/// `cost_ns` of the work in each: its part of the device's wall time, split evenly where work overlaps.
std::vector<Timeline> build_timelines(const Trace& trace, const HostCalls& calls,
                                      const std::vector<KernelKind>& kinds, std::vector<double>& cost_ns);

}  // namespace warpsmith
