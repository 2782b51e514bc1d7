// Gets the files of `bench --candidate` ready for its workers.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "base/files/files.hpp"
#include "bench/user_kernel.hpp"

namespace warpsmith {

struct BuiltCandidates {
  std::vector<UserKernel> kernels;
  std::unique_ptr<TemporaryFolder> folder;  ///< Holds what nvcc built, so it must outlast the workers.
};

/// `defines` are NAME or NAME=VALUE, and go to every source. Throws `bad_input` for a file that does not
/// build, or cannot run on `device`.
BuiltCandidates build_candidates(const std::vector<std::string>& files,
                                 const std::vector<std::string>& defines, const DeviceInfo& device);

}  // namespace warpsmith
