// One reader for each profiler's database.
#pragma once

#include <vector>

#include "trace/readers/tables.hpp"
#include "trace/trace.hpp"

namespace warpsmith {

/// rocprofv3's. A merged file holds several processes, which may be of different hosts. Empty for another
/// kind.
std::vector<Trace> read_rocpd(Tables& tables);

/// rocprof v1's.
bool is_rocprof_v1(Tables& tables);
Trace read_rocprof_v1(Tables& tables);

/// rocmProfileData's.
bool is_rpd(const Tables& tables);
Trace read_rpd(Tables& tables);

/// Nsight Systems' export.
bool is_nsys(const Tables& tables);
Trace read_nsys(Tables& tables);

}  // namespace warpsmith
