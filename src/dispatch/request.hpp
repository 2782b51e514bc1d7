// Turns the public API's descriptions into problems.
#pragma once

#include <warpsmith/dispatcher.hpp>

#include "problem/gemm/gemm.hpp"

namespace warpsmith {

/// Canonical. Throws `bad_input` for an unknown type or an impossible size.
Gemm to_gemm(const GemmProblem& problem);

/// A dense cube with the configuration's types and transposes.
GemmProblem sample_problem(const KernelConfig& config);

/// Hashes and compares problems as they were written, without allocating.
struct AsWritten {
  std::size_t operator()(const GemmProblem& problem) const;
  bool operator()(const GemmProblem& left, const GemmProblem& right) const;
};

}  // namespace warpsmith
