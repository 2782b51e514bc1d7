#include "emulator/emulator.hpp"

#include <algorithm>
#include <cstring>

#include "base/error.hpp"
#include "emulator/machine.hpp"
#include "emulator/translate.hpp"

namespace warpsmith::emulator {
namespace {

/// What the driver asks of a map.
void require_valid(const MappedTensor& tensor) {
  const TileMapSpec& spec = tensor.spec;
  const Word span = Word{spec.box[0]} * size_bytes(spec.type);
  const Word addresses = tensor.address | spec.stride_bytes[0] | spec.stride_bytes[1] | spec.stride_bytes[2];
  if ((addresses | span) % 16 != 0 || (spec.swizzles && span != 32 && span != 64 && span != 128) ||
      std::ranges::max(spec.box) > (spec.walk ? 1024U : 256U))
    fail(ErrorKind::failed, "a tile map is not valid");
}

std::vector<Entry> entries_of(const KernelPlan& plan, const DeviceInfo& target) {
  std::vector<std::string> kernels(plan.launches.size());
  std::ranges::transform(plan.launches, kernels.begin(), &PlannedLaunch::kernel);
  return translate(plan.source, target.arch, kernels).kernels;
}

class EmulatedPlan final : public Launchable {
 public:
  EmulatedPlan(const KernelPlan& plan, const DeviceInfo& target, Device& cpu)
      : cpu_(cpu),
        launches_(plan.launches),
        entries_(entries_of(plan, target)),
        lanes_(target.arch.starts_with("gfx") ? wave_lanes : warp_lanes),
        workspace_(plan.workspace_bytes > 0 ? cpu.allocate(plan.workspace_bytes) : nullptr) {}

  void enqueue(const BufferSet& operands) override {
    if (workspace_) cpu_.fill(*workspace_, poison);
    cpu_.synchronize();
    BufferSet buffers = operands;
    buffers.push_back(workspace_);
    memory_.clear();
    for (const std::shared_ptr<Buffer>& buffer : buffers)
      memory_.push_back(buffer ? Bytes(static_cast<unsigned char*>(buffer->address()), buffer->size_bytes())
                               : Bytes());
    Machine machine(memory_, lanes_);
    for (std::size_t i = 0; i < launches_.size(); ++i) {
      std::deque<std::string> values;
      std::vector<Argument> arguments;
      for (const PlannedArgument& argument : launches_[i].arguments) {
        const std::string& value = values.emplace_back(resolve(argument));
        arguments.push_back({value.data(), value.size()});
      }
      machine.launch(entries_[i], launches_[i].shape, arguments);
    }
  }

 private:
  Word address_of(const Place& place) const {
    const Bytes buffer = place.buffer == Place::workspace ? memory_.back() : memory_.at(place.buffer);
    return reinterpret_cast<Word>(buffer.data()) + place.offset_bytes;
  }

  std::string resolve(const PlannedArgument& argument) {
    if (const auto* place = std::get_if<Place>(&argument)) return KernelArgument(address_of(*place)).value();
    if (const auto* map = std::get_if<PlannedTileMap>(&argument)) {
      const MappedTensor& tensor = tensors_.emplace_back(MappedTensor{map->spec, address_of(map->place)});
      require_valid(tensor);
      return KernelArgument(TileMap{{reinterpret_cast<Word>(&tensor)}}).value();
    }
    return std::get<std::string>(argument);
  }

  Device& cpu_;
  std::vector<PlannedLaunch> launches_;
  std::vector<Entry> entries_;
  int lanes_;
  std::shared_ptr<Buffer> workspace_;
  std::vector<Bytes> memory_;  ///< The operands, then the workspace.
  std::deque<MappedTensor> tensors_;
};

}  // namespace

std::shared_ptr<Launchable> bind_plan(const KernelPlan& plan, const DeviceInfo& target, Device& cpu) {
  return std::make_shared<EmulatedPlan>(plan, target, cpu);
}

}  // namespace warpsmith::emulator
