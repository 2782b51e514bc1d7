#include <nlohmann/json.hpp>

#include "base/json.hpp"
#include "trace/readers/amd_agent.hpp"
#include "trace/readers/databases.hpp"
#include "trace/readers/recording.hpp"

namespace warpsmith {
namespace {

/// The JSON object in an `extdata` column.
class ExtraData {
 public:
  explicit ExtraData(const std::string& text) : document_(SortedJson::parse(text, nullptr, false)) {}

  std::int64_t integer(const char* name) const {
    const auto value = document_.find(name);
    return value != document_.end() && is_int64(*value) ? value->get<std::int64_t>() : 0;
  }

  std::string text(const char* name) const {
    const auto value = document_.find(name);
    return value != document_.end() && value->is_string() ? value->get<std::string>() : "";
  }

 private:
  SortedJson document_;
};

class RocpdReader {
 public:
  explicit RocpdReader(Tables& tables)
      : tables_(tables), strings_(tables.select("rocpd_string", {"id", "string"}), out_.trace.strings) {}

  Trace read() {
    read_agents();
    read_events();
    read_regions();
    read_dispatches();
    read_copies();
    read_counters();
    return out_.finish();
  }

 private:
  struct Event {
    /// Its stack id. The column `correlation_id` holds the program's own, which is usually 0.
    Correlation correlation = 0;
    bool is_marker = false;
    StringId message = 0;
  };

  void read_agents() {
    for (Rows row = tables_.select("rocpd_info_agent",
                                   {"id", "type", "type_index?", "name", "product_name", "extdata?"});
         row.next();) {
      if (row.text(1) != "GPU") continue;
      gpus_[row[0]] = row[2] >= 0 ? row[2] : row[0];
      const Index index = out_.device(gpus_[row[0]]);
      TraceDevice& device = out_.trace.devices[index];
      device.arch = out_.text(row.text(3));
      device.name = row.text(4).empty() ? device.arch : out_.text(row.text(4));
      const ExtraData properties(row.text(5));
      describe_amd_agent(device, [&](const char* name) { return properties.integer(name); });
    }
  }

  std::optional<std::int64_t> gpu_of(std::int64_t agent) const {
    const auto found = gpus_.find(agent);
    return found != gpus_.end() ? std::optional(found->second) : std::nullopt;
  }

  Event event(std::int64_t id) const {
    const auto found = events_.find(id);
    return found != events_.end() ? found->second : Event{};
  }

  void read_events() {
    for (Rows row = tables_.select("rocpd_event", {"id", "stack_id?", "category_id?", "extdata?"});
         row.next();) {
      Event& entry =
          events_[row[0]] = {std::max<std::int64_t>(row[1], 0), strings_.text(row[2]).starts_with("MARKER")};
      if (entry.is_marker) entry.message = out_.text(ExtraData(row.text(3)).text("message"));
    }
  }

  void read_regions() {
    for (Rows row = tables_.select("rocpd_region", {"start", "end", "pid?", "tid?", "name_id", "event_id?"});
         row.next();) {
      const Span span = checked_span(row[0], row[1]);
      const Index thread = out_.thread(row[2], row[3]);
      if (const Event cause = event(row[5]); cause.is_marker) {
        out_.add_range(out_.trace.ranges,
                       {span, thread, cause.message != 0 ? cause.message : strings_.interned(row[4])});
      } else {
        out_.add_call(span, thread, strings_.interned(row[4]), cause.correlation);
      }
    }
  }

  std::unordered_map<std::int64_t, KernelShape> read_symbols() {
    std::unordered_map<std::int64_t, KernelShape> symbols;
    for (Rows row = tables_.select(
             "rocpd_info_kernel_symbol",
             {"id", "kernel_name", "display_name", "arch_vgpr_count?", "accum_vgpr_count?", "sgpr_count?"});
         row.next();) {
      symbols[row[0]] = {.symbol = out_.text(row.text(row.text(2).empty() ? 1 : 2)),
                         .registers = resource(row[3]),
                         .accumulator_registers = resource(row[4]),
                         .scalar_registers = resource(row[5])};
    }
    return symbols;
  }

  void read_dispatches() {
    auto symbols = read_symbols();
    const bool has_counters = tables_.select("rocpd_pmc_event", {"id?"}).next();
    for (Rows row = tables_.select(
             "rocpd_kernel_dispatch",
             {"start", "end", "pid?", "agent_id", "stream_id?", "kernel_id", "event_id?",
              "group_segment_size?", "private_segment_size?", "workgroup_size_x?", "workgroup_size_y?",
              "workgroup_size_z?", "grid_size_x?", "grid_size_y?", "grid_size_z?", "queue_id?"});
         row.next();) {
      KernelShape shape = symbols[row[5]];
      shape.shared_bytes = resource(row[7]);
      shape.local_bytes = resource(row[8]);
      shape.block = {extent(row[9]), extent(row[10]), extent(row[11])};
      shape.grid = grid_in_blocks({row[12], row[13], row[14]}, shape.block);
      const DeviceWork work{checked_span(row[0], row[1]),
                            out_.stream(row[2], gpu_of(row[3]).value_or(row[3]), row[4])};
      const Index launch = out_.add_launch(work, shape.symbol, shape, event(row[6]).correlation);
      out_.set_queue(row[15]);
      if (has_counters) launches_[row[6]] = launch;
    }
  }

  void read_copies() {
    for (Rows row =
             tables_.select("rocpd_memory_copy", {"start", "end", "pid?", "src_agent_id?", "dst_agent_id?",
                                                  "stream_id?", "name_id?", "size?", "event_id?"});
         row.next();) {
      const auto [kind, ordinal] = amd_copy(strings_.text(row[6]), gpu_of(row[3]), gpu_of(row[4]));
      const DeviceWork work{checked_span(row[0], row[1]), out_.stream(row[2], ordinal, row[5])};
      out_.add_transfer(transfer_of(work, kind, row[7]), event(row[8]).correlation);
    }
  }

  void read_counters() {
    FileStrings names(tables_.select("rocpd_info_pmc", {"id", "name"}), out_.trace.strings);
    bool has_streamed = false;
    for (Rows row = tables_.select("rocpd_pmc_event", {"event_id", "pmc_id", "value", "sample_id?"});
         row.next();) {
      const auto launch = launches_.find(row[0]);
      const std::string& name = names.text(row[1]);
      const bool is_streamed = row[3] >= 0;
      has_streamed = has_streamed || is_streamed;
      if (launch != launches_.end() && !is_streamed)
        out_.add_counter(launch->second, name, amd_counter_unit(name), row.real(2));
    }
    if (has_streamed)
      out_.warn(
          "streamed counters are left out, since they are samples in time; collect a launch's totals with "
          "rocprofv3 --pmc");
  }

  Tables& tables_;
  TraceRecording out_{"rocpd", "AMD"};
  FileStrings strings_;
  std::unordered_map<std::int64_t, std::int64_t> gpus_;  ///< Ordinals, by agent.
  std::unordered_map<std::int64_t, Event> events_;
  std::unordered_map<std::int64_t, Index> launches_;  ///< By event.
};

}  // namespace

std::vector<Trace> read_rocpd(Tables& tables) {
  const std::string dispatches = "rocpd_kernel_dispatch";
  std::vector<Trace> traces;
  for (const std::string& table : tables.names()) {
    if (!table.starts_with(dispatches)) continue;
    // Each process has its own suffix or its own guid, and ids are unique only within those.
    const std::string suffix = table.substr(dispatches.size());
    tables.narrow(suffix);
    std::set<std::string> guids;
    for (Rows row = tables.select("rocpd_info_agent", {"guid?"}); row.next();) guids.insert(row.text(0));
    if (guids.size() <= 1) guids = {""};
    for (const std::string& guid : guids) {
      tables.narrow(suffix, guid);
      traces.push_back(RocpdReader(tables).read());
    }
  }
  return traces;
}

}  // namespace warpsmith
