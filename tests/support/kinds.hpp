// The structs inside problems, for tests that know which kind they have, and a GPU to plan them for.
#pragma once

#include <initializer_list>

#include "base/gpu/device_info.hpp"
#include "problem/by_kind.hpp"
#include "problem/conv/conv.hpp"
#include "problem/gemm/gemm.hpp"

namespace warpsmith::test {

inline const DeviceInfo hopper{
    .arch = "sm_90", .compute_units = 132, .max_block_threads = 1024, .shared_bytes = 227 << 10};

using Types = std::initializer_list<InputType>;

template <ProblemKind Kind>
Kind as(const Problem& problem) {
  return ByKind<Kind()>("the test", +[](const Kind& kind) { return kind; })(problem);
}

inline Conv conv_of(std::string_view line) { return as<Conv>(parse_problem(line)); }

}  // namespace warpsmith::test
