// Builds an OpenCL program while other processes may be building the same one.
#pragma once

#include <string_view>

namespace warpsmith {

/// PoCL deletes an entry of its cache before it writes it again, so shards or ranks that build one new
/// program at once can fail each other's builds, with no error in the log. This repeats such a build.
/// `build` gives clBuildProgram's status, `log` the text of the build's log. Gives the last status.
template <typename Build, typename Log>
int build_opencl_program(const Build& build, const Log& log) {
  constexpr int build_program_failure = -11;
  constexpr int most_attempts = 4;
  for (int attempt = 1;; ++attempt) {
    const int status = build();
    if (status != build_program_failure || attempt == most_attempts) return status;
    if (log().find("error") != std::string_view::npos) return status;
  }
}

}  // namespace warpsmith
