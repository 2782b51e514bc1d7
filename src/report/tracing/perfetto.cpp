#include "report/tracing/perfetto.hpp"

#include <fmt/core.h>

#include <iterator>
#include <nlohmann/json.hpp>

#include "base/gpu/kernel_name.hpp"
#include "base/json.hpp"
#include "report/tracing/ranking_report.hpp"

namespace warpsmith {
namespace {

std::string json_string(std::string_view text) { return to_text(Json(text)); }

/// Exact, where a double would lose the nanoseconds of a long run.
std::string microseconds(std::int64_t ns) {
  return fmt::format("{}{}.{:03}", ns < 0 ? "-" : "", std::abs(ns / 1000), std::abs(ns % 1000));
}

/// Tracks are numbered by us, since the ids of different hosts and of streams would collide.
struct Track {
  Index process;
  std::size_t number;
};

class Writer {
 public:
  explicit Writer(const Trace& trace) : trace_(trace) {
    for (StringId id = 0; id < trace.strings.size(); ++id) strings_.push_back(json_string(trace.strings[id]));
    const std::string omissions = to_text(failure_sentences(trace.failures));
    text_ = fmt::format(R"({{"schema_version":1,"displayTimeUnit":"ns",{}"traceEvents":[)",
                        trace.failures.empty() ? "" : R"("otherData":{"omissions":)" + omissions + "},");
  }

  std::string write() && {
    name_tracks();
    for (const TraceCall& call : trace_.calls)
      slice("call", strings_[call.name], thread(call.thread), call.span);
    for (const TraceRange& range : trace_.ranges)
      slice("range", strings_[range.name], thread(range.thread), range.span);
    for (const TraceRange& range : trace_.overheads) {
      slice("overhead", strings_[range.name], thread(range.thread), range.span);
    }
    for (const TraceOperator& op : trace_.operators) {
      slice("operator", strings_[op.name], thread(op.thread), op.span,
            fmt::format(R"({{"shapes":{},"types":{}}})", strings_[op.shapes], strings_[op.types]));
    }
    write_launches();
    for (const TraceTransfer& transfer : trace_.transfers) {
      work("transfer", json_string(name(transfer.kind)), transfer.work,
           fmt::format(R"({{"bytes":{},"source":"{}","destination":"{}"}})", transfer.bytes,
                       name(transfer.source), name(transfer.destination)));
    }
    for (const TraceAllocation& change : trace_.allocations) {
      event(
          R"("ph":"i","s":"p","cat":"memory","name":"{}","pid":{},"ts":{},"args":{{"bytes":{},"memory":"{}"}})",
          change.is_release ? "release" : "allocate", change.process + 1, microseconds(change.time_ns),
          change.bytes, name(change.memory));
    }
    return std::move(text_) + "\n]}\n";
  }

 private:
  Track thread(Index index) const { return {trace_.threads[index].process, index + std::size_t{1}}; }
  Track stream(Index index) const {
    return {trace_.streams[index].process, trace_.threads.size() + index + 1};
  }

  template <typename... Values>
  void event(fmt::format_string<Values...> members, Values&&... values) {
    text_ += text_.back() == '[' ? "\n{" : ",\n{";
    fmt::format_to(std::back_inserter(text_), members, std::forward<Values>(values)...);
    text_ += '}';
  }

  void name_tracks() {
    const auto label = [&](const char* what, const Track& track, const std::string& text) {
      event(R"("ph":"M","name":"{}_name","pid":{},"tid":{},"args":{{"name":{}}})", what, track.process + 1,
            track.number, json_string(text));
    };
    for (Index i = 0; i < trace_.processes.size(); ++i) {
      const TraceProcess& process = trace_.processes[i];
      label("process", {i, 0},
            fmt::format("{} (pid {}{})", trace_.strings[process.name], process.pid,
                        trace_.hosts.size() > 1 ? fmt::format(", clock {}", process.host + 1) : ""));
    }
    for (Index i = 0; i < trace_.threads.size(); ++i) {
      label("thread", thread(i), fmt::format("thread {}", trace_.threads[i].tid));
    }
    for (Index i = 0; i < trace_.streams.size(); ++i) {
      const TraceDevice& device = trace_.devices[trace_.streams[i].device];
      label("thread", stream(i),
            fmt::format("{} #{}, stream {}", trace_.strings[device.name], device.ordinal,
                        trace_.streams[i].id));
    }
  }

  /// `title` and `details` are JSON. False if the span is not on a timeline.
  bool slice(const char* category, std::string_view title, const Track& track, const Span& span,
             std::string_view details = "{}") {
    if (!span.timed() || !trace_.hosts[trace_.processes[track.process].host].has_timeline) return false;
    event(R"("ph":"X","cat":"{}","name":{},"pid":{},"tid":{},"ts":{},"dur":{},"args":{})", category, title,
          track.process + 1, track.number, microseconds(span.start_ns), microseconds(span.duration_ns()),
          details);
    return true;
  }

  void work(const char* category, std::string_view title, const DeviceWork& item, std::string_view details) {
    if (!slice(category, title, stream(item.stream), item.span, details) || item.call == no_index) return;
    const TraceCall& call = trace_.calls[item.call];
    if (!call.span.timed()) return;
    ++arrows_;
    const auto arrow_end = [&](char phase, const Track& track, std::int64_t time_ns) {
      event(R"("ph":"{}","bp":"e","cat":"flow","name":"launch","id":{},"pid":{},"tid":{},"ts":{})", phase,
            arrows_, track.process + 1, track.number, microseconds(time_ns));
    };
    arrow_end('s', thread(call.thread), call.span.start_ns);
    arrow_end('f', stream(item.stream), item.span.start_ns);
  }

  void write_launches() {
    std::vector<std::pair<std::string, std::string>> shapes;
    for (const KernelShape& shape : trace_.shapes) {
      const std::string& full_name = trace_.strings[shape.name];
      const std::string short_name = short_kernel_name(full_name);
      Json details{{shape.block[0] != 0 ? "grid" : "threads", shape.grid}};
      if (shape.block[0] != 0) details["block"] = shape.block;
      if (shape.cluster[0] != 0) details["cluster"] = shape.cluster;
      if (shape.registers >= 0) details["registers"] = shape.registers;
      if (shape.shared_bytes >= 0) details["shared_bytes"] = shape.shared_bytes;
      if (shape.local_bytes >= 0) details["local_bytes"] = shape.local_bytes;
      if (short_name != full_name) details["full_name"] = full_name;
      shapes.emplace_back(json_string(short_name), to_text(details));
    }
    for (const TraceLaunch& launch : trace_.launches) {
      work("kernel", shapes[launch.shape].first, launch.work, shapes[launch.shape].second);
    }
  }

  const Trace& trace_;
  std::vector<std::string> strings_;  ///< As JSON.
  std::string text_;
  std::int64_t arrows_ = 0;
};

}  // namespace

std::string render_perfetto(const Trace& trace) { return Writer(trace).write(); }

}  // namespace warpsmith
