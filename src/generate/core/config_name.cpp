#include "generate/core/config_name.hpp"

#include <algorithm>
#include <vector>

#include "base/text/strings.hpp"

namespace warpsmith {

void read_field(std::string_view name, std::string_view prefix, std::initializer_list<int*> values) {
  // Small enough that no product of a few overflows.
  constexpr std::int64_t largest = 1024;
  for (const std::string_view field : split(name, '_')) {
    if (!field.starts_with(prefix)) continue;
    std::vector<std::int64_t> numbers;
    for (const std::string_view part : split(field.substr(prefix.size()), 'x'))
      numbers.push_back(parse_integer(part).value_or(-1));
    const auto [least, most] = std::ranges::minmax(numbers);
    if (numbers.size() != values.size() || least < 0 || most > largest) continue;
    auto number = numbers.begin();
    for (int* value : values) *value = static_cast<int>(*number++);
    return;
  }
}

std::string parts_suffix(int parts) { return parts != 1 ? "_r" + std::to_string(parts) : ""; }

std::optional<Wrapped> unwrap(std::string_view name, std::string_view prefix) {
  Wrapped wrapped;
  read_field(name, "r", {&wrapped.parts});
  const std::string end = parts_suffix(wrapped.parts);
  if (!name.starts_with(prefix) || !name.ends_with(end) || name.size() <= prefix.size() + end.size())
    return std::nullopt;
  wrapped.inner = name.substr(prefix.size(), name.size() - prefix.size() - end.size());
  return wrapped;
}

}  // namespace warpsmith
