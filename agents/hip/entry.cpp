// Under LD_PRELOAD these definitions come before HIP's. Each passes its call on, and notes what it did.
#include <algorithm>
#include <span>

#include "base/gpu/code_object.hpp"
#include "core/agent.hpp"
#include "hip/swap.hpp"

namespace warpsmith::agent::hip {
namespace {

constexpr Status not_supported = 801;

template <typename Result, typename... Parameters>
Result pass_on(Result (* /*ours*/)(Parameters...), void* theirs,
               std::type_identity_t<Parameters>... arguments) {
  if (theirs != nullptr) return reinterpret_cast<Result (*)(Parameters...)>(theirs)(arguments...);
  if constexpr (std::is_same_v<Result, Status>) return not_supported;
  return Result();
}

/// Calls HIP's function `name`, from within ours.
#define NEXT(name, ...)                                     \
  pass_on(                                                  \
      name,                                                 \
      [] {                                                  \
        static void* const theirs = find_in_runtime(#name); \
        return theirs;                                      \
      }(),                                                  \
      __VA_ARGS__)

bool is_in_mode(std::string_view name) noexcept {
  bool is_in = false;
  guarded([&] { is_in = mode() == name; });
  return is_in;
}

template <typename Change>
void note(const Change& change) noexcept {
  if (!is_in_mode("capture") && !is_in_mode("swap")) return;
  guarded([&] {
    const auto lock = lock_program();
    change(program());
  });
}

/// Notes nothing unless the call succeeded.
template <typename Change>
Status noted(Status status, const Change& change) noexcept {
  if (status == success) note(change);
  return status;
}

Status allocated(Status status, void* const* address, std::size_t bytes, bool is_piece = false) {
  return noted(status, [&](ProgramState& state) {
    if (bytes > 0) state.allocations[reinterpret_cast<std::uint64_t>(*address)] = {bytes, is_piece};
  });
}

/// Before the call, so that a capture under way keeps the memory.
void releasing(const void* address, std::size_t bytes = 1) {
  note([&](ProgramState& state) {
    const auto start = reinterpret_cast<std::uint64_t>(address);
    state.allocations.erase(state.allocations.lower_bound(start),
                            state.allocations.lower_bound(start + bytes));
  });
}

void unloading(const void* handle) {
  note([&](ProgramState& state) {
    const auto code = state.code.extract(handle);
    if (code)
      std::erase_if(state.kernels, [&](const auto& kernel) { return kernel.second.code == code.mapped(); });
  });
}

template <typename Image>
Status loaded(Status status, const ModuleHandle* module, const Image& image) {
  return noted(status, [&](ProgramState& state) {
    state.code[*module] = std::make_shared<Code>(Code{.module = *module, .image = std::string(image())});
  });
}

/// A template's stub is registered by each file that uses it, and HIP keeps the first.
void found_kernel(ProgramState& state, const void* code, const void* kernel, const char* symbol) {
  if (const auto known = state.code.find(code); known != state.code.end())
    state.kernels.try_emplace(kernel, KnownKernel{known->second, symbol});
}

LaunchShape shape_of(Extent grid, Extent block, std::size_t shared_bytes, bool cooperative = false) {
  return {.grid = {grid.x, grid.y, grid.z},
          .block = {block.x, block.y, block.z},
          .shared_bytes = static_cast<std::int64_t>(shared_bytes),
          .cooperative = cooperative};
}

/// For the calls that take the grid in threads.
LaunchCall in_threads(Function function, Extent threads, Extent block, std::size_t shared_bytes,
                      Stream stream, void** values, void** extra, Event start, Event stop) {
  LaunchCall call{function, shape_of(threads, block, shared_bytes), stream, values, extra, false, start,
                  stop};
  for (std::size_t i = 0; i < call.shape.grid.size(); ++i) {
    const std::int64_t size = std::max<std::int64_t>(call.shape.block[i], 1);
    call.is_ragged |= call.shape.grid[i] % size != 0;
    call.shape.grid[i] /= size;
  }
  return call;
}

/// What no stream means to the calls that end in "_spt".
Stream per_thread(Stream stream) { return stream != nullptr ? stream : reinterpret_cast<Stream>(2); }

Status launched(const LaunchCall& call, const std::function<Status()>& launch) {
  if (is_in_mode("swap")) return swap_launch(call, launch);
  return is_in_mode("capture") ? intercept(call, launch) : launch();
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming)

WARPSMITH_EXPORT void** __hipRegisterFatBinary(const void* data) {
  struct Wrapper {
    std::uint32_t magic, version;
    const void* binary;
  };
  constexpr std::uint32_t holds_its_code = 0x48495046;
  void** const handle = NEXT(__hipRegisterFatBinary, data);
  note([&](ProgramState& state) {
    const auto& wrapper = *static_cast<const Wrapper*>(data);
    state.code[static_cast<void*>(handle)] =
        std::make_shared<Code>(Code{wrapper.magic == holds_its_code ? wrapper.binary : nullptr});
  });
  return handle;
}

WARPSMITH_EXPORT void __hipUnregisterFatBinary(void* code) {
  unloading(code);
  NEXT(__hipUnregisterFatBinary, code);
}

WARPSMITH_EXPORT void __hipRegisterFunction(void* code, const void* stub, char* function, const char* symbol,
                                            unsigned most_threads, void* thread, void* block,
                                            void* block_size, void* grid_size, int* wave_size) {
  NEXT(__hipRegisterFunction, code, stub, function, symbol, most_threads, thread, block, block_size,
       grid_size, wave_size);
  note([&](ProgramState& state) { found_kernel(state, code, stub, symbol); });
}

WARPSMITH_EXPORT void __hipRegisterVar(void* code, void* variable, char* symbol, char* device_symbol,
                                       int is_extern, std::size_t bytes, int is_constant, int is_global) {
  NEXT(__hipRegisterVar, code, variable, symbol, device_symbol, is_extern, bytes, is_constant, is_global);
  note([&](ProgramState& state) { state.code.at(code)->variables.emplace_back(variable, symbol); });
}

WARPSMITH_EXPORT void __hipRegisterManagedVar(void* code, void** pointer, void* initial, const char* symbol,
                                              std::size_t bytes, unsigned alignment) {
  NEXT(__hipRegisterManagedVar, code, pointer, initial, symbol, bytes, alignment);
  note([&](ProgramState& state) { state.code.at(code)->has_managed_variables = true; });
}

WARPSMITH_EXPORT Status hipModuleLoad(ModuleHandle* module, const char* path) {
  return loaded(NEXT(hipModuleLoad, module, path), module,
                [&] { return read_file(path, most_binary_bytes); });
}

WARPSMITH_EXPORT Status hipModuleLoadData(ModuleHandle* module, const void* image) {
  return loaded(NEXT(hipModuleLoadData, module, image), module, [&] { return amd::image_at(image); });
}

WARPSMITH_EXPORT Status hipModuleLoadDataEx(ModuleHandle* module, const void* image, unsigned count,
                                            void* options, void** values) {
  return loaded(NEXT(hipModuleLoadDataEx, module, image, count, options, values), module,
                [&] { return amd::image_at(image); });
}

WARPSMITH_EXPORT Status hipModuleLoadFatBinary(ModuleHandle* module, const void* image) {
  return loaded(NEXT(hipModuleLoadFatBinary, module, image), module, [&] { return amd::image_at(image); });
}

WARPSMITH_EXPORT Status hipGetProcAddress(const char* symbol, void** function, int version,
                                          std::uint64_t flags, int* outcome) {
  const Status status = NEXT(hipGetProcAddress, symbol, function, version, flags, outcome);
  if (status == success) *function = stand_in_for(*function, symbol);
  return status;
}

WARPSMITH_EXPORT Status hipModuleUnload(ModuleHandle module) {
  unloading(module);
  return NEXT(hipModuleUnload, module);
}

WARPSMITH_EXPORT Status hipModuleGetFunction(Function* function, ModuleHandle module, const char* symbol) {
  return noted(NEXT(hipModuleGetFunction, function, module, symbol),
               [&](ProgramState& state) { found_kernel(state, module, *function, symbol); });
}

WARPSMITH_EXPORT Status hipGetFuncBySymbol(Function* function, const void* stub) {
  return noted(NEXT(hipGetFuncBySymbol, function, stub), [&](ProgramState& state) {
    if (const auto known = state.kernels.find(stub); known != state.kernels.end())
      state.kernels.try_emplace(*function, KnownKernel(known->second));
  });
}

#define ALLOCATOR(name, parameters, ...) \
  WARPSMITH_EXPORT Status name parameters { return allocated(NEXT(name, __VA_ARGS__), address, bytes); }

ALLOCATOR(hipMalloc, (void** address, std::size_t bytes), address, bytes)
ALLOCATOR(hipExtMallocWithFlags, (void** address, std::size_t bytes, unsigned flags), address, bytes, flags)
ALLOCATOR(hipMallocManaged, (void** address, std::size_t bytes, unsigned flags), address, bytes, flags)
ALLOCATOR(hipHostMalloc, (void** address, std::size_t bytes, unsigned flags), address, bytes, flags)
ALLOCATOR(hipHostAlloc, (void** address, std::size_t bytes, unsigned flags), address, bytes, flags)
ALLOCATOR(hipMallocHost, (void** address, std::size_t bytes), address, bytes)
ALLOCATOR(hipMemAllocHost, (void** address, std::size_t bytes), address, bytes)
ALLOCATOR(hipMallocAsync, (void** address, std::size_t bytes, Stream stream), address, bytes, stream)
ALLOCATOR(hipMallocFromPoolAsync, (void** address, std::size_t bytes, void* pool, Stream stream), address,
          bytes, pool, stream)

WARPSMITH_EXPORT Status hipMallocPitch(void** address, std::size_t* pitch, std::size_t width,
                                       std::size_t rows) {
  const Status status = NEXT(hipMallocPitch, address, pitch, width, rows);
  return allocated(status, address, status == success ? *pitch * rows : 0);
}

WARPSMITH_EXPORT Status hipMemAllocPitch(void** address, std::size_t* pitch, std::size_t width,
                                         std::size_t rows, unsigned element_bytes) {
  const Status status = NEXT(hipMemAllocPitch, address, pitch, width, rows, element_bytes);
  return allocated(status, address, status == success ? *pitch * rows : 0);
}

struct PitchedPointer {
  void* address;
  std::size_t pitch, width, rows;
};
struct Volume {
  std::size_t width, rows, depth;
};

WARPSMITH_EXPORT Status hipMalloc3D(PitchedPointer* memory, Volume volume) {
  const Status status = NEXT(hipMalloc3D, memory, volume);
  return status != success ? status
                           : allocated(status, &memory->address, memory->pitch * volume.rows * volume.depth);
}

WARPSMITH_EXPORT Status hipMemMap(void* address, std::size_t bytes, std::size_t offset, void* memory,
                                  unsigned long long flags) {
  return allocated(NEXT(hipMemMap, address, bytes, offset, memory, flags), &address, bytes, true);
}

WARPSMITH_EXPORT Status hipMemUnmap(void* address, std::size_t bytes) {
  releasing(address, bytes);
  return NEXT(hipMemUnmap, address, bytes);
}

#define RELEASER(name)                          \
  WARPSMITH_EXPORT Status name(void* address) { \
    releasing(address);                         \
    return NEXT(name, address);                 \
  }

RELEASER(hipFree)
RELEASER(hipHostFree)
RELEASER(hipFreeHost)

WARPSMITH_EXPORT Status hipFreeAsync(void* address, Stream stream) {
  releasing(address);
  return NEXT(hipFreeAsync, address, stream);
}

#define LAUNCHER(name, Bytes, cooperative, meant_stream)                                                 \
  WARPSMITH_EXPORT Status name(const void* stub, Extent grid, Extent block, void** values, Bytes shared, \
                               Stream stream) {                                                          \
    return launched({stub, shape_of(grid, block, shared, cooperative), meant_stream, values},            \
                    [&] { return NEXT(name, stub, grid, block, values, shared, stream); });              \
  }

LAUNCHER(hipLaunchKernel, std::size_t, false, stream)
LAUNCHER(hipLaunchKernel_spt, std::size_t, false, per_thread(stream))
LAUNCHER(hipLaunchCooperativeKernel, unsigned, true, stream)
LAUNCHER(hipLaunchCooperativeKernel_spt, unsigned, true, per_thread(stream))

WARPSMITH_EXPORT Status hipExtLaunchKernel(const void* stub, Extent grid, Extent block, void** values,
                                           std::size_t shared, Stream stream, Event start, Event stop,
                                           int flags) {
  return launched({stub, shape_of(grid, block, shared), stream, values, nullptr, false, start, stop}, [&] {
    return NEXT(hipExtLaunchKernel, stub, grid, block, values, shared, stream, start, stop, flags);
  });
}

#define SIZES unsigned x, unsigned y, unsigned z, unsigned block_x, unsigned block_y, unsigned block_z
#define SIZE_VALUES x, y, z, block_x, block_y, block_z

WARPSMITH_EXPORT Status hipModuleLaunchKernel(Function function, SIZES, unsigned shared, Stream stream,
                                              void** values, void** extra) {
  return launched(
      {function, shape_of({x, y, z}, {block_x, block_y, block_z}, shared), stream, values, extra},
      [&] { return NEXT(hipModuleLaunchKernel, function, SIZE_VALUES, shared, stream, values, extra); });
}

WARPSMITH_EXPORT Status hipModuleLaunchCooperativeKernel(Function function, SIZES, unsigned shared,
                                                         Stream stream, void** values) {
  return launched(
      {function, shape_of({x, y, z}, {block_x, block_y, block_z}, shared, true), stream, values},
      [&] { return NEXT(hipModuleLaunchCooperativeKernel, function, SIZE_VALUES, shared, stream, values); });
}

struct LaunchAttribute {
  enum : int { cooperative = 2, cluster = 4 } id;
  alignas(8) std::array<unsigned, 16> value;
};
struct LaunchConfiguration {
  Extent grid, block;
  unsigned shared_bytes;
  Stream stream;
  const LaunchAttribute* attributes;
  unsigned attribute_count;
};

WARPSMITH_EXPORT Status hipDrvLaunchKernelEx(const LaunchConfiguration* how, Function function, void** values,
                                             void** extra) {
  const auto launch = [&] { return NEXT(hipDrvLaunchKernelEx, how, function, values, extra); };
  if (how == nullptr) return launch();
  LaunchShape shape = shape_of(how->grid, how->block, how->shared_bytes);
  for (const auto& [id, value] : std::span(how->attributes, how->attribute_count)) {
    if (id == LaunchAttribute::cooperative) shape.cooperative = value[0] != 0;
    if (id == LaunchAttribute::cluster && value[0] > 0) shape.cluster = {value[0], value[1], value[2]};
  }
  return launched({function, shape, how->stream, values, extra}, launch);
}

#define LAUNCHER_IN_THREADS(name)                                                                          \
  WARPSMITH_EXPORT Status name(Function function, SIZES, std::size_t shared, Stream stream, void** values, \
                               void** extra, Event start, Event stop, unsigned flags) {                    \
    return launched(in_threads(function, {x, y, z}, {block_x, block_y, block_z}, shared, stream, values,   \
                               extra, start, stop),                                                        \
                    [&] {                                                                                  \
                      return NEXT(name, function, SIZE_VALUES, shared, stream, values, extra, start, stop, \
                                  flags);                                                                  \
                    });                                                                                    \
  }

// rocBLAS, hipBLASLt and MIOpen launch so. Older headers gave it C++ linkage.
LAUNCHER_IN_THREADS(hipExtModuleLaunchKernel)
LAUNCHER_IN_THREADS(
    _Z24hipExtModuleLaunchKernelP18ihipModuleSymbol_tjjjjjjmP12ihipStream_tPPvS4_P11ihipEvent_tS6_j)

// NOLINTEND(readability-identifier-naming)

}  // namespace warpsmith::agent::hip
