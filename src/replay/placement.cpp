#include "replay/placement.hpp"

#include <algorithm>
#include <map>

#include "base/arithmetic.hpp"

namespace warpsmith {
namespace {

constexpr std::int64_t guard_bytes = 4096;
/// Fixed addresses are mapped in pages of this size. Beyond a region's own pages, a stray write faults.
constexpr std::int64_t page_bytes = 2 * mebibyte;

void place_freely(Device& device, int region, std::int64_t bytes, PlacedMemory& placement) {
  const auto framed = device.allocate(bytes + 2 * guard_bytes);
  placement.regions[static_cast<std::size_t>(region)] = framed->slice(guard_bytes, bytes);
  placement.guards.push_back({region, false, framed, 0, guard_bytes});
  placement.guards.push_back({region, true, framed, guard_bytes + bytes, guard_bytes});
}

/// Each region's range is widened by its guards, as far as its pages and its neighbours allow.
bool place_fixed(Device& device, const std::vector<MemoryRegion>& regions,
                 const std::map<std::int64_t, int>& by_address, PlacedMemory& placement) {
  const auto bytes_of = [&](int region) { return regions[static_cast<std::size_t>(region)].bytes; };
  std::vector<AddressRange> ranges;
  std::int64_t taken_to = 0;
  for (auto at = by_address.begin(); at != by_address.end(); ++at) {
    const auto [start, region] = *at;
    const std::int64_t end = start + bytes_of(region);
    const std::int64_t next = std::next(at) != by_address.end() ? std::next(at)->first : end + guard_bytes;
    const std::int64_t low =
        std::min(start, std::max({start - guard_bytes, start - start % page_bytes, taken_to}));
    taken_to = std::max(end, std::min({end + guard_bytes, round_up(end, page_bytes), next}));
    ranges.push_back({static_cast<std::uint64_t>(low), taken_to - low});
  }
  const auto placed = device.allocate_at(ranges);
  if (!placed) return false;
  for (std::size_t i = 0; const auto& [start, region] : by_address) {
    const std::int64_t before = start - static_cast<std::int64_t>(ranges[i].address);
    const std::int64_t end = before + bytes_of(region);
    const std::shared_ptr<Buffer>& framed = (*placed)[i++];
    placement.regions[static_cast<std::size_t>(region)] = framed->slice(before, bytes_of(region));
    if (before > 0) placement.guards.push_back({region, false, framed, 0, before});
    if (end < framed->size_bytes())
      placement.guards.push_back({region, true, framed, end, framed->size_bytes() - end});
  }
  return true;
}

}  // namespace

std::optional<PlacedMemory> place_regions(Device& device, const std::vector<MemoryRegion>& regions) {
  PlacedMemory placement{.regions = BufferSet(regions.size())};
  std::map<std::int64_t, int> by_address;
  for (int index = 0; const MemoryRegion& region : regions) {
    if (region.symbol.empty() && region.address != 0)
      by_address[static_cast<std::int64_t>(region.address)] = index;
    ++index;
  }
  if (!by_address.empty() && !place_fixed(device, regions, by_address, placement)) return std::nullopt;
  for (int index = 0; const MemoryRegion& region : regions) {
    if (region.symbol.empty() && region.address == 0) place_freely(device, index, region.bytes, placement);
    ++index;
  }
  return placement;
}

void fill_guards(Device& device, const std::vector<Guard>& guards, std::optional<std::uint8_t> byte) {
  for (std::size_t i = 0; i < guards.size(); ++i) {
    const std::string bytes(static_cast<std::size_t>(guards[i].bytes),
                            static_cast<char>(byte.value_or(0xa5 + i % 32)));
    device.write(*guards[i].memory, guards[i].offset, bytes.data(), guards[i].bytes);
  }
}

std::vector<std::string> read_guards(Device& device, const std::vector<Guard>& guards) {
  std::vector<std::string> contents;
  contents.reserve(guards.size());
  for (const Guard& guard : guards) {
    device.read(contents.emplace_back(static_cast<std::size_t>(guard.bytes), '\0').data(), *guard.memory,
                guard.offset, guard.bytes);
  }
  return contents;
}

}  // namespace warpsmith
