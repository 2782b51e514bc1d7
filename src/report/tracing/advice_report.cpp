#include "report/tracing/advice_report.hpp"

#include <fmt/core.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "base/text/printable.hpp"
#include "base/text/strings.hpp"
#include "report/html/page.hpp"
#include "report/table.hpp"

namespace warpsmith {
namespace {

constexpr std::size_t page_columns = 100;
constexpr std::size_t most_in_full = 5;

/// For a terminal. The first line starts with `lead`, and the others with as many blanks.
std::string wrapped(const std::string& lead, std::string_view prose, std::size_t width) {
  const std::string safe = printable(prose);
  std::string text = lead;
  std::size_t column = lead.size();
  for (const std::string_view word : split(safe, ' ')) {
    if (column > lead.size() && column + 1 + display_width(word) > width) {
      text += '\n' + std::string(lead.size(), ' ');
      column = lead.size();
    } else if (column > lead.size()) {
      text += ' ';
      ++column;
    }
    text += word;
    column += display_width(word);
  }
  return text + '\n';
}

std::string painted(std::string_view lines, Tone tone, bool colour) {
  std::string text;
  for (const std::string_view line : split(lines.substr(0, lines.size() - 1), '\n'))
    text += render_line({std::string(line), tone}, Format::text, colour) + '\n';
  return text;
}

std::string gain_text(const Recommendation& one) {
  if (one.recoverable_ns <= 0) return {};
  return fmt::format("Speed-up: {}x to {}x. Recoverable: {} of {}.", format_number(one.speedup_low),
                     format_number(one.speedup_high), format_duration(one.recoverable_ns),
                     format_duration(one.out_of_ns));
}

Tone tone_of(Priority priority) {
  constexpr std::array tones{Tone::bad, Tone::caution, Tone::strong};
  return tones.at(static_cast<std::size_t>(priority));
}

Cell title(std::size_t index, const Recommendation& one) {
  return {fmt::format("{}. {} ({}): {}", index + 1, name(one.priority), one.id, one.issue),
          tone_of(one.priority)};
}

std::string text_details(const Recommendation& one, bool colour, std::size_t width) {
  std::string text;
  for (const std::string& prose : {one.evidence, one.suggestion}) {
    if (!prose.empty()) text += wrapped("   ", prose, width);
  }
  for (const std::string& action : one.actions) text += wrapped("   - ", action, width);
  for (const NextCommand& command : one.commands) {
    text += painted(wrapped("   ", command.description + ":", width), Tone::faint, colour) + "     " +
            printable(command.full_command) + "\n";
  }
  return text;
}

std::string markdown_details(const Recommendation& one) {
  const auto escaped = [](const std::string& prose) { return render_line({prose}, Format::markdown); };
  std::string text = "\n" + escaped(one.evidence) + "\n\n" + escaped(one.suggestion) + "\n";
  if (!one.actions.empty()) text += '\n';
  for (const std::string& action : one.actions) text += "- " + escaped(action) + "\n";
  // Indented code has no fence that a name could close.
  for (const NextCommand& command : one.commands) {
    text += "\n" + escaped(command.description) + ":\n\n    " + printable(command.full_command) + "\n";
  }
  return text;
}

}  // namespace

Json recommendations_json(const std::vector<Recommendation>& recommendations) {
  const auto rounded = [](double speedup) { return std::round(speedup * 1000) / 1000; };
  Json list = Json::array();
  for (const Recommendation& one : recommendations) {
    Json commands = Json::array();
    for (const NextCommand& command : one.commands) {
      commands.push_back({{"description", command.description}, {"full_command", command.full_command}});
    }
    list.push_back(
        {{"id", one.id},
         {"priority", name(one.priority)},
         {"category", one.category},
         {"issue", one.issue},
         {"evidence", one.evidence},
         {"suggestion", one.suggestion},
         {"actions", one.actions},
         {"commands", std::move(commands)},
         {"kernels", one.kernels},
         {"recoverable_ns", std::llround(one.recoverable_ns)},
         {"estimated_speedup", {{"low", rounded(one.speedup_low)}, {"high", rounded(one.speedup_high)}}}});
  }
  return list;
}

std::vector<std::string> render_recommendations(const std::vector<Recommendation>& recommendations,
                                                Format format, bool colour, std::size_t width) {
  const bool markdown = format == Format::markdown;
  std::vector<std::string> parts;
  for (std::size_t i = 0; i < recommendations.size(); ++i) {
    const Recommendation& one = recommendations[i];
    const Cell heading = title(i, one);
    std::string text = width > 0 ? painted(wrapped("", heading.text, width), heading.tone, colour)
                                 : (markdown ? "### " : "") + render_line(heading, format, colour) + "\n";
    if (const std::string gain = gain_text(one); !gain.empty())
      text += (markdown ? "\n" : "   ") + gain + "\n";
    if (markdown) {
      text += markdown_details(one);
    } else if (i < most_in_full || one.priority != Priority::info) {
      text += text_details(one, colour, width == 0 ? page_columns : std::min(width, page_columns));
    }
    parts.push_back(std::move(text));
  }
  return parts;
}

std::string recommendations_html(const std::vector<Recommendation>& recommendations) {
  std::string html;
  for (const Recommendation& one : recommendations) {
    html += fmt::format(
        R"(<article><h3><span class="badge {}">{}</span>{} <span class="faint">{}</span></h3>)",
        tone_class(tone_of(one.priority)), name(one.priority), escape_html(one.issue), escape_html(one.id));
    html += paragraphs({{gain_text(one), Tone::strong}, {one.evidence}, {one.suggestion}}) + "<ul>";
    for (const std::string& action : one.actions) html += "<li>" + escape_html(action) + "</li>";
    html += "</ul>";
    for (const NextCommand& command : one.commands)
      html += paragraphs({{command.description + ":", Tone::faint}}) + command_box(command.full_command);
    html += "</article>\n";
  }
  return html;
}

std::vector<Cell> conclusion_lines(const Recommendation& first) {
  return {{first.issue, tone_of(first.priority)}, {gain_text(first), Tone::strong}};
}

}  // namespace warpsmith
