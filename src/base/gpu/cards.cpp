#include "base/gpu/cards.hpp"

#include <algorithm>

#include "base/text/strings.hpp"

namespace warpsmith {

double matrix_rate_share(std::string_view card, InputType type) {
  // Whole words, since an H200 is no H20 and an L40S no L40. A suffix such as "-3e" or "-24Q" changes
  // nothing.
  const auto is = [&](std::string_view model) {
    return std::ranges::any_of(
        split(card, ' '), [&](std::string_view word) { return word.substr(0, word.find('-')) == model; });
  };
  if (is("GTX")) return 0;
  if (is("H20")) return 0.25;
  if (is("A10G") || is("L20") || is("L40")) return 0.5;
  if (!is("GeForce") || type == ElementType::i8) return 1;
  // Sums in f32 halve a GeForce's rate, which Blackwell's block-scaled instructions avoid for 8-bit floats.
  return is_8_bit_float(type) && contains(card, "RTX 50") ? 1 : 0.5;
}

}  // namespace warpsmith
