// HIP's functions, opened at run time, under the names that device/gpu uses.
#pragma once

#include <string>
#include <string_view>

#include "base/arithmetic.hpp"
#include "base/gpu/hip_abi.hpp"
#include "base/gpu/launch_shape.hpp"
#include "base/process/library.hpp"

namespace warpsmith::hip {

/// The calls that return a `Status`: our name, HIP's, and the parameters.
#define WARPSMITH_HIP_CALLS(CALL)                                                                            \
  CALL(runtime_version, hipRuntimeGetVersion, int*)                                                          \
  CALL(count_devices, hipGetDeviceCount, int*)                                                               \
  CALL(get_device, hipGetDevice, int*)                                                                       \
  CALL(set_device, hipSetDevice, int)                                                                        \
  CALL(create_stream, hipStreamCreateWithFlags, Stream*, unsigned)                                           \
  CALL(destroy_stream, hipStreamDestroy, Stream)                                                             \
  CALL(synchronize, hipStreamSynchronize, Stream)                                                            \
  CALL(call_on_host, hipLaunchHostFunc, Stream, void (*)(void*), void*)                                      \
  CALL(allocate, hipMalloc, void**, std::size_t)                                                             \
  CALL(release, hipFree, void*)                                                                              \
  CALL(fill, hipMemsetD8Async, void*, unsigned char, std::size_t, Stream)                                    \
  CALL(copy, hipMemcpyDtoDAsync, void*, void*, std::size_t, Stream)                                          \
  CALL(copy_in, hipMemcpyHtoDAsync, void*, const void*, std::size_t, Stream)                                 \
  CALL(copy_out, hipMemcpyDtoHAsync, void*, void*, std::size_t, Stream)                                      \
  CALL(load_module, hipModuleLoadData, ModuleHandle*, const void*)                                           \
  CALL(unload_module, hipModuleUnload, ModuleHandle)                                                         \
  CALL(find_function, hipModuleGetFunction, Function*, ModuleHandle, const char*)                            \
  CALL(find_variable, hipModuleGetGlobal, void**, std::size_t*, ModuleHandle, const char*)                   \
  CALL(launch, hipModuleLaunchKernel, Function, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,  \
       unsigned, Stream, void**, void**)                                                                     \
  CALL(launch_together, hipModuleLaunchCooperativeKernel, Function, unsigned, unsigned, unsigned, unsigned,  \
       unsigned, unsigned, unsigned, Stream, void**)                                                         \
  CALL(begin_capture, hipStreamBeginCapture, Stream, int)                                                    \
  CALL(is_capturing, hipStreamIsCapturing, Stream, int*)                                                     \
  CALL(end_capture, hipStreamEndCapture, Stream, Graph*)                                                     \
  CALL(exchange_capture_mode, hipThreadExchangeStreamCaptureMode, int*)                                      \
  CALL(destroy_graph, hipGraphDestroy, Graph)                                                                \
  CALL(instantiate, hipGraphInstantiateWithFlags, Executable*, Graph, unsigned long long)                    \
  CALL(launch_graph, hipGraphLaunch, Executable, Stream)                                                     \
  CALL(destroy_executable, hipGraphExecDestroy, Executable)                                                  \
  CALL(create_event, hipEventCreateWithFlags, Event*, unsigned)                                              \
  CALL(record_event, hipEventRecord, Event, Stream)                                                          \
  CALL(destroy_event, hipEventDestroy, Event)                                                                \
  CALL(elapsed_ms, hipEventElapsedTime, float*, Event, Event)                                                \
  CALL(reserve_addresses, hipMemAddressReserve, void**, std::size_t, std::size_t, void*, unsigned long long) \
  CALL(free_addresses, hipMemAddressFree, void*, std::size_t)                                                \
  CALL(granularity, hipMemGetAllocationGranularity, std::size_t*, const MemoryProperties*, int)              \
  CALL(create_memory, hipMemCreate, Memory*, std::size_t, const MemoryProperties*, unsigned long long)       \
  CALL(release_memory, hipMemRelease, Memory)                                                                \
  CALL(map, hipMemMap, void*, std::size_t, std::size_t, Memory, unsigned long long)                          \
  CALL(unmap, hipMemUnmap, void*, std::size_t)                                                               \
  CALL(set_access, hipMemSetAccess, void*, std::size_t, const MemoryAccess*, std::size_t)

/// Makes a GPU the calling thread's current one. HIP has no context to hold.
struct CurrentDevice {
  CurrentDevice(int ordinal, const std::string& id);
};

struct RuntimeCalls {
  using Status = hip::Status;
  using Context = CurrentDevice;
  using Pointer = void*;
  using Stream = hip::Stream;
  using Event = hip::Event;
  using Graph = struct OpaqueGraph*;
  using Executable = struct OpaqueExecutable*;
  using ModuleHandle = hip::ModuleHandle;
  using Function = hip::Function;
  using Memory = struct OpaqueMemory*;
  using MemoryProperties = hip::MemoryProperties;
  using MemoryAccess = hip::MemoryAccess;

  static constexpr Status success = hip::success;
  static constexpr Status out_of_memory = hip::out_of_memory;
  static constexpr unsigned non_blocking = 1;
  /// `hipEventDisableSystemFence`. Without it, an event writes the caches back, in the time that it measures.
  static constexpr unsigned timing_event = 0x20000000;
  static constexpr int relaxed_capture = 2;
  static constexpr int pinned_memory = 1;
  static constexpr int device_location = 1;
  static constexpr int least_granularity = 0;
  static constexpr int read_and_write = 3;
  /// GPU and host share their addresses, so a wider reservation would more often meet one of our libraries.
  static constexpr std::int64_t reservation_bytes = 2 * mebibyte;
  /// ROCm 7 refuses access to a reservation that holds mappings of several sizes.
  static constexpr bool maps_whole_reservations = true;

  /// Throws `missing` if there is no HIP.
  static const RuntimeCalls& get();
  static void check(Status status, std::string_view action);

  Library library{{"libamdhip64.so.7", "libamdhip64.so.6"}, "install ROCm 6 or 7, or set ROCM_PATH"};

  template <typename Signature>
  Signature* import(const char* symbol) const {
    return reinterpret_cast<Signature*>(library.require(symbol));
  }
  const char* (*error_name)(Status) = import <const char*(Status)>("hipGetErrorName");
  Status (*properties)(DeviceProperties*,
                       int) = import <Status(DeviceProperties*, int)>(DeviceProperties::getter);
  // NOLINTNEXTLINE(bugprone-macro-parentheses)
#define WARPSMITH_CALL(name, theirs, ...) Status (*name)(__VA_ARGS__) = import <Status(__VA_ARGS__)>(#theirs);
  WARPSMITH_HIP_CALLS(WARPSMITH_CALL)
#undef WARPSMITH_CALL
};

inline const RuntimeCalls& calls() { return RuntimeCalls::get(); }
inline void check(Status status, std::string_view action) { RuntimeCalls::check(status, action); }

/// Throws `unsupported` for a shape that HIP cannot launch.
void launch(Function function, const LaunchShape& shape, Stream stream, void** parameters);

}  // namespace warpsmith::hip
