// The user's own kernel as a provider, through the entry point of include/warpsmith/candidate.h.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "base/json.hpp"
#include "device/launchable.hpp"

namespace warpsmith {

/// Ready for a worker to load.
struct UserKernel {
  std::string name;     ///< The provider's.
  std::string version;  ///< A hash of the user's file.
  std::string config;   ///< The macros that it was given.
  std::string library;  ///< The absolute path of a shared object; or empty, and then:
  std::string opencl_source;
  std::vector<std::string> opencl_options;
};

void to_json(Json& json, const UserKernel& kernel);
void from_json(const Json& json, UserKernel& kernel);

/// Throws `bad_input` if it does not load or compile, or has no entry point.
std::unique_ptr<Provider> make_user_provider(Device& device, const UserKernel& kernel);

bool is_user_provider(const Provider& provider);

}  // namespace warpsmith
