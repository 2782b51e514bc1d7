// What rocblas-bench and hipblaslt-bench print, and hipBLASLt's tuning files.
#include <algorithm>
#include <cmath>

#include "base/error.hpp"
#include "base/text/strings.hpp"
#include "results/readers/readers.hpp"
#include "results/readers/scan.hpp"

namespace warpsmith {
namespace {

/// The rounding of the coarsest type, whose fraction has two bits, explains no more.
constexpr double most_norm_error = 0.25;

bool is_blas_header(const std::vector<std::string>& columns) {
  return has_column(columns, "us") &&
         (has_column(columns, "rocblasgflops") || has_column(columns, "hipblasltgflops"));
}

bool is_method(const std::string& column) {
  return has_column({"colditers", "hotiters", "rotatingbuffer", "flush", "usegputimer", "gcnarchname", "cus"},
                    column);
}

/// A measurement, or the solution that was chosen and how its tiles fill the GPU: none is part of the
/// problem.
bool is_outcome(const std::string& column) {
  const auto has = [&](std::string_view part) { return contains(column, part); };
  return has("gflops") || has("gb/s") || has("freq") || has("mclk") || has("normerror") || has("solution") ||
         has("efficiency") || has("gran") || has("tilesper") || has("numcu") || has("memread") ||
         has("memwrite") ||
         has_column({"", "us", "cpuus", "atol", "rtol", "kernelname", "splitk", "wgm"}, column);
}

std::string blas_label(const TableRow& row) {
  const std::string batch = row.key_text("batchcount");
  const std::string type = row.text("atype").empty() ? row.text("dtype") : row.text("atype");
  return squeezed(fmt::format("{} {} {}{} {}{}x{}x{}", row.text("function"), type, row.text("transa"),
                              row.text("transb"), batch.empty() || batch == "1" ? "" : batch + "x",
                              row.key_text("m"), row.key_text("n"), row.key_text("k")));
}

/// rocblas-bench numbers them: "norm_error_1". One that is not finite stands for all.
std::optional<double> largest_norm_error(const TableRow& row) {
  std::optional<double> largest;
  for (const std::string& column : row.columns) {
    if (!column.starts_with("normerror")) continue;
    const std::optional<double> error = parse_real(row.key_text(column));
    if (error && !std::isfinite(*error)) return error;
    largest = std::max(largest, error);
  }
  return largest;
}

void add_blas_row(Run& run, const TableRow& row) {
  const bool is_rocblas = has_column(row.columns, "rocblasgflops");
  run.format = is_rocblas ? "rocblas-bench" : "hipblaslt-bench";
  Record record{.label = blas_label(row), .config = row.text("solutionindex")};
  for (const std::string& column : row.columns) {
    if (is_method(column)) add_fact(run, column, row.text(column));
    if (!is_method(column) && !is_outcome(column)) record.fields[column] = row.key_text(column);
  }
  record.norm_error = largest_norm_error(row);
  if (row.text("atol") == "failed" || !std::isfinite(record.norm_error.value_or(0))) {
    record.status = Status::wrong;
    record.reason = "its verification failed";
  }
  judge_norm_error(record, most_norm_error);
  set_measurement(record, row.number("us", 1e3),
                  row.number(is_rocblas ? "rocblasgflops" : "hipblasltgflops", 1e-3), Status::failed);
  // The winner stands for all the solutions that were tried above it.
  while (row.follows_winner && !run.records.empty() && run.records.back().fields == record.fields)
    run.records.pop_back();
  run.records.push_back(std::move(record));
}

}  // namespace

void judge_norm_error(Record& record, double limit) {
  if (record.status != Status::ok || !record.norm_error || *record.norm_error <= limit) return;
  record.status = Status::wrong;
  record.reason = fmt::format("its norm_error of {:.3g} is above {:.3g}", *record.norm_error, limit);
}

std::optional<Run> read_blas_bench(std::string_view text, const std::string& name) {
  Run run{.name = name, .format = "rocblas-bench"};
  if (!for_each_row(text, name, is_blas_header, [&](const TableRow& row) { add_blas_row(run, row); }))
    return std::nullopt;
  for (const std::string_view line : split(text, '\n')) {
    if (line.starts_with("Device ID")) add_fact(run, "device", squeezed(text_after(line, ":").value_or("")));
    if (contains(to_lower(line), "version:"))
      add_fact(run, to_lower(text_before(line, ":")), squeezed(*text_after(line, ":")));
  }
  return run;
}

}  // namespace warpsmith
