// All that rules read: the trace, and what is worked out from it once.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "analyze/ceilings.hpp"
#include "analyze/operators/operator_totals.hpp"
#include "analyze/operators/origins.hpp"
#include "analyze/timeline.hpp"

namespace warpsmith {

/// The steady-state launches of one kernel at one geometry. With no timeline, all launches count as steady.
struct KernelGroup {
  Index shape = 0;
  Index device = 0;             ///< That of its first launch.
  std::vector<Index> launches;  ///< Never empty. In order of time, device by device.
  double total_ns = 0;          ///< The sum of their durations, which is 0 for those with no time.
  double cost_ns = 0;           ///< Their part of the wall time.
  double median_ns = 0;
  Index typical = 0;  ///< An early launch whose duration is near the median.
  /// How many SMs or CUs other kernels' blocks could fill while it ran, on average.
  double units_beside = 0;
};

struct Context {
  /// The trace must outlive it. `names` gives the short name for each demangled one.
  Context(const Trace& whole, std::map<std::string, std::string> names,
          std::vector<std::string> window_flags = {});

  const Trace& trace;  // NOLINT(cppcoreguidelines-avoid-const-or-ref-data-members)
  HostCalls calls;
  std::map<std::string, std::string> short_names;
  std::vector<std::string> window;   ///< The flags that cut the trace, for commands that must cut alike.
  std::vector<std::string> program;  ///< As commands name it; without its arguments, unless they are put in.
  std::vector<DataSheet> ceilings;   ///< For each device.
  std::vector<KernelKind> kinds;     ///< For each shape.
  /// For each `WorkId`, its part of the steady state's wall time; with no timeline, its duration.
  std::vector<double> cost_ns;
  std::vector<Timeline> timelines;
  std::vector<bool> is_steady;      ///< For each `WorkId`.
  std::vector<KernelGroup> groups;  ///< Costliest first.
  Origins origins;
  std::vector<OperatorGroup> operators;  ///< Costliest first.
  Vendor vendor = Vendor::other;         ///< That of the costliest kernel's device.
  /// What speed-ups are measured against: the sum over devices of the steady state's time with no profiler
  /// or, with no timeline, of the kernels' durations.
  double total_ns = 0;

  const KernelShape& shape(const KernelGroup& group) const { return trace.shapes[group.shape]; }
  const std::string& full_name(const KernelGroup& group) const { return trace.strings[shape(group).name]; }
  /// As the hotspots show it, and as `extract` takes it.
  const std::string& short_name(const KernelGroup& group) const { return short_names.at(full_name(group)); }
  /// That of the kernel which costs most among `work`. Null if none of it is a launch of the steady state.
  const KernelGroup* costliest_group(const std::vector<WorkId>& work) const;
  /// The operator and the module of the group's typical launch, as `Origins::text` gives them.
  std::string origin(const KernelGroup& group) const {
    return origins.text(trace.launches[group.typical].work);
  }
  /// The wording for this trace's vendor. Any that is not AMD gets NVIDIA's.
  std::string in_terms(std::string_view nvidia, std::string_view amd) const {
    return std::string(vendor == Vendor::amd ? amd : nvidia);
  }
  /// "12.3%" of `total_ns`.
  std::string percent(double ns) const;
  /// The same of the wall time as it was recorded, which the breakdown shows.
  std::string recorded_percent(double ns) const;
};

/// "64x2 of 256": blocks of threads. Empty if unknown.
std::string geometry_text(const KernelShape& shape);

}  // namespace warpsmith
