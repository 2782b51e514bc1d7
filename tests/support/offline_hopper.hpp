// What a test needs to compile for an H100 on a machine that has none.
#pragma once

#include <optional>

#include "base/error.hpp"
#include "device/runtimes.hpp"
#include "support/support.hpp"

namespace warpsmith::test {

/// Without NVRTC, this skips or fails the test and returns nothing.
inline std::optional<Target> offline_hopper() {
  try {
    return offline_target("sm_90");
  } catch (const Error& error) {
    skip_unless_required("WARPSMITH_REQUIRE_NVRTC", error.what());
    return std::nullopt;
  }
}

}  // namespace warpsmith::test
