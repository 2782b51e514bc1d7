// captured_hip HOW [CODE_OBJECT]: launches a kernel in one of HIP's ways, and prints the sum of its output.
#include <dlfcn.h>
#include <hip/hip_ext.h>

#include <fstream>
#include <iterator>
#include <numeric>
#include <string>
#include <vector>

#include "kernels.h"

constexpr int width = 100, count = 2 * width;

template <typename Value>
Value* upload(const std::vector<Value>& values) {
  void* address = nullptr;
  (void)hipMalloc(&address, values.size() * sizeof(Value));
  (void)hipMemcpy(address, values.data(), values.size() * sizeof(Value), hipMemcpyHostToDevice);
  return static_cast<Value*>(address);
}

void set_gain(void* address) {
  const float value = 3;
  (void)hipMemcpy(address, &value, sizeof value, hipMemcpyHostToDevice);
}

/// As Triton finds HIP's functions.
template <typename... Arguments>
void call_by_name(const char* name, Arguments... arguments) {
  const auto find = reinterpret_cast<hipError_t (*)(const char*, void**, int, std::uint64_t, int*)>(
      dlsym(dlopen("libamdhip64.so.5", RTLD_LAZY), "hipGetProcAddress"));
  void* function = nullptr;
  (void)find(name, &function, 600, 0, nullptr);
  (void)reinterpret_cast<hipError_t (*)(Arguments...)>(function)(arguments...);
}

void launch_from_module(const std::string& how, const char* path, float* values) {
  hipModule_t module = nullptr;
  if (how == "file") {
    (void)hipModuleLoad(&module, path);
  } else {
    std::ifstream file(path, std::ios::binary);
    std::string image(std::istreambuf_iterator<char>(file), {});
    if (how == "by_name") {
      call_by_name("hipModuleLoadFatBinary", &module, image.data());
    } else {
      (void)hipModuleLoadData(&module, image.data());
    }
    image.assign(image.size(), '\0');
  }
  hipFunction_t function = nullptr;
  void* variable = nullptr;
  (void)hipModuleGetFunction(&function, module, "shift");
  (void)hipModuleGetGlobal(&variable, nullptr, module, "gain");
  set_gain(variable);

  struct {
    char amount;
    float* values;
  } packed{7, values};
  std::size_t bytes = sizeof packed;
  void* each[] = {&packed.amount, &packed.values};
  void* extra[] = {HIP_LAUNCH_PARAM_BUFFER_POINTER, &packed, HIP_LAUNCH_PARAM_BUFFER_SIZE, &bytes,
                   HIP_LAUNCH_PARAM_END};
  if (how == "by_name") {
    const struct {
      unsigned sizes[7] = {4, 1, 1, 50, 1, 1, 0};
      void *stream = nullptr, *attributes = nullptr;
      unsigned attribute_count = 0;
    } configuration;
    call_by_name("hipDrvLaunchKernelEx", &configuration, function, each, nullptr);
  } else if (how == "threads" || how == "ragged") {
    (void)hipExtModuleLaunchKernel(function, count, 1, 1, how == "ragged" ? 64 : 50, 1, 1, 0, nullptr,
                                   nullptr, extra);
  } else {
    (void)hipModuleLaunchKernel(function, 4, 1, 1, 50, 1, 1, 0, nullptr, how == "file" ? each : nullptr,
                                how == "file" ? nullptr : extra);
  }
}

extern "C" void** __hipRegisterFatBinary(const void*);
extern "C" void __hipRegisterFunction(void**, const void*, char*, const char*, unsigned, void*, void*, void*,
                                      void*, int*);

/// As a second file does that uses the same template. This one's fat binary is of no use.
void register_again() {
  static const void* const wrapper[] = {reinterpret_cast<void*>(0x148495046), "nothing"};
  char symbol[] = "_Z5blendIfEvPT_s5Input";
  __hipRegisterFunction(__hipRegisterFatBinary(wrapper), reinterpret_cast<const void*>(blend<float>), symbol,
                        symbol, -1, nullptr, nullptr, nullptr, nullptr, nullptr);
}

int main(int, char** words) {
  const std::string how = words[1];
  if (how == "twice") register_again();
  std::vector<float> host(count);
  std::iota(host.begin(), host.end(), 0.F);
  float* const out = upload(host);
  upload(std::vector<char>(5000));
  (void)hipFree(upload(host));
  if (how == "chevrons" || how == "graph" || how == "twice" || how == "repeats") {
    void* variable = nullptr;
    (void)hipGetSymbolAddress(&variable, HIP_SYMBOL(gain));
    set_gain(variable);
    const float* const first = upload(host);
    const float* const second = upload(host);
    const Input input{5, upload<const float*>({second + width, first})};
    hipStream_t stream = nullptr;
    (void)hipStreamCreateWithFlags(&stream, hipStreamNonBlocking);
    if (how == "graph") (void)hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal);
    blend<<<dim3(2, 2), 64, 0, stream>>>(out, width, input);
    if (how == "repeats") {
      for (const char offset : {5, -5, -5})
        blend<<<dim3(2, 2), 64, 0, stream>>>(out, width, Input{offset, input.rows});
    }
    if (how == "graph") {
      hipGraph_t graph = nullptr;
      hipGraphExec_t executable = nullptr;
      (void)hipStreamEndCapture(stream, &graph);
      (void)hipGraphInstantiate(&executable, graph, nullptr, nullptr, 0);
      (void)hipGraphLaunch(executable, stream);
    }
  } else {
    launch_from_module(how, words[2], out);
  }
  (void)hipDeviceSynchronize();
  (void)hipMemcpy(host.data(), out, count * sizeof(float), hipMemcpyDeviceToHost);
  std::printf("sum %.0f\n", std::accumulate(host.begin(), host.end(), 0.0));
  return hipGetLastError();
}
