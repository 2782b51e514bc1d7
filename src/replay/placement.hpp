// Allocates a reproducer's regions, with guard bytes beside them wherever there is room.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "device/launchable.hpp"
#include "reproducer/reproducer.hpp"

namespace warpsmith {

struct Guard {
  int region;
  bool is_after;
  std::shared_ptr<Buffer> memory;
  std::int64_t offset;
  std::int64_t bytes;
};

struct PlacedMemory {
  BufferSet regions;  ///< Null for variables, which their modules hold.
  std::vector<Guard> guards;
};

/// Nothing if the program's addresses are taken in this process.
std::optional<PlacedMemory> place_regions(Device& device, const std::vector<MemoryRegion>& regions);

/// Without `byte`, each guard gets one of its own, so that a copy from one to another shows too.
void fill_guards(Device& device, const std::vector<Guard>& guards, std::optional<std::uint8_t> byte = {});
std::vector<std::string> read_guards(Device& device, const std::vector<Guard>& guards);

}  // namespace warpsmith
