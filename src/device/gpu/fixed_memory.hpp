// Device memory at given addresses, through the runtime's virtual memory calls.
#pragma once

#include <algorithm>
#include <bit>
#include <span>

#include "base/arithmetic.hpp"
#include "base/error.hpp"
#include "device/device.hpp"

namespace warpsmith::gpu {

inline std::size_t size_of(const AddressRange& range) { return static_cast<std::size_t>(range.bytes); }

/// Rounds each range out to multiples of `unit_bytes`, and joins those that then touch. The result is sorted.
inline std::vector<AddressRange> merged_ranges(std::span<const AddressRange> ranges,
                                               std::int64_t unit_bytes) {
  std::vector<AddressRange> sorted(ranges.begin(), ranges.end());
  std::ranges::sort(sorted, {}, &AddressRange::address);
  std::vector<AddressRange> merged;
  for (const AddressRange& range : sorted) {
    const std::uint64_t start = range.address - range.address % static_cast<std::uint64_t>(unit_bytes);
    if (merged.empty() || start > merged.back().address + size_of(merged.back()))
      merged.push_back({start, 0});
    AddressRange& last = merged.back();
    last.bytes =
        std::max(last.bytes,
                 round_up(static_cast<std::int64_t>(range.address - last.address) + range.bytes, unit_bytes));
  }
  return merged;
}

template <typename Calls>
class FixedMemory {
  using Pointer = typename Calls::Pointer;

 public:
  FixedMemory() = default;
  FixedMemory(const FixedMemory&) = delete;
  FixedMemory& operator=(const FixedMemory&) = delete;
  ~FixedMemory() {
    for (const AddressRange& range : mapped_) calls_.unmap(start_of(range), size_of(range));
    for (const AddressRange& range : reserved_) calls_.free_addresses(start_of(range), size_of(range));
  }

  /// False if the addresses are not to be had. Throws `missing` if the runtime can reserve none at all.
  bool reserve(std::span<const AddressRange> ranges) {
    return std::ranges::all_of(
        merged_ranges(ranges, Calls::reservation_bytes), [&](const AddressRange& range) {
          Pointer granted{};
          if (calls_.reserve_addresses(&granted, size_of(range), 0, start_of(range), 0) != Calls::success) {
            require_reservations();
            return false;
          }
          reserved_.push_back({std::bit_cast<std::uint64_t>(granted), range.bytes});
          return granted == start_of(range);
        });
  }

  /// Puts memory of the GPU with this `ordinal` under reserved ranges.
  void map(int ordinal, std::span<const AddressRange> ranges) {
    typename Calls::MemoryProperties properties{};
    properties.type = Calls::pinned_memory;
    properties.location.type = Calls::device_location;
    properties.location.id = ordinal;
    std::size_t granule = 0;
    Calls::check(calls_.granularity(&granule, &properties, Calls::least_granularity),
                 "reading the page size");
    const typename Calls::MemoryAccess access{properties.location, Calls::read_and_write};
    const std::vector<AddressRange> pieces = Calls::maps_whole_reservations
                                                 ? reserved_
                                                 : merged_ranges(ranges, static_cast<std::int64_t>(granule));
    for (const AddressRange& range : pieces) {
      typename Calls::Memory memory{};
      const auto created = calls_.create_memory(&memory, size_of(range), &properties, 0);
      if (created == Calls::out_of_memory)
        fail(ErrorKind::missing, "the device has too little free memory for this launch");
      Calls::check(created, "allocating memory");
      const auto mapped = calls_.map(start_of(range), size_of(range), 0, memory, 0);
      calls_.release_memory(memory);
      Calls::check(mapped, "mapping memory");
      mapped_.push_back(range);
      Calls::check(calls_.set_access(start_of(range), size_of(range), &access, 1), "mapping memory");
    }
  }

 private:
  void require_reservations() const {
    constexpr auto bytes = static_cast<std::size_t>(Calls::reservation_bytes);
    Pointer anywhere{};
    if (calls_.reserve_addresses(&anywhere, bytes, 0, Pointer{}, 0) != Calls::success) {
      fail(ErrorKind::missing,
           "this runtime cannot reserve addresses, which a replay needs; under HIP, install ROCm 6.1 or "
           "later");
    }
    calls_.free_addresses(anywhere, bytes);
  }

  static Pointer start_of(const AddressRange& range) { return std::bit_cast<Pointer>(range.address); }

  const Calls& calls_ = Calls::get();
  std::vector<AddressRange> reserved_;
  std::vector<AddressRange> mapped_;
};

}  // namespace warpsmith::gpu
