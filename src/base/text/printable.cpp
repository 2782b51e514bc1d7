#include "base/text/printable.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

namespace warpsmith {
namespace {

bool is_continuation(char byte) { return (static_cast<unsigned char>(byte) & 0xC0) == 0x80; }

/// The bytes of the first character if it is valid and harmless, otherwise 0.
std::size_t harmless_length(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text.front());
  if (lead < 0x80) return lead >= 0x20 && lead != 0x7F ? 1 : 0;
  const std::size_t length = lead >= 0xF0 ? 4 : lead >= 0xE0 ? 3 : 2;
  if (lead < 0xC2 || lead > 0xF4 || text.size() < length) return 0;
  char32_t code = lead & (0x7FU >> length);
  for (const char byte : text.substr(1, length - 1)) {
    if (!is_continuation(byte)) return 0;
    code = code << 6 | (static_cast<unsigned char>(byte) & 0x3FU);
  }
  constexpr std::array<char32_t, 3> least{0xA0, 0x800, 0x10000};  // Below 0xA0 lie the C1 controls.
  const bool valid = code >= least.at(length - 2) && code <= 0x10FFFF && (code < 0xD800 || code > 0xDFFF);
  const bool steers = (code >= 0x2028 && code <= 0x202E) || (code >= 0x2066 && code <= 0x2069);
  return valid && !steers ? length : 0;
}

}  // namespace

std::string printable(std::string_view text) {
  std::string shown;
  while (!text.empty()) {
    const std::size_t length = harmless_length(text);
    if (length > 0) {
      shown += text.substr(0, length);
    } else {
      shown += fmt::format("\\x{:02x}", static_cast<unsigned char>(text.front()));
    }
    text.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return shown;
}

std::size_t display_width(std::string_view text) {
  return text.size() - static_cast<std::size_t>(std::ranges::count_if(text, is_continuation));
}

std::string excerpt(std::string_view text, std::size_t width) {
  std::string shown = printable(text.substr(0, 4 * width + 4));
  if (display_width(shown) <= width) return shown;
  std::size_t end = 0;
  for (std::size_t kept = 3; kept < width; ++kept)
    end += harmless_length(std::string_view(shown).substr(end));
  return shown.substr(0, end) + "...";
}

}  // namespace warpsmith
