#include "report/html/page.hpp"

#include <fmt/core.h>

#include <array>

#include "base/embedded_file.hpp"
#include "base/text/printable.hpp"

namespace warpsmith {
namespace {

constexpr EmbeddedFile assets[] = {
#include "page_files.inc"
};

std::string assets_ending_in(std::string_view extension) {
  std::string text;
  for (const EmbeddedFile& asset : assets) {
    if (asset.name.ends_with(extension)) text += asset.text;
  }
  return text;
}

/// A cell that may be long is left to wrap.
std::string cell_html(const Cell& cell, Align align) {
  constexpr std::size_t longest_unbroken = 32;
  std::string classes(tone_class(cell.tone));
  if (align == Align::right) classes += " number";
  if (display_width(cell.text) > longest_unbroken) classes += " long";
  return fmt::format(R"(<td class="{}">{}</td>)", classes, escape_html(cell.text));
}

std::string table_html(const Table& table, bool is_sortable) {
  if (table.rows.empty()) return {};
  std::string html = fmt::format(R"(<div class="{}"><div class="scroll"><table><thead><tr>)",
                                 is_sortable ? "data" : "fixed");
  for (const Column& column : table.columns) {
    const std::string title = escape_html(column.title);
    html += fmt::format(R"(<th class="{}">{}</th>)", column.align == Align::right ? "number" : "words",
                        is_sortable ? "<button>" + title + "</button>" : title);
  }
  html += "</tr></thead><tbody>\n";
  for (const std::vector<Cell>& row : table.rows) {
    html += "<tr>";
    for (std::size_t i = 0; i < table.columns.size(); ++i)
      html += cell_html(i < row.size() ? row[i] : Cell{}, table.columns[i].align);
    html += "</tr>\n";
  }
  return html + "</tbody></table></div></div>\n";
}

}  // namespace

Page::Page(std::string_view command, const Cell& conclusion, const std::vector<Cell>& lines)
    : title_(escape_html(fmt::format("{} - warpsmith {}", excerpt(conclusion.text, 100), command))),
      body_(fmt::format(
          R"(<nav><span><b>Warpsmith</b> {}</span><button id="theme">Light or dark</button></nav>)"
          "\n<header class=\"{}\"><h1>{}</h1>\n{}</header>\n",
          escape_html(command), tone_class(conclusion.tone), escape_html(conclusion.text),
          paragraphs(lines))) {}

void Page::section(std::string_view title, const std::string& html) {
  if (html.empty()) return;
  body_ +=
      "<section>" + (title.empty() ? "" : "<h2>" + escape_html(title) + "</h2>\n") + html + "</section>\n";
}

std::string Page::html() const {
  return fmt::format(R"(<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
      content="default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'">
<title>{}</title>
<style>
{}</style>
<script>
{}</script>
</head>
<body>
{}</body>
</html>
)",
                     title_, assets_ending_in(".css"), assets_ending_in(".js"), body_);
}

std::string_view tone_class(Tone tone) {
  constexpr std::array<std::string_view, 6> classes{"plain", "strong", "faint", "good", "caution", "bad"};
  return classes.at(static_cast<std::size_t>(tone));
}

std::string paragraphs(const std::vector<Cell>& lines) {
  std::string html;
  for (const Cell& line : lines) {
    if (!line.text.empty())
      html += fmt::format("<p class=\"{}\">{}</p>\n", tone_class(line.tone), escape_html(line.text));
  }
  return html;
}

std::string data_table(const Table& table) { return table_html(table, true); }
std::string fixed_table(const Table& table) { return table_html(table, false); }

std::string figure(const Drawing& drawing) { return "<figure>" + to_svg(drawing) + "</figure>\n"; }

std::string command_box(std::string_view command) {
  return R"(<div class="command"><code>)" + escape_html(command) + "</code><button>Copy</button></div>\n";
}

}  // namespace warpsmith
