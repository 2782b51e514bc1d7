#include "base/process/parallel.hpp"

#include <algorithm>
#include <atomic>
#include <future>
#include <thread>
#include <vector>

namespace warpsmith {

void parallel_for(std::size_t count, const std::function<void(std::size_t)>& work) {
  std::atomic<std::size_t> next = 0;
  const auto take_turns = [&] {
    for (std::size_t i = next++; i < count; i = next++) work(i);
  };
  const std::size_t cores = std::max(1U, std::thread::hardware_concurrency());
  if (std::min(count, cores) <= 1) return take_turns();
  std::vector<std::future<void>> threads(std::min(count, cores));
  for (auto& thread : threads) thread = std::async(std::launch::async, take_turns);
  for (auto& thread : threads) thread.get();
}

}  // namespace warpsmith
