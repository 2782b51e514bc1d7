// Attention and its gradients on any runtime, in f32. The generator defines TYPE, KEY_DEPTH, VALUE_DEPTH,
// BACKWARD, THREADS and TILE.
//
// A thread owns one position of one head, and so is the only writer of its results. The other side's
// positions pass through shared memory, TILE at a time.
#include "params/attention.h"
#include "portable/elements.h"

#define INPUT GLOBAL const u8*
#define MINUS_INFINITY (-FLOAT_FROM_BITS(F32_INFINITY))

typedef struct {
  int batch, head, position;
} Site;

// From `first` to before `end`.
typedef struct {
  int first, end;
} Range;

FUNCTION float load(INPUT tensor, s64 at) { return decode(TYPE, load_bits_at(tensor, TYPE, at)); }

FUNCTION s64 offset_of(HeadStrides strides, Site site) {
  return site.batch * strides.batch + site.head * strides.head + site.position * strides.position;
}

FUNCTION void load_row(float* row, int depth, INPUT tensor, HeadStrides strides, Site site, bool is_inside) {
  for (int c = 0; c < depth; ++c)
    row[c] = is_inside ? load(tensor, offset_of(strides, site) + c * strides.channel) : 0;
}

FUNCTION void store_row(const float* row, float factor, int depth, GLOBAL u8* tensor, HeadStrides strides,
                        Site site) {
  for (int c = 0; c < depth; ++c)
    store_bits_at(tensor, TYPE, offset_of(strides, site) + c * strides.channel,
                  encode(TYPE, row[c] * factor));
}

// Positions from `end` on are never read, since a NaN there would survive a weight of zero.
FUNCTION void stage(SHARED_POINTER float* tile, int depth, INPUT tensor, HeadStrides strides, Site first,
                    int end) {
  for (int i = THREAD_INDEX; i < TILE * depth; i += THREADS) {
    const int t = i / depth, c = i % depth;
    const s64 at = offset_of(strides, first) + t * strides.position + c * strides.channel;
    tile[c * TILE + t] = first.position + t < end ? load(tensor, at) : 0;
  }
}

FUNCTION void dot_with_tile(float* dots, const float* row, int depth, SHARED_POINTER const float* tile) {
  for (int t = 0; t < TILE; ++t) dots[t] = 0;
  for (int c = 0; c < depth; ++c) {
    for (int t = 0; t < TILE; ++t) dots[t] += row[c] * tile[c * TILE + t];
  }
}

// The row becomes `kept` times itself, plus the weighted sum of the tile's positions.
FUNCTION void add_tile(float* row, float kept, const float* weights, int depth,
                       SHARED_POINTER const float* tile) {
  for (int c = 0; c < depth; ++c) {
    float sum = 0;
    for (int t = 0; t < TILE; ++t) sum += weights[t] * tile[c * TILE + t];
    row[c] = row[c] * kept + sum;
  }
}

FUNCTION Site own_site(s64 first_block, int heads, int positions) {
  const s64 block = first_block + BLOCK_INDEX, blocks = (positions + THREADS - 1) / THREADS;
  const Site site = {(int)(block / blocks / heads), (int)(block / blocks % heads),
                     (int)(block % blocks) * THREADS + THREAD_INDEX};
  return site;
}

FUNCTION int key_count(const AttentionSizes* sizes, GLOBAL const int* lengths, int batch) {
  return lengths ? max(0, min(lengths[batch], sizes->keys)) : sizes->keys;
}

// The other side's positions that any of this block's may meet.
FUNCTION Range partners(const AttentionSizes* sizes, int own, int count, bool are_queries) {
  const int first = own - THREAD_INDEX, end = first + THREADS, reach = sizes->window - 1;
  Range range = {reach >= 0 ? max(0, first - reach) : 0, reach >= 0 ? min(count, end + reach) : count};
  if (sizes->is_causal && are_queries) range.first = first;
  if (sizes->is_causal && !are_queries) range.end = min(range.end, end);
  return range;
}

FUNCTION s64 row_index(const AttentionSizes* sizes, Site query) {
  return ((s64)query.batch * sizes->query_heads + query.head) * sizes->queries + query.position;
}

// Minus infinity for a pair that is masked.
FUNCTION float score(const AttentionSizes* sizes, INPUT bias, Site query, int key, int keys, float product) {
  const int back = query.position - key;
  if (query.position >= sizes->queries || key >= keys || (sizes->is_causal && back < 0) ||
      (sizes->window > 0 && max(back, -back) >= sizes->window))
    return MINUS_INFINITY;
  return product * sizes->scale + (bias ? load(bias, offset_of(sizes->bias, query) + key) : 0);
}

FUNCTION float weight(float own_score, float shift) {
  return own_score == MINUS_INFINITY ? 0 : exp(own_score - shift);
}

#define PARAMETERS INPUT q, INPUT k, INPUT v, INPUT bias, GLOBAL const int *lengths, AttentionSizes sizes

#if !BACKWARD

KERNEL attention(PARAMETERS, GLOBAL u8* o, GLOBAL float* lse, s64 first_block) {
  SHARED float k_tile[TILE * KEY_DEPTH], v_tile[TILE * VALUE_DEPTH];
  const Site own = own_site(first_block, sizes.query_heads, sizes.queries);
  const int keys = key_count(&sizes, lengths, own.batch);
  const Range range = partners(&sizes, own.position, keys, false);
  float query[KEY_DEPTH], sums[VALUE_DEPTH] = {0}, largest = MINUS_INFINITY, total = 0;
  load_row(query, KEY_DEPTH, q, sizes.q, own, own.position < sizes.queries);
  for (int first = range.first; first < range.end; first += TILE) {
    const Site staged = {own.batch, own.head / (sizes.query_heads / sizes.key_heads), first};
    stage(k_tile, KEY_DEPTH, k, sizes.k, staged, keys);
    stage(v_tile, VALUE_DEPTH, v, sizes.v, staged, keys);
    SYNC_BLOCK();
    float scores[TILE];
    dot_with_tile(scores, query, KEY_DEPTH, k_tile);
    const float before = largest;
    for (int t = 0; t < TILE; ++t) {
      scores[t] = score(&sizes, bias, own, first + t, keys, scores[t]);
      largest = fmax(largest, scores[t]);
    }
    float added = 0;
    for (int t = 0; t < TILE; ++t) added += scores[t] = weight(scores[t], largest);
    const float kept = weight(before, largest);
    total = total * kept + added;
    add_tile(sums, kept, scores, VALUE_DEPTH, v_tile);
    SYNC_BLOCK();
  }
  if (own.position >= sizes.queries) return;
  store_row(sums, total == 0 ? 0 : 1 / total, VALUE_DEPTH, o, sizes.o, own);
  if (lse) lse[row_index(&sizes, own)] = largest + log(total);
}

#else

// Also leaves `deltas`, each row's dot product of O and its gradient, for the next kernel.
KERNEL attention_queries(PARAMETERS, INPUT o, GLOBAL const float* lse, INPUT d_o, GLOBAL float* deltas,
                         GLOBAL u8* d_q, s64 first_block) {
  SHARED float k_tile[TILE * KEY_DEPTH], v_tile[TILE * VALUE_DEPTH];
  const Site own = own_site(first_block, sizes.query_heads, sizes.queries);
  const bool is_inside = own.position < sizes.queries;
  const int keys = key_count(&sizes, lengths, own.batch);
  const Range range = partners(&sizes, own.position, keys, false);
  const float shift = is_inside ? lse[row_index(&sizes, own)] : 0;
  float query[KEY_DEPTH], given[VALUE_DEPTH], sums[KEY_DEPTH] = {0}, delta = 0;
  load_row(query, KEY_DEPTH, q, sizes.q, own, is_inside);
  load_row(given, VALUE_DEPTH, d_o, sizes.d_o, own, is_inside);
  for (int c = 0; is_inside && c < VALUE_DEPTH; ++c)
    delta += given[c] * load(o, offset_of(sizes.o, own) + c * sizes.o.channel);
  for (int first = range.first; first < range.end; first += TILE) {
    const Site staged = {own.batch, own.head / (sizes.query_heads / sizes.key_heads), first};
    stage(k_tile, KEY_DEPTH, k, sizes.k, staged, keys);
    stage(v_tile, VALUE_DEPTH, v, sizes.v, staged, keys);
    SYNC_BLOCK();
    float scores[TILE], slopes[TILE];
    dot_with_tile(scores, query, KEY_DEPTH, k_tile);
    dot_with_tile(slopes, given, VALUE_DEPTH, v_tile);
    for (int t = 0; t < TILE; ++t)
      slopes[t] = weight(score(&sizes, bias, own, first + t, keys, scores[t]), shift) * (slopes[t] - delta);
    add_tile(sums, 1, slopes, KEY_DEPTH, k_tile);
    SYNC_BLOCK();
  }
  if (!is_inside) return;
  deltas[row_index(&sizes, own)] = delta;
  store_row(sums, sizes.scale, KEY_DEPTH, d_q, sizes.d_q, own);
}

KERNEL attention_keys(PARAMETERS, GLOBAL const float* lse, INPUT d_o, GLOBAL const float* deltas,
                      GLOBAL u8* d_k, GLOBAL u8* d_v, s64 first_block) {
  SHARED float q_tile[TILE * KEY_DEPTH], given_tile[TILE * VALUE_DEPTH];
  const Site own = own_site(first_block, sizes.key_heads, sizes.keys);
  const int keys = key_count(&sizes, lengths, own.batch), group = sizes.query_heads / sizes.key_heads;
  const Range range = partners(&sizes, own.position, sizes.queries, true);
  float key[KEY_DEPTH], value[VALUE_DEPTH], key_sums[KEY_DEPTH] = {0}, value_sums[VALUE_DEPTH] = {0};
  load_row(key, KEY_DEPTH, k, sizes.k, own, own.position < keys);
  load_row(value, VALUE_DEPTH, v, sizes.v, own, own.position < keys);
  const s64 tiles = max(0, range.end - range.first + TILE - 1) / TILE;
  for (s64 step = 0; step < group * tiles; ++step) {
    const Site staged = {own.batch, own.head * group + (int)(step / tiles),
                         range.first + (int)(step % tiles) * TILE};
    stage(q_tile, KEY_DEPTH, q, sizes.q, staged, sizes.queries);
    stage(given_tile, VALUE_DEPTH, d_o, sizes.d_o, staged, sizes.queries);
    SYNC_BLOCK();
    float weights[TILE], slopes[TILE];
    dot_with_tile(weights, key, KEY_DEPTH, q_tile);
    dot_with_tile(slopes, value, VALUE_DEPTH, given_tile);
    for (int t = 0; t < TILE; ++t) {
      const Site query = {staged.batch, staged.head, staged.position + t};
      const s64 row = row_index(&sizes, query.position < sizes.queries ? query : staged);
      weights[t] = weight(score(&sizes, bias, query, own.position, keys, weights[t]), lse[row]);
      slopes[t] = weights[t] * (slopes[t] - deltas[row]);
    }
    add_tile(value_sums, 1, weights, VALUE_DEPTH, given_tile);
    add_tile(key_sums, 1, slopes, KEY_DEPTH, q_tile);
    SYNC_BLOCK();
  }
  if (own.position >= sizes.keys) return;
  store_row(key_sums, sizes.scale, KEY_DEPTH, d_k, sizes.d_k, own);
  store_row(value_sums, 1, VALUE_DEPTH, d_v, sizes.d_v, own);
}

#endif
