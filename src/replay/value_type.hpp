// How the bytes of a captured buffer are read as numbers.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace warpsmith {

struct ValueType {
  std::string_view name;
  int bytes;
  int exponent_bits;    ///< 0 for an integer.
  double default_rtol;  ///< What a reordering of the same arithmetic may change.

  double decode(const char* element) const;
  bool is_float() const { return exponent_bits != 0; }
  /// The largest relative error of one rounding; 0 for an integer.
  double rounding() const;
  /// For a floating-point type, the least positive number that is not subnormal.
  double least_normal() const;
};

/// One of ours (`f32`, `bf16`, `u8`, `i64`, ...) or a common other spelling; null for anything else.
const ValueType* find_value_type(std::string_view spelling);
std::string value_type_names();

/// The elements behind a pointer of this C++ or OpenCL type; null if it is no pointer to known ones.
const ValueType* pointee_type(std::string_view declared);
bool points_to_const(std::string_view declared);

/// The parameter types in a demangled name; none if it has no parameter list.
std::vector<std::string> parameter_types(std::string_view demangled);

}  // namespace warpsmith
