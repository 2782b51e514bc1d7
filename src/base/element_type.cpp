#include "base/element_type.hpp"

#include <array>
#include <limits>
#include <utility>

#include "base/text/strings.hpp"

namespace warpsmith {
namespace {

constexpr std::array<ElementTraits, 8> all_traits{{
    {"f64", 8, 11, 52, std::numeric_limits<double>::max()},
    {"f32", 4, 8, 23, std::numeric_limits<float>::max()},
    {"f16", 2, 5, 10, 65504.0},
    {"bf16", 2, 8, 7, 0x1.fep127},
    {"fp8", 1, 4, 3, 448.0},
    {"bf8", 1, 5, 2, 57344.0},
    {"i8", 1, 0, 0, 127.0},
    {"i32", 4, 0, 0, 2147483647.0},
}};

constexpr std::pair<std::string_view, ElementType> other_spellings[] = {
    {"fp64", ElementType::f64},   {"double", ElementType::f64},    {"float64", ElementType::f64},
    {"fp32", ElementType::f32},   {"float", ElementType::f32},     {"float32", ElementType::f32},
    {"fp16", ElementType::f16},   {"half", ElementType::f16},      {"float16", ElementType::f16},
    {"bfp16", ElementType::bf16}, {"bfloat16", ElementType::bf16}, {"f8", ElementType::fp8},
    {"e4m3", ElementType::fp8},   {"e5m2", ElementType::bf8},      {"int8", ElementType::i8},
    {"int32", ElementType::i32},
};

}  // namespace

const ElementTraits& traits(ElementType type) { return all_traits.at(static_cast<std::size_t>(type)); }

std::optional<ElementType> parse_element_type(std::string_view text) {
  const std::string lower = to_lower(text);
  for (std::size_t i = 0; i < all_traits.size(); ++i) {
    if (all_traits[i].name == lower) return static_cast<ElementType>(i);
  }
  for (const auto& [spelling, type] : other_spellings) {
    if (spelling == lower) return type;
  }
  return std::nullopt;
}

}  // namespace warpsmith
