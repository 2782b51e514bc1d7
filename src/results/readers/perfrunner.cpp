// The CSV files of rocMLIR's perfRunner, and those that `--format perfrunner` writes.
#include <algorithm>

#include "base/text/csv.hpp"
#include "base/text/strings.hpp"
#include "results/readers/readers.hpp"
#include "results/readers/scan.hpp"

namespace warpsmith {
namespace {

bool is_rate(const std::string& column) { return contains(column, "tflops"); }

bool is_perfrunner_header(const std::vector<std::string>& columns) {
  return std::ranges::any_of(columns, is_rate) &&
         (has_column(columns, "datatype") || has_column(columns, "chip"));
}

/// "MIOpen TFlops (no MLIR Kernels)" is MIOpen's, and a bare "TFlops" is the only provider's.
std::string provider_of(const std::string& title) {
  const std::size_t at = std::min(to_lower(title).find("tflops"), title.size());
  const std::string rest = title.substr(std::min(at + 6, title.size()));
  return squeezed(title.substr(0, at) + (contains(to_lower(rest), "no mlir") ? "" : rest));
}

/// A library that a ratio's column divides by.
bool is_vendor(const TableRow& row, const std::string& provider) {
  const std::string key = column_key(provider);
  return !contains(key, "mlir") && std::ranges::any_of(row.columns, [&](const std::string& column) {
    return column.ends_with("/" + key);
  });
}

std::string perfrunner_label(const TableRow& row) {
  const auto cell = [&](const char* column) { return row.key_text(column); };
  if (!cell("problem").empty()) return cell("problem");
  if (!cell("direction").empty()) {
    return join({cell("direction"), cell("datatype"), cell("inputlayout"),
                 join({cell("n"), cell("c"), cell("h"), cell("w")}, "x"), "k" + cell("k"),
                 cell("y") + "x" + cell("x"), "s" + cell("strideh")},
                " ");
  }
  if (cell("m").empty()) return {};
  const auto letter = [&](const char* column) { return cell(column) == "true" ? 'T' : 'N'; };
  return cell("datatype") + ' ' + letter("transa") + letter("transb") + ' ' +
         join({cell("g"), cell("m"), cell("n"), cell("k")}, "x");
}

void add_perfrunner_row(Run& run, const TableRow& row) {
  if (row.key_text(complete_column) == "false") run.omissions = {row.text(omissions_column)};
  Record shared{.label = perfrunner_label(row), .config = row.text("perfconfig")};
  for (const std::string& column : row.columns) {
    if (has_column({"chip", "numcu", "numchiplets"}, column)) {
      add_fact(run, column, row.key_text(column));
    } else if (!is_rate(column) && !contains(column, "/") && !row.text(column).empty() &&
               !has_column(
                   {"", "unnamed:0", "perfconfig", "ldsbankconflict", omissions_column, complete_column},
                   column)) {
      shared.fields[column] = row.key_text(column);
    }
  }
  for (std::size_t i = 0; i < row.columns.size(); ++i) {
    if (!is_rate(row.columns[i])) continue;
    Record& record = run.records.emplace_back(shared);
    record.instance = provider_of(row.titles[i]);
    record.is_vendor = is_vendor(row, record.instance);
    set_measurement(record, std::nullopt, row.number(row.columns[i]), Status::failed);
  }
}

}  // namespace

std::optional<Run> read_perfrunner(std::string_view text, const std::string& name) {
  Run run{.name = name, .format = "perfRunner", .judges_rates = true};
  const auto add = [&](const TableRow& row) { add_perfrunner_row(run, row); };
  return for_each_row(text, name, is_perfrunner_header, add) ? std::optional(std::move(run)) : std::nullopt;
}

}  // namespace warpsmith
