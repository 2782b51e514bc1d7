#include "generate/gemm/config_traits.hpp"

#include <utility>

#include "generate/async/async_config.hpp"
#include "generate/core/config_name.hpp"
#include "generate/mfma/mfma_config.hpp"
#include "generate/strict_f32.hpp"
#include "generate/wgmma/wgmma_config.hpp"

namespace warpsmith {

ConfigTraits traits_of(const std::string& config) {
  if (config.starts_with(strict_prefix)) return traits_of(config.substr(strict_prefix.size()));
  if (std::optional<WgmmaConfig> own = parse_wgmma_config(config)) {
    const int stages = std::exchange(own->stages, 0);
    own->prefetches = 0;
    return {{own->tile_m, own->tile_n, 0}, own->schedule == WgmmaSchedule::ping_pong, {}, stages, name(*own)};
  }
  if (std::optional<AsyncConfig> own = parse_async_config(config)) {
    const int stages = std::exchange(own->stages, 0);
    return {{own->tile_m, own->tile_n, own->depth}, false, {}, stages, name(*own)};
  }
  if (const std::optional<MfmaConfig> own = parse_mfma_config(config))
    return {{own->tile_m, own->tile_n, own->depth}, own->interwave, name(own->pipeline), 0, config};
  // The portable families have only a tile, of two sides or three.
  ConfigTraits traits{.without_ring = config};
  auto& [m, n, k] = traits.tile;
  read_field(config, "", {&m, &n});
  read_field(config, "", {&m, &n, &k});
  return traits;
}

}  // namespace warpsmith
