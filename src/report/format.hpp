// The forms that a command's output can take, and how one is chosen.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/text/quantities.hpp"

namespace warpsmith {

enum class Format { text, json, csv, markdown, html, perfrunner };

std::string_view name(Format format);
/// "text, json, csv".
std::string format_names(const std::vector<Format>& formats);

/// The one that the extension of `path` names.
std::optional<Format> format_of_file(const std::string& path);

/// The format that `requested` names or, if that is empty, that the extension of `path` implies, or else
/// `fallback`. Throws `bad_input`, naming those `allowed`, for any other.
Format choose_format(std::string_view requested, const std::string& path, const std::vector<Format>& allowed,
                     Format fallback);

}  // namespace warpsmith
