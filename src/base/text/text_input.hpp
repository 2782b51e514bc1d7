// Reads users' files: gzipped or not, from a path or standard input, in UTF-8 or in UTF-16 with its mark.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/arithmetic.hpp"
#include "base/files/files.hpp"

namespace warpsmith {

class InputStream;

/// How messages name `path`, of which "-" is standard input.
std::string input_name(const std::string& path);

/// The bytes of a file or, for "-", of standard input; decompressed if they are gzip's.
std::string read_input(const std::string& path, std::int64_t limit_bytes = default_input_limit_bytes);
/// The same for the rest of an open input.
std::string read_input(InputStream& input, std::int64_t limit_bytes = default_input_limit_bytes);

inline constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";

/// Whether `decode_text` takes a file that is these bytes, or starts with them.
bool is_text(std::string_view bytes);
/// Says, after "is", what any other file is not.
inline constexpr std::string_view not_text = "not text in UTF-8, or in UTF-16 with a byte order mark";

/// UTF-8 with no byte order mark and with "\n" line ends, from UTF-8 or UTF-16. Throws `bad_input`, naming
/// `source_name`, for binary data. Bytes of a legacy encoding pass through.
std::string decode_text(std::string_view bytes, const std::string& source_name);

/// `read_input`, then `decode_text`.
std::string read_text(const std::string& path, std::int64_t limit_bytes = default_input_limit_bytes);

}  // namespace warpsmith
