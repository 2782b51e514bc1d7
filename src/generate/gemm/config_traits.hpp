// What the configurations of every GEMM family have in common, for a caller that has preferences among them.
#pragma once

#include <array>
#include <string>
#include <string_view>

namespace warpsmith {

struct ConfigTraits {
  std::array<int, 3> tile{};  ///< Along M, N and K; 0 for a side that the configuration does not choose.
  bool interwave = false;     ///< Whether its warps take turns.
  std::string_view pipeline;  ///< Composable Kernel's name, which only an MFMA kernel has.
  int stages = 0;             ///< 0 where the pipeline or the family fixes them.
  /// Equal for configurations that differ only in their stages and the prefetches that follow from them.
  std::string without_ring;
};

ConfigTraits traits_of(const std::string& config);

}  // namespace warpsmith
