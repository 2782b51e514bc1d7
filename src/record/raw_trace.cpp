#include "record/raw_trace.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>
#include <set>

#include "base/json.hpp"
#include "record/raw_file.hpp"
#include "trace/builder.hpp"
#include "trace/cut.hpp"
#include "trace/operator_ranges.hpp"
#include "trace/operators.hpp"
#include "trace/read.hpp"

namespace warpsmith {
namespace {

constexpr std::int64_t forever = std::numeric_limits<std::int64_t>::max();

/// What the files of one run share.
struct Run {
  Trace trace;
  TraceBuilder builder{trace};
  std::int64_t origin_ns = 0;
  std::int64_t last_ns = 0;
  std::map<StringId, Index> devices_by_identity;
  std::map<Index, std::multimap<std::int64_t, bool>> gate_changes;  ///< By process, then by time.
  std::vector<Index> unfinished_ranges;
  std::set<std::int64_t> cut_short;  ///< Pids.
  std::vector<HostMoment> captures;  ///< When each node of a graph was first made.
  /// The rows of launches and of transfers that such nodes ran, each with its place in `captures`.
  std::vector<std::pair<std::size_t, Index>> captured_launches, captured_transfers;
};

MemoryKind known(MemoryKind kind) { return kind <= MemoryKind::managed ? kind : MemoryKind::unknown; }
TransferKind known(TransferKind kind) { return kind <= TransferKind::fill ? kind : TransferKind::unknown; }

/// Reads one file twice, since work can be written before the call that asked for it.
class FileReader {
 public:
  explicit FileReader(Run& run) : run_(run), trace_(run.trace) {}

  void read(const Path& path) {
    for_each_raw_record(path, [&](const RawRecord& record) { read_host_record(record); });
    if (process_ == no_index) return;
    add_calls();
    for_each_raw_record(path, [&](const RawRecord& record) { read_device_record(record); });
    for (const auto& [id, range] : open_ranges_) run_.unfinished_ranges.push_back(range);
    if (has_backlog_) run_.cut_short.insert(trace_.processes[process_].pid);
  }

 private:
  void read_host_record(const RawRecord& record) {
    record.when<raw::Process>([&](const raw::Process& process, std::string_view name) {
      process_ = run_.builder.process(0, process.pid, name);
    });
    if (process_ == no_index) return;
    record.when<raw::Name>(
        [&](const raw::Name& name, std::string_view text) { names_[name.id] = trace_.strings.intern(text); });
    record.when<raw::Device>([&](const raw::Device& device) { described_devices_[device.id] = device; });
    record.when<raw::Call>([&](const raw::Call& call) { calls_.push_back(call); });
    record.when<raw::Backlog>([&](const raw::Backlog& backlog) { has_backlog_ = backlog.exists != 0; });
    record.when<raw::Gate>([&](const raw::Gate& gate) {
      run_.gate_changes[process_].emplace(time(gate.time_ns), gate.open != 0);
    });
    record.when<raw::Range>([&](const raw::Range& range, std::string_view name) { add_edge(range, name); });
    record.when<raw::GraphNode>([&](const raw::GraphNode& node) { add_node(node); });
    record.when<raw::Overhead>([&](const raw::Overhead& overhead) {
      trace_.overheads.push_back(
          {span(overhead.start_ns, overhead.end_ns), thread(overhead.thread), names_[overhead.name]});
    });
  }

  void read_device_record(const RawRecord& record) {
    record.when<raw::Kernel>([&](const raw::Kernel& kernel) {
      const KernelShape shape{.grid = kernel.grid,
                              .block = kernel.block,
                              .cluster = kernel.cluster,
                              .registers = kernel.registers,
                              .shared_bytes = kernel.shared_bytes,
                              .local_bytes = kernel.local_bytes};
      note_node(kernel.work, trace_.launches.size(), run_.captured_launches);
      trace_.launches.push_back({work(kernel.work), run_.builder.shape(names_[kernel.name], shape)});
    });
    record.when<raw::Transfer>([&](const raw::Transfer& copy) {
      note_node(copy.work, trace_.transfers.size(), run_.captured_transfers);
      trace_.transfers.push_back(
          {work(copy.work), copy.bytes, known(copy.kind), known(copy.source), known(copy.destination)});
    });
    record.when<raw::Allocation>([&](const raw::Allocation& change) {
      trace_.allocations.push_back(
          {time(change.time_ns), change.address, change.bytes, process_,
           described_devices_.contains(change.device) ? device(change.device) : no_index,
           call(change.correlation), known(change.memory), change.is_release != 0});
    });
  }

  /// A runtime call and the driver calls inside it share a correlation. The outermost stands for them all.
  void add_calls() {
    std::ranges::sort(calls_, {},
                      [](const raw::Call& call) { return std::pair(call.correlation, call.start_ns); });
    first_call_ = static_cast<Index>(trace_.calls.size());
    for (const raw::Call& call : calls_) {
      if (!correlations_.empty() && correlations_.back() == call.correlation) continue;
      correlations_.push_back(call.correlation);
      run_.builder.add_call(span(call.start_ns, call.end_ns), thread(call.thread), names_[call.name],
                            call.blocking != 0);
    }
    calls_ = {};
  }

  /// A copy is reported as made too, before or after it is reported as a copy. It stands for its original.
  void add_node(const raw::GraphNode& node) {
    if (node.id == 0) return;
    if (const auto original = captures_by_node_.find(node.original); original != captures_by_node_.end()) {
      captures_by_node_[node.id] = original->second;
    } else if (captures_by_node_.try_emplace(node.id, run_.captures.size()).second) {
      run_.captures.push_back({span(node.time_ns, node.time_ns), thread(node.thread)});
    }
  }

  void note_node(const raw::Work& given, std::size_t row,
                 std::vector<std::pair<std::size_t, Index>>& captured) const {
    if (const auto found = captures_by_node_.find(given.node); found != captures_by_node_.end())
      captured.emplace_back(row, found->second);
  }

  void add_edge(const raw::Range& edge, std::string_view name) {
    const std::int64_t time_ns = time(edge.time_ns);
    if (edge.edge != raw::Range::Edge::end) {
      if (edge.edge == raw::Range::Edge::begin)
        open_ranges_[edge.id] = static_cast<Index>(trace_.ranges.size());
      trace_.ranges.push_back({{time_ns, time_ns}, thread(edge.thread), trace_.strings.intern(name)});
    } else if (const auto begun = open_ranges_.extract(edge.id)) {
      trace_.ranges[begun.mapped()].span.end_ns = time_ns;
    }
  }

  std::int64_t time(std::int64_t raw_ns) {
    const std::int64_t time_ns = std::max<std::int64_t>(raw_ns, 0) - run_.origin_ns;
    run_.last_ns = std::max(run_.last_ns, time_ns);
    return time_ns;
  }

  Span span(std::int64_t start_ns, std::int64_t end_ns) {
    return start_ns > 0 && end_ns >= start_ns ? Span{time(start_ns), time(end_ns)} : Span{};
  }

  Index thread(std::uint32_t tid) { return run_.builder.thread(process_, tid); }

  Index call(std::uint32_t correlation) const {
    const auto found = std::ranges::lower_bound(correlations_, correlation);
    if (found == correlations_.end() || *found != correlation) return no_index;
    return first_call_ + static_cast<Index>(found - correlations_.begin());
  }

  Index device(std::uint32_t id) {
    const raw::Device& given = described_devices_[id];
    const StringId identity =
        given.identity != 0 ? names_[given.identity] : trace_.strings.intern(fmt::format("device {}", id));
    const auto [entry, is_new] = run_.devices_by_identity.try_emplace(identity, trace_.devices.size());
    if (is_new) {
      // Ranks that each see one GPU all call theirs 0, and reports tell devices apart by their numbers.
      std::int64_t ordinal = id;
      while (std::ranges::count(trace_.devices, ordinal, &TraceDevice::ordinal) > 0) ++ordinal;
      trace_.devices.push_back(
          {0, ordinal, given.name != 0 ? names_[given.name] : identity, names_[given.arch],
           names_[given.vendor], given.compute_units, given.warp_threads, given.max_warps_per_unit,
           given.max_blocks_per_unit, given.registers_per_unit, given.shared_bytes_per_unit, given.clock_mhz,
           static_cast<std::int64_t>(given.memory_bytes), static_cast<std::int64_t>(given.cache_bytes),
           static_cast<std::int64_t>(given.bandwidth_bytes_per_s)});
    }
    return entry->second;
  }

  DeviceWork work(const raw::Work& given) {
    return {.span = span(given.start_ns, given.end_ns),
            .stream = run_.builder.stream(process_, device(given.device), given.stream),
            .call = call(given.correlation),
            .graph = given.graph};
  }

  Run& run_;
  Trace& trace_;
  Index process_ = no_index;
  std::unordered_map<std::uint32_t, StringId> names_;
  std::map<std::uint32_t, raw::Device> described_devices_;
  std::vector<raw::Call> calls_;
  std::vector<std::uint32_t> correlations_;  ///< Of the calls from `first_call_` on, in order.
  Index first_call_ = 0;
  std::map<std::uint64_t, Index> open_ranges_;
  std::map<std::uint64_t, Index> captures_by_node_;
  bool has_backlog_ = false;
};

/// Gives work in graphs the operator during which it was captured, in place of any around the graph's launch.
void link_captured_work(Run& run) {
  const std::vector<Index> operators = operators_around(run.trace, run.captures);
  const auto link = [&](auto& rows, const auto& captured) {
    for (const auto& [row, capture] : captured) {
      if (operators[capture] != no_index) rows[row].work.op = operators[capture];
    }
  };
  link(run.trace.launches, run.captured_launches);
  link(run.trace.transfers, run.captured_transfers);
}

/// The parts of `limit` during which the gate was open.
std::vector<Span> open_spans(const std::multimap<std::int64_t, bool>& changes, const Span& limit) {
  std::vector<Span> spans;
  bool is_open = false;
  for (const auto& [time_ns, open] : changes) {
    if (open && !is_open) spans.push_back({std::max(time_ns, limit.start_ns), limit.end_ns});
    if (!open && is_open) spans.back().end_ns = std::min(time_ns, limit.end_ns);
    is_open = open;
  }
  return spans;
}

void cut_to_window(Run& run, const Json& window) {
  const Span limit{window.value("begin_ns", run.origin_ns) - run.origin_ns,
                   window.value("end_ns", forever) - run.origin_ns};
  const std::string range = window.value("nvtx", "");
  const bool is_gated = !range.empty() || window.value("profiler_api", false);
  if (!is_gated && limit.start_ns == 0 && !window.contains("end_ns")) return;
  std::vector<std::vector<Span>> spans(run.trace.processes.size(), {limit});
  for (Index process = 0; is_gated && process < spans.size(); ++process) {
    spans[process] = open_spans(run.gate_changes[process], limit);
  }
  if (is_gated && std::ranges::all_of(spans, &std::vector<Span>::empty)) {
    run.trace.warnings.push_back(
        range.empty()
            ? "the window never opened: the program did not call cudaProfilerStart"
            : fmt::format("the window never opened: the program did not enter the NVTX range '{}'{}", range,
                          window.value("profiler_api", false) ? " after cudaProfilerStart" : ""));
  }
  cut_trace(run.trace, std::move(spans));
}

}  // namespace

Trace read_raw_trace(const Path& folder) {
  const Json window = Json::parse(read_file(folder / agent_settings_file)).at("window");
  Run run;
  run.origin_ns = window.at("origin_ns");
  run.trace.hosts.push_back({run.trace.strings.intern("warpsmith")});

  std::set<Path> files;
  for (const auto& entry : std::filesystem::directory_iterator(folder)) {
    if (entry.path().extension() == raw::extension) files.insert(entry.path());
  }
  for (const Path& file : files) FileReader(run).read(file);
  for (const Index range : run.unfinished_ranges) run.trace.ranges[range].span.end_ns = run.last_ns;
  if (!run.cut_short.empty()) {
    run.trace.warnings.push_back(
        fmt::format("process {}{} {}", *run.cut_short.begin(),
                    run.cut_short.size() > 1 ? fmt::format(", like {} more,", run.cut_short.size() - 1) : "",
                    abrupt_exit_warning));
  }
  read_operator_ranges(run.trace);
  link_captured_work(run);
  cut_to_window(run, window);
  return std::move(run.trace);
}

}  // namespace warpsmith
