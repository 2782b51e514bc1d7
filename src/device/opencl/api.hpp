// The OpenCL 1.2 calls that we use, taken from the loader at run time, and owners for their handles.
#pragma once

#include <CL/cl.h>

#include <memory>
#include <string>
#include <string_view>
#include <type_traits>

#include "base/process/library.hpp"

namespace warpsmith::opencl {

struct Api {
  Library library{{"libOpenCL.so.1", "libOpenCL.so"},
                  "install an OpenCL loader and driver: apt-get install ocl-icd-libopencl1 pocl-opencl-icd"};
  WARPSMITH_IMPORT(clBuildProgram);
  WARPSMITH_IMPORT(clCreateBuffer);
  WARPSMITH_IMPORT(clCreateCommandQueue);
  WARPSMITH_IMPORT(clCreateContext);
  WARPSMITH_IMPORT(clCreateKernel);
  WARPSMITH_IMPORT(clCreateProgramWithBinary);
  WARPSMITH_IMPORT(clCreateProgramWithSource);
  WARPSMITH_IMPORT(clCreateSubBuffer);
  WARPSMITH_IMPORT(clEnqueueCopyBuffer);
  WARPSMITH_IMPORT(clEnqueueFillBuffer);
  WARPSMITH_IMPORT(clEnqueueNDRangeKernel);
  WARPSMITH_IMPORT(clEnqueueReadBuffer);
  WARPSMITH_IMPORT(clEnqueueWriteBuffer);
  WARPSMITH_IMPORT(clFinish);
  WARPSMITH_IMPORT(clGetCommandQueueInfo);
  WARPSMITH_IMPORT(clGetContextInfo);
  WARPSMITH_IMPORT(clGetDeviceIDs);
  WARPSMITH_IMPORT(clGetDeviceInfo);
  WARPSMITH_IMPORT(clGetEventProfilingInfo);
  WARPSMITH_IMPORT(clGetKernelArgInfo);
  WARPSMITH_IMPORT(clGetKernelInfo);
  WARPSMITH_IMPORT(clGetKernelWorkGroupInfo);
  WARPSMITH_IMPORT(clGetMemObjectInfo);
  WARPSMITH_IMPORT(clGetPlatformIDs);
  WARPSMITH_IMPORT(clGetPlatformInfo);
  WARPSMITH_IMPORT(clGetProgramBuildInfo);
  WARPSMITH_IMPORT(clGetProgramInfo);
  WARPSMITH_IMPORT(clReleaseCommandQueue);
  WARPSMITH_IMPORT(clReleaseContext);
  WARPSMITH_IMPORT(clReleaseEvent);
  WARPSMITH_IMPORT(clReleaseKernel);
  WARPSMITH_IMPORT(clReleaseMemObject);
  WARPSMITH_IMPORT(clReleaseProgram);
  WARPSMITH_IMPORT(clRetainContext);
  WARPSMITH_IMPORT(clSetKernelArg);
};

/// Throws `missing` if there is no loader.
const Api& api();

/// "CL_INVALID_VALUE".
std::string status_name(cl_int status);

/// Throws `failed`, naming `call` and the status, unless that is success.
void check(cl_int status, std::string_view call);

/// Ignores failures, which a destructor could not act on.
struct Release {
  void operator()(cl_command_queue queue) const { api().clReleaseCommandQueue(queue); }
  void operator()(cl_context context) const { api().clReleaseContext(context); }
  void operator()(cl_event event) const { api().clReleaseEvent(event); }
  void operator()(cl_kernel kernel) const { api().clReleaseKernel(kernel); }
  void operator()(cl_mem memory) const { api().clReleaseMemObject(memory); }
  void operator()(cl_program program) const { api().clReleaseProgram(program); }
};

template <typename Handle>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Release>;

/// Calls a `clCreate...` function, whose last parameter receives the status.
template <typename Function, typename... Args>
auto create(std::string_view call, Function function, Args... args) {
  cl_int status = CL_SUCCESS;
  const auto handle = function(args..., &status);
  check(status, call);
  return Owned<std::remove_const_t<decltype(handle)>>(handle);
}

/// Calls a `clGet...Info` function for a value of fixed size.
template <typename Value, typename Function, typename... Args>
Value query(std::string_view call, Function function, Args... args) {
  Value value{};
  // NOLINTNEXTLINE(bugprone-sizeof-expression): a value may be a handle.
  check(function(args..., sizeof(value), static_cast<void*>(&value), nullptr), call);
  return value;
}

/// Calls a `clGet...Info` function for a string.
template <typename Function, typename... Args>
std::string query_text(std::string_view call, Function function, Args... args) {
  std::size_t size = 0;
  check(function(args..., 0, nullptr, &size), call);
  std::string text(size + 1, '\0');
  check(function(args..., text.size(), text.data(), nullptr), call);
  text.resize(text.find('\0'));
  return text;
}

}  // namespace warpsmith::opencl
