// The results.db of rocprof v1. It has a table for each kind of record that was asked for.
#include <algorithm>
#include <cmath>

#include "base/text/strings.hpp"
#include "trace/readers/amd_agent.hpp"
#include "trace/readers/databases.hpp"
#include "trace/readers/recording.hpp"

namespace warpsmith {
namespace {

/// The table that results.csv is made from; empty if there is none. Early versions call it "A".
std::string dispatch_table(Tables& tables) {
  for (const char* table : {"KERN", "A"}) {
    if (tables.stored_columns(table).contains("KernelName")) return table;
  }
  return {};
}

/// Names are stored with the quotes that the CSV needs.
std::string_view without_quotes(std::string_view name) {
  return name.size() >= 2 && name.starts_with('"') && name.ends_with('"') ? name.substr(1, name.size() - 2)
                                                                          : name;
}

bool is_counter_column(const std::string& column) {
  constexpr std::string_view others =
      " Index KernelName gpu-id queue-id queue-index pid tid grd wgr lds scr vgpr arch_vgpr accum_vgpr sgpr "
      "fbar "
      "wave_size sig obj ";
  return !column.ends_with("Ns") && !contains(others, " " + column + " ");
}

void read_v1_dispatches(Tables& tables, const std::string& table, TraceRecording& out) {
  for (Rows row =
           tables.select(table, {"BeginNs?", "EndNs?", "KernelName", "pid?", "gpu-id?", "queue-id?", "grd?",
                                 "wgr?", "arch_vgpr?", "vgpr?", "accum_vgpr?", "sgpr?", "lds?", "scr?"});
       row.next();) {
    const auto known = [&](int column) { return std::max<std::int64_t>(row[column], 0); };
    const Extents block = row[7] > 0 ? Extents{extent(row[7]), 1, 1} : Extents{};
    const KernelShape shape{.grid = row[6] > 0 ? grid_in_blocks({row[6], 1, 1}, block) : Extents{},
                            .block = block,
                            .registers = resource(std::max(row[8], row[9])),
                            .accumulator_registers = resource(row[10]),
                            .scalar_registers = resource(row[11]),
                            .shared_bytes = resource(row[12]),
                            .local_bytes = resource(row[13])};
    out.add_launch({checked_span(known(0), known(1)), out.stream(known(3), known(4), known(5))},
                   out.text(without_quotes(row.text(2))), shape);
  }
  for (const std::string& column : tables.stored_columns(table)) {
    if (!is_counter_column(column)) continue;
    Index launch = 0;
    for (Rows row = tables.select(table, {"KernelName", column});
         launch < out.trace.launches.size() && row.next(); ++launch) {
      if (const auto value = parse_real(row.text(1)); value && std::isfinite(*value))
        out.add_counter(launch, column, amd_counter_unit(column), *value);
    }
  }
}

/// What --hip-trace and --hsa-trace record on the device. `Index` is the correlation.
void read_v1_activity(Tables& tables, const std::string& table, bool takes_kernels, TraceRecording& out) {
  for (Rows row =
           tables.select(table, {"BeginNs", "EndNs", "Name", "pid?", "dev-id?", "queue-id?", "Index?"});
       row.next();) {
    const std::string text = row.text(2);
    const std::string_view name = without_quotes(text);
    const auto starts_with = [&](auto... starts) { return (name.starts_with(starts) || ...); };
    const bool is_copy =
        table == "COPY" || starts_with("hcMemcpy", "CopyHostTo", "CopyDeviceTo", "FillBuffer");
    if (!is_copy &&
        (!takes_kernels || starts_with("<barrier packet>", "hcCommandMarker") || name == "Marker"))
      continue;
    const DeviceWork work{checked_span(row[0], row[1]), out.stream(row[3], std::max<std::int64_t>(row[4], 0),
                                                                   std::max<std::int64_t>(row[5], 0))};
    // Only HIP's records have a device, and HSA's count their correlations apart.
    const Correlation correlation = row[4] >= 0 ? std::max<std::int64_t>(row[6], 0) : 0;
    if (is_copy) {
      out.add_transfer(transfer_of(work, transfer_kind_in(name), not_known), correlation);
    } else {
      out.add_launch(work, out.text(name), {}, correlation);
    }
  }
}

}  // namespace

bool is_rocprof_v1(Tables& tables) {
  const auto is_timed = [&](const char* table) { return tables.stored_columns(table).contains("BeginNs"); };
  return !dispatch_table(tables).empty() || is_timed("OPS") || is_timed("HIP") || is_timed("HSA");
}

Trace read_rocprof_v1(Tables& tables) {
  TraceRecording out("rocprof", "AMD");
  if (const std::string table = dispatch_table(tables); !table.empty())
    read_v1_dispatches(tables, table, out);
  // With both kinds of tracing, each kernel is in both tables, and only the first has its geometry.
  read_v1_activity(tables, "OPS", out.trace.launches.empty(), out);
  read_v1_activity(tables, "COPY", false, out);
  for (Rows row = tables.select("HIP", {"BeginNs", "EndNs", "Name", "pid?", "tid?", "Index?"}); row.next();) {
    out.add_call(checked_span(row[0], row[1]), out.thread(row[3], row[4]), out.text(row.text(2)),
                 std::max<std::int64_t>(row[5], 0));
  }
  for (Rows row = tables.select("rocTX", {"BeginNs", "EndNs", "Name", "pid?", "tid?"}); row.next();) {
    out.add_range(out.trace.ranges, {checked_span(row[0], row[1]), out.thread(row[3], row[4]),
                                     out.text(without_quotes(row.text(2)))});
  }
  Trace trace = out.finish();
  drop_timeline_of_counter_pass(trace);
  return trace;
}

}  // namespace warpsmith
