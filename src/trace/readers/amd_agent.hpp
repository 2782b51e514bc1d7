// What ROCm's tools say of a GPU and its counters, under the names that their formats share.
#pragma once

#include <functional>
#include <optional>
#include <string_view>

#include "trace/readers/recording.hpp"

namespace warpsmith {

/// `property` gives a number such as "cu_count", or 0.
inline void describe_amd_agent(TraceDevice& device,
                               const std::function<std::int64_t(const char*)>& property) {
  device.compute_units = property("cu_count");
  device.warp_threads = property("wave_front_size");
  device.max_warps_per_unit = property("max_waves_per_cu");
  device.shared_bytes_per_unit = std::int64_t{static_cast<std::uint32_t>(property("lds_size_in_kb"))} * 1024;
  device.clock_mhz = property("max_engine_clk_fcompute");
  device.memory_bytes = property("local_mem_size");
}

/// A copy's direction and the ordinal of its GPU, from its name and the GPU, if any, at each of its ends.
inline std::pair<TransferKind, std::int64_t> amd_copy(std::string_view name,
                                                      std::optional<std::int64_t> source,
                                                      std::optional<std::int64_t> destination) {
  TransferKind kind = transfer_kind_in(name);
  if (source && destination && source != destination) {
    kind = TransferKind::peer;
  } else if (kind == TransferKind::unknown && source) {
    kind = destination ? TransferKind::device_to_device : TransferKind::device_to_host;
  } else if (kind == TransferKind::unknown && destination) {
    kind = TransferKind::host_to_device;
  }
  return {kind, source.value_or(destination.value_or(0))};
}

/// Counters are collected one launch at a time, with long pauses between. So a trace that has them, and
/// nothing but launches, keeps only the durations.
inline void drop_timeline_of_counter_pass(Trace& trace) {
  if (trace.counters.empty() || !trace.calls.empty() || !trace.transfers.empty()) return;
  trace.hosts[0].has_timeline = false;
  for (TraceLaunch& launch : trace.launches) {
    if (launch.work.span.timed()) launch.work.span = {0, launch.work.span.duration_ns()};
  }
}

/// Counters have no unit, but for these.
inline std::string_view amd_counter_unit(std::string_view counter) {
  return counter == "FETCH_SIZE" || counter == "WRITE_SIZE" || counter == "FetchSize" ||
                 counter == "WriteSize"
             ? "KiB"
             : "";
}

}  // namespace warpsmith
