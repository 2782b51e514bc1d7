// Parses JSON that may come from anyone.
#pragma once

#include <exception>
#include <string>
#include <string_view>

#include "base/json.hpp"

namespace warpsmith {

/// Copying and printing a value recurse.
inline constexpr std::size_t most_json_depth = 64;
/// An object keeps its members in order, and so searches them one by one.
inline constexpr std::size_t most_json_members = 10'000;

/// The message of any exception, without the tag that the JSON library starts its own with.
std::string cause_of(const std::exception& error);

/// Throws `bad_input` for text that is not JSON or is past those limits. Its message is `complaint`, a colon
/// and the cause.
Json parse_json(std::string_view text, const std::string& complaint);
/// Null for such text.
Json parse_json_or_null(std::string_view text);

}  // namespace warpsmith
