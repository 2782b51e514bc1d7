#include <algorithm>

#include "base/text/strings.hpp"
#include "trace/readers/databases.hpp"
#include "trace/readers/recording.hpp"

namespace warpsmith {
namespace {

/// A global id has a thread in its low 24 bits, and a process in the next 24.
constexpr int id_bits = 24;
constexpr std::int64_t id_mask = (1 << id_bits) - 1;

std::int64_t pid_in(std::int64_t global_id) { return global_id >> id_bits & id_mask; }

/// Each process numbers its own calls.
Correlation correlation_of(std::int64_t global_id, std::int64_t id) {
  return id <= 0 ? 0 : pid_in(global_id) << 32 | (id & 0xFFFFFFFF);
}

/// CUPTI's kinds of copy, with arrays and unified memory among them.
TransferKind copy_kind(std::int64_t number) {
  switch (number) {
    case 1:
    case 3:
    case 11:
      return TransferKind::host_to_device;
    case 2:
    case 4:
    case 12:
      return TransferKind::device_to_host;
    case 5:
    case 6:
    case 7:
    case 8:
    case 13:
      return TransferKind::device_to_device;
    case 9:
      return TransferKind::host_to_host;
    case 10:
      return TransferKind::peer;
    default:
      return TransferKind::unknown;
  }
}

MemoryKind memory_kind(std::int64_t number, MemoryKind otherwise) {
  switch (number) {
    case 0:
      return MemoryKind::pageable;
    case 1:
      return MemoryKind::pinned;
    case 2:
    case 3:
    case 5:
      return MemoryKind::device;
    case 4:
    case 6:
      return MemoryKind::managed;
    default:
      return otherwise;
  }
}

class NsysReader {
 public:
  explicit NsysReader(Tables& tables)
      : tables_(tables), strings_(tables.select("StringIds", {"id", "value"}), out_.trace.strings) {}

  Trace read() {
    for (Rows row = tables_.select("TARGET_INFO_CUDA_DEVICE", {"pid", "cudaId", "gpuId"}); row.next();) {
      gpus_[{row[0], row[1]}] = row[2];
    }
    read_calls();
    read_kernels();
    read_transfers();
    read_ranges();
    read_devices();
    if (tables_.select("CUPTI_ACTIVITY_KIND_GRAPH_TRACE", {"start?"}).next()) {
      out_.warn(
          "graphs were traced whole, so their kernels are missing and their time looks idle; "
          "record them with: nsys profile --cuda-graph-trace=node PROGRAM");
    }
    return out_.finish();
  }

 private:
  Index thread(std::int64_t global_id) { return out_.thread(pid_in(global_id), global_id & id_mask); }

  /// From the columns start, end, globalPid, deviceId and streamId.
  DeviceWork work_in(const IntegerRows& row) {
    const std::int64_t pid = pid_in(row[2]);
    const auto gpu = gpus_.find({pid, row[3]});
    return {checked_span(row[0], row[1]),
            out_.stream(pid, gpu != gpus_.end() ? gpu->second : row[3], row[4])};
  }

  void read_calls() {
    Correlation previous = 0;
    for (IntegerRows row = tables_.select_integers(
             "CUPTI_ACTIVITY_KIND_RUNTIME",
             {"start", "end", "globalTid", "correlationId", "nameId", "returnValue?"});
         row.next();) {
      const Span span = checked_span(row[0], row[1]);
      const Correlation correlation = correlation_of(row[2], row[3]);
      if (correlation != 0 && correlation == previous && span.timed()) {  // One call, seen at two levels.
        Span& outer = out_.trace.calls.back().span;
        outer = {std::min(outer.start_ns, span.start_ns), std::max(outer.end_ns, span.end_ns)};
      } else if (out_.add_call(span, thread(row[2]), strings_.interned(row[4]),
                               row[5] > 0 ? 0 : correlation) != no_index) {
        previous = correlation;
      }
    }
  }

  void read_kernels() {
    // clang-format off
    IntegerRows row = tables_.select_integers("CUPTI_ACTIVITY_KIND_KERNEL", {
        "start", "end", "globalPid?", "deviceId", "streamId", "correlationId?", "demangledName?", "shortName?",
        "gridX?", "gridY?", "gridZ?", "blockX?", "blockY?", "blockZ?", "clusterX?", "clusterY?", "clusterZ?",
        "registersPerThread?", "staticSharedMemory?", "dynamicSharedMemory?", "localMemoryPerThread?",
        "graphNodeId?"});
    // clang-format on
    while (row.next()) {
      const auto extents = [&](int first) {
        return Extents{extent(row[first]), extent(row[first + 1]), extent(row[first + 2])};
      };
      const KernelShape shape{.grid = extents(8),
                              .block = extents(11),
                              .cluster = extents(14),
                              .registers = resource(row[17]),
                              .shared_bytes = resource(std::int64_t{resource(row[18])} + extent(row[19])),
                              .local_bytes = resource(row[20])};
      DeviceWork work = work_in(row);
      // A node's id has its graph's in the upper half.
      if (row[21] > 0) work.graph = std::max(extent(row[21] >> 32), 1U);
      const StringId name = strings_.interned(row[6]);
      out_.add_launch(work, name != 0 ? name : strings_.interned(row[7]), shape,
                      correlation_of(row[2], row[5]));
    }
  }

  void read_transfers() {
    for (const bool is_fill : {false, true}) {
      for (IntegerRows row = tables_.select_integers(
               is_fill ? "CUPTI_ACTIVITY_KIND_MEMSET" : "CUPTI_ACTIVITY_KIND_MEMCPY",
               {"start", "end", "globalPid?", "deviceId", "streamId", "correlationId?", "bytes?", "copyKind?",
                "srcKind?", is_fill ? "memKind?" : "dstKind?"});
           row.next();) {
        TraceTransfer transfer =
            transfer_of(work_in(row), is_fill ? TransferKind::fill : copy_kind(row[7]), row[6]);
        transfer.source = memory_kind(row[8], transfer.source);
        transfer.destination = memory_kind(row[9], transfer.destination);
        out_.add_transfer(transfer, correlation_of(row[2], row[5]));
      }
    }
  }

  void read_ranges() {
    constexpr std::int64_t mark = 34;
    constexpr std::int64_t pushed_range = 59;
    constexpr std::int64_t started_range = 60;
    for (Rows row =
             tables_.select("NVTX_EVENTS", {"start", "end?", "eventType", "globalTid", "textId?", "text"});
         row.next();) {
      if (row[2] != mark && row[2] != pushed_range && row[2] != started_range) continue;
      const StringId name = row[4] >= 0 ? strings_.interned(row[4]) : out_.text(row.text(5));
      out_.add_range(out_.trace.ranges,
                     {checked_span(row[0], row[row[2] == mark ? 0 : 1]), thread(row[3]), name});
    }
    for (const char* table : {"PROFILER_OVERHEAD", "CUPTI_ACTIVITY_KIND_OVERHEAD"}) {
      for (Rows row = tables_.select(table, {"start", "end", "globalTid?", "nameId?"}); row.next();) {
        out_.add_range(out_.trace.overheads,
                       {checked_span(row[0], row[1]), thread(row[2]), strings_.interned(row[3])});
      }
    }
  }

  void read_devices() {
    for (Rows row =
             tables_.select("TARGET_INFO_GPU",
                            {"id", "name", "computeMajor?", "computeMinor?", "smCount?", "threadsPerWarp?",
                             "maxWarpsPerSm?", "maxBlocksPerSm?", "maxRegistersPerSm?", "maxShmemPerSm?",
                             "clockRate?", "totalMemory?", "l2CacheSize?", "memoryBandwidth?"});
         row.next();) {
      const auto known = [&](int column) { return std::max<std::int64_t>(row[column], 0); };
      const Index index = out_.device(row[0]);
      TraceDevice& device = out_.trace.devices[index];
      const StringId arch = row[2] > 0 ? out_.text(fmt::format("sm_{}{}", row[2], known(3))) : 0;
      device = {0,         device.ordinal, out_.text(row.text(1)),
                arch,      device.vendor,  known(4),
                known(5),  known(6),       known(7),
                known(8),  known(9),       known(10) / 1'000'000,
                known(11), known(12),      known(13)};
    }
  }

  Tables& tables_;
  TraceRecording out_{"nsys", "NVIDIA"};
  FileStrings strings_;
  std::map<std::pair<std::int64_t, std::int64_t>, std::int64_t> gpus_;  ///< By process and CUDA's ordinal.
};

}  // namespace

bool is_nsys(const Tables& tables) {
  // An export has only the tables that it has rows for, and old ones have no metadata.
  return tables.has("StringIds") && std::ranges::any_of(tables.names(), [](const std::string& table) {
           return table.starts_with("CUPTI_ACTIVITY_KIND_") || table.starts_with("TARGET_INFO_") ||
                  contains(table, "META_DATA") || table == "ThreadNames" || table == "NVTX_EVENTS";
         });
}

Trace read_nsys(Tables& tables) { return NsysReader(tables).read(); }

}  // namespace warpsmith
