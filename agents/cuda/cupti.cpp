#include "cuda/cupti.hpp"

#include "base/error.hpp"
#include "base/gpu/cuda_release.hpp"
#include "core/loaded_libraries.hpp"

namespace warpsmith::agent::cuda {
namespace {

/// This is the one question that the driver answers while it is still starting.
CudaRelease release_of_driver() {
  const auto get_version =
      reinterpret_cast<decltype(&cuDriverGetVersion)>(driver_library().require("cuDriverGetVersion"));
  int version = 0;
  return get_version(&version) == CUDA_SUCCESS ? CudaRelease::newest_for(version) : CudaRelease();
}

Library open_cupti() {
  if (const std::vector<std::string> loaded = loaded_libraries("libcupti"); !loaded.empty())
    return {loaded, "the program loaded it itself, so check its installation"};
  const CudaRelease release = release_of_driver();
  return {release.file_names("libcupti"), release.remedy("nvidia-cuda-cupti")};
}

}  // namespace

const Cupti& cupti() {
  static const Cupti& api = *new Cupti{open_cupti()};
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
