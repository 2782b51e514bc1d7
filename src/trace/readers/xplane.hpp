// Reads the .xplane.pb files that JAX's and TensorFlow's profilers write, from CUDA or ROCm.
#pragma once

#include <string>
#include <string_view>

#include "trace/trace.hpp"

namespace warpsmith {

bool starts_as_xplane(std::string_view head);

/// Throws `bad_input`, naming `file`, if it is damaged or cut short.
Trace read_xplane(std::string_view bytes, const std::string& file);

}  // namespace warpsmith
