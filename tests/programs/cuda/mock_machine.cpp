// The stand-in driver's GPUs. MOCK_GPUS has their capabilities, as in "61,90", and the last has the context.
// Without it there is one of Hopper, which only a program's own calls can use.
#include <vector>

#include "base/files/files.hpp"
#include "base/text/strings.hpp"
#include "mock_answers.hpp"

// NOLINTBEGIN(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)

namespace {

std::vector<int> capabilities() {
  const std::string listed = warpsmith::environment("MOCK_GPUS");
  std::vector<int> all;
  for (const std::string_view one : warpsmith::split(listed, ','))
    all.push_back(static_cast<int>(warpsmith::parse_integer(one).value_or(90)));
  return all;
}

}  // namespace

CUresult cuInit(unsigned) {
  return warpsmith::environment("MOCK_GPUS").empty() ? CUDA_ERROR_NO_DEVICE : CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int* count) {
  *count = static_cast<int>(capabilities().size());
  return CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice* device, int index) {
  *device = index;
  return CUDA_SUCCESS;
}

CUresult cuCtxGetDevice(CUdevice* device) {
  return cuDeviceGet(device, static_cast<int>(capabilities().size()) - 1);
}

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute which, CUdevice device) {
  const int capability = capabilities().at(device);
  *value = which == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR   ? capability / 10
           : which == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR ? capability % 10
                                                                   : 0;
  return CUDA_SUCCESS;
}

ANSWERS(CUDA_SUCCESS, cuDeviceGetUuid_v2)
ANSWERS(CUDA_SUCCESS, cuDeviceTotalMem)

// Warpsmith's own runtime looks these up before it starts.
ANSWERS(CUDA_ERROR_NOT_SUPPORTED, cuCtxPopCurrent)
ANSWERS(CUDA_ERROR_NOT_SUPPORTED, cuCtxPushCurrent)
ANSWERS(CUDA_ERROR_NOT_SUPPORTED, cuDevicePrimaryCtxRelease)
ANSWERS(CUDA_ERROR_NOT_SUPPORTED, cuDevicePrimaryCtxRetain)
ANSWERS(CUDA_ERROR_NOT_SUPPORTED, cuEventCreate)
ANSWERS(CUDA_ERROR_NOT_SUPPORTED, cuEventDestroy)
ANSWERS(CUDA_ERROR_NOT_SUPPORTED, cuEventRecordWithFlags)
ANSWERS(CUDA_ERROR_NOT_SUPPORTED, cuGetErrorName)
ANSWERS(CUDA_ERROR_NOT_SUPPORTED, cuLaunchKernelEx)
ANSWERS(CUDA_ERROR_NOT_SUPPORTED, cuMemAddressFree)
ANSWERS(CUDA_ERROR_NOT_SUPPORTED, cuMemAddressReserve)
ANSWERS(CUDA_ERROR_NOT_SUPPORTED, cuMemCreate)
ANSWERS(CUDA_ERROR_NOT_SUPPORTED, cuMemFree)
ANSWERS(CUDA_ERROR_NOT_SUPPORTED, cuMemGetAllocationGranularity)
ANSWERS(CUDA_ERROR_NOT_SUPPORTED, cuMemMap)
ANSWERS(CUDA_ERROR_NOT_SUPPORTED, cuMemRelease)
ANSWERS(CUDA_ERROR_NOT_SUPPORTED, cuMemSetAccess)
ANSWERS(CUDA_ERROR_NOT_SUPPORTED, cuMemUnmap)
ANSWERS(CUDA_ERROR_NOT_SUPPORTED, cuMemcpyHtoDAsync)
ANSWERS(CUDA_ERROR_NOT_SUPPORTED, cuMemsetD8Async)
ANSWERS(CUDA_ERROR_NOT_SUPPORTED, cuModuleEnumerateFunctions)
ANSWERS(CUDA_ERROR_NOT_SUPPORTED, cuModuleGetFunctionCount)
ANSWERS(CUDA_ERROR_NOT_SUPPORTED, cuModuleUnload)
ANSWERS(CUDA_ERROR_NOT_SUPPORTED, cuStreamBeginCapture)
ANSWERS(CUDA_ERROR_NOT_SUPPORTED, cuStreamEndCapture)
ANSWERS(CUDA_ERROR_NOT_SUPPORTED, cuTensorMapEncodeIm2col)
ANSWERS(CUDA_ERROR_NOT_SUPPORTED, cuTensorMapEncodeTiled)
ANSWERS(CUDA_ERROR_NOT_SUPPORTED, cuTensorMapReplaceAddress)
extern "C" CUresult first_elapsed_time() __asm__("cuEventElapsedTime");
CUresult first_elapsed_time() { return CUDA_ERROR_NOT_SUPPORTED; }

// NOLINTEND(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
