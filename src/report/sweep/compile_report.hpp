// Writes what compiled kernels use.
#pragma once

#include <string>
#include <vector>

#include "report/format.hpp"
#include "results/omissions.hpp"
#include "workflow/compilation/compile.hpp"

namespace warpsmith {

/// As text, JSON, CSV or Markdown.
std::string render_compiled(const Target& target, const std::vector<CompiledKernel>& kernels,
                            const Omissions& omissions, Format format, bool colour);

}  // namespace warpsmith
