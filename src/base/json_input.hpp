// Parses JSON that may come from anyone.
#pragma once

#include <exception>
#include <string>
#include <string_view>
#include <vector>

#include "base/json.hpp"

namespace warpsmith {

/// Copying and printing a value recurse.
inline constexpr std::size_t most_json_depth = 64;
/// An object keeps its members in order, and so searches them one by one.
inline constexpr std::size_t most_json_members = 10'000;

/// Follows a text's first JSON value as it arrives. The parser's own callback would take quadratic time on a
/// long array.
class JsonGauge {
 public:
  /// Which limit the text is past, with this piece of it; empty for none.
  std::string excess_after(std::string_view piece);

 private:
  std::vector<std::size_t> members_;
  bool has_ended_ = false;
  bool in_string_ = false;
  bool is_escaped_ = false;
};

/// The message of any exception, without the tag that the JSON library starts its own with.
std::string cause_of(const std::exception& error);

/// Throws `bad_input` for text that is not JSON or is past those limits. Its message is `complaint`, a colon
/// and the cause.
Json parse_json(std::string_view text, const std::string& complaint);
/// Null for such text.
Json parse_json_or_null(std::string_view text);

}  // namespace warpsmith
