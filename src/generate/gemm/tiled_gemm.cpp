#include "generate/gemm/tiled_gemm.hpp"

#include "generate/gemm/portable_gemm.hpp"
#include "generate/tiled/tiled_config.hpp"

namespace warpsmith {
namespace tiled_gemm {
namespace {

KernelPlan plan(std::string_view config, const Gemm& gemm, const DeviceInfo& device) {
  const SquareTile tile = parse_square_tile(config, device);
  return {.config = name(tile),
          .source = tiled_source("portable/tiled_gemm.cl", gemm, tile),
          .launches = tiled_launches("tiled_gemm", tile_count(gemm, tile), portable_gemm_arguments(gemm))};
}

}  // namespace
}  // namespace tiled_gemm

const Family<Gemm> tiled_family{"tiled", square_tile_estimates, tiled_gemm::plan};

}  // namespace warpsmith
