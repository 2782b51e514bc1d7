// What can be done with a reproducer: validate it and time it.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "replay/replayer.hpp"
#include "workflow/reproducer/launch_demands.hpp"
#include "workflow/reproducer/variant_request.hpp"

namespace warpsmith {

struct ReplayRequest {
  ReplaySettings settings;  ///< Its device may be empty, or any form that `--device` takes.
  VariantRequest variant;
  bool accept_inconclusive = false;  ///< Let a check that proves nothing pass.
  std::function<void(const std::string&)> warn = [](const std::string&) {};
};

/// A request, checked and built, before anything runs.
struct PreparedReplay {
  Reproducer reproducer;
  DeviceInfo device;
  ReplaySettings settings;
  std::optional<Variant> variant;
  LaunchShape shape;
};

PreparedReplay prepare_replay(const ReplayRequest& request);

struct Replay {
  Reproducer reproducer;
  DeviceInfo device;
  bool has_variant = false;
  Validation validation;  ///< The variant's, if there is one.
  Results results;        ///< With no times if the validation did not pass.
  LaunchDemands demands;  ///< Of the kernels that have times.
  std::vector<std::string> warnings;
};

/// Sets the fields that say which launch it is.
void describe_launch(Result& result, const Reproducer& reproducer);

/// Validates, and with `timing` then times what passed.
Replay replay(const ReplayRequest& request, const std::optional<TimingSettings>& timing);

}  // namespace warpsmith
