// Turns the matmul, convolution and attention operators of a trace into a problem list.
#pragma once

#include <string>
#include <vector>

#include "problem/list.hpp"
#include "trace/trace.hpp"

namespace warpsmith {

/// Of operators that call one another, the innermost counts, except within attention. Entries are in order of
/// device time, the longest first. Throws `bad_input`, naming `file` and saying what to record, for a trace
/// with no operators or shapes.
ProblemList trace_problems(const Trace& trace, const std::string& file);

/// Reads and joins lists and traces, gzipped or not; "-" is standard input.
ProblemList read_problem_files(const std::vector<std::string>& paths, const Sweep& sweep = {});

}  // namespace warpsmith
