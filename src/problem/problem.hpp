// A Problem: one fully specified GEMM or convolution.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <variant>

#include "problem/conv/conv.hpp"
#include "problem/gemm/gemm.hpp"

namespace warpsmith {

struct Problem {
  std::variant<Gemm, Conv> operation;

  bool operator==(const Problem&) const = default;
};

/// The canonical line, which is the problem's identity: `parse_problem(to_line(p)) == p`.
std::string to_line(const Problem& problem);

/// Reads a line that stands for exactly one problem. Throws `bad_input` otherwise.
Problem parse_problem(std::string_view line);

/// Why no provider can run this problem (a bias, scaling, a 3D convolution, ...); empty if one may.
std::string unsupported_reason(const Problem& problem);

std::int64_t flops(const Problem& problem);

/// The least that must cross the memory bus: every input read once and the output written once.
std::int64_t moved_bytes(const Problem& problem);

/// The type that the multiplications are done in, which decides the compute ceiling.
ElementType input_type(const Problem& problem);

/// The group that summaries average over: "gemm bf16", "conv f16 NHWC".
std::string family(const Problem& problem);

/// A short form for tables: "bf16 NT 64x1024x512x769".
std::string label(const Problem& problem);

}  // namespace warpsmith
