// Reads the fields of a configuration's name, such as "wgmma_128x256_coop_s4_c2x1".
#pragma once

#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>

namespace warpsmith {

/// Finds the first field that is `prefix` and then as many small numbers as `values`, joined by "x", and
/// stores them. Leaves `values` alone if there is none. A caller knows that it has read a whole name by
/// writing it again.
void read_field(std::string_view name, std::string_view prefix, std::initializer_list<int*> values);

/// The most parts of backward-weight's sum that a name can hold.
inline constexpr int most_parts = 1024;

/// "_r12"; empty for one part.
std::string parts_suffix(int parts);

/// A convolution's name that is a prefix, a GEMM's name and the parts.
struct Wrapped {
  std::string inner;
  int parts = 1;
};

std::optional<Wrapped> unwrap(std::string_view name, std::string_view prefix);

/// The part of a configuration's name before its first underscore.
inline std::string_view family_of(std::string_view config) { return config.substr(0, config.find('_')); }

}  // namespace warpsmith
