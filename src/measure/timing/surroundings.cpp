#include "measure/timing/surroundings.hpp"

#include "base/text/strings.hpp"

namespace warpsmith {
namespace {

constexpr std::int64_t block_threads = 128;

KernelSource empty_source() { return embedded_source("measure/empty.cl"); }
KernelSource ordinary_source() { return embedded_source("measure/ordinary.cl"); }

bool has_dependent_launch(const DeviceInfo& device) {
  return device.arch.starts_with("sm_") && parse_integer(device.arch.substr(3)).value_or(0) >= 90;
}

}  // namespace

EmptyLaunch::EmptyLaunch(Device& device, LaunchShape shape)
    : device_(device), shape_(shape), kernel_(device.build(empty_source())->kernel("empty")) {}

void EmptyLaunch::enqueue(const BufferSet& /*buffers*/) { device_.launch(*kernel_, shape_, {0}); }

OrdinaryLaunch::OrdinaryLaunch(Device& device)
    : device_(device),
      kernel_(device.build(ordinary_source())->kernel("ordinary")),
      values_(device.allocate(device.info().compute_units * block_threads * std::int64_t{sizeof(float)})),
      dependent_(device, {.overlaps_previous = true}) {
  device.fill(*values_, 0);
  enqueue({});
}

void OrdinaryLaunch::enqueue(const BufferSet& /*buffers*/) {
  device_.launch(*kernel_, {.grid = {device_.info().compute_units, 1, 1}, .block = {block_threads, 1, 1}},
                 {values_});
}

void OrdinaryLaunch::reset_stream() {
  if (!has_dependent_launch(device_.info())) return;
  enqueue({});
  dependent_.enqueue({});
}

std::vector<KernelSource> surrounding_sources() { return {empty_source(), ordinary_source()}; }

}  // namespace warpsmith
