// The order in which persistent blocks visit output tiles.
#pragma once

#include "params/product.h"
#include "portable/divisor.h"

struct Tile {
  int row, column, batch;
};

FUNCTION Tile patch_at(const PatchOrder& order, u32 index) {
  int rest = index;
  const int batch = divide(&rest, order.per_batch);
  const int band_index = divide(&rest, order.per_band);
  const int column = divide(&rest, band_index < order.last_band ? order.band : order.last_height);
  // Odd bands run backwards, and so begin with the columns that were read last.
  return {band_index * (int)order.band.value + rest,
          band_index % 2 == 0 ? column : order.last_column - column, batch};
}

/// The first element of a block's tile, where a patch is one tile.
template <typename Settings = Config>
FUNCTION Tile tile_at(const PatchOrder& order, u32 index) {
  const Tile patch = patch_at(order, index);
  return {patch.row * Settings::tile_m, patch.column * Settings::tile_n, patch.batch};
}
