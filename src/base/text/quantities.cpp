#include "base/text/quantities.hpp"

#include <fmt/core.h>

#include <array>
#include <cmath>

namespace warpsmith {

std::string format_duration(double duration_ns) {
  constexpr std::array units{"ns", "us", "ms", "s"};
  std::size_t unit = 0;
  for (; duration_ns >= 999.5 && unit + 1 < units.size(); ++unit) duration_ns /= 1000;
  return fmt::format("{} {}", format_number(duration_ns), units.at(unit));
}

std::string format_number(double value) {
  int decimals = 0;
  for (double limit = 99.95; value != 0 && std::abs(value) < limit && decimals < 9; limit /= 10) ++decimals;
  return fmt::format("{:.{}f}", value, decimals);
}

std::string counted(std::int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

}  // namespace warpsmith
