// Which major version of CUDA's libraries a machine can run, and how to get them.
#pragma once

#include <string>
#include <vector>

namespace warpsmith {

struct CudaRelease {
  int major = 13;

  /// The newest for a driver whose version is such as 12040, and a GPU whose capability is such as 90.
  /// CUDA 13 needs driver 580, and has dropped the GPUs before Turing.
  static CudaRelease newest_for(int driver_version, int capability = 75) {
    return {driver_version < 13000 || capability < 75 ? 12 : 13};
  }

  /// For "libnvrtc", its files of this release and of the earlier one, the newest first.
  std::vector<std::string> file_names(const std::string& library) const {
    if (major < 13) return {library + ".so.12"};
    return {library + ".so.13", library + ".so.12"};
  }

  /// What to install. `wheel` has its name under CUDA 13, such as "nvidia-cublas".
  std::string remedy(const std::string& wheel) const {
    if (major < 13)
      return "this driver or GPU needs CUDA 12: install that toolkit, or pip install " + wheel + "-cu12";
    return "run ./dev build, install the CUDA toolkit, or pip install " + wheel;
  }
};

}  // namespace warpsmith
