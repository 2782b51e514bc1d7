#include "trace/readers/rocprof_json.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>

#include "base/error.hpp"
#include "base/text/strings.hpp"
#include "trace/readers/amd_agent.hpp"
#include "trace/readers/json_records.hpp"
#include "trace/readers/recording.hpp"

namespace warpsmith {
namespace {

constexpr std::string_view process_path = "/rocprofiler-sdk-tool";

/// One process. Its records refer to its agents, symbols and names by number, and a script that sorts keys
/// puts those last. So the records are kept until the process ends.
class RocprofJsonReader {
 public:
  using Add = void (RocprofJsonReader::*)(const JsonRecord&);

  /// Null if the objects at a path from the document's root are not read.
  static Add reader_at(std::string_view path) {
    static const std::map<std::string_view, Add> readers{
        {"/metadata", &RocprofJsonReader::add_metadata},
        {"/agents", &RocprofJsonReader::add_agent},
        {"/counters", &RocprofJsonReader::add_counter_name},
        {"/kernel_symbols", &RocprofJsonReader::add_symbol},
        {"/strings/buffer_records", &RocprofJsonReader::add_kind},
        {"/strings/marker_api", &RocprofJsonReader::add_message},
        {"/callback_records/counter_collection", &RocprofJsonReader::add_counted_dispatch},
        {"/buffer_records/kernel_dispatch", &RocprofJsonReader::add_dispatch},
        {"/buffer_records/memory_copy", &RocprofJsonReader::add_copy},
        {"/buffer_records/hip_api", &RocprofJsonReader::add_call},
        {"/buffer_records/hsa_api", &RocprofJsonReader::add_call},
        {"/buffer_records/rccl_api", &RocprofJsonReader::add_call},
        {"/buffer_records/marker_api", &RocprofJsonReader::add_marker}};
    const auto found =
        path.starts_with(process_path) ? readers.find(path.substr(process_path.size())) : readers.end();
    return found != readers.end() ? found->second : nullptr;
  }

  Trace finish() {
    for (const Activity& call : calls_)
      out_.add_call(call.span, out_.thread(pid_, call.thread), operation_of(call), call.correlation);
    for (const Activity& marker : markers_) {
      const StringId message = messages_[marker.correlation];
      out_.add_range(out_.trace.ranges, {marker.span, out_.thread(pid_, marker.thread),
                                         message != 0 ? message : operation_of(marker)});
    }
    std::ranges::for_each(copies_, [&](const Copy& copy) { finish_copy(copy); });
    finish_dispatches();
    Trace trace = out_.finish();
    if (dispatches_.empty()) drop_timeline_of_counter_pass(trace);
    return trace;
  }

 private:
  struct Activity {
    Span span;
    Correlation correlation;
    std::int64_t thread, kind, operation, stream;
  };
  struct Copy {
    Activity activity;
    std::int64_t source, destination, bytes;
  };
  struct Dispatch {
    Activity activity;
    std::int64_t id, agent, queue, kernel;
    KernelShape shape;
  };
  struct CountedDispatch {
    Dispatch dispatch;
    std::map<std::int64_t, double> sums;  ///< By counter, over its instances.
  };

  /// A counter's record has its dispatch below `place`.
  static Activity activity_in(const JsonRecord& record, const std::string& place = "") {
    return {
        checked_span(record.integer(place + "/start_timestamp"), record.integer(place + "/end_timestamp")),
        record.integer(place + "/correlation_id/internal"),
        record.integer("/thread_id"),
        record.integer("/kind", not_known),
        record.integer("/operation", not_known),
        record.integer("/stream_id/handle", not_known)};
  }

  static Dispatch dispatch_in(const JsonRecord& record, const std::string& place) {
    const auto info = [&, path = place + "/dispatch_info/"](const char* name, std::int64_t otherwise = 0) {
      return record.integer(path + name, otherwise);
    };
    const Extents block{extent(info("workgroup_size/x")), extent(info("workgroup_size/y")),
                        extent(info("workgroup_size/z"))};
    const KernelShape shape{
        .grid = grid_in_blocks({info("grid_size/x"), info("grid_size/y"), info("grid_size/z")}, block),
        .block = block,
        .shared_bytes = resource(info("group_segment_size", not_known)),
        .local_bytes = resource(info("private_segment_size", not_known))};
    return {activity_in(record, place), info("dispatch_id"), info("agent_id/handle"),
            info("queue_id/handle"),    info("kernel_id"),   shape};
  }

  void add_metadata(const JsonRecord& record) { pid_ = record.integer("/pid"); }
  void add_call(const JsonRecord& record) { calls_.push_back(activity_in(record)); }
  void add_marker(const JsonRecord& record) { markers_.push_back(activity_in(record)); }
  void add_dispatch(const JsonRecord& record) { dispatches_.push_back(dispatch_in(record, "")); }
  void add_message(const JsonRecord& record) {
    messages_[record.integer("/key")] = out_.text(record.text("/value"));
  }
  void add_counter_name(const JsonRecord& record) {
    counter_names_[record.integer("/id/handle")] = record.text("/name");
  }

  void add_copy(const JsonRecord& record) {
    copies_.push_back({activity_in(record), record.integer("/src_agent_id/handle"),
                       record.integer("/dst_agent_id/handle"), record.integer("/bytes", not_known)});
  }

  void add_agent(const JsonRecord& record) {
    constexpr std::int64_t gpu_type = 2;
    if (record.integer("/type") != gpu_type) return;
    const std::int64_t ordinal =
        record.integer("/logical_node_id", record.integer("/node_id", std::ssize(gpus_)));
    gpus_[record.integer("/id/handle")] = ordinal;
    const Index index = out_.device(ordinal);
    TraceDevice& device = out_.trace.devices[index];
    device.arch = out_.text(record.text("/name"));
    device.name =
        record.text("/product_name").empty() ? device.arch : out_.text(record.text("/product_name"));
    describe_amd_agent(device, [&](const char* name) { return record.integer(std::string("/") + name); });
  }

  void add_symbol(const JsonRecord& record) {
    const std::string_view formatted = record.text("/formatted_kernel_name");
    symbols_[record.integer("/kernel_id")] = {
        .symbol = out_.text(formatted.empty() ? record.text("/kernel_name") : formatted),
        .registers = resource(record.integer("/arch_vgpr_count", not_known)),
        .accumulator_registers = resource(record.integer("/accum_vgpr_count", not_known)),
        .scalar_registers = resource(record.integer("/sgpr_count", not_known))};
  }

  /// A record's `kind` is a place in this list, and its `operation` one in that item's names.
  void add_kind(const JsonRecord& record) {
    std::vector<std::string>& names = operations_.emplace_back();
    for (const JsonRecord::Value& value : record.values) {
      if (value.path == "/operations") names.push_back(value.text);
    }
  }

  void add_counted_dispatch(const JsonRecord& record) {
    std::vector<std::int64_t> counters;
    std::vector<double> values;
    for (const auto& [path, text] : record.values) {
      if (path == "/records/counter_id/handle") counters.push_back(streamed_integer(text).value_or(0));
      if (path == "/records/value") values.push_back(parse_real(text).value_or(NAN));
    }
    counted_.push_back({dispatch_in(record, "/dispatch_data"), {}});
    for (std::size_t i = 0; i < values.size() && values.size() == counters.size(); ++i)
      counted_.back().sums[counters[i]] += values[i];
  }

  StringId operation_of(const Activity& activity) {
    const auto kind = static_cast<std::size_t>(activity.kind);
    const auto operation = static_cast<std::size_t>(activity.operation);
    return kind < operations_.size() && operation < operations_[kind].size()
               ? out_.text(operations_[kind][operation])
               : 0;
  }

  std::optional<std::int64_t> gpu_of(std::int64_t agent) const {
    return gpus_.contains(agent) ? std::optional(gpus_.at(agent)) : std::nullopt;
  }

  void finish_copy(const Copy& copy) {
    const Activity& activity = copy.activity;
    const auto [kind, ordinal] =
        amd_copy(out_.trace.strings[operation_of(activity)], gpu_of(copy.source), gpu_of(copy.destination));
    const DeviceWork work{activity.span,
                          out_.stream(pid_, ordinal, std::max<std::int64_t>(activity.stream, 0))};
    out_.add_transfer(transfer_of(work, kind, copy.bytes), activity.correlation);
  }

  Index add_launch(const Dispatch& dispatch) {
    KernelShape shape = symbols_[dispatch.kernel];
    shape.grid = dispatch.shape.grid;
    shape.block = dispatch.shape.block;
    shape.shared_bytes = dispatch.shape.shared_bytes;
    shape.local_bytes = dispatch.shape.local_bytes;
    const Activity& activity = dispatch.activity;
    const DeviceWork work{activity.span,
                          out_.stream(pid_, gpu_of(dispatch.agent).value_or(dispatch.agent),
                                      activity.stream >= 0 ? activity.stream : dispatch.queue)};
    const Index launch = out_.add_launch(work, shape.symbol, shape, activity.correlation);
    out_.set_queue(dispatch.queue);
    return launch;
  }

  void finish_dispatches() {
    std::map<std::int64_t, Index> launches;
    for (const Dispatch& dispatch : dispatches_) {
      const Index launch = add_launch(dispatch);
      if (!counted_.empty()) launches[dispatch.id] = launch;
    }
    for (const auto& [dispatch, sums] : counted_) {
      const auto traced = launches.find(dispatch.id);
      const Index launch = traced != launches.end() ? traced->second : add_launch(dispatch);
      for (const auto& [counter, sum] : sums) {
        const std::string& name = counter_names_[counter];
        if (!name.empty() && std::isfinite(sum)) out_.add_counter(launch, name, amd_counter_unit(name), sum);
      }
    }
  }

  TraceRecording out_{"rocprofv3", "AMD"};
  std::int64_t pid_ = 0;
  std::map<std::int64_t, std::int64_t> gpus_;  ///< Ordinals, by the agent's handle.
  std::map<std::int64_t, KernelShape> symbols_;
  std::map<std::int64_t, std::string> counter_names_;
  std::map<Correlation, StringId> messages_;
  std::vector<std::vector<std::string>> operations_;
  std::vector<Activity> calls_;
  std::vector<Activity> markers_;
  std::vector<Copy> copies_;
  std::vector<Dispatch> dispatches_;
  std::vector<CountedDispatch> counted_;
};

}  // namespace

bool starts_as_rocprof_json(std::string_view head) {
  const std::string_view start = head.substr(0, 64);
  const std::size_t quote = start.find('"');
  return quote != std::string_view::npos && contains(start.substr(0, quote), "{") &&
         start.substr(quote + 1).starts_with(process_path.substr(1));
}

std::vector<Trace> read_rocprof_json(const PieceSource& pieces, const std::string& file) {
  std::vector<Trace> traces;
  std::optional<RocprofJsonReader> process;
  const auto add = [&](std::string_view path, const JsonRecord& record) {
    std::invoke(RocprofJsonReader::reader_at(path), process ? *process : process.emplace(), record);
  };
  const auto end = [&](std::string_view path) {
    if (path != process_path || !process) return;
    traces.push_back(process->finish());
    process.reset();
  };
  const bool is_whole = read_json_records(
      pieces, file,
      {[](std::string_view path) { return RocprofJsonReader::reader_at(path) != nullptr; }, add, end});
  end(process_path);
  if (traces.empty())
    fail(ErrorKind::bad_input, "{} is rocprofv3's JSON, but {}; record it again", file,
         is_whole ? "has no records" : "is truncated before its first record");
  if (!is_whole) traces.back().warnings.push_back(file + std::string(truncation_warning));
  return traces;
}

}  // namespace warpsmith
