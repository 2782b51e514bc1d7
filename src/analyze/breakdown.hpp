// Where one device's wall time went. The parts are unions of intervals, and add up to the whole.
#pragma once

#include <array>
#include <numeric>
#include <string>

#include "trace/trace.hpp"

namespace warpsmith {

/// What the host was doing while the device had nothing to run. Each idle moment has exactly one.
enum class IdleCause : std::uint8_t {
  launching,   ///< Issuing work more slowly than the device finishes it.
  after_wait,  ///< Returning from a wait that emptied the queue, and issuing the next work.
  allocating,
  copying,    ///< Inside a call that copies, as when it stages pageable memory.
  host_work,  ///< A long stretch of the program's own code.
  queued,     ///< Nothing: the work was issued, and awaited its turn or another stream.
  profiler,
  unknown,  ///< The trace has no calls.
};
inline constexpr std::size_t idle_cause_count = static_cast<std::size_t>(IdleCause::unknown) + 1;

struct IdleTimes {
  std::array<double, idle_cause_count> ns{};

  double& operator[](IdleCause cause) { return ns.at(static_cast<std::size_t>(cause)); }
  double operator[](IdleCause cause) const { return ns.at(static_cast<std::size_t>(cause)); }
  double total_ns() const { return std::accumulate(ns.begin(), ns.end(), 0.0); }
};

/// A moment in which several kinds of work ran goes to the first of them here.
struct TimeSplit {
  double kernels_ns = 0;
  double communication_ns = 0;
  double copies_ns = 0;  ///< Fills too.
  IdleTimes idle;

  double busy_ns() const { return kernels_ns + communication_ns + copies_ns; }
  double wall_ns() const { return busy_ns() + idle.total_ns(); }
};

enum class SteadyBasis {
  ranges,      ///< The program marks its steps.
  repetition,  ///< The same work is issued again and again.
  settled,     ///< No exact repetition, but no kernel is new any more.
  whole,       ///< Nothing repeats: all from the first work to the last.
};

struct SteadyState {
  Span span;
  SteadyBasis basis = SteadyBasis::whole;
  std::int64_t steps = 0;  ///< 0 if they cannot be counted.
  bool has_waits =
      false;  ///< The host waits for the device in every step, as it seldom does in a mere layer.
};

struct DeviceBreakdown {
  std::string name;
  std::int64_t ordinal = 0;
  Index host = 0;
  SteadyState steady;
  double startup_ns = 0;      ///< From the start of the trace to the steady state.
  double ending_ns = 0;       ///< From the steady state to the end of the device's last work.
  TimeSplit split;            ///< Of the steady state, as recorded.
  IdleTimes unprofiled_idle;  ///< An estimate of what there would have been with no profiler.

  double unprofiled_ns() const { return split.busy_ns() + unprofiled_idle.total_ns(); }
};

}  // namespace warpsmith
