// Checks a kernel once before its first use, where the architecture or the compiler is one that we have not
// run on, and remembers the verdict on disk.
#pragma once

#include <map>
#include <mutex>

#include "dispatch/context.hpp"
#include "dispatch/selection.hpp"

namespace warpsmith {

/// Whether our kernels are tested on such hardware, as a compiler of this version builds them.
bool is_familiar(const DeviceInfo& device, const std::string& compiler_version);

/// For one context. Threads may share it.
class FirstUseCheck {
 public:
  /// Reads WARPSMITH_CHECK_KERNELS, and throws `bad_input` for a value that it does not know.
  explicit FirstUseCheck(std::shared_ptr<CallerContext> context);

  /// The first call for a kernel may compile it, allocate device memory and wait for the device. That is done
  /// by a thread of its own on a queue of its own, so the caller's context and streams are left as they are.
  Clearance clear(const Problem& problem, const KernelPlan& plan);

 private:
  Path verdict_path(const Problem& problem, const KernelPlan& plan);

  std::shared_ptr<CallerContext> context_;
  bool is_needed_;
  std::mutex mutex_;  ///< Held through a check, so that no two need memory at once.
  /// All of a verdict's key but the kernel, for each kind of problem that has needed one.
  std::map<std::string_view, std::string> settings_;
  std::map<Path, std::string> faults_;  ///< By the verdict's file, which may be impossible to write.
};

}  // namespace warpsmith
