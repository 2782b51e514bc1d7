#include "cuda/capture/capturer.hpp"

#include <array>
#include <bit>

#include "base/gpu/elf.hpp"
#include "base/gpu/kernel_name.hpp"
#include "base/process/ranks.hpp"
#include "base/text/strings.hpp"
#include "core/addressed_capture.hpp"
#include "core/per_process.hpp"

namespace warpsmith::agent::cuda {
namespace {

bool copy_to_host(void* to, std::uint64_t address, std::size_t bytes) {
  return driver().cuMemcpy(std::bit_cast<CUdeviceptr>(to), address, bytes) == CUDA_SUCCESS;
}

void describe_device(Reproducer& reproducer) {
  CUdevice device = 0;
  std::array<char, 256> name{};
  int major = 0;
  int minor = 0;
  check(driver().cuCtxGetDevice(&device), "name the device");
  check(driver().cuDeviceGetName(name.data(), name.size(), device), "name the device");
  check(driver().cuDeviceGetAttribute(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device),
        "name the device");
  check(driver().cuDeviceGetAttribute(&minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device),
        "name the device");
  reproducer.device_name = name.data();
  reproducer.arch = fmt::format("sm_{}{}", major, minor);
}

/// The compiler's literals and tables, and the libraries' empty tag objects, are the same in every load.
bool is_compilers_own(const elf::Symbol& symbol) {
  // The last four are Triton's.
  for (const char* start :
       {"$", "__unnamed_", "__cudart_", "assertFile_", "assertFunc_", "assertMessage_", "printfFormat_"}) {
    if (symbol.name.starts_with(start)) return true;
  }
  const std::string name = demangle(symbol.name);
  return symbol.bytes == 1 && (contains(name, "cuda::std::") || contains(name, "thrust::"));
}

void add_module_state(Reproducer& reproducer, CUmodule module) {
  for (const elf::Symbol& symbol : elf::symbols_of(reproducer.binary)) {
    if (symbol.section.empty() && symbol.name == "malloc")
      reproducer.suspects.emplace_back("its module uses the device heap");
    if (symbol.section.empty() && contains(symbol.name, "LaunchDevice"))
      reproducer.suspects.emplace_back("its module launches kernels from the device");
    const bool is_variable = symbol.section.starts_with(".nv.global") || symbol.section == ".nv.constant3";
    if (!is_variable || symbol.bytes == 0 || is_compilers_own(symbol)) continue;
    const std::string name(symbol.name);
    CUdeviceptr address = 0;
    std::size_t bytes = 0;
    if (driver().cuModuleGetGlobal(&address, &bytes, module, name.c_str()) == CUDA_SUCCESS) {
      reproducer.regions.push_back({address, static_cast<std::int64_t>(bytes), name});
    }
  }
}

void note_objects(Reproducer& reproducer, const ProgramState& state) {
  for (std::size_t index = 0; index < reproducer.arguments.size(); ++index) {
    for (elf::Cursor words{reproducer.arguments[index].value}; words.rest.size() >= sizeof(std::uint64_t);) {
      const std::string kind = state.object_kind(words.take<std::uint64_t>());
      if (kind.empty()) continue;
      reproducer.suspects.push_back(fmt::format("argument {} holds a {}", index, kind));
      break;
    }
  }
}

/// Whether the allocation is another GPU's, or another rank's.
bool is_peer_memory(std::uint64_t address, const ProgramState& state) {
  if (state.is_imported(address) && rank_among_others()) return true;
  const auto attribute = [&](CUpointer_attribute which, int fallback) {
    int value = 0;
    return driver().cuPointerGetAttribute(&value, which, address) == CUDA_SUCCESS ? value : fallback;
  };
  CUdevice device = 0;
  check(driver().cuCtxGetDevice(&device), "name the device");
  return attribute(CU_POINTER_ATTRIBUTE_MEMORY_TYPE, 0) == static_cast<int>(CU_MEMORYTYPE_DEVICE) &&
         attribute(CU_POINTER_ATTRIBUTE_IS_MANAGED, 0) == 0 &&
         attribute(CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, device) != device;
}

void begin(AddressedCapture& capture, const LaunchCall& launch, const std::string& symbol,
           const ProgramState& state) {
  Reproducer& reproducer = capture.reproducer();
  reproducer.runtime = "cuda";
  reproducer.symbol = symbol;
  reproducer.shape = launch.shape();
  describe_device(reproducer);
  for (std::string& value : launch.arguments()) reproducer.arguments.push_back({.value = std::move(value)});
  CUmodule module = nullptr;
  check(driver().cuFuncGetModule(&module, launch.function()), "find the kernel's module");
  reproducer.binary = *state.cubin_of(module, symbol);
  add_module_state(reproducer, module);
  note_objects(reproducer, state);

  check(driver().cuCtxSynchronize(), "finish the work before the launch");
  capture.write_before(state.allocations(),
                       [&](std::uint64_t address) { return is_peer_memory(address, state); });
}

struct Turns {
  std::mutex mutex;
};

struct ActiveCapture {
  std::unique_lock<std::mutex> turn;
  std::unique_ptr<AddressedCapture> capture;
};

thread_local ActiveCapture* active = nullptr;

}  // namespace

std::unique_lock<std::mutex> take_turn() { return std::unique_lock(per_process<Turns>().mutex); }

bool is_capturing() { return active != nullptr; }

bool begin_capture(const Claim& claim, const LaunchCall& launch, const std::string& symbol,
                   const ProgramState& state, std::unique_lock<std::mutex> turn) {
  try {
    auto capture = std::make_unique<AddressedCapture>(claim, copy_to_host);
    begin(*capture, launch, symbol, state);
    active = new ActiveCapture{std::move(turn), std::move(capture)};
  } catch (const std::exception& error) {
    refuse_claim(claim, error);
  }
  return is_capturing();
}

void finish_capture(const CUpti_CallbackData& call, const std::function<double()>& duration_ns) {
  const std::unique_ptr<ActiveCapture> ending(std::exchange(active, nullptr));
  if (!ending) return;
  try {
    check(result_of(call), "launch the kernel in the program itself");
    check(driver().cuCtxSynchronize(), "run the kernel in the program itself");
    ending->capture->write_after();
    ending->capture->finish(duration_ns());
  } catch (const std::exception& error) {
    refuse_claim(ending->capture->claim(), error);
  }
}

}  // namespace warpsmith::agent::cuda
