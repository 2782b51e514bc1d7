// How a variant's launch shape follows from the original's.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/gpu/launch_shape.hpp"

namespace warpsmith {

/// "256" or "16x16"; nothing if it is not one to three positive numbers.
std::optional<Dim3> read_extents(std::string_view text);

/// A fixed grid, such as "16x16", or a formula of the original's grid for each axis, such as "x/2,y*4".
/// Formulas are evaluated from left to right, and each division rounds up. An axis without one stays as it
/// is.
class GridRule {
 public:
  GridRule(const Dim3& fixed);  // NOLINT(google-explicit-constructor): a grid is the simplest rule.
  /// Nothing if `text` is neither. It may stand in parentheses.
  static std::optional<GridRule> read(std::string_view text);

  /// What `read` takes.
  std::string text() const;
  /// Whether the result is the same for every original.
  bool is_fixed() const;
  /// Throws `bad_input` if an extent does not fit 31 bits.
  Dim3 apply(const Dim3& original) const;

 private:
  struct Factor {
    bool divides = false;
    std::int64_t number = 1;
    std::optional<std::size_t> axis;  ///< Of the original, in the number's place.
  };
  using Formula = std::vector<Factor>;

  static std::optional<Formula> read_formula(std::string_view text);

  std::array<Formula, 3> formulas_;
};

/// What it leaves empty stays as in the original.
struct ShapeRule {
  std::optional<GridRule> grid;
  std::optional<Dim3> block;
  /// Without a `grid`, the grid follows the block, so that there are at least as many threads.
  bool keeps_threads = true;
  std::optional<std::int64_t> shared_bytes;

  LaunchShape apply(const LaunchShape& original) const;
};

void to_json(Json& json, const ShapeRule& rule);
void from_json(const Json& json, ShapeRule& rule);

}  // namespace warpsmith
