// What the OpenCL programs that the tests capture share: a queue on the CPU, a buffer and a few kernels.
#pragma once

#include <CL/cl.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <numeric>
#include <string>

#include "base/gpu/opencl_build.hpp"

inline constexpr std::size_t count = 256;
inline constexpr const char* session_source = R"(
typedef int number;
__kernel void add_step(__global const number* from, __global number* to, number step) {
  to[get_global_id(0)] = from[get_global_id(0)] + step * SCALE;
}
__kernel void add_reversed(__global int* data, __local int* scratch, __global int* absent) {
  scratch[get_local_id(0)] = data[get_global_id(0)];
  barrier(CLK_LOCAL_MEM_FENCE);
  data[get_global_id(0)] += scratch[get_local_size(0) - 1 - get_local_id(0)] + (absent ? 1000 : 0);
}
__kernel void mark(__global int* data) { data[get_global_id(0) + 16 * get_global_id(1)] = get_work_dim(); }
__kernel void width_of(__global int* data, __read_only image2d_t picture) { *data = get_image_width(picture); }
)";

inline cl_int status = CL_SUCCESS;

inline void check(cl_int code) {
  if (code == CL_SUCCESS) return;
  std::fprintf(stderr, "OpenCL error %d\n", code);
  std::exit(9);
}

template <typename Handle>
Handle made(Handle handle) {
  check(status);
  return handle;
}

template <typename... Values>
cl_kernel with(cl_kernel kernel, const Values&... values) {
  cl_uint index = 0;
  // NOLINTNEXTLINE(bugprone-sizeof-expression): some are handles.
  (check(clSetKernelArg(kernel, index++, sizeof values, static_cast<const void*>(&values))), ...);
  return kernel;
}

struct Session {
  Session() {
    std::array<cl_platform_id, 16> platforms{};
    cl_uint found = 0;
    check(clGetPlatformIDs(platforms.size(), platforms.data(), &found));
    for (cl_uint i = 0; i < found && device == nullptr; ++i) {
      clGetDeviceIDs(platforms[i], CL_DEVICE_TYPE_CPU, 1, &device, nullptr);
    }
    context = made(clCreateContext(nullptr, 1, &device, nullptr, nullptr, &status));
    queue = made(clCreateCommandQueue(context, device, 0, &status));
    data = buffer(0);
  }

  cl_mem buffer(cl_mem_flags flags) const {
    std::array<int, count> values{};
    std::iota(values.begin(), values.end(), 0);
    return made(clCreateBuffer(context, flags | CL_MEM_COPY_HOST_PTR, sizeof values, values.data(), &status));
  }

  cl_mem part(std::size_t first, std::size_t size) const {
    const cl_buffer_region region{first * sizeof(int), size * sizeof(int)};
    return made(clCreateSubBuffer(data, 0, CL_BUFFER_CREATE_TYPE_REGION, &region, &status));
  }

  cl_program text(const char* code) const {
    return made(clCreateProgramWithSource(context, 1, &code, nullptr, &status));
  }

  cl_program built(cl_program program, const char* options = "-D SCALE=2") const {
    const auto log = [&] {
      std::array<char, 4096> text{};
      clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, text.size() - 1, text.data(), nullptr);
      return std::string(text.data());
    };
    check(warpsmith::build_opencl_program(
        [&] { return clBuildProgram(program, 1, &device, options, nullptr, nullptr); }, log));
    return program;
  }

  cl_kernel kernel(const char* name, cl_program program = nullptr) const {
    return made(clCreateKernel(program != nullptr ? program : built(text(session_source)), name, &status));
  }

  void launch(cl_kernel what, std::size_t threads = count, cl_event after = nullptr) const {
    const std::size_t group = 16;
    cl_event event = nullptr;
    check(clEnqueueNDRangeKernel(queue, what, 1, nullptr, &threads, &group, after != nullptr ? 1 : 0,
                                 after != nullptr ? &after : nullptr, &event));
    check(clReleaseEvent(event));
  }

  void add(cl_program program = nullptr) const { launch(with(kernel("add_step", program), data, data, 1)); }

  void print_sum() const {
    std::array<int, count> values{};
    check(clFinish(queue));
    check(clEnqueueReadBuffer(queue, data, CL_TRUE, 0, sizeof values, values.data(), 0, nullptr, nullptr));
    std::printf("sum %d\n", std::accumulate(values.begin(), values.end(), 0));
  }

  cl_device_id device = nullptr;
  cl_context context;
  cl_command_queue queue;
  cl_mem data;
};
