#include "workflow/reproducer/variant_request.hpp"

#include "base/error.hpp"
#include "base/text/printable.hpp"
#include "replay/editing/own_launch.hpp"

namespace warpsmith {

std::optional<Dim3> parse_extents(std::string_view flag, const std::string& text) {
  if (text.empty()) return std::nullopt;
  if (const std::optional<Dim3> extents = read_extents(text)) return extents;
  fail(ErrorKind::bad_input, "{} takes one to three positive numbers, as in 256 or 16x16, not '{}'", flag,
       excerpt(text));
}

std::optional<GridRule> parse_grid(std::string_view flag, const std::string& text) {
  if (text.empty()) return std::nullopt;
  if (std::optional<GridRule> rule = GridRule::read(text)) return rule;
  fail(ErrorKind::bad_input,
       "{} takes one to three positive numbers, as in 256 or 16x16, or products and quotients of the "
       "original's "
       "x, y and z, as in x/4 or x/2,y*2, not '{}'",
       flag, excerpt(text));
}

ShapeRule shape_rule(const VariantRequest& request, std::string_view binary) {
  ShapeRule rule{.grid = request.grid, .block = request.block, .shared_bytes = request.shared_bytes};
  if (const std::optional<OwnLaunch> own = own_launch(binary)) {
    rule.keeps_threads = request.block.has_value();
    rule.block = request.block.value_or(Dim3{own->block_threads, 1, 1});
    rule.shared_bytes = request.shared_bytes.value_or(own->shared_bytes);
  }
  return rule;
}

LaunchShape variant_shape(const LaunchShape& captured, const VariantRequest& request,
                          std::string_view binary) {
  return shape_rule(request, binary).apply(captured);
}

}  // namespace warpsmith
