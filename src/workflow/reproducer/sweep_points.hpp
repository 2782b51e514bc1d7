// Reads the axes of `replay --sweep` into the variants to try.
#pragma once

#include "workflow/reproducer/variant_request.hpp"

namespace warpsmith {

/// One combination.
struct SweepPoint {
  std::string label;               ///< "TILE=16 block=64".
  std::vector<std::string> flags;  ///< What gives it to `replay`, `validate` or `swap`.
  VariantRequest variant;
};

/// Every combination of `axes`, on top of `base`. An axis is "NAME=A,B", where NAME is `block`, `grid`,
/// `shared-bytes` or a macro, or "NAME:NAME=A:A,B:B" for several that change together. Throws `bad_input`.
std::vector<SweepPoint> sweep_points(const std::vector<std::string>& axes, const VariantRequest& base);

/// "TILE" of "TILE=16".
std::string macro_name(const std::string& definition);

}  // namespace warpsmith
