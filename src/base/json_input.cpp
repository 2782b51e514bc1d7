#include "base/json_input.hpp"

#include <nlohmann/json.hpp>

#include "base/error.hpp"
#include "base/text/printable.hpp"

namespace warpsmith {
namespace {

/// Which limit the text is past; empty for none. The parser's own callback would take quadratic time on a
/// long array.
std::string exceeded_limit(std::string_view text) {
  std::vector<std::size_t> members;
  bool in_string = false, is_escaped = false;
  for (const char c : text) {
    if (in_string) {
      in_string = is_escaped || c != '"';
      is_escaped = !is_escaped && c == '\\';
    } else if (c == '"') {
      in_string = true;
    } else if (c == '{' || c == '[') {
      members.push_back(0);
      if (members.size() > most_json_depth)
        return fmt::format("it is nested too deeply, past {} levels", most_json_depth);
    } else if (!members.empty() && (c == '}' || c == ']')) {
      members.pop_back();
    } else if (!members.empty() && c == ':' && ++members.back() > most_json_members) {
      return fmt::format("an object has more than {} members", most_json_members);
    }
  }
  return {};
}

}  // namespace

std::string cause_of(const std::exception& error) {
  const std::string_view what = error.what();
  return what.starts_with("[json.") ? excerpt(what.substr(what.find("] ") + 2), 160) : std::string(what);
}

Json parse_json(std::string_view text, const std::string& complaint) {
  if (const std::string excess = exceeded_limit(text); !excess.empty())
    fail(ErrorKind::bad_input, "{}: {}", complaint, excess);
  try {
    return Json::parse(text);
  } catch (const Json::exception& error) {
    fail(ErrorKind::bad_input, "{}: {}", complaint, cause_of(error));
  }
}

Json parse_json_or_null(std::string_view text) {
  Json parsed = exceeded_limit(text).empty() ? Json::parse(text, nullptr, false) : Json();
  return parsed.is_discarded() ? Json() : parsed;
}

}  // namespace warpsmith
