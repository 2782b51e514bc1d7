// Splits a command line into words as a shell would, without running one.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace warpsmith {

/// Honours quotes and backslashes, and expands nothing. Leading NAME=value words are run through `env`.
/// Throws `bad_input` for an open quote, and for a pipe, a redirection or a variable, which need a shell.
std::vector<std::string> split_command(std::string_view line);

/// `word` as a shell must be given it, in quotes only if it needs them.
std::string shell_quote(std::string_view word);

}  // namespace warpsmith
