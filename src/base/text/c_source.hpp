// Reads C-like source and compiler options without a compiler. Conditions and macros are not evaluated.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/files/files.hpp"

namespace warpsmith {

/// `text` with its comments turned into blanks, so that positions and line numbers hold.
std::string without_comments(std::string_view text);

struct Include {
  std::string name;
  bool quoted = false;  ///< Looked for beside the including file first.
};

std::vector<Include> find_includes(std::string_view text);

struct SourceFile {
  Path path;
  std::string text;
};

/// The file that `include`, standing in `from`, names; empty if it is in none of `folders`.
Path find_header(const Include& include, const Path& from, const std::vector<Path>& folders);

using FindHeader = std::function<std::optional<SourceFile>(const Include& include, const Path& from)>;
/// Reads what `find_header` finds.
FindHeader headers_in(std::vector<Path> folders);

/// The text with every header that is found in its place, and `#line` directives for the compiler's messages.
std::string inline_includes(const SourceFile& file, const FindHeader& find);

/// Splits OpenCL build options at blanks outside quotes, which stay. "-D X" and "-I X" become one word.
std::vector<std::string> split_build_options(std::string_view options);
/// The folder that such a word names; empty unless it is an -I option.
Path include_folder(std::string_view option);

}  // namespace warpsmith
