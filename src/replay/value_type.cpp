#include "replay/value_type.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <map>

#include "base/element_type.hpp"
#include "base/numbers.hpp"
#include "base/precision.hpp"
#include "base/text/strings.hpp"

namespace warpsmith {
namespace {

constexpr std::array value_types{
    ValueType{"f64", 8, 11, 1e-12},  ValueType{"f32", 4, 8, 1e-5},  ValueType{"f16", 2, 5, 2e-3},
    ValueType{"bf16", 2, 8, 1.6e-2}, ValueType{"fp8", 1, 4, 0.125}, ValueType{"bf8", 1, 5, 0.25},
    ValueType{"i8", 1, 0, 0},        ValueType{"u8", 1, 0, 0},      ValueType{"i16", 2, 0, 0},
    ValueType{"u16", 2, 0, 0},       ValueType{"i32", 4, 0, 0},     ValueType{"u32", 4, 0, 0},
    ValueType{"i64", 8, 0, 0},       ValueType{"u64", 8, 0, 0},
};

/// The words of what a pointer points to, without qualifiers; none unless it has exactly one `*`.
std::vector<std::string> pointee_words(std::string_view declared) {
  std::vector<std::string> words;
  if (std::ranges::count(declared, '*') != 1) return words;
  for (const std::string_view word : split(declared.substr(0, declared.find('*')), ' ')) {
    if (!word.empty()) words.emplace_back(word);
  }
  return words;
}

}  // namespace

double ValueType::decode(const char* element) const {
  if (bytes == 4 && is_float()) {
    float value = 0;
    std::memcpy(&value, element, sizeof value);
    return value;
  }
  std::uint64_t bits = 0;
  std::memcpy(&bits, element, static_cast<std::size_t>(bytes));
  if (exponent_bits == 0) {
    const int unused = 64 - 8 * bytes;
    return name.front() == 'u' ? static_cast<double>(bits)
                               : static_cast<double>(static_cast<std::int64_t>(bits << unused) >> unused);
  }
  return bytes == 8 ? std::bit_cast<double>(bits) : decode_small_float(bits, 8 * bytes, exponent_bits);
}

double ValueType::rounding() const {
  return is_float() ? 1 / static_cast<double>(std::uint64_t{1} << (8 * bytes - exponent_bits)) : 0;
}

double ValueType::least_normal() const { return std::ldexp(1.0, 2 - (1 << (exponent_bits - 1))); }

const ValueType* find_value_type(std::string_view spelling) {
  const std::optional<InputType> element = parse_input_type(spelling);
  const std::string wanted = element ? std::string(name(element->stored)) : to_lower(spelling);
  const auto* found = std::ranges::find(value_types, wanted, &ValueType::name);
  return found == value_types.end() ? nullptr : found;
}

std::string value_type_names() {
  std::vector<std::string> names(value_types.size());
  std::ranges::transform(value_types, names.begin(), &ValueType::name);
  return join(names, ", ");
}

const ValueType* pointee_type(std::string_view declared) {
  // `char` and `void` say nothing of what the bytes are.
  static const std::map<std::string, std::string_view, std::less<>> known{{"double", "f64"},
                                                                          {"float", "f32"},
                                                                          {"half", "f16"},
                                                                          {"__half", "f16"},
                                                                          {"_Float16", "f16"},
                                                                          {"c10::Half", "f16"},
                                                                          {"cutlass::half_t", "f16"},
                                                                          {"__nv_bfloat", "bf16"},
                                                                          {"c10::BFloat", "bf16"},
                                                                          {"cutlass::bfloat16_t", "bf16"},
                                                                          {"__nv_fp8_e4m3", "fp8"},
                                                                          {"c10::Float8_e4m3fn", "fp8"},
                                                                          {"__nv_fp8_e5m2", "bf8"},
                                                                          {"c10::Float8_e5m2", "bf8"},
                                                                          {"signed char", "i8"},
                                                                          {"unsigned char", "u8"},
                                                                          {"uchar", "u8"},
                                                                          {"bool", "u8"},
                                                                          {"short", "i16"},
                                                                          {"unsigned short", "u16"},
                                                                          {"ushort", "u16"},
                                                                          {"int", "i32"},
                                                                          {"unsigned int", "u32"},
                                                                          {"uint", "u32"},
                                                                          {"long", "i64"},
                                                                          {"long long", "i64"},
                                                                          {"unsigned long", "u64"},
                                                                          {"unsigned long long", "u64"},
                                                                          {"ulong", "u64"}};
  std::vector<std::string> words = pointee_words(declared);
  std::erase_if(words, [](const std::string& word) {
    return word == "const" || word == "volatile" || word.ends_with("global") || word.ends_with("constant");
  });
  const std::string spelled = join(words, " ");
  auto found = known.find(spelled);
  // A vector, such as float4 or __nv_bfloat162, is read as its lanes.
  if (found == known.end()) found = known.find(spelled.substr(0, spelled.find_last_not_of("0123456789") + 1));
  return found == known.end() ? nullptr : find_value_type(found->second);
}

bool points_to_const(std::string_view declared) {
  return std::ranges::any_of(pointee_words(declared), [](const std::string& word) {
    return word == "const" || word.ends_with("constant");
  });
}

std::vector<std::string> parameter_types(std::string_view demangled) {
  std::vector<std::string> types;
  if (!demangled.ends_with(')')) return types;
  int depth = 0;
  for (std::size_t at = demangled.size() - 1, end = at; at-- > 0;) {
    const char c = demangled[at];
    if (depth == 0 && (c == ',' || c == '(')) {
      if (end > at + 1)
        types.insert(types.begin(), std::string(trim(demangled.substr(at + 1, end - at - 1))));
      if (c == '(') return types;
      end = at;
    }
    depth += contains(">)]}", {&c, 1}) ? 1 : contains("<([{", {&c, 1}) ? -1 : 0;
  }
  return {};
}

}  // namespace warpsmith
