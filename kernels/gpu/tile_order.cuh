// The order in which persistent blocks visit output tiles.
#pragma once

#include "portable/divisor.h"

struct Tile {
  int row, column, batch;
};

/// Counts in patches: the tiles that one cluster computes together. Patches go down a band of `band`
/// rows, then across, so that the clusters running at any moment share operands in the L2.
///
/// A block can load nothing until it knows its tile, so the host prepares the divisions. This mirrors the
/// struct of the same name in src/generate/core/cuda_source.hpp.
struct PatchOrder {
  u32 count;
  int last_band, last_column;
  Divisor per_batch, per_band;  ///< Numbers of patches.
  Divisor band, last_height;    ///< Numbers of rows.

  __device__ Tile operator[](u32 index) const {
    int rest = index;
    const int batch = divide(&rest, per_batch);
    const int band_index = divide(&rest, per_band);
    const int column = divide(&rest, band_index < last_band ? band : last_height);
    // Odd bands run backwards, and so begin with the columns that were read last.
    return {band_index * (int)band.value + rest, band_index % 2 == 0 ? column : last_column - column, batch};
  }
};

/// The first element of a block's tile, where a patch is one tile.
template <typename Settings = Config>
FUNCTION Tile tile_at(const PatchOrder& order, u32 index) {
  const Tile patch = order[index];
  return {patch.row * Settings::tile_m, patch.column * Settings::tile_n, patch.batch};
}
