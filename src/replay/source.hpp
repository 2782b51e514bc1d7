// Puts an editable copy of a captured kernel's source into its reproducer, and builds variants like it.
#pragma once

#include <string>
#include <vector>

#include "replay/editing/triton.hpp"
#include "reproducer/capture_protocol.hpp"
#include "reproducer/nvrtc_build.hpp"

namespace warpsmith {

struct SourceSearch {
  std::vector<Path> folders;           ///< From `--source-dir`.
  std::vector<std::string> defines;    ///< NAME or NAME=VALUE, added to the recorded flags.
  std::optional<TritonRecord> triton;  ///< If the program showed that Triton built the kernel.
  std::optional<NvrtcBuild> nvrtc;     ///< Likewise.
};

struct SourceCopy {
  Path file;                ///< The one with the kernel, relative to the reproducer; empty if none was found.
  std::vector<Path> files;  ///< All that were written, likewise.
  std::string note;         ///< Why there is none, or what could not be reproduced, and what to do.
};

/// Writes into `folder`/src, with the flags beside the copy, so that it builds wherever the folder is moved.
SourceCopy copy_source(const Path& folder, const Reproducer& reproducer, const SourceSearch& search);

/// Writes the folder's README.md and Makefile.
void write_guide(const Path& folder, const Reproducer& reproducer, const SourceCopy& source);

/// Whether a file that starts with `bytes` is compiled code, and not source.
bool is_binary(std::string_view bytes);

/// `file` is a compiled binary, which is recognised by content, or source, which is built with the flags
/// and headers of the folder's copy. Throws `bad_input`, with the compiler's messages, if it does not build.
Variant build_variant(const Path& folder, const Reproducer& reproducer, const Path& file,
                      const std::vector<std::string>& defines = {});

}  // namespace warpsmith
