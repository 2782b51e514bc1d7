// Makes users' text safe to show.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace warpsmith {

/// Valid UTF-8 on one line that cannot steer a terminal: control characters, marks that reverse the
/// direction of text and bytes that are not UTF-8 become `\xNN`.
std::string printable(std::string_view text);

/// In these, a byte that is not UTF-8 counts as one character.
std::u32string code_points(std::string_view text);
std::string_view first_characters(std::string_view text, std::size_t count);

/// The columns that printable text takes, counting one for each character.
inline std::size_t display_width(std::string_view text) { return code_points(text).size(); }

/// Printable text of at most `width` columns, ending in "..." if it was cut.
std::string excerpt(std::string_view text, std::size_t width = 60);

}  // namespace warpsmith
