#include "reproducer/kernel_pattern.hpp"

#include <cctype>
#include <regex>

#include "base/gpu/kernel_name.hpp"
#include "base/text/strings.hpp"

namespace warpsmith {

struct KernelPattern::Expression {
  std::regex compiled;
};

KernelPattern::KernelPattern(std::string text) : text_(std::move(text)) {
  try {
    expression_ = std::make_shared<Expression>(Expression{std::regex(text_)});
  } catch (const std::regex_error&) {
    expression_ = nullptr;
  }
}

Match KernelPattern::match(std::string_view symbol) const {
  if (is_name_of_kernel(text_, symbol)) return Match::exact;
  const std::string full = demangle(symbol);
  const std::string forms[] = {full, qualified_kernel_name(full), short_kernel_name(full),
                               std::string(symbol)};
  for (const std::string& form : forms) {
    if (contains(form, text_)) return Match::substring;
  }
  // The matcher recurses for each character, on a stack that is the program's.
  constexpr std::size_t max_length = 2048;
  for (const std::string& form : forms) {
    if (expression_ && std::regex_search(form.substr(0, max_length), expression_->compiled))
      return Match::regex;
  }
  return Match::none;
}

}  // namespace warpsmith
