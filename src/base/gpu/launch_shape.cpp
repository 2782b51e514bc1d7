#include "base/gpu/launch_shape.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

namespace warpsmith {
namespace {

std::string extents(const Dim3& sizes) {
  if (sizes[2] != 1) return fmt::format("{}x{}x{}", sizes[0], sizes[1], sizes[2]);
  return sizes[1] != 1 ? fmt::format("{}x{}", sizes[0], sizes[1]) : std::to_string(sizes[0]);
}

template <typename Shape, typename Visit>
void each_field(Shape& shape, Visit visit) {
  visit("grid", shape.grid);
  visit("block", shape.block);
  visit("shared_bytes", shape.shared_bytes);
  visit("cluster", shape.cluster);
  visit("overlaps_previous", shape.overlaps_previous);
  visit("cooperative", shape.cooperative);
  visit("cluster_scheduling", shape.cluster_scheduling);
  visit("carveout_percent", shape.carveout_percent);
  visit("dimensions", shape.dimensions);
  visit("offset", shape.offset);
  visit("free_block", shape.free_block);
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

void to_json(Json& json, const LaunchShape& shape) {
  each_field(shape, [&](const char* key, const auto& field) { json[key] = field; });
}

void from_json(const Json& json, LaunchShape& shape) {
  each_field(shape, [&](const char* key, auto& field) { json.at(key).get_to(field); });
}

}  // namespace warpsmith
