// A table with M, N and K columns. Each row becomes the flags of a GEMM line.
#include <algorithm>
#include <cctype>

#include "base/error.hpp"
#include "base/text/printable.hpp"
#include "base/text/strings.hpp"
#include "problem/dialects.hpp"

namespace warpsmith {
namespace {

bool has_column(const std::vector<std::string>& columns, Flags::Names names) {
  return std::ranges::any_of(columns,
                             [names](const std::string& column) { return is_one_of(column, names); });
}

/// The flag that a column stands for; empty for one that does not describe the work, such as a name or a
/// time.
std::string flag_of(const CsvTable& table, const std::string& column) {
  if (column == "b" && !has_column(table.columns, {"a"})) return "g";  // Beside A, it is a matrix.
  if (is_one_of(column, {"g", "batch", "batches", "batchcount", "batchsize"})) return "g";
  const Flags::Names input_types{"qdtype",     "qdtypea", "qdtypew",  "indtype",
                                 "inputdtype", "intype",  "inputtype"};
  const Flags::Names output_types{"outtype", "outdtype", "outdatatype", "outputtype", "outputdtype", "otype"};
  if (is_one_of(column, input_types)) return "t";
  if (is_one_of(column, output_types)) return "out_datatype";
  if (is_one_of(column, {"t", "type", "dtype", "datatype", "precision"})) {
    // Beside a quantised type, it is that of the result.
    if (!has_column(table.columns, input_types)) return "t";
    return has_column(table.columns, output_types) ? "" : "out_datatype";
  }
  if (is_one_of(column, {"transposea", "transposeb"})) return std::string("trans") + column.back();
  if (is_one_of(column, {"stridea", "strideb", "stridec", "strided"}))
    return std::string("stride_") + column.back();
  if (is_one_of(column, {"count", "calls"})) return "count";
  const bool same =
      is_one_of(column, {"m",      "n",          "k",          "transa",  "transb",      "transc", "transo",
                         "layout", "alpha",      "beta",       "lda",     "ldb",         "ldc",    "ldd",
                         "bias",   "activation", "scaledgemm", "scaleab", "bpreshuffle", "o"});
  return same ? column : "";
}

bool is_header(const std::vector<std::string>& columns) {
  return has_column(columns, {"m"}) && has_column(columns, {"n"}) && has_column(columns, {"k"});
}

/// Whether a cell that does not describe the work is one of `labels`.
bool has_label(const CsvTable& table, const CsvRow& row, Flags::Names labels) {
  for (std::size_t i = 0; i < std::min(row.cells.size(), table.columns.size()); ++i) {
    std::string_view cell = row.cells[i];
    if (cell.ends_with(':')) cell.remove_suffix(1);
    if (flag_of(table, table.columns[i]).empty() && is_one_of(column_key(cell), labels)) return true;
  }
  return false;
}

/// A lone "#" names a column, and "#12" in a column of labels numbers its row.
bool is_comment(const CsvTable& table, const CsvRow& row) {
  if (!row.text.starts_with('#')) return false;
  // What a spreadsheet leaves of a formula that failed is damage.
  if (!row.cells.empty() &&
      is_one_of(row.cells[0], {"#VALUE!", "#REF!", "#DIV/0!", "#NUM!", "#NAME?", "#N/A"}))
    return false;
  if (row.cells.size() <= 3) return true;  // It has no room for a label and three sizes.
  const char second = row.text[1];
  const bool is_numbered = std::isdigit(static_cast<unsigned char>(second)) != 0;
  return second != table.rows.separator() && !(is_numbered && flag_of(table, table.columns.front()).empty());
}

/// Nobody writes a size of 1 as "1.000", so that is not read as one even where other numbers have a point.
char mark_for_sizes(const CsvTable& table) { return table.decimal_mark == ',' ? ',' : '\0'; }

void add_cell(Flags& flags, const std::string& flag, std::string cell, const CsvTable& table) {
  if (flag == "layout") {
    const std::string layout = to_lower(cell);
    if (!is_one_of(layout, {"nn", "nt", "tn", "tt"})) {
      fail(ErrorKind::bad_input, "a layout is NN, NT, TN or TT, not '{}'", excerpt(cell));
    }
    flags.add("transa", layout.substr(0, 1));
    flags.add("transb", layout.substr(1));
    return;
  }
  if (flag == "alpha" || flag == "beta") {
    if (table.rows.separator() != ',') std::ranges::replace(cell, ',', '.');
  } else if (const std::optional<std::int64_t> number =
                 parse_spreadsheet_integer(cell, mark_for_sizes(table))) {
    cell = std::to_string(*number);
  }
  flags.add(flag, cell);
}

}  // namespace

std::optional<CsvTable> find_gemm_table(std::string_view text) {
  return find_csv_table(text, [](const CsvTable& table) { return is_header(table.columns); });
}

std::vector<std::string> unread_columns(const CsvTable& table) {
  std::vector<std::string> unread = table.header;
  std::erase_if(unread, [&](const std::string& written) {
    const std::string column = column_key(written);
    return !flag_of(table, column).empty() ||
           is_one_of(column, {"", "id", "name", "label", "layer", "model", "note", "comment"});
  });
  return unread;
}

std::optional<GemmRows::Sizes> GemmRows::sizes_in(const CsvRow& row) const {
  Sizes sizes{};
  for (std::size_t axis = 0; const char* column : {"m", "n", "k"}) {
    const auto at =
        static_cast<std::size_t>(std::ranges::find(table_->columns, column) - table_->columns.begin());
    if (at >= row.cells.size()) return std::nullopt;
    std::string_view cell = row.cells[at];
    if (at == 0 && cell.starts_with('#')) cell = trim(cell.substr(1));
    const std::optional<std::int64_t> size = parse_spreadsheet_integer(cell, mark_for_sizes(*table_));
    if (!size) return std::nullopt;
    sizes.at(axis++) = *size;
  }
  return sizes;
}

/// A layer can be named "sum" too. A row is a total only if no size is less than that of the row above.
bool GemmRows::is_passed_over(const CsvRow& row, const std::optional<Sizes>& sizes) const {
  const bool is_total = has_label(*table_, row, {"total", "totals", "subtotal", "grandtotal", "sum"});
  const bool is_mean = has_label(*table_, row, {"average", "geomean"});
  if (!sizes) return is_total || is_mean || is_comment(*table_, row);
  if (is_comment(*table_, row)) fail(ErrorKind::unsupported, "a row that is commented out");
  if (above_ && (is_mean || (is_total && std::ranges::equal(*sizes, *above_, std::greater_equal()))))
    fail(ErrorKind::unsupported, "a total or an average; if it is a problem, give it another label");
  return false;
}

std::optional<ListEntry> GemmRows::read(const CsvRow& row) {
  CsvTable& table = *table_;
  const std::optional<Sizes> sizes = sizes_in(row);
  if (is_passed_over(row, sizes)) return std::nullopt;
  std::vector<std::string> keys(row.cells.size());
  std::ranges::transform(row.cells, keys.begin(), column_key);
  if (is_header(keys)) {
    table.header = row.cells;
    table.columns = std::move(keys);
    return std::nullopt;
  }
  if (has_column(table.columns, {"rocblasgflops", "hipblasltgflops", "operationkind"})) {
    fail(ErrorKind::bad_input, "this is a column-major benchmark's output; give its commands instead");
  }
  Flags flags;
  for (std::size_t i = 0; i < row.cells.size(); ++i) {
    if (row.cells[i].empty()) continue;
    if (i >= table.columns.size()) {
      fail(ErrorKind::bad_input, "the row has more cells than the header's {}", table.columns.size());
    }
    const std::string flag = flag_of(table, table.columns[i]);
    if (!flag.empty()) add_cell(flags, flag, row.cells[i], table);
  }
  const std::int64_t count = read_count(flags, {"count"});
  flags.ignore_if_off({"scaleab", "bpreshuffle"});
  ListEntry entry = read_gemm(std::move(flags), *sweep_);
  above_ = sizes;
  entry.count = count;
  return entry;
}

}  // namespace warpsmith
