// The matrix product that a launch computes, as its operator's shapes give it.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "analyze/operators/origins.hpp"

namespace warpsmith {

struct TracedProduct {
  std::int64_t batch = 1, m = 0, n = 0, k = 0;
  bool trans_a = false;
  bool trans_b = false;

  /// Its problem line, with dense operands of that type.
  std::string line(std::string_view type) const;
};

/// Nothing unless the work's operator is a matrix product whose shapes were recorded.
std::optional<TracedProduct> traced_product(const Trace& trace, const Origins& origins,
                                            const DeviceWork& work);

}  // namespace warpsmith
