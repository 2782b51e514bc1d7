// Other data for a buffer, made from the data that was captured in it: fresh values from the same domain, and
// the same values moved by a few roundings. Bit patterns that are no ordinary number, such as an infinity in
// a mask or an index that shares the allocation, always stay as they are.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "replay/value_type.hpp"

namespace warpsmith {

/// Where fresh values come from. Zeros tell nothing of a domain, so they become values between -1 and 1.
enum class Draw {
  captured,
  whole_range,
  whole_range_unsigned,  ///< Zeros become positive values only.
  lowest_third,          ///< Often all negative, which shows a maximum that starts from zero.
  highest_third,
};

/// Integers stay as they are. Bytes of an unknown (null) type are shuffled if they look like floating-point
/// numbers. Whole numbers stay whole, a few distinct values stay those values, and sorted data stays sorted.
std::string fresh_data(const ValueType* type, std::string captured, Draw draw, std::uint64_t seed);

/// Moves each number up or down at random, by between one and two times 2^shift units in the last place.
struct Nudge {
  int shift = 0;
  bool by_value = false;  ///< Equal numbers move alike, so that ties remain.
  bool mirrored = false;  ///< Each number moves the other way.
  std::uint64_t seed = 0;
};

std::string nudged_data(const ValueType& type, std::string data, const Nudge& nudge);

/// What there is to nudge. Whole numbers may be indices or flags, so they are nudged apart from the others.
enum class Numbers { none, whole, fractional };

Numbers numbers_in(const ValueType* type, std::string_view data);

}  // namespace warpsmith
