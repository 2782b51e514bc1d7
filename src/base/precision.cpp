#include "base/precision.hpp"

#include "base/text/strings.hpp"

namespace warpsmith {

std::optional<InputType> parse_input_type(std::string_view text) {
  const std::string lower = to_lower(text);
  if (lower == "tf32" || lower == "xf32") return tf32;
  if (lower == "f16x3") return f16x3;
  return parse_element_type(text);
}

ElementType default_out_type(InputType input) {
  if (input == ElementType::i8) return ElementType::i32;
  return is_8_bit_float(input) ? ElementType::f32 : input.stored;
}

}  // namespace warpsmith
