// What the user asks of a variant, and the shape that it is then launched with.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/files/files.hpp"
#include "reproducer/shape_rule.hpp"

namespace warpsmith {

struct VariantRequest {
  Path file;  ///< Source or a binary; empty for no variant.
  std::vector<std::string> defines;
  std::optional<GridRule> grid;
  std::optional<Dim3> block;
  std::optional<std::int64_t> shared_bytes;
};

/// "256" or "16x16"; nothing for no text. Throws `bad_input`, naming `flag`.
std::optional<Dim3> parse_extents(std::string_view flag, const std::string& text);

/// The same, or a formula such as "x/2,y".
std::optional<GridRule> parse_grid(std::string_view flag, const std::string& text);

/// The request's changes to a launch. A new block alone keeps the number of threads. A Triton `binary` brings
/// its own block and shared memory.
ShapeRule shape_rule(const VariantRequest& request, std::string_view binary = {});
/// The captured shape with those changes.
LaunchShape variant_shape(const LaunchShape& captured, const VariantRequest& request,
                          std::string_view binary = {});

}  // namespace warpsmith
