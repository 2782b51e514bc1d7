#include "emulator/numbers.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

namespace warpsmith::emulator {
namespace {

using enum ElementType;

int bias_of(const ElementTraits& type) { return (1 << (type.exponent_bits - 1)) - 1; }

std::vector<float> all_values(InputType element) {
  const ElementTraits& type = traits(element.stored);
  const int sign = 1 << (8 * type.bytes - 1);
  const int one = 1 << type.fraction_bits;
  std::vector<float> values(std::size_t{2} * sign);
  for (int code = 0; code < sign; ++code) {
    const int exponent = code / one;
    double value = std::ldexp(code % one + (exponent > 0 ? one : 0),
                              std::max(exponent, 1) - bias_of(type) - type.fraction_bits);
    if (value > type.max_value) value = code % one == 0 ? INFINITY : NAN;
    values[code] = static_cast<float>(value);
    values[code + sign] = -values[code];
  }
  return values;
}

}  // namespace

InputType ptx_element(std::string_view spelling) {
  if (spelling.starts_with("e4m3")) return fp8;
  if (spelling.starts_with("e5m2")) return bf8;
  return spelling == "s8" ? InputType(i8) : parse_input_type(spelling.substr(0, spelling.find('x'))).value();
}

float value_of(InputType type, std::uint32_t bits) {
  static const std::vector<float> halves = all_values(f16), e4m3 = all_values(fp8), e5m2 = all_values(bf8);
  if (type == f16) return halves[bits & 0xffff];
  if (type == bf16) return as_float(bits << 16);
  if (type == tf32) return as_float(bits & ~0x1fffU);
  if (type == i8) return static_cast<std::int8_t>(bits);
  return (type == fp8 ? e4m3 : e5m2)[bits & 0xff];
}

std::uint32_t nearest_code(InputType element, float value) {
  const ElementTraits& type = traits(element.stored);
  const std::uint32_t sign = 1U << (8 * type.bytes - 1);
  if (std::isnan(value)) return sign - 1;
  // One step past the largest value is where infinity's code is.
  const double beyond = std::ldexp(1, std::ilogb(type.max_value) + 1);
  const double magnitude = std::min<double>(std::abs(value), type.bytes == 1 ? type.max_value : beyond);
  const int exponent = std::max(std::ilogb(magnitude), 1 - bias_of(type));
  const auto steps =
      static_cast<std::uint32_t>(std::nearbyint(std::ldexp(magnitude, type.fraction_bits - exponent)));
  return (std::signbit(value) ? sign : 0) | (((exponent + bias_of(type) - 1) << type.fraction_bits) + steps);
}

}  // namespace warpsmith::emulator
