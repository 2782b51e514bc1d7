// The types of a tensor's elements.
#pragma once

#include <optional>
#include <string_view>

namespace warpsmith {

/// `fp8` is OCP E4M3 and `bf8` is OCP E5M2.
enum class ElementType { f64, f32, f16, bf16, fp8, bf8, i8, i32 };

struct ElementTraits {
  std::string_view name;
  int bytes;
  int exponent_bits;  ///< 0 for an integer.
  int fraction_bits;  ///< As stored, without the leading one.
  double max_value;   ///< The largest finite value.
};

const ElementTraits& traits(ElementType type);
inline std::string_view name(ElementType type) { return traits(type).name; }
inline int size_bytes(ElementType type) { return traits(type).bytes; }
inline bool is_integer(ElementType type) { return traits(type).exponent_bits == 0; }

/// Accepts our names and the common spellings of other tools (`fp16`, `half`, `int8`, ...), in any case.
std::optional<ElementType> parse_element_type(std::string_view text);

}  // namespace warpsmith
