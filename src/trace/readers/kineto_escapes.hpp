// Mends the JSON that PyTorch writes, which has names, paths and arguments as they are, with nothing escaped.
#pragma once

#include <string>
#include <string_view>

namespace warpsmith {

/// `text` is a stretch of a trace that starts and ends outside any string, with at most one whole event. Its
/// strings get their escapes, and a member that has no value gets null. Other damage is left as it is.
std::string with_escapes(std::string_view text);

}  // namespace warpsmith
