// Opens GPU and vendor libraries at run time, so that one binary works with or without them.
#pragma once

#include <functional>
#include <string>
#include <vector>

namespace warpsmith {

/// A shared library. It stays loaded: GPU runtimes do not survive being unloaded.
class Library {
 public:
  /// Why a library will not do, to follow its path, as in "is too old"; empty if it will. The library is then
  /// unloaded, so this must not start it.
  using Objection = std::function<std::string(const Library&)>;

  /// Opens the first of `file_names` that meets no `objection`, from `WARPSMITH_LIBRARY_PATH`, the loader's
  /// path, a CUDA toolkit, ROCm, or the wheels of either. Otherwise throws `missing`, with `remedy` saying
  /// what to install.
  Library(const std::vector<std::string>& file_names, const std::string& remedy,
          const Objection& objection = {});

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
