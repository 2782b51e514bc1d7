// Queues and their devices.
#include <CL/cl_ext.h>
#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <mutex>
#include <vector>

#include "base/hash.hpp"
#include "base/text/strings.hpp"
#include "core/agent.hpp"
#include "core/per_process.hpp"
#include "core/record_file.hpp"
#include "opencl/trace/tracing.hpp"

namespace warpsmith::agent::opencl::trace {
namespace {

using Properties = std::vector<cl_queue_properties>;

struct Queues {
  std::mutex mutex;
  std::map<cl_device_id, std::uint32_t> devices;
  std::map<cl_command_queue, QueueIds> ids;
  std::uint32_t stream_count = 0;
  /// The queues in which we turned profiling on, each with the list that the program gave.
  std::map<cl_command_queue, Properties> altered;
};

void write_device(cl_device_id device, std::uint32_t id) {
  const auto query = next().clGetDeviceInfo;
  const std::string name(trim(text_info(query, device, CL_DEVICE_NAME)));
  const auto uuid = info<std::array<char, CL_UUID_SIZE_KHR>>(query, device, CL_DEVICE_UUID_KHR);
  const bool has_uuid = uuid != decltype(uuid){};
  const bool is_cpu = (info<cl_device_type>(query, device, CL_DEVICE_TYPE) & CL_DEVICE_TYPE_CPU) != 0;
  write_record(raw::Device{.id = id,
                           .name = name_id(name),
                           .arch = name_id(is_cpu ? "cpu" : "gpu"),
                           .vendor = name_id(text_info(query, device, CL_DEVICE_VENDOR)),
                           .identity = name_id(has_uuid ? content_hash({uuid.data(), uuid.size()})
                                                        : fmt::format("{} {}", name, id)),
                           .compute_units = info<cl_uint>(query, device, CL_DEVICE_MAX_COMPUTE_UNITS),
                           .clock_mhz = info<cl_uint>(query, device, CL_DEVICE_MAX_CLOCK_FREQUENCY),
                           .memory_bytes = info<cl_ulong>(query, device, CL_DEVICE_GLOBAL_MEM_SIZE),
                           .cache_bytes = info<cl_ulong>(query, device, CL_DEVICE_GLOBAL_MEM_CACHE_SIZE)});
}

/// A new queue can have the handle of one that was released.
cl_command_queue note_created(cl_command_queue queue, bool altered, const cl_queue_properties* given,
                              std::size_t count) noexcept {
  guarded([&] {
    auto& queues = per_process<Queues>();
    const std::lock_guard lock(queues.mutex);
    queues.ids.erase(queue);
    queues.altered.erase(queue);
    if (queue != nullptr && altered) queues.altered[queue] = Properties(given, given + count);
  });
  return queue;
}

std::optional<Properties> properties_if_altered(cl_command_queue queue) noexcept {
  std::optional<Properties> given;
  guarded([&] {
    auto& queues = per_process<Queues>();
    const std::lock_guard lock(queues.mutex);
    if (const auto found = queues.altered.find(queue); found != queues.altered.end()) given = found->second;
  });
  return given;
}

cl_command_queue create_queue(cl_context context, cl_device_id device, cl_command_queue_properties flags,
                              cl_int* status) {
  return note_created(next().clCreateCommandQueue(context, device, flags | CL_QUEUE_PROFILING_ENABLE, status),
                      (flags & CL_QUEUE_PROFILING_ENABLE) == 0, nullptr, 0);
}

cl_command_queue create_queue_with_properties(cl_context context, cl_device_id device,
                                              const cl_queue_properties* given, cl_int* status) {
  Properties ours;
  cl_queue_properties flags = 0;
  std::size_t length = 0;
  const bool copied = guarded([&] {
    for (; given != nullptr && given[length] != 0; length += 2) {
      if (given[length] == CL_QUEUE_PROPERTIES) {
        flags = given[length + 1];
      } else {
        ours.insert(ours.end(), given + length, given + length + 2);
      }
    }
    ours.insert(ours.end(), {CL_QUEUE_PROPERTIES, flags | CL_QUEUE_PROFILING_ENABLE, 0});
  });
  const bool alter = copied && (flags & (CL_QUEUE_PROFILING_ENABLE | CL_QUEUE_ON_DEVICE)) == 0;
  return note_created(
      next().clCreateCommandQueueWithProperties(context, device, alter ? ours.data() : given, status), alter,
      given, given != nullptr ? length + 1 : 0);
}

cl_int get_queue_info(cl_command_queue queue, cl_command_queue_info key, std::size_t capacity, void* value,
                      std::size_t* size) {
  const bool shows_change = key == CL_QUEUE_PROPERTIES || key == CL_QUEUE_PROPERTIES_ARRAY;
  const std::optional<Properties> given = shows_change ? properties_if_altered(queue) : std::nullopt;
  if (!given || key == CL_QUEUE_PROPERTIES) {
    const cl_int status = next().clGetCommandQueueInfo(queue, key, capacity, value, size);
    if (given && status == CL_SUCCESS && value != nullptr) {
      *static_cast<cl_command_queue_properties*>(value) &=
          ~cl_command_queue_properties{CL_QUEUE_PROFILING_ENABLE};
    }
    return status;
  }
  std::size_t bytes = 0;
  if (const cl_int status = next().clGetCommandQueueInfo(queue, key, 0, nullptr, &bytes);
      status != CL_SUCCESS) {
    return status;
  }
  bytes = given->size() * sizeof(cl_queue_properties);
  if (value != nullptr && capacity < bytes) return CL_INVALID_VALUE;
  if (value != nullptr) std::ranges::copy(*given, static_cast<cl_queue_properties*>(value));
  if (size != nullptr) *size = bytes;
  return CL_SUCCESS;
}

cl_int get_profiling_info(cl_event event, cl_profiling_info key, std::size_t capacity, void* value,
                          std::size_t* size) {
  if (properties_if_altered(info<cl_command_queue>(next().clGetEventInfo, event, CL_EVENT_COMMAND_QUEUE))) {
    return CL_PROFILING_INFO_NOT_AVAILABLE;
  }
  return next().clGetEventProfilingInfo(event, key, capacity, value, size);
}

}  // namespace

QueueIds ids_of(cl_command_queue queue) {
  auto& queues = per_process<Queues>();
  std::unique_lock lock(queues.mutex);
  if (const auto found = queues.ids.find(queue); found != queues.ids.end()) return found->second;
  // The driver is never called under our lock, since its callbacks may come back to us holding its own.
  lock.unlock();
  auto* const device = info<cl_device_id>(next().clGetCommandQueueInfo, queue, CL_QUEUE_DEVICE);
  lock.lock();
  const auto [entry, is_new] = queues.devices.try_emplace(device, queues.devices.size());
  const QueueIds ids =
      queues.ids.try_emplace(queue, QueueIds{entry->second, ++queues.stream_count}).first->second;
  lock.unlock();
  if (is_new) write_device(device, ids.device);
  return ids;
}

void hook_queues(cl_icd_dispatch& table) {
  hook(table.clCreateCommandQueue, create_queue);
  hook(table.clCreateCommandQueueWithProperties, create_queue_with_properties);
  hook(table.clGetCommandQueueInfo, get_queue_info);
  hook(table.clGetEventProfilingInfo, get_profiling_info);
}

}  // namespace warpsmith::agent::opencl::trace
