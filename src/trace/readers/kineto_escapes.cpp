#include "trace/readers/kineto_escapes.hpp"

#include <algorithm>
#include <cctype>

#include "base/text/strings.hpp"

namespace warpsmith {
namespace {

constexpr std::size_t nowhere = std::string_view::npos;

std::string_view after_blanks(std::string_view text) {
  return text.substr(std::min(text.find_first_not_of(" \t\r\n"), text.size()));
}

bool starts_with_one_of(std::string_view text, std::string_view marks) {
  return !text.empty() && contains(marks, text.substr(0, 1));
}

/// The first quote in `text` that `is_last` accepts, given what follows it.
template <typename IsLast>
std::size_t closing_quote(std::string_view text, const IsLast& is_last) {
  std::size_t at = text.find('"');
  while (at != nowhere && !is_last(after_blanks(text.substr(at + 1)))) at = text.find('"', at + 1);
  return at;
}

/// A name can hold anything, JSON included, but Kineto always writes the `pid` after it.
std::size_t end_of_name(std::string_view text) {
  const std::size_t end = closing_quote(text, [](std::string_view rest) {
    return rest.starts_with(',') && after_blanks(rest.substr(1)).starts_with("\"pid\"");
  });
  // Events of other kinds have their name first.
  return contains(text.substr(0, end), "\"ph\"") ? nowhere : end;
}

/// The length of the valid escape that `text` starts with, or 0. Surrogates are not taken, since a lone one
/// is an error.
std::size_t escape_length(std::string_view text) {
  if (!text.starts_with('\\')) return 0;
  if (starts_with_one_of(text.substr(1), "\"\\/bfnrt")) return 2;
  const auto is_hex = [](unsigned char c) { return std::isxdigit(c) != 0; };
  const bool is_code = text.size() >= 6 && text[1] == 'u' && std::ranges::all_of(text.substr(2, 4), is_hex);
  return is_code && text[2] != 'd' && text[2] != 'D' ? 6 : 0;
}

void append_string(std::string& out, std::string_view content) {
  out += '"';
  while (!content.empty()) {
    const std::size_t escape = escape_length(content);
    if (escape > 0) {
      out += content.substr(0, escape);
    } else {
      if (starts_with_one_of(content, "\"\\")) out += '\\';
      // Zeros are what a crash leaves, and stay an error.
      out += content[0] != 0 && static_cast<unsigned char>(content[0]) < ' ' ? ' ' : content[0];
    }
    content.remove_prefix(std::max<std::size_t>(escape, 1));
  }
  out += '"';
}

}  // namespace

std::string with_escapes(std::string_view text) {
  std::string out;
  std::string brackets;
  std::string_view key;
  bool is_after_colon = false;
  bool is_in_arguments = false;
  bool has_sought_name = false;
  while (!text.empty()) {
    const char c = text.front();
    text.remove_prefix(1);
    if (c != '"') {
      if (is_after_colon && (c == ',' || c == '}')) out += "null";
      if (c == '{' || c == '[') brackets += c;
      if ((c == '}' || c == ']') && !brackets.empty()) brackets.pop_back();
      if (std::isspace(static_cast<unsigned char>(c)) == 0) is_after_colon = c == ':';
      out += c;
      continue;
    }
    const bool is_value = std::exchange(is_after_colon, false) || brackets.ends_with('[');
    std::size_t end = nowhere;
    if (is_value && key == "name" && !std::exchange(has_sought_name, true)) end = end_of_name(text);
    if (end == nowhere) {
      // Elsewhere a stray quote is more likely a lost comma, and to take it as text would swallow a member.
      const bool may_hold_quotes = is_value && (is_in_arguments || key == "traceName");
      end = closing_quote(
          text, [&](std::string_view rest) { return !may_hold_quotes || starts_with_one_of(rest, ",]}"); });
    }
    if (end == nowhere) return out + '"' + std::string(text);
    append_string(out, text.substr(0, end));
    if (!is_value) key = text.substr(0, end);
    is_in_arguments |= key == "args";
    text.remove_prefix(end + 1);
  }
  return out;
}

}  // namespace warpsmith
