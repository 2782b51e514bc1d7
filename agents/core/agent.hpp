// What every agent needs: its settings, its files, and a way to speak to the runner.
// An agent lives in someone else's process. Nothing may throw into it, print or exit, and objects that its
// threads can reach are never destroyed, since those threads go on running while it exits.
#pragma once

#include <cstdint>
#include <exception>
#include <string>
#include <string_view>

#include "base/files/files.hpp"
#include "base/json.hpp"

/// Marks an entry point, which must also be named in the library's exports.map.
#define WARPSMITH_EXPORT extern "C" __attribute__((visibility("default")))

namespace warpsmith::agent {

/// The object that the runner wrote; empty if there is no runner, and the agent must then do nothing.
const Json& settings();
/// "trace", "capture" or "swap"; empty with no runner.
const std::string& mode();
/// Where agents write.
const Path& folder();

/// A path in `folder()` that no other call or process gets, forked or not, ending in `extension`.
Path new_process_file(std::string_view extension);

enum class Severity { warning, error };

/// Leaves a message for the runner to show. It is on disk when this returns. Repeats are shown once.
void report(Severity severity, std::string_view message) noexcept;

/// Runs `work` and reports what it throws as an error. False if it threw.
template <typename Work>
bool guarded(const Work& work) noexcept {
  try {
    work();
    return true;
  } catch (const std::exception& error) {
    report(Severity::error, error.what());
    return false;
  }
}

/// The system's number for the calling thread.
std::uint32_t thread_id() noexcept;

}  // namespace warpsmith::agent
