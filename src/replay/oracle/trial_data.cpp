#include "replay/oracle/trial_data.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <functional>
#include <span>
#include <vector>

#include "base/numbers.hpp"

namespace warpsmith {
namespace {

/// A buffer this short holds parameters, each with a domain of its own.
constexpr std::size_t most_parameters = 16;
constexpr std::size_t sample_size = 509;

/// SplitMix64. Each element's random bits depend on its key alone, so no state is kept.
inline std::uint64_t random_bits(std::uint64_t seed, std::uint64_t key) {
  std::uint64_t bits = seed * 0xd1342543de82ef95U + (key + 1) * 0x9e3779b97f4a7c15U;
  bits = (bits ^ (bits >> 30U)) * 0xbf58476d1ce4e5b9U;
  bits = (bits ^ (bits >> 27U)) * 0x94d049bb133111ebU;
  return bits ^ (bits >> 31U);
}

/// From 0 up to 1.
double uniform(std::uint64_t seed, std::uint64_t key) {
  return static_cast<double>(random_bits(seed, key) >> 11U) * 0x1p-53;
}

/// Zero or a normal number. Small integers read as subnormals, and negative ones as NaNs.
bool is_ordinary(double value, double least_normal) {
  return value == 0 || (std::isfinite(value) && std::abs(value) >= least_normal);
}

bool is_whole(double value) { return std::trunc(value) == value; }

std::vector<double> load_values(const ValueType& type, std::string_view data) {
  std::vector<double> values(data.size() / static_cast<std::size_t>(type.bytes));
  load_numbers(*parse_element_type(type.name), data.data(), 1, values.data(), std::ssize(values));
  return values;
}

/// The distribution of a buffer's ordinary numbers, from a sample of them.
class Distribution {
 public:
  Distribution(const std::vector<double>& values, double least_normal) {
    const std::size_t count = std::min(values.size(), sample_size);
    for (std::size_t i = 0; i < count; ++i) {
      const double value = values[count == values.size() ? i : random_bits(0, i) % values.size()];
      if (is_ordinary(value, least_normal)) sorted_.push_back(value);
    }
    std::ranges::sort(sorted_);
    std::size_t distinct = 0;
    for (std::size_t i = 0; i < sorted_.size(); ++i)
      distinct += i == 0 || sorted_[i] != sorted_[i - 1] ? 1 : 0;
    is_discrete_ = std::ranges::all_of(sorted_, is_whole) || 4 * distinct <= std::min<std::size_t>(count, 64);
  }

  bool is_empty() const { return sorted_.empty(); }
  bool is_constant() const { return sorted_.front() == sorted_.back(); }

  /// A value from `low` to `high`; with discrete data, one of the two.
  double between(double low, double high, double share) const {
    return is_discrete_ ? (share < 0.5 ? low : high) : std::lerp(low, high, share);
  }

  double quantile(double share) const {
    const double place = share * static_cast<double>(sorted_.size() - 1);
    const auto below = static_cast<std::size_t>(place);
    return between(sorted_[below], sorted_[std::min(below + 1, sorted_.size() - 1)],
                   place - static_cast<double>(below));
  }

 private:
  std::vector<double> sorted_;
  bool is_discrete_ = false;
};

/// Narrows a uniform `share` of a range to the part that `draw` asks for.
double narrowed(double share, Draw draw) {
  return draw == Draw::lowest_third ? share / 3 : draw == Draw::highest_third ? (2 + share) / 3 : share;
}

/// For a value that is all that is known of its domain.
double near(double value, double share, Draw draw) {
  if (value != 0) return value * (1 + share) / 2;
  return draw == Draw::whole_range_unsigned ? share : 2 * share - 1;
}

/// Gives the fresh value of the element at an index, from a uniform random number.
using Rule = std::function<double(std::size_t index, double share)>;

Rule choose_rule(const std::vector<double>& values, const Distribution& distribution, Draw draw) {
  if (values.size() <= most_parameters) {
    return [&values, draw](std::size_t index, double share) {
      const bool may_be_a_size = is_whole(values[index]) && values[index] > 1;
      return may_be_a_size ? values[index] : near(values[index], share, draw);
    };
  }
  if (distribution.is_constant()) {
    return [&values, draw](std::size_t index, double share) {
      return near(values[index], narrowed(share, draw), draw);
    };
  }
  if (std::ranges::is_sorted(values) || std::ranges::is_sorted(values, std::greater())) {
    return [&values, &distribution](std::size_t index, double share) {
      const double next = values[std::min(index + 1, values.size() - 1)];
      return std::isfinite(next) ? distribution.between(values[index], next, share) : values[index];
    };
  }
  return [&distribution, draw](std::size_t /*index*/, double share) {
    return distribution.quantile(narrowed(share, draw));
  };
}

std::string fresh_numbers(const ValueType& type, std::string captured, Draw draw, std::uint64_t seed) {
  const std::vector<double> values = load_values(type, captured);
  const double least_normal = type.least_normal();
  const Distribution distribution(values, least_normal);
  if (distribution.is_empty()) return captured;
  const Rule rule = choose_rule(values, distribution, draw);
  std::vector<double> fresh(values.size());
  for (std::size_t i = 0; i < values.size(); ++i)
    fresh[i] = is_ordinary(values[i], least_normal) ? rule(i, uniform(seed, i)) : 0;

  std::string data = captured;
  store_numbers(*parse_element_type(type.name), fresh.data(), data.data(), std::ssize(fresh));
  const auto bytes = static_cast<std::size_t>(type.bytes);
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (!is_ordinary(values[i], least_normal)) std::memcpy(&data[i * bytes], &captured[i * bytes], bytes);
  }
  return data;
}

/// Whatever the floating-point type, the top byte of an 8-byte word has a sign and most of an exponent. In
/// integers and pointers it is all zeros or all ones, and in packed or random bits it is anything. Half of
/// the words suffice where the others end in a zero, as after a ReLU.
bool looks_like_floats(const std::vector<std::uint64_t>& words) {
  std::size_t used = 0, plausible = 0, outlandish = 0;
  for (const std::uint64_t word : words) {
    const std::uint64_t exponent = word >> 56U & 0x7fU;
    used += word != 0 ? 1 : 0;
    plausible += exponent > 0 && exponent < 0x68 ? 1 : 0;
    outlandish += exponent >= 0x68 ? 1 : 0;
  }
  return words.size() > most_parameters && 2 * plausible > used && 20 * outlandish < used;
}

std::string shuffled_if_floats(std::string data, std::uint64_t seed) {
  std::vector<std::uint64_t> words(data.size() / sizeof(std::uint64_t));
  if (words.empty()) return data;
  std::memcpy(words.data(), data.data(), words.size() * sizeof(std::uint64_t));
  if (!looks_like_floats(words)) return data;
  for (std::size_t i = words.size() - 1; i > 0; --i)
    std::swap(words[i], words[random_bits(seed, i) % (i + 1)]);
  std::memcpy(data.data(), words.data(), words.size() * sizeof(std::uint64_t));
  return data;
}

/// Works on the bits, in which neighbouring numbers differ by one.
template <typename Bits>
void nudge_all(std::span<char> data, int exponent_bits, Nudge nudge) {
  const int fraction_bits = 8 * static_cast<int>(sizeof(Bits)) - 1 - exponent_bits;
  const std::uint64_t binade = std::uint64_t{1} << fraction_bits;
  const std::uint64_t top_exponent = (std::uint64_t{1} << exponent_bits) - 1;
  const std::uint64_t sign = binade << exponent_bits;
  const std::uint64_t least_step = std::uint64_t{1} << nudge.shift;
  for (std::size_t at = 0; at + sizeof(Bits) <= data.size(); at += sizeof(Bits)) {
    Bits bits = 0;
    std::memcpy(&bits, &data[at], sizeof bits);
    const std::uint64_t exponent = bits >> fraction_bits & top_exponent;
    if (exponent < 2 || exponent > top_exponent - 2) continue;
    const std::uint64_t random = random_bits(nudge.seed, nudge.by_value ? bits : at);
    const std::uint64_t step = least_step + (random & (least_step - 1));
    const std::uint64_t fraction = bits & (binade - 1);
    // Past a power of two the spacing doubles or halves, and the two directions must still mirror each other.
    const std::uint64_t up = bits + step - (std::max(fraction + step, binade) - binade) / 2;
    const std::uint64_t down = bits - step - (std::max(step, fraction) - fraction);
    // An index, because a branch on a random bit would be mispredicted half of the time.
    const std::array<std::uint64_t, 2> choices{nudge.negates ? bits : down, nudge.negates ? bits ^ sign : up};
    bits = static_cast<Bits>(choices[random >> 63U ^ static_cast<unsigned>(nudge.mirrored)]);
    std::memcpy(&data[at], &bits, sizeof bits);
  }
}

}  // namespace

std::string fresh_data(const ValueType* type, std::string captured, Draw draw, std::uint64_t seed) {
  if (draw == Draw::captured || (type != nullptr && !type->is_float())) return captured;
  return type == nullptr ? shuffled_if_floats(std::move(captured), seed)
                         : fresh_numbers(*type, std::move(captured), draw, seed);
}

std::string nudged_data(const ValueType& type, std::string data, const Nudge& nudge) {
  const auto apply = type.bytes == 8   ? nudge_all<std::uint64_t>
                     : type.bytes == 4 ? nudge_all<std::uint32_t>
                     : type.bytes == 2 ? nudge_all<std::uint16_t>
                                       : nudge_all<std::uint8_t>;
  apply(data, type.exponent_bits, nudge);
  return data;
}

Numbers numbers_in(const ValueType* type, std::string_view data) {
  if (type == nullptr || !type->is_float()) return Numbers::none;
  const double least_normal = type->least_normal();
  const auto bytes = static_cast<std::size_t>(type->bytes);
  Numbers found = Numbers::none;
  for (std::size_t at = 0; at + bytes <= data.size(); at += bytes) {
    const double value = type->decode(&data[at]);
    if (value == 0 || !is_ordinary(value, least_normal)) continue;
    if (!is_whole(value)) return Numbers::fractional;
    found = Numbers::whole;
  }
  return found;
}

}  // namespace warpsmith
