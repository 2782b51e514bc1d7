// Reads what rocprofv3 writes with --output-format json.
#pragma once

#include <vector>

#include "trace/readers/piece_stream.hpp"
#include "trace/trace.hpp"

namespace warpsmith {

bool starts_as_rocprof_json(std::string_view head);

/// One trace for each process.
std::vector<Trace> read_rocprof_json(const PieceSource& pieces, const std::string& file);

}  // namespace warpsmith
