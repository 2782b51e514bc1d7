// A kind of problem that the product does not have, with three inputs and two outputs:
// top = x + w * y, and bottom = x - w * y.
#pragma once

#include <fmt/core.h>

#include "generate/core/family.hpp"
#include "measure/check/reference_model.hpp"
#include "problem/dialects.hpp"

namespace warpsmith::test {

struct Butterfly {
  static constexpr KindName kind{"butterfly", "butterflies"};
  enum Place : std::size_t { x, y, w, top, bottom };

  std::int64_t n = 0;
  std::vector<std::string> extras;

  Signature signature() const {
    Signature all{.flops = 3 * n};
    for (const char* name : {"x", "y", "w", "top", "bottom"})
      all.tensors.push_back(
          {name, all.tensors.size() < top ? Role::input : Role::output, ElementType::f32, {{n, 1}}});
    return all;
  }
  std::string line() const { return fmt::format("butterfly -n {}", n); }
  std::string label() const { return fmt::format("f32 {}", n); }
  static std::string family() { return "butterfly f32"; }
  std::string unsupported_reason() const { return extras.empty() ? "" : "it has extras"; }
  static std::vector<Butterfly> stand_ins() { return {}; }
  static std::vector<Butterfly> smaller() { return {}; }

  bool operator==(const Butterfly&) const = default;
};

inline ListEntry read_butterfly(const std::string& /*verb*/, Flags flags, const Sweep& /*sweep*/) {
  return entry_of(Butterfly{flags.required_integer({"n"}), flags.take_extras()});
}

std::unique_ptr<ReferenceModel> butterfly_reference_model(const Butterfly& butterfly);

/// "butterfly_right" is the model's choice. "butterfly_sign" has a wrong sign in one element of `bottom`.
std::vector<BoundFamily> butterfly_families(const Butterfly& butterfly);

}  // namespace warpsmith::test
