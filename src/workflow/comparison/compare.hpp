// Compares two files of results, or two traces, whichever tool wrote them.
#pragma once

#include <string>

#include "compare/comparison.hpp"
#include "record/runner.hpp"

namespace warpsmith {

/// Formats are recognised by content. A path may be a folder of traces, or "-" for standard input. Both
/// traces are cut to `window`, which is refused for results.
Comparison compare_files(const std::string& baseline, const std::string& candidate,
                         const CompareSettings& settings, const Window& window = {});

}  // namespace warpsmith
