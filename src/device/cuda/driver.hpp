// The CUDA driver's functions, opened at run time.
#pragma once

#include <cuda.h>

#include <string_view>

#include "base/gpu/cuda_release.hpp"
#include "base/process/library.hpp"

namespace warpsmith::cuda {

struct Driver {
  Library library{{"libcuda.so.1"}, "install NVIDIA's driver, version 550 or later"};

  WARPSMITH_IMPORT(cuCtxGetCurrent);
  WARPSMITH_IMPORT(cuCtxGetDevice);
  WARPSMITH_IMPORT(cuCtxPopCurrent);
  WARPSMITH_IMPORT(cuCtxPushCurrent);
  WARPSMITH_IMPORT(cuCtxSetCurrent);
  WARPSMITH_IMPORT(cuDeviceGet);
  WARPSMITH_IMPORT(cuDeviceGetAttribute);
  WARPSMITH_IMPORT(cuDeviceGetCount);
  WARPSMITH_IMPORT(cuDeviceGetName);
  WARPSMITH_IMPORT(cuDeviceGetUuid_v2);  // The first version gives all the MIG slices of a GPU one UUID.
  WARPSMITH_IMPORT(cuDevicePrimaryCtxRelease);
  WARPSMITH_IMPORT(cuDevicePrimaryCtxRetain);
  WARPSMITH_IMPORT(cuDeviceTotalMem);
  WARPSMITH_IMPORT(cuDriverGetVersion);
  WARPSMITH_IMPORT(cuEventCreate);
  WARPSMITH_IMPORT(cuEventDestroy);
  WARPSMITH_IMPORT(cuEventRecordWithFlags);
  WARPSMITH_IMPORT(cuFuncGetAttribute);
  WARPSMITH_IMPORT(cuFuncGetName);
  WARPSMITH_IMPORT(cuFuncGetParamInfo);
  WARPSMITH_IMPORT(cuFuncSetAttribute);
  WARPSMITH_IMPORT(cuGetErrorName);
  WARPSMITH_IMPORT(cuGetErrorString);
  WARPSMITH_IMPORT(cuGraphDestroy);
  WARPSMITH_IMPORT(cuGraphExecDestroy);
  WARPSMITH_IMPORT(cuGraphInstantiateWithFlags);
  WARPSMITH_IMPORT(cuGraphLaunch);
  WARPSMITH_IMPORT(cuInit);
  WARPSMITH_IMPORT(cuLaunchKernelEx);
  WARPSMITH_IMPORT(cuMemAddressFree);
  WARPSMITH_IMPORT(cuMemAddressReserve);
  WARPSMITH_IMPORT(cuMemAlloc);
  WARPSMITH_IMPORT(cuMemCreate);
  WARPSMITH_IMPORT(cuMemFree);
  WARPSMITH_IMPORT(cuMemGetAllocationGranularity);
  WARPSMITH_IMPORT(cuMemMap);
  WARPSMITH_IMPORT(cuMemRelease);
  WARPSMITH_IMPORT(cuMemSetAccess);
  WARPSMITH_IMPORT(cuMemUnmap);
  WARPSMITH_IMPORT(cuMemcpyDtoDAsync);
  WARPSMITH_IMPORT(cuMemcpyDtoHAsync);
  WARPSMITH_IMPORT(cuMemcpyHtoDAsync);
  WARPSMITH_IMPORT(cuMemsetD8Async);
  WARPSMITH_IMPORT(cuModuleEnumerateFunctions);
  WARPSMITH_IMPORT(cuModuleGetFunction);
  WARPSMITH_IMPORT(cuModuleGetFunctionCount);
  WARPSMITH_IMPORT(cuModuleGetGlobal);
  WARPSMITH_IMPORT(cuModuleLoadData);
  WARPSMITH_IMPORT(cuModuleUnload);
  WARPSMITH_IMPORT(cuStreamBeginCapture);
  WARPSMITH_IMPORT(cuStreamCreate);
  WARPSMITH_IMPORT(cuStreamDestroy);
  WARPSMITH_IMPORT(cuStreamEndCapture);
  WARPSMITH_IMPORT(cuStreamSynchronize);
  WARPSMITH_IMPORT(cuTensorMapEncodeIm2col);
  WARPSMITH_IMPORT(cuTensorMapEncodeTiled);
  WARPSMITH_IMPORT(cuTensorMapReplaceAddress);
  WARPSMITH_IMPORT(cuThreadExchangeStreamCaptureMode);

  /// By its first name: CUDA 13's header maps it to one that older drivers lack.
  CUresult (*event_elapsed_ms)(float*, CUevent, CUevent) =
      reinterpret_cast<decltype(event_elapsed_ms)>(library.require("cuEventElapsedTime"));
};

/// Initialised on first use. Throws `missing` if there is no working driver.
const Driver& driver();

int attribute(CUdevice device, CUdevice_attribute which);
/// 90 for sm_90.
int capability(CUdevice device);
/// 12040 for a driver of CUDA 12.4.
int driver_version();

/// The newest whose libraries run on the driver and on the GPU of this thread's context, of which either may
/// be absent.
CudaRelease current_release();

/// Throws `failed`, naming `action` and the driver's error, unless `result` is success.
void check(CUresult result, std::string_view action);

}  // namespace warpsmith::cuda
