// Tells a busy machine from a regression that calls every timing disturbed.
#pragma once

#include <string>

namespace warpsmith::test {

/// How often a test repeats a timing that was disturbed, before it gives up.
inline constexpr int timing_attempts = 3;

/// For a test whose timings were all disturbed. It watches this process's cores for a moment, without the
/// product's monitor. If other work is using them the test is skipped, and otherwise it fails.
void skip_only_if_busy(const std::string& what);

}  // namespace warpsmith::test
