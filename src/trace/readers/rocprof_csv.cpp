#include "trace/readers/rocprof_csv.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/text/strings.hpp"
#include "trace/readers/amd_agent.hpp"
#include "trace/readers/recording.hpp"
#include "trace/readers/rocprof_stats.hpp"

namespace warpsmith {
namespace {

/// A table's start and end times.
class TimeColumns {
 public:
  explicit TimeColumns(const Sheet& sheet)
      : start_(sheet.column({"Start_Timestamp", "BeginNs"})),
        end_(sheet.column({"End_Timestamp", "EndNs"})) {}

  Span span(const Sheet& sheet) {
    const std::int64_t start_ns = sheet.integer(start_, no_time);
    const std::int64_t end_ns = sheet.integer(end_, no_time);
    // A spreadsheet keeps fifteen digits, and writes zeros for the rest.
    if (start_ns >= 1'000'000'000'000'000) {
      ++long_rows_;
      has_last_digits_ |= start_ns % 10 != 0 || end_ns % 10 != 0;
    }
    return start_ns == 0 && end_ns == 0 ? Span{} : checked_span(start_ns, end_ns);
  }

  bool look_rounded() const { return long_rows_ >= 4 && !has_last_digits_; }

 private:
  ColumnIndex start_;
  ColumnIndex end_;
  std::int64_t long_rows_ = 0;
  bool has_last_digits_ = false;
};

/// A launch's geometry and resources, under the names of any version. Some give only the axes' product.
class ShapeColumns {
 public:
  explicit ShapeColumns(const Sheet& sheet)
      : grid_{sheet.column({"Grid_Size_X", "Grid_Size", "grd"}), sheet.column("Grid_Size_Y"),
              sheet.column("Grid_Size_Z")},
        block_{sheet.column({"Workgroup_Size_X", "Workgroup_Size", "wgr"}), sheet.column("Workgroup_Size_Y"),
               sheet.column("Workgroup_Size_Z")},
        registers_(sheet.column({"VGPR_Count", "arch_vgpr", "vgpr"})),
        accumulators_(sheet.column({"Accum_VGPR_Count", "accum_vgpr"})),
        scalars_(sheet.column({"SGPR_Count", "sgpr"})),
        shared_(sheet.column({"LDS_Block_Size", "Group_Segment_Size", "lds", "LDS_Per_Workgroup"})),
        local_(sheet.column({"Scratch_Size", "Private_Segment_Size", "scr", "Scratch_Per_Workitem"})) {}

  KernelShape shape(const Sheet& sheet) const {
    const auto amount = [&](ColumnIndex column) { return resource(sheet.integer(column, not_known)); };
    std::array<std::int64_t, 3> threads{};
    Extents block{};
    for (std::size_t axis = 0; axis < 3 && sheet.has(grid_[0]); ++axis) {
      threads.at(axis) = sheet.integer(grid_.at(axis), 1);
      block.at(axis) = extent(sheet.integer(block_.at(axis), 1));
    }
    return {.grid = grid_in_blocks(threads, block),
            .block = block,
            .registers = amount(registers_),
            .accumulator_registers = amount(accumulators_),
            .scalar_registers = amount(scalars_),
            .shared_bytes = amount(shared_),
            .local_bytes = amount(local_)};
  }

 private:
  std::array<ColumnIndex, 3> grid_;
  std::array<ColumnIndex, 3> block_;
  ColumnIndex registers_, accumulators_, scalars_, shared_, local_;
};

/// In rocprof v1, every column after "obj" but the times.
std::vector<ColumnIndex> counter_columns(const Sheet& sheet) {
  std::vector<ColumnIndex> columns;
  const ColumnIndex last_fixed = sheet.column("obj");
  for (ColumnIndex column = last_fixed + 1; sheet.has(last_fixed) && sheet.has(column); ++column) {
    if (!sheet.header()[column].ends_with("Ns")) columns.push_back(column);
  }
  return columns;
}

class SetReader {
 public:
  explicit SetReader(std::string guid) : guid_(std::move(guid)) {}

  void read(Sheet sheet) {
    guid_column_ = sheet.column("Guid");
    pid_column_ = sheet.column({"Process_Id", "pid"});
    TimeColumns times(sheet);
    const RocprofKind kind = rocprof_kind(sheet).value();
    if (kind == RocprofKind::agents) {
      read_agents(sheet);
    } else if (kind == RocprofKind::calls) {
      read_calls(sheet, times);
    } else if (kind == RocprofKind::copies) {
      read_copies(sheet, times);
    } else if (kind != RocprofKind::stats) {
      read_dispatches(sheet, times, kind);
    } else if (out_.trace.launches.empty()) {
      read_rocprof_stats(sheet, out_.trace);
    }
    if (sheet.is_truncated()) out_.warn_truncated(sheet.file());
    if (times.look_rounded()) {
      out_.warn(
          fmt::format("every time in {} ends in 0; if a spreadsheet cut them to 15 digits, durations are "
                      "inexact: use the profiler's own file",
                      sheet.file()));
    }
  }

  Trace finish() {
    Trace trace = out_.finish();
    if (!trace.processes.empty() && trace.processes[0].pid == 0) trace.processes[0].pid = pid_;
    if (!has_kernel_trace_) drop_timeline_of_counter_pass(trace);
    if (!trace.totals.empty()) trace.hosts[0].has_timeline = false;
    return trace;
  }

 private:
  bool next(Sheet& sheet) {
    while (sheet.next_whole()) {
      if (sheet.is_labelled_total() && sheet.column("Kernel_Name") != 0) continue;
      if (sheet.has(guid_column_) && sheet.text(guid_column_) != guid_) continue;
      pid_ = sheet.integer(pid_column_, pid_);
      return true;
    }
    return false;
  }

  /// From "2", "Agent 2" or, counting only GPUs, "GPU 0".
  std::int64_t agent(const Sheet& sheet, ColumnIndex column) const {
    const std::string_view text = sheet.text(column);
    const std::size_t blank = text.rfind(' ');
    const std::int64_t number = blank == std::string_view::npos
                                    ? sheet.integer(column)
                                    : parse_integer(text.substr(blank + 1)).value_or(0);
    return text.starts_with("GPU") && number >= 0 && number < std::ssize(gpus_) ? gpus_[number] : number;
  }

  void read_agents(Sheet& sheet) {
    while (next(sheet)) {
      if (sheet.text(sheet.column("Agent_Type")) != "GPU") continue;
      gpus_.push_back(sheet.integer(sheet.column({"Logical_Node_Id", "Node_Id"})));
      const Index index = out_.device(gpus_.back());
      TraceDevice& device = out_.trace.devices[index];
      device.arch = out_.text(sheet.text(sheet.column("Name")));
      const std::string_view product = sheet.text(sheet.column("Product_Name"));
      device.name = product.empty() ? device.arch : out_.text(product);
      describe_amd_agent(device, [&](const char* name) {
        return parse_spreadsheet_integer(sheet.text(sheet.column(name))).value_or(0);
      });
    }
  }

  /// A counter file has a row for each counter of a dispatch, which the kernel trace may have too.
  void read_dispatches(Sheet& sheet, TimeColumns& times, RocprofKind kind) {
    const ShapeColumns shapes(sheet);
    const ColumnIndex name = sheet.column("Kernel_Name");
    const ColumnIndex dispatch = sheet.column({"Dispatch_Id", "Correlation_Id"});
    const ColumnIndex device = sheet.column({"Agent_Id", "gpu-id"});
    const ColumnIndex stream = sheet.column({"Stream_Id", "Queue_Id"});
    const ColumnIndex queue = sheet.column("Queue_Id");
    const ColumnIndex correlation = sheet.column("Correlation_Id");
    const ColumnIndex counter = sheet.column("Counter_Name");
    const ColumnIndex value = sheet.column("Counter_Value");
    const std::vector<ColumnIndex> counters = counter_columns(sheet);
    has_kernel_trace_ |= kind == RocprofKind::kernels;
    while (next(sheet)) {
      const DeviceWork work{times.span(sheet), out_.stream(kind == RocprofKind::v1_kernels ? pid_ : 0,
                                                           agent(sheet, device), sheet.integer(stream))};
      const StringId kernel = out_.text(sheet.text(name));
      if (kernel == 0) sheet.reject("it names no kernel; mend or remove the line");
      Index& launch =
          launches_.try_emplace({sheet.repeats(), sheet.integer(dispatch), kernel}, no_index).first->second;
      if (launch == no_index || kind != RocprofKind::counters) {
        launch = out_.add_launch(work, kernel, shapes.shape(sheet), sheet.integer(correlation));
        out_.set_queue(sheet.integer(queue));
      }
      if (kind == RocprofKind::counters) add_counter(sheet, launch, sheet.text(counter), value);
      for (const ColumnIndex column : counters) add_counter(sheet, launch, sheet.header()[column], column);
    }
  }

  void add_counter(const Sheet& sheet, Index launch, std::string_view name, ColumnIndex column) {
    if (const auto value = sheet.real(column)) out_.add_counter(launch, name, amd_counter_unit(name), *value);
  }

  void read_calls(Sheet& sheet, TimeColumns& times) {
    const ColumnIndex domain = sheet.column("Domain");
    const ColumnIndex function = sheet.column("Function");
    const ColumnIndex tid = sheet.column("Thread_Id");
    const ColumnIndex correlation = sheet.column("Correlation_Id");
    while (next(sheet)) {
      const TraceRange row{times.span(sheet), out_.thread(0, sheet.integer(tid)),
                           out_.text(sheet.text(function))};
      if (sheet.text(domain).starts_with("MARKER")) {
        out_.add_range(out_.trace.ranges, row);
      } else {
        out_.add_call(row.span, row.thread, row.name, sheet.integer(correlation));
      }
    }
  }

  void read_copies(Sheet& sheet, TimeColumns& times) {
    const ColumnIndex direction = sheet.column("Direction");
    const ColumnIndex source = sheet.column("Source_Agent_Id");
    const ColumnIndex destination = sheet.column("Destination_Agent_Id");
    const ColumnIndex stream = sheet.column("Stream_Id");
    const ColumnIndex bytes = sheet.column({"Bytes", "Size"});
    const ColumnIndex correlation = sheet.column("Correlation_Id");
    while (next(sheet)) {
      TransferKind kind = transfer_kind_in(sheet.text(direction));
      if (kind == TransferKind::device_to_device && sheet.text(source) != sheet.text(destination))
        kind = TransferKind::peer;
      const std::int64_t device = agent(sheet, kind == TransferKind::host_to_device ? destination : source);
      const DeviceWork work{times.span(sheet), out_.stream(0, device, sheet.integer(stream))};
      out_.add_transfer(transfer_of(work, kind, sheet.integer(bytes, not_known)), sheet.integer(correlation));
    }
  }

  /// Some of rocprofv3's files name no process, so all its rows go to process 0, which `finish` numbers.
  TraceRecording out_{"rocprof", "AMD"};
  std::string guid_;
  ColumnIndex guid_column_ = 0;
  ColumnIndex pid_column_ = 0;
  std::int64_t pid_ = 0;
  std::vector<std::int64_t> gpus_;
  std::map<std::tuple<int, std::int64_t, StringId>, Index> launches_;
  bool has_kernel_trace_ = false;
};

}  // namespace

std::optional<RocprofKind> rocprof_kind(const Sheet& sheet) {
  const auto has = [&](auto... names) { return (sheet.has(std::string_view(names)) && ...); };
  if (has("Kernel_Name", "Counter_Name", "Counter_Value")) return RocprofKind::counters;
  if (has("KernelName", "grd") || has("KernelName", "BeginNs", "EndNs")) return RocprofKind::v1_kernels;
  if (has("Kernel_Name", "Start_Timestamp", "End_Timestamp")) return RocprofKind::kernels;
  if (has("Function", "Start_Timestamp", "End_Timestamp")) return RocprofKind::calls;
  if (has("Direction", "Start_Timestamp", "End_Timestamp")) return RocprofKind::copies;
  if (has("Name", "Calls", "TotalDurationNs")) return RocprofKind::stats;
  if (has("Agent_Type", "Node_Id")) return RocprofKind::agents;
  return std::nullopt;
}

Path rocprof_set_name(const Path& file, RocprofKind kind) {
  const std::string name = (file.extension() == ".gz" ? file.stem() : file).stem();
  for (const std::string_view ending :
       {"agent_info", "kernel_trace", "kernel_stats", "counter_collection", "hip_api_trace", "hip_api_stats",
        "hsa_api_trace", "hsa_api_stats", "marker_api_trace", "marker_api_stats", "rccl_api_trace",
        "rccl_api_stats", "memory_copy_trace", "memory_copy_stats", "domain_stats", ".stats", ".hip_stats",
        ".hsa_stats", ".copy_stats"}) {
    if (name.ends_with(ending)) return file.parent_path() / name.substr(0, name.size() - ending.size());
  }
  if (contains(file.filename().string(), "results.json"))
    return file.parent_path() / name.substr(0, name.rfind("results"));
  // rocprofv3's files that were renamed are joined by their folder.
  return file.parent_path() / (kind == RocprofKind::v1_kernels || kind == RocprofKind::stats ? name : "");
}

std::vector<Trace> read_rocprof_set(std::vector<Sheet> sheets) {
  std::ranges::stable_sort(sheets, {}, rocprof_kind);
  std::set<std::string> guids;
  for (Sheet sheet : sheets) {
    for (const ColumnIndex guid = sheet.column("Guid"); sheet.has(guid) && sheet.next_whole();)
      guids.emplace(sheet.text(guid));
  }
  if (guids.empty()) guids.emplace();
  std::vector<Trace> traces;
  for (const std::string& guid : guids) {
    SetReader reader(guid);
    for (const Sheet& sheet : sheets) reader.read(sheet);
    traces.push_back(reader.finish());
  }
  return traces;
}

}  // namespace warpsmith
