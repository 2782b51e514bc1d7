#include "problem/flags.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/text/printable.hpp"
#include "base/text/strings.hpp"
#include "problem/canonical.hpp"

namespace warpsmith {
namespace {

constexpr auto npos = std::string_view::npos;

std::string_view unquoted(std::string_view word) {
  const bool quoted = word.size() >= 2 && word.front() == word.back() && contains("'\"", word.substr(0, 1));
  return quoted ? word.substr(1, word.size() - 2) : word;
}

[[noreturn]] void bad_value(Flags::Names names, std::string_view wanted, std::string_view value) {
  fail(ErrorKind::bad_input, "-{} takes {}, not '{}'", *names.begin(), wanted, excerpt(value));
}

}  // namespace

bool is_one_of(std::string_view text, Flags::Names choices) {
  return std::ranges::find(choices, text) != choices.end();
}

std::string_view without_comment(std::string_view line) {
  for (std::size_t at = line.find('#'); at != npos; at = line.find('#', at + 1)) {
    if (at == 0 || line[at - 1] != '-') return line.substr(0, at);
  }
  return line;
}

bool is_redirection(std::string_view word) {
  return word.starts_with('>') || word.starts_with("2>") || word.starts_with("&>") || word == "|";
}

std::vector<std::string> split_words(std::string_view line) {
  std::string plain(trim(line));
  if (plain.ends_with(';')) plain.pop_back();
  for (const std::string_view blank : {"\t", "\r", "\v", "\f", "\xC2\xA0"}) {
    for (std::size_t at = 0; (at = plain.find(blank, at)) != npos;)
      plain.replace(at, blank.size(), blank.size(), ' ');
  }
  std::vector<std::string> words;
  bool has_flags = false;
  for (const std::string_view word : split(plain, ' ')) {
    if (has_flags && is_redirection(word)) break;
    if (!word.empty()) words.emplace_back(unquoted(word));
    has_flags = has_flags || is_flag(word);
  }
  return words;
}

bool is_flag(std::string_view word) {
  return word.starts_with('-') && word.find_first_not_of('-') != npos &&
         !contains("0123456789.", word.substr(1, 1));
}

Flags::Flags(std::span<const std::string> words) {
  for (std::size_t i = 0; i < words.size(); ++i) {
    std::string_view word = words[i];
    if (!is_flag(word)) fail(ErrorKind::bad_input, "'{}' belongs to no flag", excerpt(word));
    word.remove_prefix(word.find_first_not_of('-'));
    if (const std::size_t equals = word.find('=', 1); equals != npos) {
      add(word.substr(0, equals), unquoted(word.substr(equals + 1)));
    } else if (i + 1 < words.size() && !is_flag(words[i + 1])) {
      add(word, words[++i]);
    } else {
      add(word, std::nullopt);
    }
  }
}

void Flags::add(std::string_view name, std::optional<std::string_view> value) {
  flags_.push_back({name.size() == 1 ? std::string(name) : to_lower(name), {}});
  if (value) flags_.back().value = to_lower(*value);
}

void Flags::rename(const std::function<std::string(const std::string&, const std::string&)>& new_name) {
  for (Flag& flag : flags_) flag.name = new_name(flag.name, flag.value.value_or(""));
}

bool Flags::has(Names names) const {
  return std::ranges::any_of(flags_, [names](const Flag& flag) { return is_one_of(flag.name, names); });
}

std::vector<std::string> Flags::all(Names names) {
  std::vector<std::string> values;
  for (const Flag& flag : flags_) {
    if (!is_one_of(flag.name, names)) continue;
    if (!flag.value) fail(ErrorKind::bad_input, "-{} has no value", flag.name);
    values.push_back(*flag.value);
  }
  if (!values.empty()) ignore(names);
  return values;
}

std::optional<std::string> Flags::text(Names names) {
  const std::vector<std::string> values = all(names);
  if (values.empty()) return std::nullopt;
  for (const std::string& value : values) {
    if (value == values.front()) continue;
    fail(ErrorKind::bad_input, "-{} is given as both '{}' and '{}'", *names.begin(), excerpt(values.front()),
         excerpt(value));
  }
  return values.front();
}

std::optional<std::int64_t> Flags::integer(Names names) {
  const std::optional<std::string> value = text(names);
  if (!value) return std::nullopt;
  if (const auto number = parse_integer(*value)) return number;
  const bool overflows = !value->empty() && value->find_first_not_of("0123456789") == npos;
  bad_value(names, overflows ? "a number that does not overflow 64 bits" : "a whole number", *value);
}

std::optional<double> Flags::real(Names names) {
  const std::optional<std::string> value = text(names);
  if (!value) return std::nullopt;
  if (const auto number = parse_real(*value)) return number;
  bad_value(names, "a number", *value);
}

std::optional<bool> Flags::boolean(Names names) {
  const std::optional<std::string> value = text(names);
  if (!value) return std::nullopt;
  if (is_one_of(*value, {"true", "1", "t", "c", "yes", "y"})) return true;
  if (is_one_of(*value, {"false", "0", "n", "no", "f"})) return false;
  bad_value(names, "true or false (T or N)", *value);
}

std::int64_t Flags::required_integer(Names names) {
  if (const auto number = integer(names)) return *number;
  fail(ErrorKind::bad_input, "-{} is missing", *names.begin());
}

void Flags::ignore(Names names) {
  std::erase_if(flags_, [names](const Flag& flag) { return is_one_of(flag.name, names); });
}

void Flags::ignore_if_bare(Names names) {
  std::erase_if(flags_, [names](const Flag& flag) { return is_one_of(flag.name, names) && !flag.value; });
}

void Flags::ignore_if_off(Names names) {
  std::erase_if(flags_, [names](const Flag& flag) {
    return is_one_of(flag.name, names) && flag.value &&
           (is_one_of(*flag.value, {"false", "no", "none", "off", "-1"}) || parse_real(*flag.value) == 0.0);
  });
}

std::vector<std::string> Flags::take_extras() {
  for (const std::string& word : all({"extra"})) add_extra(decode_extra(word));
  for (const Flag& flag : flags_) add_extra(flag.value ? flag.name + "=" + *flag.value : flag.name);
  flags_.clear();
  return std::move(extras_);
}

InputType Flags::input_type(std::string_view spelling) {
  std::string_view bare = spelling;
  if (bare.ends_with("_r")) bare.remove_suffix(2);
  // As frameworks print them: "torch.bfloat16", "jnp.float32", "c10::Half".
  if (const std::size_t dot = bare.find_last_of(".:"); dot != npos) bare.remove_prefix(dot + 1);
  if (const auto type = parse_input_type(bare)) return *type;
  if (bare == "h") return ElementType::f16;
  if (bare == "s") return ElementType::f32;
  if (bare == "d") return ElementType::f64;
  if (is_one_of(bare, {"f8e4m3fn", "float8_e4m3fn", "float8_e4m3"})) return ElementType::fp8;
  if (is_one_of(bare, {"bfp8", "f8e5m2", "float8_e5m2"})) return ElementType::bf8;

  const bool complex =
      bare.starts_with("complex") || is_one_of(bare, {"c", "z", "f16_c", "bf16_c", "f32_c", "f64_c"});
  const bool narrow =
      bare.ends_with("fnuz") || bare.starts_with("float4") ||
      is_one_of(bare, {"uint8", "fp4x2", "f4", "fp4", "f4e2m1fn", "i4", "int4", "f6", "fp6", "bf6"});
  if (!complex && !narrow) {
    fail(ErrorKind::bad_input, "'{}' is not a type; use f32, f16x3, tf32, f16, bf16, fp8, bf8 or i8",
         excerpt(spelling));
  }
  add_extra(fmt::format("{}={}", complex ? "complex" : "type", bare));
  return complex ? ElementType::f32 : ElementType::fp8;
}

}  // namespace warpsmith
