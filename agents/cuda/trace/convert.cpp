// Later versions of CUPTI's records only add fields at the end, so these are read as the versions of CUDA
// 12.4, whichever library is loaded.
#include "cuda/trace/convert.hpp"

#include <fmt/core.h>

#include "base/text/strings.hpp"
#include "core/record_file.hpp"

namespace warpsmith::agent::cuda {
namespace {

template <typename Record>
const Record& as(const CUpti_Activity& activity) {
  return reinterpret_cast<const Record&>(activity);
}

std::int64_t to_signed(std::uint64_t value) { return static_cast<std::int64_t>(value); }

std::array<std::uint32_t, 3> extent(std::int64_t x, std::int64_t y, std::int64_t z) {
  return {static_cast<std::uint32_t>(x), static_cast<std::uint32_t>(y), static_cast<std::uint32_t>(z)};
}

MemoryKind memory_kind(unsigned kind) {
  switch (kind) {
    case CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE:
      return MemoryKind::pageable;
    case CUPTI_ACTIVITY_MEMORY_KIND_PINNED:
      return MemoryKind::pinned;
    case CUPTI_ACTIVITY_MEMORY_KIND_DEVICE:
    case CUPTI_ACTIVITY_MEMORY_KIND_ARRAY:
    case CUPTI_ACTIVITY_MEMORY_KIND_DEVICE_STATIC:
      return MemoryKind::device;
    case CUPTI_ACTIVITY_MEMORY_KIND_MANAGED:
    case CUPTI_ACTIVITY_MEMORY_KIND_MANAGED_STATIC:
      return MemoryKind::managed;
    default:
      return MemoryKind::unknown;
  }
}

TransferKind transfer_kind(unsigned kind) {
  switch (kind) {
    case CUPTI_ACTIVITY_MEMCPY_KIND_HTOD:
    case CUPTI_ACTIVITY_MEMCPY_KIND_HTOA:
      return TransferKind::host_to_device;
    case CUPTI_ACTIVITY_MEMCPY_KIND_DTOH:
    case CUPTI_ACTIVITY_MEMCPY_KIND_ATOH:
      return TransferKind::device_to_host;
    case CUPTI_ACTIVITY_MEMCPY_KIND_ATOA:
    case CUPTI_ACTIVITY_MEMCPY_KIND_ATOD:
    case CUPTI_ACTIVITY_MEMCPY_KIND_DTOA:
    case CUPTI_ACTIVITY_MEMCPY_KIND_DTOD:
      return TransferKind::device_to_device;
    case CUPTI_ACTIVITY_MEMCPY_KIND_HTOH:
      return TransferKind::host_to_host;
    case CUPTI_ACTIVITY_MEMCPY_KIND_PTOP:
      return TransferKind::peer;
    default:
      return TransferKind::unknown;
  }
}

template <typename Record>
raw::Work work_of(const Record& record) {
  const bool ended = record.start != 0 && record.end >= record.start;
  return {ended ? to_signed(record.start) : 0,
          ended ? to_signed(record.end) : 0,
          record.deviceId,
          record.streamId,
          record.correlationId,
          record.graphId,
          record.graphNodeId};
}

raw::Kernel convert(const CUpti_ActivityKernel9& kernel) {
  return {.work = work_of(kernel),
          .name = name_id(kernel.name != nullptr ? kernel.name : "(unnamed)"),
          .grid = extent(kernel.gridX, kernel.gridY, kernel.gridZ),
          .block = extent(kernel.blockX, kernel.blockY, kernel.blockZ),
          .cluster = extent(kernel.clusterX, kernel.clusterY, kernel.clusterZ),
          .registers = kernel.registersPerThread,
          .shared_bytes = kernel.staticSharedMemory + kernel.dynamicSharedMemory,
          .local_bytes = static_cast<std::int32_t>(kernel.localMemoryPerThread)};
}

template <typename Copy>
raw::Transfer convert_copy(const Copy& copy) {
  return {work_of(copy), to_signed(copy.bytes), transfer_kind(copy.copyKind), memory_kind(copy.srcKind),
          memory_kind(copy.dstKind)};
}

raw::Transfer convert(const CUpti_ActivityMemset4& fill) {
  return {work_of(fill), to_signed(fill.bytes), TransferKind::fill, MemoryKind::unknown,
          memory_kind(fill.memoryKind)};
}

void write_device(const CUpti_ActivityDevice5& device) {
  if (device.isCudaVisible == 0) return;
  std::string identity = "cuda ";
  for (const char byte : (device.isMigEnabled != 0 ? CUuuid(device.migUuid) : CUuuid(device.uuid)).bytes) {
    identity += fmt::format("{:02x}", static_cast<unsigned char>(byte));
  }
  const unsigned capability = device.computeCapabilityMajor * 10 + device.computeCapabilityMinor;
  write_record(raw::Device{.id = device.id,
                           .name = name_id(device.name != nullptr ? device.name : "GPU"),
                           .arch = name_id(fmt::format("sm_{}", capability)),
                           .vendor = name_id("NVIDIA"),
                           .identity = name_id(identity),
                           .compute_units = device.numMultiprocessors,
                           .warp_threads = device.numThreadsPerWarp,
                           .max_warps_per_unit = device.maxWarpsPerMultiprocessor,
                           .max_blocks_per_unit = device.maxBlocksPerMultiprocessor,
                           .registers_per_unit = device.maxRegistersPerMultiprocessor,
                           .shared_bytes_per_unit = device.maxSharedMemoryPerMultiprocessor,
                           .clock_mhz = device.coreClockRate / 1000,
                           .memory_bytes = device.globalMemorySize,
                           .cache_bytes = device.l2CacheSize,
                           // CUPTI gives kilobytes a second.
                           .bandwidth_bytes_per_s = device.globalMemoryBandwidth * 1000});
}

void write_allocation(const CUpti_ActivityMemory3& memory, std::int64_t earliest_ns) {
  const bool is_static = memory.memoryKind == CUPTI_ACTIVITY_MEMORY_KIND_DEVICE_STATIC ||
                         memory.memoryKind == CUPTI_ACTIVITY_MEMORY_KIND_MANAGED_STATIC;
  if (is_static || to_signed(memory.timestamp) < std::max<std::int64_t>(earliest_ns, 1)) return;
  write_record(raw::Allocation{to_signed(memory.timestamp), memory.address, to_signed(memory.bytes),
                               memory.deviceId, memory.correlationId, memory_kind(memory.memoryKind),
                               memory.memoryOperationType == CUPTI_ACTIVITY_MEMORY_OPERATION_TYPE_RELEASE});
}

/// CUPTI also counts the driver's compiling and loading as overhead, but the program pays for those anyway.
void write_overhead(const CUpti_ActivityOverhead3& overhead, std::int64_t earliest_ns) {
  const char* name = overhead.overheadKind == CUPTI_ACTIVITY_OVERHEAD_CUPTI_BUFFER_FLUSH ? "CUPTI flush"
                     : overhead.overheadKind == CUPTI_ACTIVITY_OVERHEAD_CUPTI_INSTRUMENTATION
                         ? "CUPTI instrumentation"
                     : overhead.overheadKind == CUPTI_ACTIVITY_OVERHEAD_CUPTI_RESOURCE ? "CUPTI resources"
                                                                                       : nullptr;
  if (name == nullptr || overhead.objectKind != CUPTI_ACTIVITY_OBJECT_THREAD) return;
  if (to_signed(overhead.end) < earliest_ns) return;
  write_record(raw::Overhead{to_signed(overhead.start), to_signed(overhead.end), name_id(name),
                             overhead.objectId.pt.threadId});
}

}  // namespace

bool is_worth_recording(std::string_view function) {
  const auto has = [function](auto... parts) { return (contains(function, parts) || ...); };
  if (has("GraphLaunch", "GraphInstantiate")) return true;
  if (has("Graph", "Configuration")) return false;
  return has("Launch", "Memcpy", "Memset", "Synchronize", "Malloc", "MemAlloc", "HostAlloc", "cudaFree",
             "MemFree", "MemCreate", "MemRelease", "HostRegister", "HostUnregister", "ModuleLoad");
}

void write_activity(const CUpti_Activity& activity, const CallNames& calls, std::int64_t earliest_ns) {
  const auto write_work = [&](const auto& record) {
    // Work with no times cannot be in a window that has yet to open.
    const std::int64_t end_ns = record.work.end_ns != 0 ? record.work.end_ns : monotonic_ns();
    if (end_ns >= earliest_ns) write_record(record);
  };
  const CUpti_ActivityKind kind = activity.kind;
  switch (kind) {
    case CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL:
      return write_work(convert(as<CUpti_ActivityKernel9>(activity)));
    case CUPTI_ACTIVITY_KIND_MEMCPY:
      return write_work(convert_copy(as<CUpti_ActivityMemcpy5>(activity)));
    case CUPTI_ACTIVITY_KIND_MEMCPY2:
      return write_work(convert_copy(as<CUpti_ActivityMemcpyPtoP4>(activity)));
    case CUPTI_ACTIVITY_KIND_MEMSET:
      return write_work(convert(as<CUpti_ActivityMemset4>(activity)));
    case CUPTI_ACTIVITY_KIND_DEVICE:
      return write_device(as<CUpti_ActivityDevice5>(activity));
    case CUPTI_ACTIVITY_KIND_MEMORY2:
      return write_allocation(as<CUpti_ActivityMemory3>(activity), earliest_ns);
    case CUPTI_ACTIVITY_KIND_OVERHEAD:
      return write_overhead(as<CUpti_ActivityOverhead3>(activity), earliest_ns);
    case CUPTI_ACTIVITY_KIND_RUNTIME:
    case CUPTI_ACTIVITY_KIND_DRIVER: {
      // Calls from shortly before the window are kept, to show that work which ran within it is not its own.
      constexpr std::int64_t longest_queue_ns = 10'000'000'000;
      const auto& call = as<CUpti_ActivityAPI>(activity);
      const auto name = calls.find({kind, CUpti_CallbackId{call.cbid}});
      if (name == calls.end() || to_signed(call.end) < earliest_ns - longest_queue_ns) return;
      return write_record(raw::Call{to_signed(call.start), to_signed(call.end), name_id(name->second),
                                    call.threadId, call.correlationId});
    }
    default:
      return;
  }
}

}  // namespace warpsmith::agent::cuda
