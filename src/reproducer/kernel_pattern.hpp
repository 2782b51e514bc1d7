// What a user types to name a kernel.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

namespace warpsmith {

/// From best to worst. Only the best kind that any kernel of the program reaches counts.
enum class Match : std::uint8_t { exact, substring, regex, none };

class KernelPattern {
 public:
  explicit KernelPattern(std::string text);

  /// `exact` is any form of the name that `profile` prints. Text that is no valid expression is only literal.
  Match match(std::string_view symbol) const;

 private:
  struct Expression;
  std::string text_;
  std::shared_ptr<const Expression> expression_;
};

}  // namespace warpsmith
