// A Reproducer: one kernel launch, with everything needed to run it again. docs/reference/extract.md has the
// format.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/files/files.hpp"
#include "base/gpu/launch_shape.hpp"

namespace warpsmith {

struct ByteRange {
  std::int64_t begin = 0;
  std::int64_t end = 0;

  std::int64_t bytes() const { return end - begin; }
};

/// An allocation or a module's variable.
struct MemoryRegion {
  std::uint64_t address = 0;  ///< In the program; 0 where the runtime hides addresses.
  std::int64_t bytes = 0;
  std::string symbol;  ///< A module's variable, which lies wherever its module is loaded; else empty.
  std::vector<ByteRange> dropped;  ///< Pages that replays proved needless, which are not stored.
};

struct CapturedArgument {
  enum class Kind {
    value,   ///< Passed byte for byte. Under CUDA every argument is one, pointers too.
    buffer,  ///< A handle to `bytes` of memory, at the place of this argument's pointer; null with none.
    local,   ///< `bytes` of shared memory.
  };
  Kind kind = Kind::value;
  std::string value;
  std::int64_t bytes = 0;
  std::string name;  ///< These two are empty where the runtime does not tell.
  std::string type;  ///< As in the source: "float*".
};

/// A place in an argument that points into a region.
struct CapturedPointer {
  int argument = 0;
  std::int64_t at = 0;  ///< The byte of a `value` at which the address stands.
  int region = 0;
  std::int64_t offset = 0;
};

struct Reproducer {
  std::string runtime;  ///< "cuda", "hip" or "opencl".
  std::string device_name;
  std::string arch;    ///< As in `DeviceInfo`.
  std::string symbol;  ///< The kernel's, as compiled.
  std::int64_t dispatch = 0;
  LaunchShape shape;
  std::vector<CapturedArgument> arguments;
  std::vector<CapturedPointer> pointers;
  std::vector<MemoryRegion> regions;
  bool all_memory = false;  ///< Every allocation of the process was kept, reachable or not.
  double program_ns = 0;    ///< What this launch took in the program; 0 if unknown.

  std::string binary;
  std::string source;         ///< OpenCL's program text; empty if the program came as a binary.
  std::string build_options;  ///< OpenCL's.
  /// Things that cannot be captured and that the launch may use: "argument 2 may be a texture object".
  std::vector<std::string> suspects;
};

/// The part of a reproducer's folder that is Warpsmith's and is checksummed. The rest is the user's.
Path capture_folder(const Path& folder);
Path before_path(const Path& folder);  ///< All that is kept of every region, before the launch.
Path after_path(const Path& folder);   ///< The chunks that the launch changed.

/// Call when both snapshots are complete. The manifest is written last, so its presence means a whole
/// capture.
void write_reproducer(const Path& folder, const Reproducer& reproducer);
bool has_reproducer(const Path& folder);

/// Verifies every file. Throws `bad_input`, naming what is missing, truncated, altered or too new.
Reproducer read_reproducer(const Path& folder);

}  // namespace warpsmith
