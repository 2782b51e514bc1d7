// The variant, loaded once for each kernel whose place it takes. Safe from any thread.
#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <vector>

#include "cuda/capture/launch_call.hpp"

namespace warpsmith::agent::cuda {

/// A variable that both modules have. The program knows only the original's.
struct Twin {
  CUdeviceptr original;
  CUdeviceptr variant;
  std::size_t bytes;
  bool is_writable;  ///< By a kernel, which a `__constant__` one is not.
};

struct Replacement {
  CUfunction function = nullptr;  ///< Null if this kernel cannot be replaced, which has been reported.
  std::vector<Twin> twins;
  CUfunction original = nullptr;
  CUkernel original_kernel = nullptr;  ///< By which the CUDA runtime knows it; null for a program without.

  bool writes_variables() const;
};

class Replacements {
 public:
  /// Throws the first time, if the launch's kernel cannot be replaced.
  const Replacement& for_launch(const LaunchCall& launch, CUcontext context);
  /// Nothing unless `function` is a variant.
  std::optional<Replacement> find(CUfunction function) const;

  /// Whether a module that arrives on this thread now is the variant's, and not the program's.
  static bool is_loading();

 private:
  mutable std::mutex mutex_;
  bool proven_ = false;
  std::map<std::pair<CUcontext, CUfunction>, Replacement> all_;
};

/// Gives a variant the attributes that a launch of this shape needs.
void prepare(CUfunction function, const LaunchShape& shape);

}  // namespace warpsmith::agent::cuda
