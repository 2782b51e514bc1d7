// Follows the calls with which a program makes memory, textures and modules. Safe from any thread.
#pragma once

#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "core/launch_key.hpp"
#include "cuda/capture/driver.hpp"

namespace warpsmith::agent::cuda {

class ProgramState {
 public:
  static void enable_callbacks(CUpti_SubscriberHandle subscriber);

  void on_driver_call(CUpti_CallbackId id, const CUpti_CallbackData& call);
  void on_resource(CUpti_CallbackId id, const CUpti_ResourceData& resource);

  Allocations allocations() const;
  /// With the pointers among them.
  LaunchArguments launch_arguments(std::vector<std::string> values) const;
  /// Whether the allocation that starts at `address` came from another process.
  bool is_imported(std::uint64_t address) const;
  /// "texture object" or "surface object" if the program has made one with this handle; else empty.
  std::string object_kind(std::uint64_t handle) const;
  /// The machine code in which `module` has `symbol`. Throws `unsupported` if it was never seen.
  std::shared_ptr<const std::string> cubin_of(CUmodule module, const std::string& symbol) const;

 private:
  void on_success(CUpti_CallbackId id, const CUpti_CallbackData& call);

  struct Cubin {
    std::shared_ptr<const std::string> image;
    CUmodule module = nullptr;  ///< Known only if it arrived during a call that names the module.
  };

  mutable std::mutex mutex_;
  Allocations allocations_;
  std::set<std::uint64_t> imported_;
  std::map<std::uint64_t, std::string> objects_;
  std::map<std::uint32_t, Cubin> cubins_;  ///< By CUPTI's number, which rises.
};

}  // namespace warpsmith::agent::cuda
