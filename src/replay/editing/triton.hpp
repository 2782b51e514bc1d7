// Triton kernels: their Python source, which a hook records inside the program, and variants of it.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "reproducer/reproducer.hpp"

namespace warpsmith {

inline constexpr const char* triton_kernel_name = "kernel.py";
/// Beside it: the constants, options and signature that it was compiled with.
inline constexpr const char* triton_pins_name = "pinned.py";

/// Puts the hook below `work`, and returns the variables that make a Python program load it. With
/// `for_torch_compile`, they also keep PyTorch from taking kernels from its own cache, unseen by Triton.
std::map<std::string, std::string> install_triton_hook(const Path& work, bool for_torch_compile);

struct TritonRecord {
  std::map<Path, std::string> files;
  std::string reason;  ///< Why there are none.
  Path python;         ///< The program's.
  /// Each one's name and C type. Triton adds some of its own after these.
  std::vector<std::pair<std::string, std::string>> parameters;
};

/// What the hook below `work` recorded of the reproducer's machine code.
std::optional<TritonRecord> find_triton_record(const Path& work, const Reproducer& reproducer);
void name_arguments(Reproducer& reproducer, const TritonRecord& record);

/// WARPSMITH_PYTHON, or the `python3` on the PATH. Empty if there is none.
Path triton_python();

/// A cubin of `variant`, built as the pins in `copy` and then the "-D" `flags` say. It carries its
/// `OwnLaunch`.
std::string compile_with_triton(const Path& copy, const Path& variant, const std::vector<std::string>& flags,
                                const std::string& arch);

}  // namespace warpsmith
