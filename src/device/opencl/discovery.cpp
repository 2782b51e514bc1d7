#include "device/opencl/discovery.hpp"

#include <CL/cl_ext.h>

#include <algorithm>
#include <array>

#include "base/error.hpp"
#include "base/files/files.hpp"
#include "base/text/strings.hpp"
#include "device/host.hpp"

namespace warpsmith::opencl {
namespace {

template <typename Value>
Value property(cl_device_id device, cl_device_info name) {
  return query<Value>("clGetDeviceInfo", api().clGetDeviceInfo, device, name);
}

std::string text_property(cl_device_id device, cl_device_info name) {
  return std::string(trim(query_text("clGetDeviceInfo", api().clGetDeviceInfo, device, name)));
}

std::string uuid_of(cl_device_id device) {
  std::string digits;
  if (!contains(text_property(device, CL_DEVICE_EXTENSIONS), "cl_khr_device_uuid")) return digits;
  for (const cl_uchar byte : property<std::array<cl_uchar, CL_UUID_SIZE_KHR>>(device, CL_DEVICE_UUID_KHR)) {
    digits += fmt::format("{:02x}", byte);
  }
  return digits;
}

DeviceInfo describe(cl_platform_id platform, cl_device_id device) {
  const auto count = [&](cl_device_info name) { return static_cast<int>(property<cl_uint>(device, name)); };
  const auto bytes = [&](cl_device_info name) {
    return static_cast<std::int64_t>(property<cl_ulong>(device, name));
  };
  DeviceInfo info;
  info.is_cpu = (property<cl_device_type>(device, CL_DEVICE_TYPE) & CL_DEVICE_TYPE_CPU) != 0;
  info.name = text_property(device, CL_DEVICE_NAME);
  info.arch = info.is_cpu ? "cpu" : "gpu";
  info.driver = query_text("clGetPlatformInfo", api().clGetPlatformInfo, platform, CL_PLATFORM_NAME) + " " +
                text_property(device, CL_DRIVER_VERSION);
  info.uuid = info.is_cpu ? "cpu" : uuid_of(device);
  info.has_f64 = contains(text_property(device, CL_DEVICE_EXTENSIONS), "cl_khr_fp64");
  info.compute_units = count(CL_DEVICE_MAX_COMPUTE_UNITS);
  info.max_clock_mhz = count(CL_DEVICE_MAX_CLOCK_FREQUENCY);
  info.max_block_threads = static_cast<int>(property<std::size_t>(device, CL_DEVICE_MAX_WORK_GROUP_SIZE));
  info.memory_bytes = bytes(CL_DEVICE_GLOBAL_MEM_SIZE);
  info.max_allocation_bytes = bytes(CL_DEVICE_MAX_MEM_ALLOC_SIZE);
  info.cache_bytes = bytes(CL_DEVICE_GLOBAL_MEM_CACHE_SIZE);
  info.shared_bytes = bytes(CL_DEVICE_LOCAL_MEM_SIZE);
  if (info.is_cpu) {
    // The driver may count every core, but its threads inherit our affinity.
    info.driver_threads = info.compute_units;
    info.compute_units = std::min(info.compute_units, static_cast<int>(allowed_cores().size()));
    info.vector_floats = count(CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT);
  }
  return info;
}

std::vector<cl_platform_id> platforms() {
  cl_uint count = 0;
  const cl_int status = api().clGetPlatformIDs(0, nullptr, &count);
  if (status == CL_PLATFORM_NOT_FOUND_KHR) return {};
  check(status, "clGetPlatformIDs");
  std::vector<cl_platform_id> found(count);
  if (count > 0) check(api().clGetPlatformIDs(count, found.data(), nullptr), "clGetPlatformIDs");
  return found;
}

void add_devices(std::vector<FoundDevice>& found, cl_platform_id platform) {
  cl_uint count = 0;
  const cl_int status = api().clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 0, nullptr, &count);
  if (status == CL_DEVICE_NOT_FOUND) return;
  check(status, "clGetDeviceIDs");
  std::vector<cl_device_id> devices(count);
  check(api().clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, count, devices.data(), nullptr), "clGetDeviceIDs");
  for (cl_device_id device : devices) found.push_back({platform, device, describe(platform, device)});
}

}  // namespace

std::vector<FoundDevice> find_devices() {
  std::vector<FoundDevice> found;
  std::string cause;
  // NVIDIA's loader cuts this list at its first colon, in place. Our children would then see other devices.
  constexpr const char* drivers_variable = "OCL_ICD_FILENAMES";
  const std::string drivers = environment(drivers_variable);
  const std::vector<cl_platform_id> all_platforms = platforms();
  if (environment(drivers_variable) != drivers) setenv(drivers_variable, drivers.c_str(), 1);
  for (cl_platform_id platform : all_platforms) {
    // One broken driver must not hide the others' devices.
    try {
      add_devices(found, platform);
    } catch (const Error& error) {
      cause = fmt::format(" ({})", error.what());
    }
  }
  if (found.empty() && !all_platforms.empty()) {
    fail(
        ErrorKind::missing,
        "no OpenCL device was found{}, though a driver is installed. PoCL offers none unless it can write to "
        "XDG_CACHE_HOME or POCL_CACHE_DIR; to install it: apt-get install pocl-opencl-icd",
        cause);
  }
  if (found.empty()) {
    fail(ErrorKind::missing,
         "no OpenCL device was found{}; install a driver, such as PoCL for the CPU: "
         "apt-get install pocl-opencl-icd",
         cause);
  }
  std::stable_partition(found.begin(), found.end(), [](const FoundDevice& one) { return !one.info.is_cpu; });
  for (std::size_t index = 0; index < found.size(); ++index) {
    found[index].info.id = fmt::format("opencl:{}", index);
  }
  return found;
}

}  // namespace warpsmith::opencl
