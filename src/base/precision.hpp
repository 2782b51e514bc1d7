// The type of a problem's inputs: how they are stored, and how exactly they must be multiplied.
#pragma once

#include <optional>
#include <string_view>

#include "base/element_type.hpp"

namespace warpsmith {

enum class Precision {
  full,   ///< Every stored bit counts.
  tf32,   ///< Products of f32 inputs may be formed from 11 significant bits.
  f16x3,  ///< They may be formed from two f16 pieces of each, scaled by its row or column.
};

/// What `-t` names. An element type alone means full precision.
struct InputType {
  constexpr InputType(ElementType element = ElementType::f32, Precision products = Precision::full)
      : stored(element), precision(products) {}

  ElementType stored;
  Precision precision;

  bool operator==(const InputType&) const = default;
};

inline constexpr InputType tf32{ElementType::f32, Precision::tf32};
inline constexpr InputType f16x3{ElementType::f32, Precision::f16x3};

/// Strict f32 in place of f16x3. That is what a library or a kernel without such products runs.
inline InputType strict_if_f16x3(InputType type) { return type == f16x3 ? ElementType::f32 : type; }

inline std::string_view name(InputType type) {
  return type == tf32 ? "tf32" : type == f16x3 ? "f16x3" : name(type.stored);
}
inline int size_bytes(InputType type) { return size_bytes(type.stored); }
inline bool is_integer(InputType type) { return is_integer(type.stored); }
inline bool is_8_bit_float(InputType type) { return size_bytes(type) == 1 && !is_integer(type); }

/// Accepts "tf32", AMD's "xf32", "f16x3", and whatever `parse_element_type` does.
std::optional<InputType> parse_input_type(std::string_view text);

/// i32 for i8, f32 for the 8-bit floats, and otherwise the stored type.
ElementType default_out_type(InputType input);

}  // namespace warpsmith
