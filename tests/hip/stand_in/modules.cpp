// The stand-in's modules, registered fat binaries and launches.
#include <dlfcn.h>

#include <algorithm>
#include <cstring>

#include "base/error.hpp"
#include "base/files/files.hpp"
#include "base/gpu/code_object.hpp"
#include "base/gpu/elf.hpp"
#include "base/gpu/kernel_name.hpp"
#include "base/text/strings.hpp"
#include "emulator/machine.hpp"
#include "emulator/translate.hpp"
#include "state.hpp"

// NOLINTBEGIN(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)

using namespace warpsmith;
using namespace warpsmith::stand_in;

struct ihipModuleSymbol_t {
  amd::KernelMetadata metadata;
  emulator::Entry entry;
};

struct ihipModule_t {
  std::map<std::string, ihipModuleSymbol_t> functions;
  std::map<std::string, emulator::Bytes, std::less<>> variables;
};

namespace {

/// "scale<float>" from the symbol of `void scale<float>(float*)`.
std::string source_name(const std::string& symbol) {
  const std::string name = demangle(symbol);
  const std::size_t start = name.starts_with("void ") ? 5 : 0;
  return name.substr(start, name.find('(') - start);
}

ihipModule_t* load(std::string_view image) {
  const std::string object = amd::code_object_for(image, target());
  const std::vector<amd::KernelMetadata> kernels = amd::kernels_of(object);
  const std::vector<std::string> variables = amd::variables_of(object);
  std::vector<std::string> names(kernels.size());
  std::ranges::transform(kernels, names.begin(), source_name, &amd::KernelMetadata::symbol);
  const KernelSource source{"a module", std::string(elf::Cursor{elf::sections_of(object)[".source"]}.text())};
  const emulator::Translated host =
      emulator::translate(source, amd::processor_of(target()), names, variables);

  auto* module = new ihipModule_t;
  for (std::size_t i = 0; i < kernels.size(); ++i)
    module->functions[kernels[i].symbol] = {kernels[i], host.kernels[i]};
  for (const elf::Symbol& symbol : elf::exported_symbols_of(object)) {
    const auto index = std::ranges::find(variables, symbol.name) - variables.begin();
    if (index < std::ssize(variables))
      module->variables[variables[index]] = {static_cast<unsigned char*>(host.variables[index]),
                                             symbol.bytes};
  }
  return module;
}

struct FatBinary {
  const void* image;
  hipModule_t module = nullptr;
};

/// What the program's host stubs and variables stand for.
struct Registered {
  FatBinary* binary;
  std::string symbol;

  hipModule_t module() const {
    if (binary->module == nullptr) binary->module = load(amd::image_at(binary->image));
    return binary->module;
  }
};

std::map<const void*, Registered>& registered() {
  static auto& all = *new std::map<const void*, Registered>;
  return all;
}

struct Configuration {
  dim3 grid, block;
  std::size_t shared_bytes;
  hipStream_t stream;
} pushed;

hipError_t launch(hipFunction_t function, const Configuration& how, void** values, void** extra) {
  std::vector<std::string> arguments;
  for (const auto [offset, bytes] : function->metadata.arguments) {
    const void* value = values != nullptr ? values[arguments.size()] : static_cast<char*>(extra[1]) + offset;
    arguments.emplace_back(static_cast<const char*>(value), bytes);
  }
  if (how.shared_bytes + function->metadata.shared_bytes > 64 << 10 ||
      how.block.x * how.block.y * how.block.z > function->metadata.most_threads)
    return refuse(hipErrorInvalidValue);
  const LaunchShape shape{.grid = {how.grid.x, how.grid.y, how.grid.z},
                          .block = {how.block.x, how.block.y, how.block.z},
                          .shared_bytes = static_cast<std::int64_t>(how.shared_bytes)};
  return enqueue(how.stream, [entry = function->entry, shape, arguments] {
    std::vector<emulator::Bytes> ranges;
    for (const auto& [start, bytes] : memory())
      ranges.emplace_back(reinterpret_cast<unsigned char*>(start), bytes);
    std::vector<emulator::Argument> views;
    views.reserve(arguments.size());
    for (const std::string& argument : arguments) views.push_back({argument.data(), argument.size()});
    emulator::Machine(ranges, emulator::wave_lanes).launch(entry, shape, views);
  });
}

}  // namespace

/// With the linkage of Debian's hip_ext.h.
hipError_t hipExtModuleLaunchKernel(hipFunction_t function, unsigned x, unsigned y, unsigned z,
                                    unsigned block_x, unsigned block_y, unsigned block_z,
                                    std::size_t shared_bytes, hipStream_t stream, void** values, void** extra,
                                    hipEvent_t, hipEvent_t, unsigned) {
  return launch(function,
                {{x / block_x, y / block_y, z / block_z}, {block_x, block_y, block_z}, shared_bytes, stream},
                values, extra);
}

extern "C" {

hipError_t hipModuleLoadData(hipModule_t* module, const void* image) {
  try {
    *module = load(amd::image_at(image));
    return hipSuccess;
  } catch (const Error& error) {
    std::fprintf(stderr, "stand-in: %s\n", error.what());
    return refuse(hipErrorInvalidImage);
  }
}

hipError_t hipModuleLoad(hipModule_t* module, const char* path) {
  *module = load(read_file(path));
  return hipSuccess;
}

hipError_t hipModuleUnload(hipModule_t module) {
  delete module;
  return hipSuccess;
}

hipError_t hipModuleGetFunction(hipFunction_t* function, hipModule_t module, const char* symbol) {
  if (!module->functions.contains(symbol)) return refuse(hipErrorNotFound);
  *function = &module->functions[symbol];
  return hipSuccess;
}

hipError_t hipModuleGetGlobal(void** address, std::size_t* bytes, hipModule_t module, const char* symbol) {
  if (!module->variables.contains(symbol)) return refuse(hipErrorNotFound);
  if (address != nullptr) *address = module->variables[symbol].data();
  if (bytes != nullptr) *bytes = module->variables[symbol].size();
  return hipSuccess;
}

hipError_t hipModuleLaunchKernel(hipFunction_t function, unsigned x, unsigned y, unsigned z, unsigned block_x,
                                 unsigned block_y, unsigned block_z, unsigned shared_bytes,
                                 hipStream_t stream, void** values, void** extra) {
  return launch(function, {{x, y, z}, {block_x, block_y, block_z}, shared_bytes, stream}, values, extra);
}

/// As in ROCm 6, a graph does not capture it. The emulator runs one block at a time.
hipError_t hipModuleLaunchCooperativeKernel(hipFunction_t function, unsigned x, unsigned y, unsigned z,
                                            unsigned block_x, unsigned block_y, unsigned block_z,
                                            unsigned shared_bytes, hipStream_t, void** values) {
  return hipModuleLaunchKernel(function, x, y, z, block_x, block_y, block_z, shared_bytes, nullptr, values,
                               nullptr);
}

/// These three are newer than Debian's header.
hipError_t hipModuleLoadFatBinary(hipModule_t* module, const void* image) {
  *module = load(amd::image_at(image));
  return hipSuccess;
}

hipError_t hipGetProcAddress(const char* symbol, void** function, int, std::uint64_t, int*) {
  // Not dlsym, whose answer would be the agent's already.
  *function = dlvsym(dlopen("libamdhip64.so.5", RTLD_LAZY | RTLD_NOLOAD), symbol, "hip_4.2");
  return *function != nullptr ? hipSuccess : refuse(hipErrorInvalidValue);
}

struct DriverConfiguration {
  dim3 grid, block;
  unsigned shared_bytes;
  hipStream_t stream;
};

hipError_t hipDrvLaunchKernelEx(const DriverConfiguration* how, hipFunction_t function, void** values,
                                void** extra) {
  return launch(function, {how->grid, how->block, how->shared_bytes, how->stream}, values, extra);
}

FatBinary* __hipRegisterFatBinary(const void* const* wrapper) { return new FatBinary{wrapper[1]}; }
void __hipUnregisterFatBinary(FatBinary* binary) { delete binary; }
void __hipRegisterFunction(FatBinary* binary, const void* stub, char*, const char* symbol) {
  registered().try_emplace(stub, Registered{binary, symbol});
}
void __hipRegisterVar(FatBinary* binary, const void* variable, const char* symbol) {
  registered()[variable] = {binary, symbol};
}

hipError_t hipGetSymbolAddress(void** address, const void* variable) {
  const Registered& known = registered().at(variable);
  return hipModuleGetGlobal(address, nullptr, known.module(), known.symbol.c_str());
}
hipError_t hipGetSymbolSize(std::size_t* bytes, const void* variable) {
  const Registered& known = registered().at(variable);
  return hipModuleGetGlobal(nullptr, bytes, known.module(), known.symbol.c_str());
}

hipError_t __hipPushCallConfiguration(dim3 grid, dim3 block, std::size_t shared_bytes, hipStream_t stream) {
  pushed = {grid, block, shared_bytes, stream};
  return hipSuccess;
}
hipError_t __hipPopCallConfiguration(dim3* grid, dim3* block, std::size_t* shared_bytes,
                                     hipStream_t* stream) {
  std::tie(*grid, *block, *shared_bytes, *stream) =
      std::tie(pushed.grid, pushed.block, pushed.shared_bytes, pushed.stream);
  return hipSuccess;
}
hipError_t hipLaunchKernel(const void* stub, dim3 grid, dim3 block, void** values, std::size_t shared_bytes,
                           hipStream_t stream) {
  const Registered& known = registered().at(stub);
  return launch(&known.module()->functions.at(known.symbol), {grid, block, shared_bytes, stream}, values,
                nullptr);
}
}

// NOLINTEND(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
