// The device "all", which every kind of sweep takes.
#pragma once

#include <optional>
#include <string>

#include "base/text/strings.hpp"

namespace warpsmith {

/// For "all" or "RUNTIME:all", the request for the first of those devices; nothing for any other.
inline std::optional<std::string> first_of_all(const std::string& request) {
  const std::string lower = to_lower(request);
  if (lower == "all") return "";
  return lower.ends_with(":all") ? std::optional(request.substr(0, request.rfind(':'))) : std::nullopt;
}

}  // namespace warpsmith
