#include "device/cuda/driver.hpp"

#include "base/error.hpp"

namespace warpsmith::cuda {
namespace {

std::string describe(const Driver& api, CUresult result) {
  const char* name = nullptr;
  const char* text = nullptr;
  if (api.cuGetErrorName(result, &name) != CUDA_SUCCESS ||
      api.cuGetErrorString(result, &text) != CUDA_SUCCESS) {
    return fmt::format("CUDA error {}", static_cast<int>(result));
  }
  return fmt::format("{} ({})", text, name);
}

Driver initialised_driver() {
  Driver api;
  if (const CUresult result = api.cuInit(0); result != CUDA_SUCCESS) {
    fail(ErrorKind::missing, "CUDA cannot start: {}; check nvidia-smi and CUDA_VISIBLE_DEVICES",
         describe(api, result));
  }
  return api;
}

}  // namespace

const Driver& driver() {
  static const Driver api = initialised_driver();
  return api;
}

int attribute(CUdevice device, CUdevice_attribute which) {
  int value = 0;
  check(driver().cuDeviceGetAttribute(&value, which, device), "reading a device attribute");
  return value;
}

int capability(CUdevice device) {
  return 10 * attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
         attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
}

int driver_version() {
  int version = 0;
  check(driver().cuDriverGetVersion(&version), "reading the driver's version");
  return version;
}

CudaRelease current_release() {
  try {
    CUdevice device = 0;
    return driver().cuCtxGetDevice(&device) == CUDA_SUCCESS
               ? CudaRelease::newest_for(driver_version(), capability(device))
               : CudaRelease::newest_for(driver_version());
  } catch (const Error&) {
    return {};
  }
}

void check(CUresult result, std::string_view action) {
  if (result != CUDA_SUCCESS) fail(ErrorKind::failed, "{}: {}", action, describe(driver(), result));
}

}  // namespace warpsmith::cuda
