// Writes times, numbers and counts for people to read.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace warpsmith {

/// Three significant digits and a unit: "12.3 us".
std::string format_duration(double duration_ns);
/// At least three significant digits, with no exponent: "0.0123", "12.3", "1234".
std::string format_number(double value);
/// "1 case", "2 cases".
std::string counted(std::int64_t count, std::string_view noun);

}  // namespace warpsmith
