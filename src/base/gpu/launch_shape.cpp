#include "base/gpu/launch_shape.hpp"

#include <fmt/core.h>

#include "base/json_fields.hpp"

namespace warpsmith {
namespace {

std::string extents(const Dim3& sizes) {
  if (sizes[2] != 1) return fmt::format("{}x{}x{}", sizes[0], sizes[1], sizes[2]);
  return sizes[1] != 1 ? fmt::format("{}x{}", sizes[0], sizes[1]) : std::to_string(sizes[0]);
}

}  // namespace

bool same_geometry(const LaunchShape& a, const LaunchShape& b) {
  return a.grid == b.grid && a.block == b.block && a.shared_bytes == b.shared_bytes && a.cluster == b.cluster;
}

std::string describe(const LaunchShape& shape) {
  std::string text = shape.free_block
                         ? extents(shape.grid) + " threads, in blocks of the runtime's choice"
                         : fmt::format("grid {}, block {}", extents(shape.grid), extents(shape.block));
  if (shape.cluster != Dim3{1, 1, 1}) text += ", cluster " + extents(shape.cluster);
  if (shape.shared_bytes > 0) text += fmt::format(", {} B shared", shape.shared_bytes);
  return text;
}

// Reproducers store these names.
WARPSMITH_JSON_FIELDS(LaunchShape, grid, block, shared_bytes, cluster, overlaps_previous, cooperative,
                      cluster_scheduling, carveout_percent, dimensions, offset, free_block)

}  // namespace warpsmith
