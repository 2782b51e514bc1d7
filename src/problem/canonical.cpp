#include "problem/canonical.hpp"

#include <algorithm>
#include <charconv>

#include "base/error.hpp"
#include "base/text/printable.hpp"
#include "base/text/strings.hpp"

namespace warpsmith {

void require_below(double limit, double value, std::string_view what) {
  if (value >= limit) fail(ErrorKind::bad_input, "the sizes are too large: {:.3g} {} overflow", value, what);
}

void require_range(std::string_view what, std::int64_t value, std::int64_t least, std::int64_t most) {
  if (value < least) fail(ErrorKind::bad_input, "{} must be at least {}, not {}", what, least, value);
  if (value > most) fail(ErrorKind::bad_input, "{} is too large: {} is above {}", what, value, most);
}

void sort_extras(std::vector<std::string>& extras) {
  std::erase(extras, "");
  std::ranges::sort(extras);
  extras.erase(std::unique(extras.begin(), extras.end()), extras.end());
}

std::string encode_extra(std::string_view extra) {
  std::string word;
  for (const char c : extra) {
    const bool plain = (c >= 'a' && c <= 'z') || (c >= '0' && c <= '9') || contains("_=.,:+/", {&c, 1}) ||
                       (c == '-' && !word.empty());
    word += plain ? std::string(1, c) : fmt::format("%{:02x}", static_cast<unsigned char>(c));
  }
  return word;
}

std::string decode_extra(std::string_view word) {
  std::string extra;
  for (; !word.empty(); word.remove_prefix(1)) {
    unsigned char code = 0;
    if (word.front() == '%' && word.size() >= 3 &&
        std::from_chars(word.data() + 1, word.data() + 3, code, 16).ptr == word.data() + 3) {
      extra += static_cast<char>(code);
      word.remove_prefix(2);
    } else {
      extra += word.front();
    }
  }
  return extra;
}

std::string common_unsupported_reason(InputType type, const std::vector<std::string>& extras) {
  if (!extras.empty()) return "not supported: " + printable(join(extras, ", "));
  if (type != ElementType::f64 && type != ElementType::i32) return {};
  return fmt::format("{} inputs are not supported", name(type));
}

}  // namespace warpsmith
