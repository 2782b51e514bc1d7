// The stand-in for HIP's library, which tests/hip builds where ./dev has installed the compilers for it.
#pragma once

#include <cstdlib>

#include "base/files/installation.hpp"
#include "support/support.hpp"

namespace warpsmith::test {

/// Has this process and its children load the stand-in. Without it, this skips or fails the test.
inline bool use_hip_stand_in() {
  const Path folder = installation_folder() / "lib/mock/hip";
  if (exists(folder / "libamdhip64.so.6")) return setenv("WARPSMITH_LIBRARY_PATH", folder.c_str(), 1) == 0;
  skip_unless_required("WARPSMITH_REQUIRE_HIP",
                       "the stand-in for HIP needs WARPSMITH_REQUIRE_HIP=1 ./dev test");
  return false;
}

}  // namespace warpsmith::test
