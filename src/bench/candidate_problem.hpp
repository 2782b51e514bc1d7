// A problem as include/warpsmith/candidate.h describes it to a user's kernel.
#pragma once

#include <warpsmith/candidate.h>

#include <array>
#include <variant>

#include "problem/problem.hpp"

namespace warpsmith {

/// The name of the entry point for each kind of problem, in the order of `CandidateProblem`. Each kind has
/// its own, so that a candidate is never called with a kind that it was not written for.
inline constexpr std::array candidate_entries{"warpsmith_candidate", "warpsmith_attention_candidate"};

using CandidateProblem = std::variant<warpsmith_gemm, warpsmith_attention>;

/// Throws `unsupported` for a problem that the header cannot describe.
CandidateProblem candidate_problem(const Problem& problem);

}  // namespace warpsmith
