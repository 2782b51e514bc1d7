// An OpenCL program for the tests to extract kernels from. Its first argument picks a way to build, pass or
// launch; each prints a sum of the buffer at the end.
#include <CL/cl.h>
#include <dlfcn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <map>
#include <numeric>
#include <string>
#include <thread>
#include <vector>

#include "opencl_session.hpp"

namespace {

void launch_steps(Session& s) {
  cl_kernel kernel = s.kernel("add_step");
  for (int step = 1; step <= 3; ++step) s.launch(with(kernel, s.data, s.data, step));
  s.launch(kernel, count / 2);
}

/// Two geometries, and then the first again.
void repeat_shapes(Session& s) {
  cl_kernel kernel = with(s.kernel("add_step"), s.data, s.data, 1);
  for (const std::size_t threads : {count, count, count, count / 2, count / 2, count})
    s.launch(kernel, threads);
}

int number_in(const char* variable, int fallback) {
  const char* text = std::getenv(variable);
  return text != nullptr ? std::atoi(text) : fallback;
}

void act_as_rank(Session& s) {
  s.launch(with(s.kernel("add_step"), s.data, s.data, number_in("RANK", 0) + 1));
  cl_program program =
      s.built(s.text("kernel void ncclDevKernel_Sum(global int* a) { a[get_global_id(0)] += 1; }"));
  s.launch(with(s.kernel("ncclDevKernel_Sum", program), s.data));
}

/// Twice, it sums a few blocks of 64 KiB from all over one buffer, which also holds their table and the
/// result.
void gather_from_cache(Session& s) {
  constexpr int block = 1 << 14;
  const int all_blocks = 16 * number_in("CACHE_MIB", 12);
  const int blocks = number_in("CACHE_BLOCKS", 3);
  const int table_at = 20 * block;
  std::vector<unsigned> cache(std::size_t{block} * all_blocks + 5);
  for (unsigned state = 1; unsigned& value : cache) value = state = state * 1664525 + 1013904223;
  const int stride = number_in("CACHE_STRIDE", (all_blocks - 40) / blocks);
  for (int i = 0; i < blocks; ++i) cache[table_at + i] = 40 + i * stride;
  cl_mem memory =
      made(clCreateBuffer(s.context, CL_MEM_USE_HOST_PTR, cache.size() * sizeof(int), cache.data(), &status));
  cl_kernel kernel = s.kernel("gather", s.built(s.text(R"(
kernel void gather(global uint* cache, int table_at, int blocks) {
  const size_t i = get_global_id(0);
  uint sum = 0;
  for (int b = 0; b < blocks; ++b) sum += cache[cache[table_at + b] * 16384UL + i];
  cache[i] = sum;
})")));
  for (int i = 0; i < 2; ++i) s.launch(with(kernel, memory, table_at, blocks), block);
  check(clFinish(s.queue));
}

void use_local_memory(Session& s) {
  s.add();
  cl_kernel kernel = with(s.kernel("add_reversed"), s.data);
  check(clSetKernelArg(kernel, 1, 16 * sizeof(int), nullptr));
  check(clSetKernelArg(kernel, 2, sizeof(cl_mem), nullptr));
  s.launch(kernel);
}

void use_offsets(Session& s) {
  const std::array<std::size_t, 2> offset{3, 2};
  const std::array<std::size_t, 2> size{5, 7};
  check(clEnqueueNDRangeKernel(s.queue, with(s.kernel("mark"), s.data), 2, offset.data(), size.data(),
                               nullptr, 0, nullptr, nullptr));
}

void launch_clone(Session& s) {
  cl_kernel kernel = nullptr;
  check(clCreateKernelsInProgram(
      s.built(s.text("__kernel void add_step(__global int* a, int b) { *a += b; }")), 1, &kernel, nullptr));
  cl_kernel clone = made(clCloneKernel(with(kernel, s.data, 5), &status));
  check(clReleaseKernel(with(kernel, s.data, 6)));
  check(clEnqueueTask(s.queue, clone, 0, nullptr, nullptr));
}

void build_from_binary(Session& s) {
  cl_program first = s.built(s.text(session_source));
  std::size_t size = 0;
  check(clGetProgramInfo(first, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, nullptr));
  std::vector<unsigned char> binary(size);
  const unsigned char* bytes = binary.data();
  check(clGetProgramInfo(first, CL_PROGRAM_BINARIES, sizeof bytes, static_cast<void*>(&bytes), nullptr));
  s.add(
      s.built(made(clCreateProgramWithBinary(s.context, 1, &s.device, &size, &bytes, nullptr, &status)), ""));
}

void compile_and_link(Session& s) {
  cl_program header = s.text("#define SCALE scale()\nint scale(void);\n");
  const char* name = "scale.h";
  const std::array units{s.text(("#include \"scale.h\"\n" + std::string(session_source)).c_str()),
                         s.text("int scale(void) { return 2; }")};
  for (cl_program unit : units)
    check(clCompileProgram(unit, 1, &s.device, "", 1, &header, &name, nullptr, nullptr));
  s.add(made(
      clLinkProgram(s.context, 1, &s.device, "", units.size(), units.data(), nullptr, nullptr, &status)));
}

void pass_image(Session& s) {
  const cl_image_format format{CL_RGBA, CL_FLOAT};
  const cl_image_desc shape{.image_type = CL_MEM_OBJECT_IMAGE2D, .image_width = 4, .image_height = 4};
  s.launch(with(s.kernel("width_of"), s.data,
                made(clCreateImage(s.context, 0, &format, &shape, nullptr, &status))),
           16);
}

void pass_svm(Session& s) {
  cl_kernel kernel = s.kernel("mark");
  check(
      clSetKernelArgSVMPointer(kernel, 0, clSVMAlloc(s.context, CL_MEM_READ_WRITE, count * sizeof(int), 0)));
  s.launch(kernel);
}

void wait_for_user(Session& s) {
  cl_event gate = made(clCreateUserEvent(s.context, &status));
  s.launch(with(s.kernel("add_step"), s.data, s.data, 1), count, gate);
  check(clSetUserEventStatus(gate, CL_COMPLETE));
}

/// Another thread keeps writing to a part of the buffer that the kernel leaves alone.
void share_with_thread(Session& s) {
  cl_command_queue other = made(clCreateCommandQueue(s.context, s.device, 0, &status));
  s.queue = made(clCreateCommandQueue(s.context, s.device, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, &status));
  cl_kernel kernel = with(s.kernel("add_step"), s.part(0, 64), s.part(64, 64), 1);
  cl_mem rest = s.part(128, 64);
  cl_event gate = made(clCreateUserEvent(s.context, &status));
  std::atomic<bool> done = false;
  std::thread writer([&] {
    for (int value = 0; !done; ++value) {
      check(clEnqueueWriteBuffer(other, rest, CL_TRUE, 0, sizeof value, &value, 0, nullptr, nullptr));
      if (value == 10) check(clSetUserEventStatus(gate, CL_COMPLETE));
      usleep(100);
    }
  });
  s.launch(kernel, 64, gate);
  check(clFinish(s.queue));
  done = true;
  writer.join();
}

/// CLBlast builds a kernel of one name for each precision.
void call_clblast(Session& s) {
  void* library = dlopen("libclblast.so.1", RTLD_NOW);
  if (library == nullptr) std::exit(77);
  const auto axpy = [&]<typename Real>(const char* name, Real alpha) {
    using Size = std::size_t;
    using Axpy = int(Size, Real, cl_mem, Size, Size, cl_mem, Size, Size, cl_command_queue*, cl_event*);
    std::vector<Real> values(100, 1.5);
    const Size bytes = values.size() * sizeof(Real);
    cl_mem x = made(clCreateBuffer(s.context, CL_MEM_COPY_HOST_PTR, bytes, values.data(), &status));
    cl_mem y = made(clCreateBuffer(s.context, CL_MEM_COPY_HOST_PTR, bytes, values.data(), &status));
    check(reinterpret_cast<Axpy*>(dlsym(library, name))(values.size(), alpha, x, 0, 1, y, 0, 1, &s.queue,
                                                        nullptr));
    check(clEnqueueReadBuffer(s.queue, y, CL_TRUE, 0, bytes, values.data(), 0, nullptr, nullptr));
    std::printf("%s %g\n", name, values.back());
  };
  axpy("CLBlastSaxpy", 2.0F);
  axpy("CLBlastDaxpy", 4.0);
}

}  // namespace

int main(int argc, char** argv) {
  const std::map<std::string, std::function<void(Session&)>> ways{
      {"steps", launch_steps},
      {"forked", launch_steps},
      {"parts",
       [](Session& s) { s.launch(with(s.kernel("add_step"), s.part(32, 64), s.part(160, 64), 1), 64); }},
      {"hidden",
       [](Session& s) { s.launch(with(s.kernel("add_step"), s.buffer(CL_MEM_HOST_NO_ACCESS), s.data, 1)); }},
      {"repeats", repeat_shapes},
      {"rank", act_as_rank},
      {"cache", gather_from_cache},
      {"local", use_local_memory},
      {"offsets", use_offsets},
      {"clone", launch_clone},
      {"binary", build_from_binary},
      {"linked", compile_and_link},
      {"header",
       [](Session& s) {
         s.add(s.built(s.text(("#include <scale.h>\n" + std::string(session_source)).c_str()), "-I include"));
       }},
      {"clblast", call_clblast},
      {"image", pass_image},
      {"svm", pass_svm},
      {"gated", wait_for_user},
      {"threads", share_with_thread}};
  if (argc != 2 || !ways.contains(argv[1])) return 2;
  if (std::string(argv[1]) == "forked" && fork() != 0) {
    int child = 0;
    return wait(&child) > 0 && child == 0 ? 0 : 1;
  }
  Session session;
  ways.at(argv[1])(session);
  session.print_sum();
}
