#include "generate/core/gpu_model.hpp"

#include <algorithm>
#include <cmath>

#include "problem/problem.hpp"

namespace warpsmith {

double soft_max(std::initializer_list<double> limits, double power) {
  const double largest = std::max(limits);
  double sum = 0;
  for (const double limit : limits) sum += std::pow(limit / largest, power);
  return largest * std::pow(sum, 1 / power);
}

double repack_ns(const std::array<Feed, 2>& feeds, const ModelConstants& constants) {
  double copying = 0;
  for (const Feed& feed : feeds) {
    copying += static_cast<double>(feed.workspace_bytes()) / (feed.repack == Repack::transposing
                                                                  ? constants.transpose_bytes_per_ns
                                                                  : constants.repack_bytes_per_ns);
  }
  return copying > 0 ? constants.repack_launch_ns + copying : 0;
}

double scales_ns(InputType type, std::int64_t elements, const ModelConstants& constants) {
  if (type != f16x3) return 0;
  return 2 * constants.piece_launch_ns +
         4 * static_cast<double>(elements) / constants.piece_pass_bytes_per_ns;
}

double memory_ns(const Gemm& gemm, const ModelConstants& constants) {
  const auto written = static_cast<double>(gemm.batch * gemm.m * gemm.n * size_bytes(gemm.out_type));
  return (static_cast<double>(gemm.signature().moved_bytes()) - written) / constants.memory_bytes_per_ns +
         written / constants.written_bytes_per_ns;
}

int usable_units(int cluster_blocks, const DeviceInfo& device) {
  constexpr int group = 16;
  if (cluster_blocks <= 2) return std::max(device.compute_units / cluster_blocks, 1) * cluster_blocks;
  // The groups are uneven, which loses about half a cluster in each. Clusters of three lose more: an H100
  // does not hold 40 of them.
  const int lost = device.compute_units / group * (cluster_blocks == 3 ? 4 : cluster_blocks - 1) / 2;
  return std::max((device.compute_units - lost) / cluster_blocks, 1) * cluster_blocks;
}

}  // namespace warpsmith
