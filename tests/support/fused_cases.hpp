// Problems with a bias or an activation, for tests of the vendors' fused forms.
#pragma once

#include <array>
#include <string>

#include "problem/problem.hpp"

namespace warpsmith::test {

/// Each activation, with a bias and without, and a bias alone.
inline constexpr std::array fused_flags{"-bias true",
                                        "-activation relu",
                                        "-bias true -activation relu",
                                        "-activation gelu_tanh",
                                        "-bias true -activation gelu_tanh",
                                        "-activation gelu",
                                        "-bias true -activation gelu",
                                        "-activation silu",
                                        "-bias true -activation silu"};

inline Problem with_flags(const Problem& problem, const std::string& flags) {
  return parse_problem(problem.line() + " " + flags);
}

}  // namespace warpsmith::test
