#include "hip/swap.hpp"

#include <bit>
#include <map>

#include "base/gpu/code_object.hpp"
#include "core/agent.hpp"
#include "core/per_process.hpp"
#include "core/swapped_launch.hpp"

namespace warpsmith::agent::hip {
namespace {

/// A variable that both modules have. The program knows only the original's.
struct Twin {
  void* original;
  void* variant;
  std::size_t bytes;
};

/// The swapped kernel in one of the program's modules, on one device.
struct Target {
  std::string binary;
  std::string identity;
  std::vector<amd::ArgumentSlot> slots;
  bool has_tried_variant = false;
  Function variant = nullptr;  ///< Null if it could not be loaded, which has been reported.
  std::vector<Twin> twins;
};

/// Under `lock_program`.
using Targets = std::map<std::pair<std::shared_ptr<const Code>, int>, Target>;

Target& target_for(const KnownKernel& kernel) {
  int device = 0;
  check(call("hipGetDevice", &device), "name the device");
  auto& targets = per_process<Targets>();
  if (const auto known = targets.find({kernel.code, device}); known != targets.end()) return known->second;
  Target target{.binary = code_object_of(*kernel.code)};
  target.identity = code_identity(target.binary, kernel.symbol);
  target.slots = amd::kernel_of(target.binary, kernel.symbol).arguments;
  return targets[{kernel.code, device}] = std::move(target);
}

void load_variant(Target& target, const Code& code) {
  const SwapSettings& swap = swap_settings();
  const std::string binary = code_object_of(read_file(swap.variant_path));
  if (!std::ranges::equal(target.slots, amd::kernel_of(binary, swap.variant_symbol).arguments, {},
                          &amd::ArgumentSlot::bytes, &amd::ArgumentSlot::bytes)) {
    fail(ErrorKind::bad_input,
         "a kernel of this name takes other arguments than the variant, and was left alone");
  }
  ModuleHandle module = nullptr;
  Function function = nullptr;
  check(call("hipModuleLoadData", &module, binary.data()), "load the variant");
  check(call("hipModuleGetFunction", &function, module, swap.variant_symbol.c_str()),
        "find the variant's kernel");
  for (const MemoryRegion& variable : variables_of(code, target.binary)) {
    Twin twin{.original = std::bit_cast<void*>(variable.address)};
    const std::string name = symbol_in(binary, variable.symbol);
    if (call("hipModuleGetGlobal", &twin.variant, &twin.bytes, module, name.c_str()) == success &&
        std::cmp_equal(twin.bytes, variable.bytes)) {
      target.twins.push_back(twin);
    }
  }
  target.variant = function;
}

/// Throws only while the original may still run in the variant's place.
void launch_variant(const Target& target, const LaunchCall& original, const LaunchShape& shape) {
  std::vector<std::string> values = argument_values(original, target.slots);
  std::vector<void*> pointers;
  pointers.reserve(values.size());
  for (std::string& value : values) pointers.push_back(value.data());
  const auto launch_with = [&](const char* function, auto... extra) {
    const auto size = [](std::int64_t extent) { return static_cast<unsigned>(extent); };
    return call(function, target.variant, size(shape.grid[0]), size(shape.grid[1]), size(shape.grid[2]),
                size(shape.block[0]), size(shape.block[1]), size(shape.block[2]), size(shape.shared_bytes),
                original.stream, pointers.data(), extra...);
  };
  const auto record = [&](Event event) {
    if (event != nullptr) check(call("hipEventRecord", event, original.stream), "record the launch's event");
  };

  for (const Twin& twin : target.twins) {
    check(call("hipMemcpyDtoDAsync", twin.variant, twin.original, twin.bytes, original.stream),
          "pass a variable to the variant");
  }
  record(original.start);
  check(shape.cooperative ? launch_with("hipModuleLaunchCooperativeKernel")
                          : launch_with("hipModuleLaunchKernel", static_cast<void**>(nullptr)),
        "launch the variant");
  guarded([&] {
    for (const Twin& twin : target.twins) {
      check(call("hipMemcpyDtoDAsync", twin.original, twin.variant, twin.bytes, original.stream),
            "pass a variable back from the variant");
    }
    record(original.stop);
  });
}

/// Returns whether the variant was launched.
bool try_replacing(SwappedLaunch& swapped, const LaunchCall& launch, const KnownKernel& kernel) {
  const OwnErrorsCleared cleared;
  // The agent does not see a graph's nodes change, so a variant in one could meet any arguments.
  if (is_in_graph(launch.stream)) {
    swapped.leave(LaunchFate::in_graph);
    return false;
  }
  if (launch.is_ragged)
    fail(ErrorKind::unsupported, "a launch was left alone: its grid is not a whole number of blocks");
  Target& target = target_for(kernel);
  swapped.decide(target.identity, launch.shape,
                 [&] { return with_pointers(argument_values(launch, target.slots), program().allocations); });
  const std::optional<LaunchShape>& shape = swapped.variant_shape();
  if (!shape) return false;
  if (!std::exchange(target.has_tried_variant, true)) load_variant(target, *kernel.code);
  if (target.variant == nullptr) return false;
  launch_variant(target, launch, *shape);
  swapped.note_replaced();
  return true;
}

}  // namespace

Status swap_launch(const LaunchCall& call_made, const std::function<Status()>& launch) noexcept {
  std::optional<Status> status;
  guarded([&] {
    std::unique_lock lock = lock_program();
    const auto known = program().kernels.find(call_made.kernel);
    if (known == program().kernels.end() || known->second.symbol != swap_settings().symbol) return;
    SwappedLaunch swapped;
    if (try_replacing(swapped, call_made, known->second)) status = success;
    if (const std::optional<Claim>& claim = swapped.claim()) {
      status = capture_launch(*claim, call_made, known->second, launch);
      lock.unlock();
      swapped.await_verdict();
    }
  });
  return status ? *status : launch();
}

}  // namespace warpsmith::agent::hip
