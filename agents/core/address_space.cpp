#include "core/address_space.hpp"

#include <cstring>

namespace warpsmith::agent {
namespace {

std::uint64_t word_at(std::string_view bytes, std::size_t at) {
  std::uint64_t word = 0;
  std::memcpy(&word, bytes.data() + at, sizeof word);
  return word;
}

}  // namespace

Reach::Reach(const Allocations& allocations, Reproducer& reproducer,
             std::function<bool(std::uint64_t)> readable)
    : allocations_(allocations), reproducer_(reproducer), readable_(std::move(readable)) {
  for (int index = 0; const MemoryRegion& region : reproducer.regions) regions_[region.address] = index++;
}

std::optional<int> Reach::region_of(std::uint64_t address) {
  if (auto known = regions_.upper_bound(address); known != regions_.begin()) {
    const auto& [start, index] = *--known;
    if (address - start <
        static_cast<std::uint64_t>(reproducer_.regions[static_cast<std::size_t>(index)].bytes))
      return index;
  }
  auto next = allocations_.upper_bound(address);
  if (next == allocations_.begin()) return std::nullopt;
  const auto& [start, allocation] = *std::prev(next);
  std::uint64_t end = start + allocation.bytes;
  if (address >= end || !readable_(start)) return std::nullopt;
  for (; allocation.is_piece && next != allocations_.end() && next->first == end && next->second.is_piece &&
         !regions_.contains(end) && readable_(end);
       ++next) {
    end += next->second.bytes;
  }
  reproducer_.regions.push_back({start, static_cast<std::int64_t>(end - start)});
  return regions_[start] = static_cast<int>(reproducer_.regions.size()) - 1;
}

void Reach::follow_arguments() {
  std::multimap<std::uint64_t, CapturedPointer> words;
  for (int index = 0; const CapturedArgument& argument : reproducer_.arguments) {
    for (std::size_t at = 0; at + sizeof(std::uint64_t) <= argument.value.size(); at += 4) {
      words.emplace(word_at(argument.value, at), CapturedPointer{index, static_cast<std::int64_t>(at)});
    }
    ++index;
  }
  // Lowest first, so that a run of pieces becomes one region.
  for (auto [address, pointer] : words) {
    const std::optional<int> region = region_of(address);
    if (!region) continue;
    pointer.region = *region;
    pointer.offset =
        static_cast<std::int64_t>(address - reproducer_.regions[static_cast<std::size_t>(*region)].address);
    reproducer_.pointers.push_back(pointer);
  }
}

void Reach::follow(std::string_view memory) {
  if (allocations_.empty()) return;
  const std::uint64_t lowest = allocations_.begin()->first;
  const std::uint64_t extent = allocations_.rbegin()->first + allocations_.rbegin()->second.bytes - lowest;
  for (std::size_t at = 0; at + sizeof(std::uint64_t) <= memory.size(); at += sizeof(std::uint64_t)) {
    if (const std::uint64_t word = word_at(memory, at); word - lowest < extent) region_of(word);
  }
}

void Reach::add_everything() {
  for (const auto& [address, allocation] : allocations_) region_of(address);
}

}  // namespace warpsmith::agent
