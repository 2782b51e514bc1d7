#include "base/text/strings.hpp"
#include "trace/readers/databases.hpp"
#include "trace/readers/recording.hpp"

namespace warpsmith {
namespace {

/// What a call says of the work that it asked for.
struct ApiRequest {
  std::int64_t pid = 0;
  bool grid_in_threads = false;
  bool pinned = false;
  std::int64_t bytes = not_known;
  KernelShape shape;
};

using Requests = std::unordered_map<std::int64_t, ApiRequest>;

bool is_tracers_own(std::string_view call) {
  return call.ends_with("::writeRows") || call == "hcc_activity_callback" || call == "rpdflush";
}

Requests read_calls(Tables& tables, FileStrings& strings, TraceRecording& out) {
  FileStrings own_arguments(tables.select("rocpd_ustring", {"id", "string"}), out.trace.strings);
  FileStrings& arguments = tables.has("rocpd_ustring") ? own_arguments : strings;
  Requests requests;
  for (Rows row = tables.select("rocpd_api", {"id", "start", "end", "pid", "tid", "apiName_id", "args_id?"});
       row.next();) {
    const Span span = checked_span(row[1], row[2]);
    const Index thread = out.thread(row[3], row[4]);
    if (const std::string& name = strings.text(row[5]); name == "UserMarker") {
      out.add_range(out.trace.ranges, {span, thread, arguments.interned(row[6])});
    } else if (is_tracers_own(name)) {
      out.add_range(out.trace.overheads, {span, thread, strings.interned(row[5])});
    } else {
      out.add_call(span, thread, strings.interned(row[5]), row[0]);
      requests[row[0]] = {row[3], takes_grid_in_threads(name)};
    }
  }
  for (Rows row = tables.select("rocpd_kernelapi", {"api_ptr_id", "gridX", "gridY", "gridZ", "workgroupX",
                                                    "workgroupY", "workgroupZ", "groupSegmentSize?"});
       row.next();) {
    ApiRequest& request = requests[row[0]];
    request.shape.block = {extent(row[4]), extent(row[5]), extent(row[6])};
    request.shape.grid = grid_in_blocks({row[1], row[2], row[3]},
                                        request.grid_in_threads ? request.shape.block : Extents{1, 1, 1});
    // The call knows only of dynamic shared memory, so its 0 says nothing.
    if (row[7] > 0) request.shape.shared_bytes = resource(row[7]);
  }
  for (Rows row = tables.select("rocpd_copyapi", {"api_ptr_id", "size", "pinned?"}); row.next();) {
    ApiRequest& request = requests[row[0]];
    if (row[1] > 0) request.bytes = row[1];
    request.pinned = row[2] > 0;
  }
  return requests;
}

}  // namespace

bool is_rpd(const Tables& tables) { return tables.has("rocpd_op") && tables.has("rocpd_api"); }

Trace read_rpd(Tables& tables) {
  TraceRecording out("rpd", "AMD");
  FileStrings strings(tables.select("rocpd_string", {"id", "string"}), out.trace.strings);
  Requests requests = read_calls(tables, strings, out);
  std::unordered_map<std::int64_t, Correlation> call_of_op;
  for (Rows row = tables.select("rocpd_api_ops", {"op_id", "api_id"}); row.next();)
    call_of_op[row[0]] = row[1];

  for (Rows row = tables.select("rocpd_op",
                                {"id", "start", "end", "gpuId", "queueId", "opType_id", "description_id"});
       row.next();) {
    const Correlation call = call_of_op[row[0]];
    const ApiRequest& request = requests[call];
    const DeviceWork work{checked_span(row[1], row[2]), out.stream(request.pid, row[3], row[4])};
    const std::string& type = strings.text(row[5]);
    if (const TransferKind kind = transfer_kind_in(type);
        kind != TransferKind::unknown || contains(type, "Copy")) {
      TraceTransfer transfer = transfer_of(work, kind, request.bytes);
      if (request.pinned && kind == TransferKind::host_to_device) transfer.source = MemoryKind::pinned;
      if (request.pinned && kind == TransferKind::device_to_host) transfer.destination = MemoryKind::pinned;
      out.add_transfer(transfer, call);
    } else if (type == "Task" || contains(to_lower(type), "kernel")) {  // A graph's kernels are tasks.
      out.add_launch(work, strings.interned(row[6]), request.shape, call);
    }
  }
  return out.finish();
}

}  // namespace warpsmith
