// Values that may be absent, as JSON.
#pragma once

#include <nlohmann/json.hpp>
#include <optional>

#include "base/json.hpp"

namespace warpsmith {

template <typename Value>
Json or_null(const std::optional<Value>& value) {
  return value ? Json(*value) : Json();
}

}  // namespace warpsmith
