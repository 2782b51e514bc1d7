// An OpenCL program that does what its arguments say, in order. It exits with 9 if OpenCL misbehaves.
#include <CL/cl.h>
#include <dlfcn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <string>

#include "base/gpu/opencl_build.hpp"

#ifdef WARPSMITH_WITH_NVTX
#include <nvtx3/nvToolsExt.h>
#endif

#ifdef OPENS_LOADER
#define CL(name) reinterpret_cast<decltype(&(name))>(dlsym(dlopen("libOpenCL.so.1", RTLD_NOW), #name))
#else
#define CL(name) name
#endif

namespace {

void require(bool holds, const char* what) {
  if (holds) return;
  std::fprintf(stderr, "failed: %s\n", what);
  std::exit(9);
}

struct Session {
  cl_command_queue queue;
  cl_program program;
  cl_mem buffer;
};

const Session& session() {
  static const Session opened = [] {
    cl_platform_id platform = nullptr;
    cl_device_id device = nullptr;
    CL(clGetPlatformIDs)(1, &platform, nullptr);
    CL(clGetDeviceIDs)(platform, CL_DEVICE_TYPE_ALL, 1, &device, nullptr);
    cl_context context = CL(clCreateContext)(nullptr, 1, &device, nullptr, nullptr, nullptr);
    const char* source =
        "kernel void a(global int* p) { p[get_global_id(0)] = 1; }"
        "kernel void b(global int* p) { p[get_global_id(0)] = 2; }";
    cl_program program = CL(clCreateProgramWithSource)(context, 1, &source, nullptr, nullptr);
    const auto build = [&] { return CL(clBuildProgram)(program, 1, &device, "", nullptr, nullptr); };
    require(warpsmith::build_opencl_program(build, [] { return std::string(); }) == CL_SUCCESS, "build");
    return Session{CL(clCreateCommandQueueWithProperties)(context, device, nullptr, nullptr), program,
                   CL(clCreateBuffer)(context, CL_MEM_READ_WRITE, 1024, nullptr, nullptr)};
  }();
  return opened;
}

cl_event launch(const char* name) {
  cl_kernel kernel = CL(clCreateKernel)(session().program, name, nullptr);
  CL(clSetKernelArg)(kernel, 0, sizeof(cl_mem), static_cast<const void*>(&session().buffer));
  const std::size_t threads = 256;
  const std::size_t block = 64;
  cl_event event = nullptr;
  CL(clEnqueueNDRangeKernel)(session().queue, kernel, 1, nullptr, &threads, &block, 0, nullptr, &event);
  require(CL(clWaitForEvents)(1, &event) == CL_SUCCESS, "launch");
  CL(clReleaseKernel)(kernel);
  return event;
}

void require_no_profiling() {
  cl_ulong value = 1;
  CL(clGetCommandQueueInfo)(session().queue, CL_QUEUE_PROPERTIES, sizeof value, &value, nullptr);
  require(value == 0, "the queue's properties are the program's");
  std::size_t bytes = 1;
  CL(clGetCommandQueueInfo)(session().queue, CL_QUEUE_PROPERTIES_ARRAY, 0, nullptr, &bytes);
  require(bytes == 0, "the queue's list of properties is the program's");
  require(CL(clGetEventProfilingInfo)(launch("a"), CL_PROFILING_COMMAND_END, sizeof value, &value, nullptr) ==
              CL_PROFILING_INFO_NOT_AVAILABLE,
          "events have no times");
}

void transfer() {
  const auto [queue, program, buffer] = session();
  std::array<char, 512> host{};
  CL(clEnqueueWriteBuffer)(queue, buffer, CL_FALSE, 0, 512, host.data(), 0, nullptr, nullptr);
  CL(clEnqueueCopyBuffer)(queue, buffer, buffer, 0, 512, 256, 0, nullptr, nullptr);
  CL(clEnqueueFillBuffer)(queue, buffer, host.data(), 1, 0, 128, 0, nullptr, nullptr);
  void* mapped =
      CL(clEnqueueMapBuffer)(queue, buffer, CL_TRUE, CL_MAP_WRITE, 0, 64, 0, nullptr, nullptr, nullptr);
  CL(clEnqueueUnmapMemObject)(queue, buffer, mapped, 0, nullptr, nullptr);
  CL(clEnqueueReadBuffer)(queue, buffer, CL_TRUE, 0, 32, host.data(), 0, nullptr, nullptr);
}

void annotate([[maybe_unused]] const std::string& step) {
#ifdef WARPSMITH_WITH_NVTX
  static nvtxRangeId_t started = 0;
  if (step == "push") nvtxRangePushA("step");
  if (step == "pop") nvtxRangePop();
  if (step == "mark") nvtxMarkW(L"caf\u00e9");
  if (step != "start" && step != "end") return;
  nvtxDomainHandle_t domain = nvtxDomainCreateA("library");
  nvtxEventAttributes_t event{.version = NVTX_VERSION, .size = NVTX_EVENT_ATTRIB_STRUCT_SIZE};
  event.messageType = NVTX_MESSAGE_TYPE_REGISTERED;
  event.message.registered = nvtxDomainRegisterStringA(domain, "step");
  if (step == "start") started = nvtxDomainRangeStartEx(domain, &event);
  if (step == "end") nvtxDomainRangeEnd(domain, started);
#endif
}

}  // namespace

int main(int argc, char** argv) {
  for (int i = 1; i < argc; ++i) {
    const std::string step = argv[i];
    if (step == "a" || step == "b") launch(step.c_str());
    if (step == "unchanged") require_no_profiling();
    if (step == "transfer") transfer();
    if (step == "kill") raise(SIGKILL);
    if (step == "interrupt") kill(getppid(), SIGINT);
    if (step == "nap") usleep(10'000);
    if (step == "sleep") sleep(30);
    // The child takes the remaining steps first, then the parent does.
    if (step == "fork" && fork() != 0) wait(nullptr);
    if (step == "child" && fork() == 0) std::exit(0);
    if (step == "again") i = 0;
    annotate(step);
  }
}
