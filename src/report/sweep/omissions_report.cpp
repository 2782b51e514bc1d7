#include "report/sweep/omissions_report.hpp"

#include "base/text/strings.hpp"

namespace warpsmith {
namespace {

/// Every row of a CSV table repeats them.
constexpr std::size_t most_lines_in_a_cell = 10;

std::vector<Cell> cautions(const std::vector<std::string>& sentences) {
  std::vector<Cell> lines;
  lines.reserve(sentences.size());
  for (const std::string& sentence : sentences) lines.push_back({sentence, Tone::caution});
  return lines;
}

}  // namespace

std::vector<Cell> incomplete_lines(const std::vector<std::string>& sentences) {
  std::vector<Cell> lines = cautions(sentences);
  if (!lines.empty()) lines.front() = {"INCOMPLETE: " + sentences.front(), Tone::bad};
  return lines;
}

std::vector<Cell> omission_lines(const Omissions& omissions) {
  return omissions.is_complete() ? cautions(describe(omissions)) : incomplete_lines(describe(omissions));
}

std::string closing_block(const std::vector<Cell>& lines, Format format, bool colour) {
  std::string block = lines.empty() ? "" : "\n";
  for (const Cell& line : lines)
    block += (format == Format::markdown ? "- " : "") + render_line(line, format, colour) + '\n';
  return block;
}

void add_omission_columns(Table& table, const std::vector<std::string>& sentences, bool is_complete) {
  if (sentences.empty()) return;
  if (table.rows.empty()) table.rows.emplace_back();
  const std::string text = join(sentences, ". ");
  for (std::vector<Cell>& row : table.rows) {
    row.resize(table.columns.size());
    row.insert(row.end(), {Cell{is_complete ? "true" : "false"}, Cell{text}});
  }
  table.columns.insert(table.columns.end(), {Column{complete_column}, Column{omissions_column}});
}

std::string render_table(Table table, const Omissions& omissions, Format format, bool colour) {
  if (format != Format::csv)
    return render_table(table, format, colour) + closing_block(omission_lines(omissions), format, colour);
  add_omission_columns(table, describe(omissions, most_lines_in_a_cell), omissions.is_complete());
  return render_table(table, format);
}

}  // namespace warpsmith
