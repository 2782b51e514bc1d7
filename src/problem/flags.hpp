// The tokeniser that every dialect of problem line shares. Its errors are `bad_input`, and give the cause.
#pragma once

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/precision.hpp"

namespace warpsmith {

/// The line without its comment. MIOpenDriver's flag `-#` does not start one.
std::string_view without_comment(std::string_view line);

/// Whether the word starts a redirection or a pipe, and so ends the command.
bool is_redirection(std::string_view word);

/// The words of a line with no comment, unquoted, up to any redirection or pipe.
std::vector<std::string> split_words(std::string_view line);

bool is_flag(std::string_view word);

/// A line's flags. A reader takes those that it knows, and what is left becomes the problem's extras.
/// Names have no leading dashes. Values, and names longer than a letter, are in lower case.
class Flags {
 public:
  using Names = std::initializer_list<std::string_view>;

  Flags() = default;
  /// Throws for a word that belongs to no flag.
  explicit Flags(std::span<const std::string> words);

  void add(std::string_view name, std::optional<std::string_view> value);
  /// Replaces each name by what `new_name` makes of it and its value.
  void rename(const std::function<std::string(const std::string&, const std::string&)>& new_name);

  bool empty() const { return flags_.empty(); }
  bool has(Names names) const;

  /// Each takes a flag by any of its `names`. They throw if it has no value, or two that differ.
  std::optional<std::string> text(Names names);
  std::optional<std::int64_t> integer(Names names);
  std::optional<double> real(Names names);
  /// True is `true`, `1`, `yes`, or BLAS's `T` or `C`.
  std::optional<bool> boolean(Names names);
  std::int64_t required_integer(Names names);
  /// Takes every value of a flag that may be repeated.
  std::vector<std::string> all(Names names);

  /// Takes flags that cannot change the work.
  void ignore(Names names);
  /// Takes those that have no value.
  void ignore_if_bare(Names names);
  /// Takes flags whose value switches them off: `0`, `false`, `none` and the like.
  void ignore_if_off(Names names);

  void add_extra(std::string extra) { extras_.push_back(std::move(extra)); }
  /// Those added, the values of `-extra`, and every flag not taken, as `name` or `name=value`.
  std::vector<std::string> take_extras();

  /// A type by any tool's name for it. For one that `ElementType` lacks (complex, 4-bit), an extra is
  /// added and the nearest type stands in.
  InputType input_type(std::string_view spelling);

 private:
  struct Flag {
    std::string name;
    std::optional<std::string> value;
  };

  std::vector<Flag> flags_;
  std::vector<std::string> extras_;
};

bool is_one_of(std::string_view text, Flags::Names choices);

}  // namespace warpsmith
