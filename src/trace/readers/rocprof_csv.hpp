// Reads the CSV files of rocprofv3 and of rocprof v1. Those of one process are read together.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/files/files.hpp"
#include "trace/readers/sheet.hpp"
#include "trace/trace.hpp"

namespace warpsmith {

/// In the order in which a set's files are read.
enum class RocprofKind { agents, kernels, counters, v1_kernels, calls, copies, stats };

std::optional<RocprofKind> rocprof_kind(const Sheet& sheet);

/// What the paths of one process's files have in common.
Path rocprof_set_name(const Path& file, RocprofKind kind);

/// One trace, or one for each process if the files were converted from a merged database.
std::vector<Trace> read_rocprof_set(std::vector<Sheet> sheets);

}  // namespace warpsmith
