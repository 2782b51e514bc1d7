// What every kind of problem uses to bring its description into the one form that equal work has.
#pragma once

#include <cstdint>
#include <limits>
#include <string>
#include <string_view>
#include <vector>

#include "base/precision.hpp"

namespace warpsmith {

/// These leave room to add a problem's tensors together in 64 bits.
inline constexpr double max_bytes = 0x1p60;
inline constexpr double max_flops = 0x1p62;

/// As a double, which cannot overflow.
template <typename... Factors>
double product(Factors... factors) {
  return (static_cast<double>(factors) * ...);
}

/// Both throw `bad_input`.
void require_below(double limit, double value, std::string_view what);
void require_range(std::string_view what, std::int64_t value, std::int64_t least,
                   std::int64_t most = std::numeric_limits<std::int64_t>::max());

/// Extras are the features of a source line that change the work and that no field can hold. This sorts them,
/// and drops repeats.
void sort_extras(std::vector<std::string>& extras);

/// An extra as its line has it: one word, with `%XX` for what a shell or the tokeniser would take.
std::string encode_extra(std::string_view extra);
std::string decode_extra(std::string_view word);

/// Why no kind of problem runs with this type or these extras; empty if neither is an obstacle.
std::string common_unsupported_reason(InputType type, const std::vector<std::string>& extras);

/// About half of `size`, with the same remainder by `unit`, and never less than `unit`.
inline std::int64_t halved(std::int64_t size, std::int64_t unit) {
  return size < 2 * unit ? size : size / unit / 2 * unit + size % unit;
}

}  // namespace warpsmith
