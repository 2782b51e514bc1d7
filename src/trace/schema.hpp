// Lists every table of a Trace and every field of its rows, once, for the code that stores, checks, joins and
// cuts traces. The order of fields is the stored order: changing it needs a new format version.
// A new table does not, since a file that lacks one reads as having no rows in it.
#pragma once

#include "trace/trace.hpp"

namespace warpsmith::schema {

enum class Table {
  strings,
  hosts,
  processes,
  threads,
  devices,
  streams,
  shapes,
  launches,
  transfers,
  calls,
  allocations,
  ranges,
  overheads,
  operators,
  counters,
  totals,
  gradients
};
inline constexpr std::size_t table_count = static_cast<std::size_t>(Table::gradients) + 1;

/// Calls `visit(table, name, rows)` for all but the strings.
template <typename AnyTrace, typename Visit>
void for_each_table(AnyTrace& trace, const Visit& visit) {
  visit(Table::hosts, "hosts", trace.hosts);
  visit(Table::processes, "processes", trace.processes);
  visit(Table::threads, "threads", trace.threads);
  visit(Table::devices, "devices", trace.devices);
  visit(Table::streams, "streams", trace.streams);
  visit(Table::shapes, "shapes", trace.shapes);
  visit(Table::launches, "launches", trace.launches);
  visit(Table::transfers, "transfers", trace.transfers);
  visit(Table::calls, "calls", trace.calls);
  visit(Table::allocations, "allocations", trace.allocations);
  visit(Table::ranges, "ranges", trace.ranges);
  visit(Table::overheads, "overheads", trace.overheads);
  visit(Table::operators, "operators", trace.operators);
  visit(Table::counters, "counters", trace.counters);
  visit(Table::totals, "totals", trace.totals);
  visit(Table::gradients, "gradients", trace.gradients);
}

/// A field that holds an index into `table`.
struct Reference {
  Index& index;
  Table table;
  bool optional = false;  ///< It may be `no_index`.
};

inline Reference text(StringId& id) { return {id, Table::strings}; }

/// Each overload calls `visit` with the row's fields: numbers, spans, and temporaries of `Reference`.
void fields(TraceHost& row, auto& visit) { visit(text(row.source), row.has_timeline); }

void fields(TraceProcess& row, auto& visit) {
  visit(Reference{row.host, Table::hosts}, row.pid, text(row.name));
}

void fields(TraceThread& row, auto& visit) { visit(Reference{row.process, Table::processes}, row.tid); }

void fields(TraceDevice& row, auto& visit) {
  visit(Reference{row.host, Table::hosts}, row.ordinal, text(row.name), text(row.arch), text(row.vendor),
        row.compute_units, row.warp_threads, row.max_warps_per_unit, row.max_blocks_per_unit,
        row.registers_per_unit, row.shared_bytes_per_unit, row.clock_mhz, row.memory_bytes, row.cache_bytes,
        row.bandwidth_bytes_per_s);
}

void fields(TraceStream& row, auto& visit) {
  visit(Reference{row.process, Table::processes}, Reference{row.device, Table::devices}, row.id);
}

void fields(KernelShape& row, auto& visit) {
  visit(text(row.name), text(row.symbol), row.registers, row.accumulator_registers, row.scalar_registers,
        row.shared_bytes, row.local_bytes);
  for (std::size_t axis = 0; axis < 3; ++axis) visit(row.grid[axis], row.block[axis], row.cluster[axis]);
}

void fields(DeviceWork& work, auto& visit) {
  visit(work.span, Reference{work.stream, Table::streams}, Reference{work.call, Table::calls, true},
        Reference{work.op, Table::operators, true}, work.graph);
}

void fields(TraceLaunch& row, auto& visit) {
  fields(row.work, visit);
  visit(Reference{row.shape, Table::shapes});
}

void fields(TraceTransfer& row, auto& visit) {
  fields(row.work, visit);
  visit(row.bytes, row.kind, row.source, row.destination);
}

void fields(TraceCall& row, auto& visit) {
  visit(row.span, Reference{row.thread, Table::threads}, text(row.name), row.kind, row.blocking);
}

void fields(TraceAllocation& row, auto& visit) {
  visit(row.time_ns, row.address, row.bytes, Reference{row.process, Table::processes},
        Reference{row.device, Table::devices, true}, Reference{row.call, Table::calls, true}, row.memory,
        row.is_release);
}

void fields(TraceRange& row, auto& visit) {
  visit(row.span, Reference{row.thread, Table::threads}, text(row.name));
}

void fields(TraceOperator& row, auto& visit) {
  visit(row.span, Reference{row.thread, Table::threads}, text(row.name), text(row.shapes), text(row.types),
        text(row.strides), text(row.values));
}

void fields(TraceCounter& row, auto& visit) {
  visit(Reference{row.launch, Table::launches}, text(row.name), text(row.unit), row.value);
}

void fields(KernelTotal& row, auto& visit) {
  visit(text(row.name), row.calls, row.total_ns, row.min_ns, row.max_ns, row.stddev_ns);
}

void fields(TraceGradient& row, auto& visit) {
  visit(Reference{row.backward, Table::operators}, Reference{row.forward, Table::operators});
}

/// Calls `visit` with each of the row's fields in turn.
template <typename Row, typename Visit>
void for_each_field(Row& row, Visit&& visit) {
  auto each = [&](auto&&... field) { (visit(field), ...); };
  fields(row, each);
}

/// Calls `visit` with each field of type `Field` in the whole trace.
template <typename Field, typename Visit>
void for_each(Trace& trace, const Visit& visit) {
  for_each_table(trace, [&](Table /*table*/, const char* /*name*/, auto& rows) {
    for (auto& row : rows) {
      for_each_field(row, [&]<typename Actual>(Actual& field) {
        if constexpr (std::is_same_v<Actual, Field>) visit(field);
      });
    }
  });
}

/// The number of rows in each table.
class Sizes {
 public:
  explicit Sizes(const Trace& trace) : rows_{static_cast<Index>(trace.strings.size())} {
    for_each_table(trace, [&](Table table, const char* /*name*/, const auto& rows) {
      rows_.at(static_cast<std::size_t>(table)) = static_cast<Index>(rows.size());
    });
  }

  Index operator[](Table table) const { return rows_[static_cast<std::size_t>(table)]; }

 private:
  std::array<Index, table_count> rows_;
};

}  // namespace warpsmith::schema
