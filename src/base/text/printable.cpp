#include "base/text/printable.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <boost/nowide/utf/utf.hpp>
#include <optional>

namespace warpsmith {
namespace {

/// Takes the first character off `text`. Nothing, and one byte is taken, if it is not valid UTF-8.
std::optional<char32_t> take_character(std::string_view& text) {
  namespace utf = boost::nowide::utf;
  auto end = text.begin();
  const utf::code_point code = utf::utf_traits<char>::decode(end, text.end());
  const bool is_valid = code != utf::illegal && code != utf::incomplete;
  text.remove_prefix(is_valid ? end - text.begin() : 1);
  return is_valid ? std::optional<char32_t>(code) : std::nullopt;
}

/// Control characters, and the marks that break lines or reverse the direction of text.
bool steers_terminal(char32_t code) {
  return code < 0x20 || (code >= 0x7F && code < 0xA0) || (code >= 0x2028 && code <= 0x202E) ||
         (code >= 0x2066 && code <= 0x2069);
}

}  // namespace

std::string printable(std::string_view text) {
  std::string shown;
  while (!text.empty()) {
    std::string_view bytes = text;
    const auto code = take_character(text);
    bytes.remove_suffix(text.size());
    if (code && !steers_terminal(*code)) {
      shown += bytes;
    } else {
      for (const unsigned char byte : bytes) shown += fmt::format("\\x{:02x}", byte);
    }
  }
  return shown;
}

std::u32string code_points(std::string_view text) {
  std::u32string codes;
  while (!text.empty()) codes += take_character(text).value_or(U'?');
  return codes;
}

std::string_view first_characters(std::string_view text, std::size_t count) {
  std::string_view rest = text;
  for (; count > 0 && !rest.empty(); --count) take_character(rest);
  return text.substr(0, text.size() - rest.size());
}

std::string excerpt(std::string_view text, std::size_t width) {
  std::string shown = printable(first_characters(text, width + 1));
  if (display_width(shown) <= width) return shown;
  return std::string(first_characters(shown, std::max<std::size_t>(width, 3) - 3)) + "...";
}

}  // namespace warpsmith
