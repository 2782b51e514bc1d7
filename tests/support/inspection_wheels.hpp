// The older NVRTCs and the disassembler that WARPSMITH_REQUIRE_NVRTC=1 ./dev test unpacks.
#pragma once

#include "base/files/installation.hpp"

namespace warpsmith::test {

/// The folder of the wheel whose name starts so. It need not exist.
inline Path inspection_wheel(const std::string& name) {
  std::error_code ignored;
  for (const Path& folder :
       std::filesystem::directory_iterator(installation_folder() / "inspection", ignored)) {
    if (folder.filename().string().starts_with(name) && folder.extension() != ".partial") return folder;
  }
  return installation_folder() / "inspection" / name;
}

/// The folder of the libraries of a version such as "12.4".
inline Path older_nvrtc(const std::string& version) {
  return inspection_wheel("nvidia-cuda-nvrtc-cu12-" + version) / "nvidia/cuda_nvrtc/lib";
}

}  // namespace warpsmith::test
