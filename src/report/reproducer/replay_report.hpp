// Writes what came of extracting, validating and replaying a launch.
#pragma once

#include <string>

#include "report/format.hpp"
#include "workflow/reproducer/extract.hpp"
#include "workflow/reproducer/replay_sweep.hpp"

namespace warpsmith {

/// As text or JSON.
std::string render_extraction(const Extraction& extraction, Format format, bool colour);
/// As text, JSON or Markdown.
std::string render_validation(const Replay& replay, Format format, bool colour);
/// As text, JSON, CSV or Markdown. The JSON is `bench`'s, with more keys.
std::string render_replay(const Replay& replay, Format format, bool colour);
/// In the same formats. The JSON has `sweep[]` too.
std::string render_sweep(const ReplaySweep& sweep, Format format, bool colour);

}  // namespace warpsmith
