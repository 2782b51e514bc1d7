// Device source ready for a compiler, and what a compiler makes of it.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace warpsmith {

struct KernelSource {
  std::string name;  ///< For the compiler's messages.
  std::string text;
  std::vector<std::string> options;
  /// One of our own kernels. A user's OpenCL source is built with no options beside its own.
  bool embedded = false;
};

/// `preamble` (a configuration), then the embedded `file` (a path below kernels/). Each `#include "..."`
/// of an embedded file is replaced by its text, once, so the result stands alone.
KernelSource embedded_source(std::string_view file, std::string_view preamble = {});

struct KernelBinary {
  std::string image;
  std::string log;
};

/// Turns source into a binary for one architecture. Safe to use from several threads.
class Compiler {
 public:
  virtual ~Compiler() = default;

  /// Everything beside the source that decides the binary: the compiler, its version and the target.
  virtual std::string identity() const = 0;
  /// For people; empty where the compiler is part of the driver.
  virtual std::string version() const { return {}; }
  /// Throws `failed` with the compiler's log.
  virtual KernelBinary compile(const KernelSource& source) const = 0;
};

/// As `compiler.compile`, through the cache under `XDG_CACHE_HOME`, which is keyed by content. A corrupt
/// entry is rebuilt, and a cache that cannot be written is done without.
KernelBinary compile_cached(const Compiler& compiler, const KernelSource& source);

}  // namespace warpsmith
