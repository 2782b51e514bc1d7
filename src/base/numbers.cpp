#include "base/numbers.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>
#include <optional>
#include <vector>

namespace warpsmith {
namespace {

template <typename Stored, typename Decode>
void load(const void* from, std::int64_t step, double* to, std::int64_t count, Decode decode) {
  for (std::int64_t i = 0; i < count; ++i) {
    Stored stored;
    std::memcpy(&stored, static_cast<const char*>(from) + i * step * std::int64_t{sizeof stored},
                sizeof stored);
    to[i] = decode(stored);
  }
}

template <typename Stored, typename Encode>
std::int64_t store(const double* from, void* to, std::int64_t count, Encode encode) {
  for (std::int64_t i = 0; i < count; ++i) {
    const auto code = encode(from[i]);
    if (!code) return i;
    const auto stored = static_cast<Stored>(*code);
    std::memcpy(static_cast<char*>(to) + i * std::int64_t{sizeof stored}, &stored, sizeof stored);
  }
  return count;
}

/// Looks up the values of a small float type.
template <ElementType type>
auto decoder() {
  static const std::vector<double> values = [] {
    const int width = 8 * size_bytes(type);
    std::vector<double> all(std::size_t{1} << width);
    for (std::size_t bits = 0; bits < all.size(); ++bits)
      all[bits] = decode_small_float(bits, width, traits(type).exponent_bits);
    return all;
  }();
  return [table = values.data()](std::size_t bits) { return table[bits]; };
}

/// For floats narrower than f64.
class FloatEncoder {
 public:
  explicit FloatEncoder(const ElementTraits& type)
      : fraction_bits_(type.fraction_bits),
        least_exponent_(2 - (1 << (type.exponent_bits - 1))),
        sign_(std::uint64_t{1} << (type.exponent_bits + type.fraction_bits)),
        largest_(magnitude(type.max_value)) {}

  std::optional<std::uint64_t> operator()(double value) const {
    const std::uint64_t sign = std::signbit(value) ? sign_ : 0;
    if (const std::uint64_t code = magnitude(value); code <= largest_) return sign | code;
    const std::uint64_t nan = sign_ - 1;
    if (std::isnan(value)) return nan;
    if (std::isinf(value) && largest_ + 1 != nan) return sign | (largest_ + 1);
    return std::nullopt;
  }

 private:
  /// The code with an exponent field of any width. A significand that rounds up carries into that field.
  std::uint64_t magnitude(double value) const {
    constexpr std::uint64_t leading_one = std::uint64_t{1} << 52U;
    const auto bits = std::bit_cast<std::uint64_t>(std::abs(value));
    const int exponent = static_cast<int>(bits >> 52U) - 1023;
    const int dropped = std::min(52 - fraction_bits_ + std::max(least_exponent_ - exponent, 0), 63);
    const std::uint64_t significand = leading_one | (bits & (leading_one - 1));
    const std::uint64_t to_even = (std::uint64_t{1} << (dropped - 1)) - 1 + (significand >> dropped & 1U);
    return (static_cast<std::uint64_t>(std::max(exponent - least_exponent_, 0)) << fraction_bits_) +
           ((significand + to_even) >> dropped);
  }

  int fraction_bits_;
  int least_exponent_;
  std::uint64_t sign_;
  std::uint64_t largest_;
};

}  // namespace

double decode_small_float(std::uint64_t bits, int width, int exponent_bits) {
  const int fraction_bits = width - 1 - exponent_bits;
  const std::uint64_t one = std::uint64_t{1} << fraction_bits;
  const std::uint64_t fraction = bits & (one - 1);
  const int top = (1 << exponent_bits) - 1;
  const int field = static_cast<int>(bits >> fraction_bits) & top;
  double magnitude = std::ldexp(static_cast<double>(field == 0 ? fraction : one + fraction),
                                std::max(field, 1) - top / 2 - fraction_bits);
  // E4M3 has no infinity, and one NaN.
  if (field == top && (exponent_bits != 4 || fraction == one - 1)) {
    magnitude =
        fraction == 0 ? std::numeric_limits<double>::infinity() : std::numeric_limits<double>::quiet_NaN();
  }
  return bits >> (width - 1) != 0 ? -magnitude : magnitude;
}

void load_numbers(ElementType type, const void* from, std::int64_t step, double* to, std::int64_t count) {
  using enum ElementType;
  const auto widen = [](auto value) { return static_cast<double>(value); };
  switch (type) {
    case f64:
      return load<double>(from, step, to, count, widen);
    case f32:
      return load<float>(from, step, to, count, widen);
    case f16:
      return load<std::uint16_t>(from, step, to, count, decoder<f16>());
    case bf16:
      return load<std::uint16_t>(from, step, to, count, decoder<bf16>());
    case fp8:
      return load<std::uint8_t>(from, step, to, count, decoder<fp8>());
    case bf8:
      return load<std::uint8_t>(from, step, to, count, decoder<bf8>());
    case i8:
      return load<std::int8_t>(from, step, to, count, widen);
    case i32:
      return load<std::int32_t>(from, step, to, count, widen);
  }
}

std::int64_t store_numbers(ElementType type, const double* from, void* to, std::int64_t count) {
  const ElementTraits& format = traits(type);
  if (is_integer(type)) {
    const auto whole = [most = format.max_value](double value) {
      const bool fits = value >= -most - 1 && value <= most && static_cast<std::int64_t>(value) == value;
      return fits ? std::optional(value) : std::nullopt;
    };
    return format.bytes == 1 ? store<std::int8_t>(from, to, count, whole)
                             : store<std::int32_t>(from, to, count, whole);
  }
  if (format.bytes == 8)
    return store<double>(from, to, count, [](double value) { return std::optional(value); });
  const FloatEncoder encode(format);
  if (format.bytes == 4) return store<std::uint32_t>(from, to, count, encode);
  return format.bytes == 2 ? store<std::uint16_t>(from, to, count, encode)
                           : store<std::uint8_t>(from, to, count, encode);
}

}  // namespace warpsmith
