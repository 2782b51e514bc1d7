// Writes a comparison for people and for programs.
#pragma once

#include <string>
#include <vector>

#include "base/files/files.hpp"
#include "compare/comparison.hpp"
#include "report/format.hpp"

namespace warpsmith {

std::vector<Format> comparison_formats();

/// Text and Markdown show the cases that matter most, and the other formats all.
std::string render_comparison(const Comparison& comparison, Format format, bool colour);

/// Where the histogram of `kernel` goes, as PNG and as SVG. Whatever the name holds, they lie in `folder`.
std::vector<Path> histogram_paths(const Path& folder, const std::string& kernel);

/// Creates `folder` if need be. The comparison must have a spread.
void write_histograms(const Comparison& comparison, const Path& folder);

}  // namespace warpsmith
