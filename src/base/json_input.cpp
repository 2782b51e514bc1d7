#include "base/json_input.hpp"

#include <nlohmann/json.hpp>

#include "base/error.hpp"
#include "base/text/printable.hpp"

namespace warpsmith {

std::string JsonGauge::excess_after(std::string_view piece) {
  for (const char c : piece) {
    if (has_ended_) break;
    if (in_string_) {
      in_string_ = is_escaped_ || c != '"';
      is_escaped_ = !is_escaped_ && c == '\\';
    } else if (c == '"') {
      in_string_ = true;
    } else if (c == '{' || c == '[') {
      members_.push_back(0);
      if (members_.size() > most_json_depth)
        return fmt::format("it is nested too deeply, past {} levels", most_json_depth);
    } else if (!members_.empty() && (c == '}' || c == ']')) {
      members_.pop_back();
      has_ended_ = members_.empty();
    } else if (!members_.empty() && c == ':' && ++members_.back() > most_json_members) {
      return fmt::format("an object has more than {} members", most_json_members);
    }
  }
  return {};
}

std::string cause_of(const std::exception& error) {
  const std::string_view what = error.what();
  return what.starts_with("[json.") ? excerpt(what.substr(what.find("] ") + 2), 160) : std::string(what);
}

Json parse_json(std::string_view text, const std::string& complaint) {
  if (const std::string excess = JsonGauge().excess_after(text); !excess.empty())
    fail(ErrorKind::bad_input, "{}: {}", complaint, excess);
  try {
    return Json::parse(text);
  } catch (const Json::exception& error) {
    fail(ErrorKind::bad_input, "{}: {}", complaint, cause_of(error));
  }
}

Json parse_json_or_null(std::string_view text) {
  Json parsed = JsonGauge().excess_after(text).empty() ? Json::parse(text, nullptr, false) : Json();
  return parsed.is_discarded() ? Json() : parsed;
}

}  // namespace warpsmith
