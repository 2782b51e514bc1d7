#include "problem/signature.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

namespace warpsmith {

std::int64_t TensorSpec::span_bytes() const {
  std::int64_t elements = 1;
  for (const Axis& axis : axes) elements += (axis.extent - 1) * axis.stride;
  return elements * size_bytes(type);
}

std::string TensorSpec::element_name(std::int64_t offset) const {
  std::vector<std::size_t> outermost_first(axes.size());
  std::iota(outermost_first.begin(), outermost_first.end(), 0);
  std::ranges::sort(outermost_first, std::greater{}, [this](std::size_t i) { return axes[i].stride; });
  std::vector<std::int64_t> indices(axes.size());
  for (const std::size_t i : outermost_first) {
    if (axes[i].extent == 1) continue;
    indices[i] = offset / axes[i].stride;
    offset %= axes[i].stride;
  }
  std::string text(name);
  for (const std::int64_t index : indices) text += fmt::format("[{}]", index);
  return text;
}

std::vector<std::size_t> Signature::places_of(Role role) const {
  std::vector<std::size_t> places;
  for (std::size_t place = 0; place < tensors.size(); ++place) {
    if (tensors[place].role == role) places.push_back(place);
  }
  return places;
}

std::int64_t Signature::moved_bytes() const {
  std::int64_t bytes = 0;
  for (const TensorSpec& tensor : tensors) {
    if (!tensor.is_used()) continue;
    std::int64_t elements = 1;
    for (const Axis& axis : tensor.axes) elements *= axis.stride == 0 ? 1 : axis.extent;
    // The matrices of a batch can overlap.
    bytes +=
        std::min(tensor.touched_elements.value_or(elements) * size_bytes(tensor.type), tensor.span_bytes());
  }
  return bytes;
}

bool Signature::allows_in_place(std::size_t input) const {
  const TensorSpec& tensor = tensors[input];
  const auto is_alike = [](const Axis& one, const Axis& other) {
    return one.extent == 1 || one.stride == other.stride;
  };
  return tensor.in_place_output &&
         std::ranges::equal(tensor.axes, tensors[*tensor.in_place_output].axes, is_alike);
}

std::vector<Conflict> conflicts_of(const Signature& signature) {
  std::vector<Conflict> conflicts;
  for (const std::size_t output : signature.places_of(Role::output)) {
    for (std::size_t other = 0; other < signature.tensors.size(); ++other) {
      const TensorSpec& tensor = signature.tensors[other];
      const bool is_in_place = tensor.in_place_output == output && signature.allows_in_place(other);
      if (tensor.role == Role::input ? !is_in_place : tensor.role == Role::output && other < output)
        conflicts.push_back({output, other});
    }
  }
  return conflicts;
}

}  // namespace warpsmith
