#include "report/format.hpp"

#include <algorithm>
#include <array>

#include "base/error.hpp"
#include "base/files/files.hpp"
#include "base/text/printable.hpp"
#include "base/text/strings.hpp"

namespace warpsmith {
namespace {

constexpr std::array<std::string_view, 6> names{"text", "json", "csv", "markdown", "html", "perfrunner"};

std::optional<Format> parse_format(std::string_view text) {
  const std::string lower = to_lower(text);
  if (lower == "txt") return Format::text;
  if (lower == "md") return Format::markdown;
  if (lower == "htm" || lower == "webview") return Format::html;
  const auto* const found = std::ranges::find(names, lower);
  if (found == names.end()) return std::nullopt;
  return static_cast<Format>(found - names.begin());
}

}  // namespace

std::string_view name(Format format) { return names.at(static_cast<std::size_t>(format)); }

std::string format_names(const std::vector<Format>& formats) {
  std::vector<std::string> parts(formats.size());
  std::ranges::transform(formats, parts.begin(), [](Format format) { return name(format); });
  return join(parts, ", ");
}

std::optional<Format> format_of_file(const std::string& path) {
  const std::string extension = Path(path).extension();
  return extension.empty() ? std::nullopt : parse_format(extension.substr(1));
}

Format choose_format(std::string_view requested, const std::string& path, const std::vector<Format>& allowed,
                     Format fallback) {
  std::optional<Format> format = parse_format(requested);
  if (requested.empty()) {
    format = format_of_file(path).value_or(fallback);
    if (format == Format::csv && fallback == Format::perfrunner) format = fallback;  // It is a CSV too.
  }
  if (!format || std::ranges::find(allowed, *format) == allowed.end()) {
    fail(ErrorKind::bad_input, "this command cannot write '{}'; --format takes {}",
         format ? std::string(name(*format)) : excerpt(requested), format_names(allowed));
  }
  return *format;
}

}  // namespace warpsmith
