#include "cuda/cupti.hpp"

#include "base/error.hpp"
#include "core/loaded_libraries.hpp"

namespace warpsmith::agent::cuda {
namespace {

std::vector<std::string> cupti_candidates() {
  const std::vector<std::string> loaded = loaded_libraries("libcupti");
  return loaded.empty() ? std::vector<std::string>{"libcupti.so.13", "libcupti.so.12"} : loaded;
}

}  // namespace

const Cupti& cupti() {
  static const Cupti& api =
      *new Cupti{Library(cupti_candidates(),
                         "install a CUDA toolkit or the wheel nvidia-cuda-cupti, or name its folder in "
                         "WARPSMITH_LIBRARY_PATH")};
  return api;
}

const Library& driver_library() {
  static const Library& library = *new Library({"libcuda.so.1"}, "install NVIDIA's driver");
  return library;
}

void check(CUptiResult result, std::string_view action) {
  if (result == CUPTI_SUCCESS) return;
  if (result == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED) {
    fail(ErrorKind::failed,
         "another profiler (torch.profiler, nsys or ncu, say) holds CUPTI, which serves only one; run the "
         "program without it");
  }
  const char* text = "an unknown error";
  cupti().cuptiGetResultString(result, &text);
  fail(ErrorKind::failed, "CUPTI ({}) could not {}: {}", cupti().library.path(), action, text);
}

}  // namespace warpsmith::agent::cuda
