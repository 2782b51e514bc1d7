// What tells one launch of a kernel from another, for the checks of `swap`: its geometry, its scalars and the
// aliasing of its pointers, but not their addresses.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "core/address_space.hpp"
#include "reproducer/swap_protocol.hpp"

namespace warpsmith::agent {

/// Eight bytes of an argument that lead to device memory.
struct PointerArgument {
  std::size_t argument = 0;
  std::size_t at = 0;
  std::uint64_t allocation = 0;  ///< The same for pointers that may overlap.
  std::uint64_t allocation_bytes = 0;
  std::uint64_t address = 0;  ///< Or an offset in the allocation, where the runtime hides addresses.
  std::uint64_t bytes = 0;    ///< Of the buffer that starts there; 0 if that is unknown.
};

struct LaunchArguments {
  std::vector<std::string> values;
  std::vector<PointerArgument> pointers;
  std::vector<std::size_t> local_bytes;  ///< Of OpenCL's arguments in shared memory.
};

/// Finds the pointers in `values`, at any multiple of 4 bytes.
LaunchArguments with_pointers(std::vector<std::string> values, const Allocations& allocations);

struct LaunchKey {
  /// All that decides which memory the kernel touches: the geometry, every scalar that may be a size, and the
  /// pointers' alignment and overlap.
  std::string kind;
  /// The other scalars, by argument and byte.
  std::map<std::pair<std::size_t, std::size_t>, std::string> values;
  /// For each real among those, its sign and whether its magnitude is 0, below 1, 1, above 1 or not finite.
  std::string ranges;
  /// Between the pointers into one allocation that are taken not to overlap.
  std::string distances;

  bool operator==(const LaunchKey&) const = default;
};

LaunchKey key_of(const LaunchShape& shape, const LaunchArguments& arguments,
                 const std::vector<ScalarField>& scalars);

}  // namespace warpsmith::agent
