#include "cuda/cupti.hpp"

#include <link.h>

#include "base/error.hpp"
#include "base/files/files.hpp"

namespace warpsmith::agent::cuda {
namespace {

std::vector<std::string> cupti_candidates() {
  std::vector<std::string> loaded;
  dl_iterate_phdr(
      [](dl_phdr_info* object, std::size_t /*size*/, void* found) {
        if (!Path(object->dlpi_name).filename().string().starts_with("libcupti")) return 0;
        static_cast<std::vector<std::string>*>(found)->emplace_back(object->dlpi_name);
        return 1;
      },
      &loaded);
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
