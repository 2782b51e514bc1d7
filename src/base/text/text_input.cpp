#include "base/text/text_input.hpp"

#include <array>

#include "base/error.hpp"
#include "base/files/input_stream.hpp"
#include "base/text/strings.hpp"

namespace warpsmith {
namespace {

void append_utf8(std::string& text, char32_t code) {
  constexpr std::array<char32_t, 4> lead{0x00, 0xC0, 0xE0, 0xF0};
  const std::size_t tail = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
  text += static_cast<char>(lead.at(tail) | code >> (6 * tail));
  for (std::size_t i = tail; i-- > 0;) text += static_cast<char>(0x80 | (code >> (6 * i) & 0x3F));
}

std::string from_utf16(std::string_view bytes, bool big_endian, const std::string& source_name) {
  if (bytes.size() % 2 != 0) fail(ErrorKind::bad_input, "{} ends inside a UTF-16 character", source_name);
  const auto unit = [&](std::size_t at) -> char32_t {
    const char32_t first = static_cast<unsigned char>(bytes[at]);
    const char32_t second = static_cast<unsigned char>(bytes[at + 1]);
    return big_endian ? first << 8 | second : second << 8 | first;
  };
  std::string text;
  for (std::size_t at = 0; at < bytes.size(); at += 2) {
    char32_t code = unit(at);
    if ((code & 0xFC00) == 0xD800 && at + 2 < bytes.size() && (unit(at + 2) & 0xFC00) == 0xDC00) {
      at += 2;
      code = 0x10000 + ((code & 0x3FF) << 10 | (unit(at) & 0x3FF));
    } else if ((code & 0xF800) == 0xD800) {
      code = 0xFFFD;
    }
    append_utf8(text, code);
  }
  return text;
}

/// UTF-16 with no mark is known by its first two characters, if they are ASCII.
bool starts_as_utf16(std::string_view bytes, bool big_endian) {
  if (bytes.starts_with(big_endian ? "\xFE\xFF" : "\xFF\xFE")) return true;
  const std::size_t high = big_endian ? 0 : 1;
  return bytes.size() >= 4 && bytes[high] == 0 && bytes[high + 2] == 0 && bytes[1 - high] != 0 &&
         bytes[3 - high] != 0;
}

}  // namespace

std::string input_name(const std::string& path) { return path == "-" ? "standard input" : path; }

std::string read_input(InputStream& input, std::int64_t limit_bytes) {
  std::string bytes = input.rest(limit_bytes);
  if (input.is_cut_short())
    fail(ErrorKind::bad_input, "cannot read {}: its gzip data is damaged or cut short", input.name());
  return bytes;
}

std::string read_input(const std::string& path, std::int64_t limit_bytes) {
  InputStream input(path);
  return read_input(input, limit_bytes);
}

std::string decode_text(std::string_view bytes, const std::string& source_name) {
  std::string converted;
  if (const bool big_endian = starts_as_utf16(bytes, true); big_endian || starts_as_utf16(bytes, false)) {
    converted = from_utf16(bytes, big_endian, source_name);
    bytes = converted;
  }
  // A log that was cut short by a crash can end in zeros, and a DOS file in Ctrl-Z.
  while (!bytes.empty() && (bytes.back() == '\0' || bytes.back() == '\x1A')) bytes.remove_suffix(1);
  if (bytes.find('\0') != std::string_view::npos) {
    fail(ErrorKind::bad_input, "{} is not text in UTF-8 or UTF-16; save a spreadsheet as CSV", source_name);
  }
  constexpr std::string_view mark = "\xEF\xBB\xBF";
  std::string text;
  text.reserve(bytes.size());
  for (std::size_t at = 0; at < bytes.size(); ++at) {
    // Files that were joined have a mark at the start of each.
    if ((text.empty() || text.back() == '\n') && bytes.substr(at).starts_with(mark)) {
      at += mark.size() - 1;
    } else if (bytes[at] != '\r') {
      text += bytes[at];
    } else if (!bytes.substr(at).starts_with("\r\n") && !bytes.substr(at).starts_with("\r\r\n")) {
      text += '\n';
    }
  }
  return text;
}

std::string read_text(const std::string& path, std::int64_t limit_bytes) {
  return decode_text(read_input(path, limit_bytes), input_name(path));
}

}  // namespace warpsmith
