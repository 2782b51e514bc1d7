// What a HIP program has loaded and allocated, and the capture of one of its launches.
#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <unordered_map>

#include "base/gpu/code_object.hpp"
#include "core/address_space.hpp"
#include "core/capture.hpp"
#include "hip/runtime.hpp"

namespace warpsmith::agent::hip {

/// A fat binary that the program registered, or a module that it loaded.
struct Code {
  const void* fat_binary = nullptr;
  ModuleHandle module = nullptr;
  std::string image;  ///< The module's, which the program need not keep.
  std::vector<std::pair<const void*, const char*>> variables;  ///< Their host addresses and symbols.
  bool has_managed_variables = false;
};

struct KnownKernel {
  std::shared_ptr<const Code> code;
  std::string symbol;
};

struct ProgramState {
  std::unordered_map<const void*, std::shared_ptr<Code>> code;  ///< By the runtime's handle.
  std::unordered_map<const void*, KnownKernel> kernels;         ///< By host stub or `Function`.
  Allocations allocations;
};

/// Other threads wait for this while a capture is under way.
std::unique_lock<std::recursive_mutex> lock_program();
/// Under that lock. A forked child keeps it, since its parent registered its kernels.
ProgramState& program();

struct LaunchCall {
  const void* kernel;
  LaunchShape shape;
  Stream stream;
  void** values;
  void** extra = nullptr;  ///< The other way to pass arguments: as one buffer.
  bool is_ragged = false;  ///< Its last blocks are smaller than the others.
  Event start = nullptr;   ///< These two are recorded around it.
  Event stop = nullptr;
};

/// The program must not find an error of ours in hipGetLastError, so one from the life of this is cleared.
class OwnErrorsCleared {
 public:
  OwnErrorsCleared();
  OwnErrorsCleared(const OwnErrorsCleared&) = delete;
  OwnErrorsCleared& operator=(const OwnErrorsCleared&) = delete;
  ~OwnErrorsCleared();

 private:
  bool was_clear_;
};

bool is_in_graph(Stream stream);
/// The one for the current device.
std::string code_object_of(std::string_view image);
std::string code_object_of(const Code& code);
std::vector<std::string> argument_values(const LaunchCall& launch,
                                         const std::vector<amd::ArgumentSlot>& slots);
/// Those of `code_object` that the host can name.
std::vector<MemoryRegion> variables_of(const Code& code, std::string_view code_object);

/// Calls `launch` between two snapshots, and returns its result. It leaves a reproducer or a refusal in the
/// claim's folder. Call it under `lock_program`.
Status capture_launch(const Claim& claim, const LaunchCall& call, const KnownKernel& kernel,
                      const std::function<Status()>& launch) noexcept;

/// Calls `launch` once and returns its result, between two snapshots if this is the launch to capture.
Status intercept(const LaunchCall& call, const std::function<Status()>& launch) noexcept;

}  // namespace warpsmith::agent::hip
