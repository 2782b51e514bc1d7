#include "base/text/text_input.hpp"

#include <iconv.h>

#include "base/error.hpp"
#include "base/files/input_stream.hpp"
#include "base/text/strings.hpp"

namespace warpsmith {
namespace {

bool has_utf16_mark(std::string_view bytes) {
  return bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF");
}

/// A log that was cut short by a crash can end in zeros, and a DOS file in Ctrl-Z.
std::string_view without_padding(std::string_view bytes) {
  return bytes.substr(0, bytes.find_last_not_of(std::string_view("\0\x1A", 2)) + 1);
}

std::string from_utf16(std::string_view bytes, const std::string& source_name) {
  std::string text(bytes.size() / 2 * 3, '\0');
  char *from = const_cast<char*>(bytes.data()), *to = text.data();
  std::size_t left = bytes.size(), room = text.size();
  iconv_t converter = iconv_open("UTF-8", "UTF-16");
  iconv(converter, &from, &left, &to, &room);
  iconv_close(converter);
  if (left > 0)
    fail(ErrorKind::bad_input, "{} is damaged UTF-16 from byte {} on", source_name, bytes.size() - left);
  return text.substr(0, text.size() - room);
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

bool is_text(std::string_view bytes) {
  return has_utf16_mark(bytes) || (!bytes.starts_with('\0') && !contains(without_padding(bytes), {"\0", 1}));
}

std::string decode_text(std::string_view bytes, const std::string& source_name) {
  std::string converted;
  if (has_utf16_mark(bytes)) bytes = converted = from_utf16(bytes, source_name);
  if (!is_text(bytes))
    fail(ErrorKind::bad_input, "{} is {}; save a spreadsheet as CSV", source_name, not_text);
  bytes = without_padding(bytes);
  std::string text;
  text.reserve(bytes.size());
  for (std::size_t at = 0; at < bytes.size(); ++at) {
    // Files that were joined have a mark at the start of each.
    if ((text.empty() || text.back() == '\n') && bytes.substr(at).starts_with(byte_order_mark)) {
      at += byte_order_mark.size() - 1;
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
