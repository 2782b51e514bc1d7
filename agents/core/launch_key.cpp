#include "core/launch_key.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <set>
#include <tuple>

namespace warpsmith::agent {
namespace {

using Place = std::pair<std::size_t, std::size_t>;
using Role = ScalarField::Role;

constexpr std::size_t word_bytes = 4;
constexpr std::size_t pointer_bytes = 8;
/// The widest load needs this alignment.
constexpr std::uint64_t vector_bytes = 16;

std::uint64_t bits_of(std::string_view bytes) {
  std::uint64_t bits = 0;
  std::memcpy(&bits, bytes.data(), std::min(bytes.size(), sizeof bits));
  return bits;
}

/// Of a signed integer of 4 or 8 bytes.
std::uint64_t magnitude_of(std::string_view bytes) {
  const std::uint64_t bits = bits_of(bytes);
  const std::int64_t number =
      bytes.size() == word_bytes ? static_cast<std::int32_t>(bits) : static_cast<std::int64_t>(bits);
  return number < 0 ? 0 - static_cast<std::uint64_t>(number) : static_cast<std::uint64_t>(number);
}

std::string range_of(std::string_view real, int exponent_bits) {
  const std::uint64_t sign = std::uint64_t{1} << (8 * real.size() - 1);
  const std::uint64_t infinity = sign - (sign >> exponent_bits);
  const std::uint64_t one = infinity >> 1U & infinity;
  const std::uint64_t magnitude = bits_of(real) & (sign - 1);
  const char size = magnitude == 0         ? '0'
                    : magnitude < one      ? '<'
                    : magnitude == one     ? '1'
                    : magnitude < infinity ? '>'
                                           : '!';
  return {(bits_of(real) & sign) != 0 ? '-' : '+', size};
}

/// Where the type is unknown, as in a struct, a word is taken for a float if it is too large to index the
/// launch's memory. Every float above 1e-19 in magnitude has bits of at least 2^29.
ScalarField guess_field(std::string_view rest, std::uint64_t largest_allocation_bytes) {
  constexpr std::uint64_t least_float_bits = std::uint64_t{1} << 29U;
  const std::string_view word = rest.substr(0, word_bytes);
  if (word.size() == word_bytes && magnitude_of(word) > std::max(least_float_bits, largest_allocation_bytes))
    return {.bytes = word_bytes, .role = Role::real, .exponent_bits = 8};
  return {.bytes = word.size()};
}

/// No memory is this large, so a 64-bit integer beyond it is a seed or a hash.
bool is_beyond_any_size(std::string_view integer) {
  return integer.size() == sizeof(std::uint64_t) && magnitude_of(integer) >> 48U != 0;
}

void add_scalars(LaunchKey& key, const LaunchArguments& arguments, const std::vector<ScalarField>& scalars) {
  std::set<Place> pointers;
  std::uint64_t largest_allocation_bytes = 0;
  for (const PointerArgument& pointer : arguments.pointers) {
    pointers.emplace(pointer.argument, pointer.at);
    largest_allocation_bytes = std::max(largest_allocation_bytes, pointer.allocation_bytes);
  }
  for (std::size_t argument = 0; argument < arguments.values.size(); ++argument) {
    const std::string_view value = arguments.values[argument];
    key.kind += fmt::format(" {}:", value.size());
    for (std::size_t at = 0; at < value.size();) {
      if (pointers.contains({argument, at})) {
        key.kind += 'p';
        at += pointer_bytes;
        continue;
      }
      const auto known = std::ranges::find(
          scalars, Place(argument, at), [](const ScalarField& one) { return Place(one.argument, one.at); });
      const ScalarField field =
          known != scalars.end() ? *known : guess_field(value.substr(at), largest_allocation_bytes);
      const std::string_view bytes = value.substr(at, field.bytes);
      if (field.role == Role::integer && !is_beyond_any_size(bytes)) {
        key.kind.append("=").append(bytes);
      } else {
        key.kind += 'v';
        key.values[{argument, at}] = bytes;
        if (field.role == Role::real) key.ranges += range_of(bytes, field.exponent_bits);
      }
      at += bytes.size();
    }
  }
}

/// A caching allocator puts unrelated tensors into one allocation, and does not say where each ends. There
/// a pointer is taken to reach a word for each thread.
void add_aliasing(LaunchKey& key, const LaunchShape& shape, const std::vector<PointerArgument>& pointers) {
  std::uint64_t assumed_bytes = word_bytes;
  for (const Dim3& extents : {shape.grid, shape.block}) {
    for (const std::int64_t extent : extents) assumed_bytes *= static_cast<std::uint64_t>(extent);
  }
  std::vector<std::size_t> by_address(pointers.size());
  for (std::size_t i = 0; i < by_address.size(); ++i) by_address[i] = i;
  std::ranges::sort(by_address, {}, [&](std::size_t i) {
    return std::tuple(pointers[i].allocation, pointers[i].address, i);
  });

  // Each pointer is described by its offset from the lowest of the run of overlapping ones that it is in.
  std::vector<std::string> overlaps(pointers.size());
  std::vector<std::string> distances(pointers.size());
  std::optional<std::size_t> lowest;
  std::uint64_t run_end = 0;
  for (const std::size_t i : by_address) {
    const PointerArgument& pointer = pointers[i];
    const bool shares_allocation = lowest && pointers[*lowest].allocation == pointer.allocation;
    const std::string offset =
        shares_allocation ? fmt::format("{}+{}", *lowest, pointer.address - pointers[*lowest].address) : "";
    if (shares_allocation && pointer.address < run_end) {
      overlaps[i] = offset;
    } else {
      if (pointer.bytes == 0) distances[i] = offset;
      lowest = i;
      run_end = 0;
    }
    run_end = std::max(run_end, pointer.address + (pointer.bytes != 0 ? pointer.bytes : assumed_bytes));
  }
  for (std::size_t i = 0; i < pointers.size(); ++i) {
    key.kind += fmt::format(" {}@{}", std::countr_zero(pointers[i].address | vector_bytes), overlaps[i]);
    key.distances += distances[i] + ' ';
  }
}

}  // namespace

LaunchArguments with_pointers(std::vector<std::string> values, const Allocations& allocations) {
  LaunchArguments arguments{.values = std::move(values)};
  for (std::size_t argument = 0; argument < arguments.values.size(); ++argument) {
    const std::string_view value = arguments.values[argument];
    for (std::size_t at = 0; at + pointer_bytes <= value.size(); at += word_bytes) {
      const std::uint64_t address = bits_of(value.substr(at));
      const auto after = allocations.upper_bound(address);
      if (after == allocations.begin()) continue;
      const auto& [start, allocation] = *std::prev(after);
      if (address - start >= allocation.bytes) continue;
      // A tensor can run on from one piece into any number of others.
      arguments.pointers.push_back(allocation.is_piece
                                       ? PointerArgument{argument, at, 0, UINT64_MAX, address}
                                       : PointerArgument{argument, at, start, allocation.bytes, address});
      at += word_bytes;
    }
  }
  return arguments;
}

LaunchKey key_of(const LaunchShape& shape, const LaunchArguments& arguments,
                 const std::vector<ScalarField>& scalars) {
  LaunchKey key{.kind = fmt::format("{} {} {} {} {} {}", describe(shape), shape.dimensions, shape.cooperative,
                                    shape.offset[0], shape.offset[1], shape.offset[2])};
  for (const std::size_t bytes : arguments.local_bytes) key.kind += fmt::format(" {}", bytes);
  add_scalars(key, arguments, scalars);
  add_aliasing(key, shape, arguments.pointers);
  return key;
}

}  // namespace warpsmith::agent
