#include "trace/readers/recording.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/arithmetic.hpp"
#include "base/text/csv.hpp"
#include "base/text/strings.hpp"
#include "trace/readers/plausibility.hpp"

namespace warpsmith {
namespace {

/// Nanoseconds since 1970 stay below this until 2043.
constexpr std::int64_t latest_ns = std::int64_t{1} << 61;
/// Nsight Systems has events from shortly before its session's start.
constexpr std::int64_t earliest_ns = -(std::int64_t{1} << 50);

/// A counter that has a value for each part of the chip gets their sum.
void sum_instances(std::vector<TraceCounter>& counters) {
  const auto key = [](const TraceCounter& counter) { return std::pair(counter.launch, counter.name); };
  std::ranges::stable_sort(counters, {}, key);
  std::size_t kept = 0;
  for (const TraceCounter& counter : counters) {
    if (kept > 0 && key(counters[kept - 1]) == key(counter)) {
      counters[kept - 1].value += counter.value;
    } else {
      counters[kept++] = counter;
    }
  }
  counters.resize(kept);
}

}  // namespace

TraceRecording::TraceRecording(std::string_view source, std::string_view vendor) : vendor_(text(vendor)) {
  trace.hosts.push_back({text(source)});
}

Index TraceRecording::device(std::int64_t ordinal) {
  const auto [entry, is_new] = devices_.try_emplace(ordinal);
  if (is_new) entry->second = add_device(ordinal);
  return entry->second;
}

Index TraceRecording::add_device(std::int64_t ordinal) {
  trace.devices.push_back(
      {.ordinal = ordinal, .name = text(fmt::format("GPU {}", ordinal)), .vendor = vendor_});
  return static_cast<Index>(trace.devices.size() - 1);
}

Index TraceRecording::stream(std::int64_t pid, std::int64_t device_ordinal, std::int64_t id) {
  return builder.stream(process(pid), device(device_ordinal), id);
}

Index TraceRecording::add_launch(const DeviceWork& work, StringId name, const KernelShape& shape,
                                 Correlation correlation) {
  trace.launches.push_back({work, builder.shape(name != 0 ? name : text("(unnamed)"), shape)});
  launches_.push_back(correlation);
  return static_cast<Index>(trace.launches.size() - 1);
}

void TraceRecording::set_queue(std::int64_t queue) {
  queues_.resize(trace.launches.size());
  queues_.back() = queue;
}

void TraceRecording::add_transfer(const TraceTransfer& transfer, Correlation correlation) {
  if (!transfer.work.span.timed() || transfer.work.span.end_ns == 0) {
    ++left_out_;
    return;
  }
  trace.transfers.push_back(transfer);
  transfers_.push_back(correlation);
}

Index TraceRecording::add_call(Span span, Index thread, StringId name, Correlation correlation) {
  if (!span.timed()) {
    ++left_out_;
    return no_index;
  }
  const Index call = builder.add_call(span, thread, name);
  if (correlation == 0) return call;
  calls_.emplace_back(correlation, call);
  if (const CallKind kind = trace.calls[call].kind;
      kind == CallKind::launch || kind == CallKind::graph_launch)
    launch_calls_.push_back(call);
  return call;
}

void TraceRecording::add_range(std::vector<TraceRange>& ranges, const TraceRange& range) {
  if (range.span.timed()) {
    ranges.push_back(range);
  } else {
    ++left_out_;
  }
}

void TraceRecording::add_counter(Index launch, std::string_view name, std::string_view unit, double value) {
  trace.counters.push_back({launch, text(name), text(unit), value});
}

void TraceRecording::warn(std::string warning) {
  if (std::ranges::count(trace.warnings, warning) == 0) trace.warnings.push_back(std::move(warning));
}

void TraceRecording::warn_truncated(const std::string& file) { warn(file + std::string(truncation_warning)); }

void TraceRecording::link_calls() {
  using Entry = std::pair<Correlation, Index>;
  const auto process_of = [&](const Entry& call) {
    return trace.threads[trace.calls[call.second].thread].process;
  };
  const auto precedes = [&](const Entry& a, const Entry& b) {
    if (a.first != b.first) return a.first < b.first;
    if (process_of(a) != process_of(b)) return process_of(a) < process_of(b);
    return trace.calls[a.second].span.duration_ns() > trace.calls[b.second].span.duration_ns();
  };
  if (!std::ranges::is_sorted(calls_, precedes)) std::ranges::sort(calls_, precedes);
  const auto link = [&](auto& rows, std::vector<Correlation> correlations) {
    for (std::size_t i = 0; i < correlations.size(); ++i) {
      DeviceWork& work = rows[i].work;
      auto found = std::ranges::equal_range(calls_, correlations[i], {}, &Entry::first);
      if (!found.empty() && process_of(found.front()) != process_of(found.back()))
        found = std::ranges::equal_range(found, trace.streams[work.stream].process, {}, process_of);
      if (found.empty()) continue;
      work.call = found.front().second;
      if (work.graph == 0 && trace.calls[work.call].kind == CallKind::graph_launch) work.graph = 1;
    }
  };
  link(trace.launches, std::exchange(launches_, {}));
  link(trace.transfers, std::exchange(transfers_, {}));
  decltype(calls_)().swap(calls_);
}

Trace TraceRecording::finish() {
  link_calls();
  sum_instances(trace.counters);
  if (trace.hosts[0].has_timeline) discard_unrecorded_times(trace);
  if (trace.hosts[0].has_timeline && trusts_streams_) {
    discard_impossible_durations(trace, queues_);
    warn_of_missing_kernels(trace, launch_calls_);
  }
  if (left_out_ > 0)
    warn(fmt::format("{} calls, copies or ranges have no valid time, and are left out", left_out_));
  return std::move(trace);
}

Span checked_span(std::int64_t start_ns, std::int64_t end_ns) {
  return earliest_ns < start_ns && start_ns <= end_ns && end_ns < latest_ns ? Span{start_ns, end_ns} : Span{};
}

std::uint32_t extent(std::int64_t count) {
  return std::in_range<std::uint32_t>(count) ? static_cast<std::uint32_t>(count) : 0;
}

std::int32_t resource(std::int64_t amount) {
  return amount >= 0 && std::in_range<std::int32_t>(amount) ? static_cast<std::int32_t>(amount) : not_known;
}

Extents parse_extents_list(std::string_view text) {
  if (text.starts_with('(') && text.ends_with(')')) text = text.substr(1, text.size() - 2);
  const std::vector<std::string_view> parts = split(text, ',');
  Extents extents{};
  for (std::size_t axis = 0; axis < 3 && parts.size() == 3; ++axis) {
    extents.at(axis) = extent(parse_integer(trim(parts[axis])).value_or(0));
  }
  return extents;
}

std::string architecture_name(bool is_amd, std::int64_t major, std::int64_t minor) {
  return major == 0 ? ""
         : is_amd   ? fmt::format("gfx{}{}x", major, minor)
                    : fmt::format("sm_{}{}", major, minor);
}

Extents grid_in_blocks(const std::array<std::int64_t, 3>& threads, const Extents& block) {
  Extents grid{};
  for (std::size_t axis = 0; axis < 3; ++axis) {
    grid.at(axis) = extent(ceil_div(threads.at(axis), std::max(block.at(axis), 1U)));
  }
  return grid;
}

bool takes_grid_in_threads(std::string_view call) {
  return call == "hipExtModuleLaunchKernel" || call == "hipHccModuleLaunchKernel";
}

TransferKind transfer_kind_in(std::string_view name) {
  const std::string key = column_key(name);
  const auto has = [&](auto... parts) { return (contains(key, parts) || ...); };
  if (has("htod", "htoa", "hosttodevice")) return TransferKind::host_to_device;
  if (has("dtoh", "atoh", "devicetohost")) return TransferKind::device_to_host;
  if (has("dtod", "dtoa", "atod", "atoa", "devicetodevice")) return TransferKind::device_to_device;
  if (has("htoh", "hosttohost")) return TransferKind::host_to_host;
  if (has("ptop")) return TransferKind::peer;
  return has("memset", "fill") ? TransferKind::fill : TransferKind::unknown;
}

TraceTransfer transfer_of(const DeviceWork& work, TransferKind kind, std::int64_t bytes) {
  TraceTransfer transfer{work, std::max<std::int64_t>(bytes, not_known), kind};
  const bool both = kind == TransferKind::device_to_device || kind == TransferKind::peer;
  if (both || kind == TransferKind::device_to_host) transfer.source = MemoryKind::device;
  if (both || kind == TransferKind::host_to_device || kind == TransferKind::fill) {
    transfer.destination = MemoryKind::device;
  }
  return transfer;
}

}  // namespace warpsmith
