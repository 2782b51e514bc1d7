// cutlass_profiler's CSV, as a file or at the end of its output.
#include <fmt/core.h>

#include <algorithm>

#include "base/text/strings.hpp"
#include "results/readers/readers.hpp"
#include "results/readers/scan.hpp"

namespace warpsmith {
namespace {

bool is_header(const std::vector<std::string>& columns) {
  return has_column(columns, "operation") && has_column(columns, "disposition") &&
         has_column(columns, "runtime");
}

/// The rest are measurements, or follow from the operation's name.
bool describes_problem(const std::string& column) {
  const auto starts = [&](std::string_view head) { return column.starts_with(head); };
  return !starts("cta") && !starts("warps") && !starts("inst") && !starts("runtime") &&
         !has_column(
             {"", "problem", "provider", "operation", "disposition", "status", "splitkslices", "opclass",
              "stages", "mincc", "maxcc", "bytes", "flops", "flops/byte", "gb/s", "gflops"},
             column);
}

Status status_of(const std::string& disposition) {
  if (disposition == "incorrect") return Status::wrong;
  if (disposition == "failed") return Status::failed;
  return disposition == "not_supported" || disposition == "invalid_problem" ? Status::unsupported
                                                                            : Status::ok;
}

Record record_of(const TableRow& row) {
  const std::string disposition = to_lower(row.text("disposition"));
  const std::string slices = row.key_text("splitkslices");
  Record record{.instance = row.text("operation"),
                .split = slices.empty() || slices == "1" ? "" : "SplitK " + slices,
                .status = status_of(disposition)};
  if (record.status != Status::ok) record.reason = disposition;
  if (const std::string provider = row.text("provider"); !provider.empty() && to_lower(provider) != "cutlass")
    record.instance += " by " + provider;
  // The user's tags come before "Problem", and name the run.
  const auto problem = std::ranges::find(row.columns, "problem");
  const auto first = problem < std::ranges::find(row.columns, "operation") ? problem : row.columns.begin();
  for (auto column = first; column != row.columns.end(); ++column) {
    if (describes_problem(*column)) record.fields[*column] = row.key_text(*column);
  }
  if (has_column(row.columns, "m")) {
    record.label = fmt::format("{} {} {}x{}x{}", row.text("a"), row.text("b"), row.key_text("m"),
                               row.key_text("n"), row.key_text("k"));
  }
  set_measurement(record, row.number("runtime", 1e6), row.number("gflops", 1e-3), Status::unsupported);
  return record;
}

}  // namespace

std::optional<Run> read_cutlass_profiler(std::string_view text, const std::string& name) {
  Run run{.name = name, .format = "cutlass_profiler"};
  const auto add = [&](const TableRow& row) { run.records.push_back(record_of(row)); };
  return for_each_row(text, name, is_header, add) ? std::optional(std::move(run)) : std::nullopt;
}

}  // namespace warpsmith
