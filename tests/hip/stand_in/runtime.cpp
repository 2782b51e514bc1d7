// The stand-in's devices, memory, streams, graphs and events.
#include <sys/mman.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <optional>
#include <utility>

#include "state.hpp"

// NOLINTBEGIN(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)

using warpsmith::stand_in::Work;

struct ihipGraph {
  std::vector<Work> nodes;
};
struct hipGraphExec {
  std::vector<Work> nodes;
};
struct ihipStream_t {
  ihipGraph* capturing = nullptr;
};
struct ihipEvent_t {
  std::optional<std::chrono::steady_clock::time_point> time;
};

namespace warpsmith::stand_in {
namespace {

constexpr std::size_t memory_bytes = 256 << 20;
constexpr std::size_t page_bytes = 4096;
constexpr const char* targets[] = {"gfx90a:sramecc+:xnack-", "gfx942:sramecc+:xnack-"};

thread_local int current_device = 0;
thread_local hipError_t last_error = hipSuccess;
thread_local hipStreamCaptureMode capture_mode = hipStreamCaptureModeGlobal;
std::vector<Work> queue;
std::map<void*, std::size_t> reservations;

bool has_unreported_fault = false;

/// With STAND_IN_TWINS set, every device is of the first one's model.
int model_of(int device) { return std::getenv("STAND_IN_TWINS") != nullptr ? 0 : device; }

void run_queue() {
  try {
    for (const Work& work : std::exchange(queue, {})) work();
  } catch (const std::exception& fault) {
    std::fprintf(stderr, "stand-in: %s\n", fault.what());
    has_unreported_fault = true;
  }
}

hipError_t drain() {
  run_queue();
  return std::exchange(has_unreported_fault, false) ? refuse(hipErrorLaunchFailure) : hipSuccess;
}

/// ROCm 6's `hipMemAllocationProp` starts with the type, a handle type, and the location's type and number.
bool is_pinned_on_a_device(const void* properties) {
  const auto* fields = static_cast<const int*>(properties);
  return fields[0] == hipMemAllocationTypePinned && fields[2] == hipMemLocationTypeDevice;
}

hipError_t require(bool condition) { return condition ? hipSuccess : refuse(hipErrorInvalidValue); }

template <typename Object>
hipError_t destroy(Object* object) {
  run_queue();
  delete object;
  return hipSuccess;
}

template <typename Value>
hipError_t give(Value* to, Value value) {
  *to = value;
  return hipSuccess;
}

}  // namespace

hipError_t enqueue(hipStream_t stream, Work work) {
  (stream != nullptr && stream->capturing != nullptr ? stream->capturing->nodes : queue)
      .push_back(std::move(work));
  return hipSuccess;
}

std::map<char*, std::size_t>& memory() {
  static auto& ranges = *new std::map<char*, std::size_t>;
  return ranges;
}

std::string target() { return targets[model_of(current_device)]; }
hipError_t refuse(hipError_t error) { return last_error = error; }

}  // namespace warpsmith::stand_in

using namespace warpsmith::stand_in;

extern "C" {

const char* hipGetErrorName(hipError_t error) {
  return error == hipErrorLaunchFailure ? "hipErrorLaunchFailure" : "hipErrorInvalidValue";
}
hipError_t hipPeekAtLastError() { return last_error; }
hipError_t hipGetLastError() { return std::exchange(last_error, hipSuccess); }
hipError_t hipRuntimeGetVersion(int* version) { return give(version, 60342134); }
hipError_t hipGetDeviceCount(int* count) { return give(count, int{std::size(targets)}); }
hipError_t hipGetDevice(int* device) { return give(device, current_device); }
hipError_t hipSetDevice(int device) { return give(&current_device, device); }

/// By the offsets of ROCm 6's struct.
hipError_t hipGetDevicePropertiesR0600(char* properties, int device) {
  const auto put = [&](int offset, auto value) { std::memcpy(properties + offset, &value, sizeof value); };
  std::memset(properties, 0, 1472);
  std::snprintf(properties, 256, "Stand-in %d", warpsmith::stand_in::model_of(device));
  std::snprintf(properties + 1160, 256, "%s", targets[warpsmith::stand_in::model_of(device)]);
  put(288, memory_bytes);
  put(296, std::size_t{64} << 10);  // LDS.
  put(320, 1024);                   // Threads of a block.
  put(348, 1'700'000);              // The clock.
  put(388, 1);                      // CUs.
  put(584, device);                 // The PCI bus.
  put(616, 1 << 20);                // The L2.
  return hipSuccess;
}

hipError_t hipMalloc(void** address, std::size_t bytes) {
  // A test can leave less free, as a program that holds most of the memory would.
  const char* const free_bytes = std::getenv("STAND_IN_FREE_BYTES");
  if (bytes > (free_bytes != nullptr ? std::stoull(free_bytes) : memory_bytes))
    return refuse(hipErrorOutOfMemory);
  *address = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  memory()[static_cast<char*>(*address)] = bytes;
  return hipSuccess;
}

hipError_t hipFree(void* address) {
  run_queue();
  const auto range = memory().extract(static_cast<char*>(address));
  return require(range && munmap(address, range.mapped()) == 0);
}

hipError_t hipMemAddressReserve(void** address, std::size_t bytes, std::size_t, void* wanted,
                                unsigned long long) {
  if (std::getenv("STAND_IN_CANNOT_RESERVE") != nullptr) return refuse(hipErrorOutOfMemory);
  *address = mmap(wanted, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  reservations[*address] = bytes;
  return require(bytes % page_bytes == 0);
}
hipError_t hipMemAddressFree(void* address, std::size_t bytes) {
  return require(reservations.erase(address) == 1 && munmap(address, bytes) == 0);
}

hipError_t hipMemGetAllocationGranularity(std::size_t* bytes, const hipMemAllocationProp* properties,
                                          hipMemAllocationGranularity_flags) {
  *bytes = page_bytes;
  return require(is_pinned_on_a_device(properties));
}

hipError_t hipMemCreate(hipMemGenericAllocationHandle_t* handle, std::size_t bytes,
                        const hipMemAllocationProp* properties, unsigned long long) {
  *handle = reinterpret_cast<hipMemGenericAllocationHandle_t>(bytes);
  return require(is_pinned_on_a_device(properties) && bytes % page_bytes == 0);
}
hipError_t hipMemRelease(hipMemGenericAllocationHandle_t) { return hipSuccess; }

hipError_t hipMemMap(void* address, std::size_t bytes, std::size_t, hipMemGenericAllocationHandle_t handle,
                     unsigned long long) {
  memory()[static_cast<char*>(address)] = bytes;
  return require(reinterpret_cast<std::size_t>(handle) == bytes);
}

/// As `hipMemAccessDesc` is from ROCm 6 on: the location's type and number, and the flags. Only a whole
/// reservation is sure to be accepted by ROCm 7.
hipError_t hipMemSetAccess(void* address, std::size_t bytes, const hipMemAccessDesc* access, std::size_t) {
  return require(reservations.contains(address) && reservations[address] == bytes &&
                 reinterpret_cast<const int*>(access)[2] == hipMemAccessFlagsProtReadWrite &&
                 mprotect(address, bytes, PROT_READ | PROT_WRITE) == 0);
}

hipError_t hipMemUnmap(void* address, std::size_t bytes) {
  run_queue();
  return require(memory().erase(static_cast<char*>(address)) == 1 &&
                 mprotect(address, bytes, PROT_NONE) == 0);
}

hipError_t hipMemsetD8Async(void* to, unsigned char byte, std::size_t bytes, hipStream_t stream) {
  return enqueue(stream, [=] { std::memset(to, byte, bytes); });
}
hipError_t hipMemcpyDtoDAsync(void* to, void* from, std::size_t bytes, hipStream_t stream) {
  return enqueue(stream, [=] { std::memcpy(to, from, bytes); });
}
hipError_t hipMemcpyHtoDAsync(void* to, void* from, std::size_t bytes, hipStream_t stream) {
  return hipMemcpyDtoDAsync(to, from, bytes, stream);
}
hipError_t hipMemcpyDtoHAsync(void* to, void* from, std::size_t bytes, hipStream_t stream) {
  return hipMemcpyDtoDAsync(to, from, bytes, stream);
}
hipError_t hipMemcpy(void* to, const void* from, std::size_t bytes, hipMemcpyKind) {
  queue.emplace_back([=] { std::memcpy(to, from, bytes); });
  return drain();
}

hipError_t hipStreamCreateWithFlags(hipStream_t* stream, unsigned) { return give(stream, new ihipStream_t); }
hipError_t hipStreamDestroy(hipStream_t stream) { return destroy(stream); }
hipError_t hipDeviceSynchronize() { return drain(); }
hipError_t hipStreamSynchronize(hipStream_t stream) {
  return stream != nullptr && stream->capturing != nullptr ? refuse(hipErrorStreamCaptureUnsupported)
                                                           : drain();
}
hipError_t hipLaunchHostFunc(hipStream_t stream, void (*function)(void*), void* data) {
  return enqueue(stream, [=] { function(data); });
}

hipError_t hipStreamBeginCapture(hipStream_t stream, hipStreamCaptureMode) {
  return give(&stream->capturing, new ihipGraph);
}
hipError_t hipStreamEndCapture(hipStream_t stream, hipGraph_t* graph) {
  return give(graph, std::exchange(stream->capturing, nullptr));
}
hipError_t hipStreamIsCapturing(hipStream_t stream, hipStreamCaptureStatus* status) {
  const bool capturing = stream != nullptr && stream->capturing != nullptr;
  return give(status, capturing ? hipStreamCaptureStatusActive : hipStreamCaptureStatusNone);
}
hipError_t hipThreadExchangeStreamCaptureMode(hipStreamCaptureMode* mode) {
  return give(mode, std::exchange(capture_mode, *mode));
}
hipError_t hipGraphDestroy(hipGraph_t graph) { return destroy(graph); }
hipError_t hipGraphExecDestroy(hipGraphExec_t graph) { return destroy(graph); }
hipError_t hipGraphInstantiateWithFlags(hipGraphExec_t* executable, hipGraph_t graph, unsigned long long) {
  return give(executable, new hipGraphExec{graph->nodes});
}
hipError_t hipGraphInstantiate(hipGraphExec_t* executable, hipGraph_t graph, hipGraphNode_t*, char*,
                               std::size_t) {
  return hipGraphInstantiateWithFlags(executable, graph, 0);
}
hipError_t hipGraphLaunch(hipGraphExec_t graph, hipStream_t stream) {
  return enqueue(stream, [graph] {
    for (const Work& node : graph->nodes) node();
  });
}

hipError_t hipEventCreateWithFlags(hipEvent_t* event, unsigned) { return give(event, new ihipEvent_t); }
hipError_t hipEventDestroy(hipEvent_t event) { return destroy(event); }
/// As in ROCm, an event in a graph gets no time.
hipError_t hipEventRecord(hipEvent_t event, hipStream_t stream) {
  event->time.reset();
  if (stream != nullptr && stream->capturing != nullptr) return hipSuccess;
  return enqueue(stream, [=] { event->time = std::chrono::steady_clock::now(); });
}
hipError_t hipEventElapsedTime(float* milliseconds, hipEvent_t start, hipEvent_t stop) {
  if (!start->time || !stop->time) return refuse(hipErrorInvalidHandle);
  return give(milliseconds, std::chrono::duration<float, std::milli>(*stop->time - *start->time).count());
}
}

// NOLINTEND(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
