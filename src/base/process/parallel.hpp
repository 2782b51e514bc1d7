// Runs independent pieces of work on all cores.
#pragma once

#include <cstddef>
#include <functional>

namespace warpsmith {

/// Calls `work` with each index below `count`, starting them in order. Its errors are thrown at the end.
void parallel_for(std::size_t count, const std::function<void(std::size_t)>& work);

}  // namespace warpsmith
