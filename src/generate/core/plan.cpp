#include "generate/core/plan.hpp"

#include <algorithm>
#include <map>

#include "base/arithmetic.hpp"

namespace warpsmith {
namespace {

class BoundPlan final : public Launchable {
 public:
  BoundPlan(const KernelPlan& plan, Device& device) : device_(device), launches_(plan.launches) {
    const std::shared_ptr<Module> module = device.build(plan.source);
    for (const PlannedLaunch& launch : launches_) kernels_.push_back(module->kernel(launch.kernel));
    if (plan.workspace_bytes > 0) workspace_[0] = device.scratch(plan.workspace_bytes);
  }

  void enqueue(const BufferSet& buffers) override {
    for (std::size_t i = 0; i < launches_.size(); ++i) {
      std::vector<KernelArgument> arguments;
      for (const PlannedArgument& argument : launches_[i].arguments)
        arguments.push_back(resolve(argument, buffers));
      device_.launch(*kernels_[i], launches_[i].shape, arguments);
    }
  }

 private:
  KernelArgument resolve(const PlannedArgument& argument, const BufferSet& buffers) {
    if (const auto* place = std::get_if<Place>(&argument)) return buffer_at(*place, buffers);
    if (const auto* map = std::get_if<PlannedTileMap>(&argument))
      return device_.encode(map->spec, buffer_at(map->place, buffers)->address());
    return KernelArgument::from_bytes(std::get<std::string>(argument));
  }

  const Buffer* buffer_at(const Place& place, const BufferSet& buffers) {
    if (place.buffer != Place::workspace) return buffers.at(place.buffer).get();
    const Buffer& whole = *workspace_.at(0);
    std::shared_ptr<Buffer>& rest = workspace_[place.offset_bytes];
    if (!rest) rest = whole.slice(place.offset_bytes, whole.size_bytes() - place.offset_bytes);
    return rest.get();
  }

  Device& device_;
  std::vector<PlannedLaunch> launches_;
  std::vector<std::shared_ptr<Kernel>> kernels_;
  std::map<std::int64_t, std::shared_ptr<Buffer>> workspace_;  ///< From each offset to the end.
};

}  // namespace

Place KernelPlan::reserve(std::int64_t bytes) {
  const Place place{.offset_bytes = workspace_bytes};
  workspace_bytes += round_up(bytes, slice_alignment_bytes);
  return place;
}

std::vector<Estimate> best_estimates(std::vector<Estimate> estimates, std::size_t count) {
  std::ranges::stable_sort(estimates, {}, &Estimate::predicted_ns);
  estimates.resize(std::min(estimates.size(), count));
  return estimates;
}

std::shared_ptr<Launchable> bind_plan(const KernelPlan& plan, Device& device) {
  return std::make_shared<BoundPlan>(plan, device);
}

}  // namespace warpsmith
