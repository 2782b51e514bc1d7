// Traces a CUDA program through CUPTI's activity records.
#pragma once

#include <memory>

#include "cuda/mode.hpp"

namespace warpsmith::agent::cuda {

std::unique_ptr<Mode> make_trace_mode();

}  // namespace warpsmith::agent::cuda
