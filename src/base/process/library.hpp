// Opens GPU and vendor libraries at run time, so that one binary works with or without them.
#pragma once

#include <string>
#include <vector>

namespace warpsmith {

/// A shared library. It stays loaded: GPU runtimes do not survive being unloaded.
class Library {
 public:
  /// Opens the first of `file_names` found in `WARPSMITH_LIBRARY_PATH`, on the loader's path, in a CUDA
  /// toolkit, in ROCm or in NVIDIA's wheels. Otherwise throws `missing`, with `remedy` saying what to
  /// install.
  Library(const std::vector<std::string>& file_names, const std::string& remedy);

  /// Null if the library has no such symbol.
  void* find(const char* symbol) const noexcept;
  /// Throws `missing` if the library has no such symbol.
  void* require(const char* symbol) const;
  const std::string& path() const { return path_; }

 private:
  void* handle_ = nullptr;
  std::string path_;
};

}  // namespace warpsmith

#define WARPSMITH_QUOTE(text) #text

/// Declares a member that holds the function `name` of the member `library`, with its header's type.
/// Where the header maps the name to a versioned one (`cuMemAlloc_v2`), both follow that mapping.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define WARPSMITH_IMPORT(name) \
  decltype(&::name) name = reinterpret_cast<decltype(&::name)>(library.require(WARPSMITH_QUOTE(name)))
// NOLINTEND(bugprone-macro-parentheses)
