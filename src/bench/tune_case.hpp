// Searches one problem's configurations, in this process.
#pragma once

#include <functional>
#include <memory>

#include "bench/search.hpp"
#include "generate/generator.hpp"
#include "worker/worker.hpp"

namespace warpsmith {

/// Announced while several candidates compile at once.
inline constexpr const char* compiling_stage = "compiling";

/// Where a search gets its kernels, and its word of disturbances.
struct SearchTools {
  std::function<KernelPlan(const Problem&, const DeviceInfo&, const std::string& config)> plan = plan_problem;
  std::function<std::unique_ptr<Monitor>(const Device&)> monitor = &Device::monitor;
};

struct SearchRequest {
  Problem problem;
  std::vector<Trial> trials;  ///< In the order to try them. Those that have a status are left as they are.
  SearchSettings settings;
  bool compile_in_turn = false;  ///< So that a compiler's crash can be blamed on one of them.
};

/// Before a candidate's code runs, its index in `trials` is announced, and "" before anything else. A
/// candidate that is invalid, does not compile or is wrong is marked so; a fault is thrown.
Search tune_case(Device& device, const SearchRequest& request, const Announce& announce,
                 const SearchTools& tools = {});

}  // namespace warpsmith
