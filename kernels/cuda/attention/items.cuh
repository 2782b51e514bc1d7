// How a pass over attention's scores is divided among persistent blocks.
//
// The forward pass and those of the gradients have one shape. A block keeps some rows of one head in shared
// memory, and the columns stream past them a tile at a time. Side 0 is the pair of tensors that are as deep
// as a key, and side 1 is the pair that are as deep as a value:
//
//   Pass      Resident    Streamed    Sums of side 0    Sums of side 1
//   forward   Q           K, V                          O  = P V
//   queries   Q, grad_O   K, V        grad_Q = dS K
//   keys      K, V        Q, grad_O   grad_K = dS' Q    grad_V = P' grad_O
//
// Every sum has one owner, so the results need no atomics and are the same in every run.
#pragma once

#include "params/attention_passes.h"
#include "portable/divisor.h"

/// From `first` to before `end`.
struct Range {
  int first, end;
};

/// A block of rows, and the tiles of columns that it meets.
struct Item {
  int batch, head, part, channel;
  int position;       ///< Of the first row.
  int rows, columns;  ///< The positions that this sequence has.
  int column, tiles;
  Range unbiased;  ///< Columns in which the bias is known to be zero.
};

/// What limits the items' columns at run time.
struct Limits {
  const int* lengths;
  const MaskSummary* summaries;
};

/// The columns that any of these rows sees.
FUNCTION Range seen_by(const AttentionPass& work, const Item& item, Range rows) {
  return {max(0, rows.first - work.behind), min(item.columns, rows.end + work.ahead)};
}

template <typename Pass>
FUNCTION void place_tiles(const AttentionPass& work, const MaskSummary* summaries, int block, Item& item) {
  Range seen = seen_by(work, item, {item.position, min(item.position + work.block_positions, item.rows)});
  if constexpr (Config::summarises_mask) {
    const MaskSummary summary = summaries[(work.bias.batch != 0 ? item.batch : 0) * work.blocks + block];
    seen = {max(seen.first, summary.first_seen), min(seen.end, summary.end_seen)};
    item.unbiased = {summary.first_zero, summary.end_zero};
  }
  item.column = seen.first & ~7;
  const bool is_empty = item.position >= item.rows || seen.end <= seen.first;
  item.tiles = is_empty ? 0 : (u32)(seen.end - item.column + Pass::columns - 1) / Pass::columns;
  // A NaN beyond a sequence's end would survive a weight of zero, so the tiles stick out in front instead.
  if constexpr (Config::has_lengths && !Pass::has_key_rows)
    item.column = min(item.column, item.columns - item.tiles * Pass::columns);
  if constexpr (Pass::writes_parts) {
    int left_over = item.tiles;
    const int each = divide(&left_over, work.parts);
    item.column += (item.part * each + min(item.part, left_over)) * Pass::columns;
    item.tiles = each + (item.part < left_over);
  }
}

/// Steps by the grid, and also on to the next of a head's units. A head's last unit is often short, and a
/// block that always got it would run far ahead of those that share its columns in the L2.
FUNCTION u32 next_unit(const AttentionPass& work, u32 unit) {
  int place = unit;
  divide(&place, work.rotation);
  return unit + gridDim.x + 1 - (place + 1 == work.rotation.value ? work.rotation.value : 0);
}

/// Calls `use` with each of this block's items. Blocks that run together have the same head, and so share its
/// columns in the L2.
template <typename Pass, typename Use>
FUNCTION void for_items(const AttentionPass& work, Limits limits, Use use) {
  bool is_second = false;
#pragma unroll 1
  for (u32 unit = blockIdx.x; unit < work.units; unit = is_second ? unit : next_unit(work, unit)) {
    Item item;
    int block = work.is_reversed ? work.units - 1 - unit : unit;
    const u32 slice = divide(&block, work.units_per_head);
    item.channel = slice % Pass::value_slices * Pass::Values::channels;
    item.head = slice / Pass::value_slices;
    item.batch = item.part = divide(&item.head, work.heads);
    if constexpr (Pass::writes_parts) {
      item.batch = divide(&item.part, work.parts);
    } else {
      item.part = 0;
    }
    item.head *= work.packed.value;

    const int mirrored = work.blocks - 1 - block, own_block = is_second ? mirrored : block;
    item.position = own_block * work.block_positions;
    is_second = work.folds && !is_second && mirrored != block;
    item.rows = work.rows;
    item.columns = work.columns;
    if constexpr (Config::has_lengths) {
      int& keys = Pass::has_key_rows ? item.rows : item.columns;
      keys = max(0, min(keys, limits.lengths[item.batch]));
    }
    place_tiles<Pass>(work, limits.summaries, own_block, item);
    use(item);
  }
}

/// How many heads of columns pass an item, one after the other.
template <typename Pass>
FUNCTION int streamed_heads(const AttentionPass& work) {
  return Pass::has_key_rows ? work.group.value : 1;
}

/// The `index`th of them.
template <typename Pass>
FUNCTION int streamed_head(const AttentionPass& work, const Item& item, int index) {
  int head = item.head;
  return Pass::has_key_rows ? head * work.group.value + index : divide(&head, work.group);
}

/// The tiles that `count` of an item's rows need.
template <typename Pass>
FUNCTION Range tiles_of_rows(const AttentionPass& work, const Item& item, int first, int count) {
  int last = first + count - 1;
  const Range rows{item.position + divide(&first, work.packed),
                   min(item.position + min(divide(&last, work.packed) + 1, work.block_positions), item.rows)};
  const Range seen = seen_by(work, item, rows);
  const int begin = (u32)max(0, seen.first - item.column) / Pass::columns;
  const int end =
      min(item.tiles, (int)((u32)max(0, seen.end - item.column + Pass::columns - 1) / Pass::columns));
  return rows.first < rows.end && seen.first < seen.end && begin < end ? Range{begin, end} : Range{0, 0};
}
