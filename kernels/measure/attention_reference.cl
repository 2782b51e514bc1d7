// Attention's test data, and its right results in f64 with the room that each may be off by. The host defines
// KEY_DEPTH and VALUE_DEPTH. docs/reference/attention.md explains the bound.
#include "measure/patterns.h"
#include "measure/sweep.h"
#include "params/attention.h"

#define ROUNDING 0x1p-24
#define DOUBLES GLOBAL const double*
#define RESULT(name) GLOBAL double *name, GLOBAL double *name##_rooms

/// Where lengths vary, the first sequence has all but one key and the third has none.
FUNCTION int length_of(const AttentionSizes* s, s64 batch, int lengths_vary) {
  if (!lengths_vary) return s->keys;
  return batch == 0 ? s->keys - 1 : batch == 2 ? 0 : (int)(mix_bits(batch) % (s->keys + 1));
}

/// The non-finite pattern has nothing but NaNs in the keys and values of every third head.
FUNCTION bool is_spoilt(const AttentionSizes* s, s64 batch, s64 key_head) {
  return (batch * s->key_heads + key_head) % 3 == 1;
}

/// Of a tensor with `heads`, `positions` and `depth`. With a `range` of 0 it is sparse: each position has a 1
/// or a -1 in one channel. `hides` puts NaNs where no result may depend on them.
KERNEL fill_heads(GLOBAL u8* data, Tensor type, HeadStrides at, AttentionSizes s, s64 heads, s64 positions,
                  s64 depth, u64 seed, double range, int hides, int lengths_vary) {
  FOR_EACH(index, s.batch * heads * positions * depth) {
    const s64 line = index / depth, c = index - line * depth, position = line % positions;
    const s64 head = line / positions % heads, batch = line / positions / heads;
    const double uniform = (double)(mix_bits(seed + index) >> 11) * 0x1p-52 - 1;
    const double value = range > 0 ? uniform * range : c == position % depth ? copysign(1.0, uniform) : 0;
    const bool is_hidden =
        hides && (is_spoilt(&s, batch, head) || position >= length_of(&s, batch, lengths_vary));
    store_bits(&type, data, batch * at.batch + head * at.head + position * at.position + c * at.channel,
               is_hidden ? ~0u : encode(&type, nearest(&type, value)));
  }
}

FUNCTION u32 bits_of(const Tensor* type, double value) {
  const u32 minus_infinity = ~0u << type->fraction_bits;
  return is_finite(value) ? encode(type, nearest(type, value)) : value < 0 ? minus_infinity : ~0u;
}

/// A mask hides a quarter of the pairs, and all of every seventh row.
KERNEL fill_bias(GLOBAL u8* data, Tensor type, s64 keys, int is_mask) {
  FOR_EACH(index, type.columns) {
    const u64 bits = mix_bits(index + 0x5bd1e995);
    const double value = (double)(bits >> 11) * 0x1p-51 - 2;
    store_bits(&type, data, index,
               bits_of(&type, !is_mask                                 ? value
                              : bits % 4 == 0 || index / keys % 7 == 5 ? -infinity()
                                                                       : 0));
  }
}

KERNEL fill_lengths(GLOBAL int* lengths, AttentionSizes s, int lengths_vary) {
  FOR_EACH(batch, s.batch) lengths[batch] = length_of(&s, batch, lengths_vary);
}

KERNEL widen(GLOBAL double* values, GLOBAL const u8* data, Tensor type) {
  FOR_EACH(index, type.columns) values[index] = decode(&type, load_bits(&type, data, index));
}

KERNEL narrow(GLOBAL u8* data, Tensor type, DOUBLES values) {
  FOR_EACH(index, type.columns) store_bits(&type, data, index, bits_of(&type, values[index]));
}

typedef struct {
  AttentionSizes s;
  DOUBLES q;
  DOUBLES k;
  DOUBLES v;
  DOUBLES bias;
  DOUBLES lengths;
} Inputs;

/// A query and a key, and where their rows start.
typedef struct {
  s64 batch, row, query, key;
  s64 q, k, v, bias, o, d_o, d_q, d_k, d_v;
} Pair;

/// A value, and how far a kernel's may be from it.
typedef struct {
  double value, room;
} Bounded;

FUNCTION Pair pair_of(const AttentionSizes* s, s64 batch, s64 head, s64 query, s64 key) {
  const s64 key_head = head * s->key_heads / s->query_heads;
#define ROW(tensor, own_head, own_position) \
  (batch * s->tensor.batch + (own_head) * s->tensor.head + (own_position) * s->tensor.position)
  const Pair pair = {batch,
                     (batch * s->query_heads + head) * s->queries + query,
                     query,
                     key,
                     ROW(q, head, query),
                     ROW(k, key_head, key),
                     ROW(v, key_head, key),
                     ROW(bias, head, query) + key,
                     ROW(o, head, query),
                     ROW(d_o, head, query),
                     ROW(d_q, head, query),
                     ROW(d_k, key_head, key),
                     ROW(d_v, key_head, key)};
  return pair;
}

FUNCTION bool is_visible(const Inputs* in, Pair pair) {
  const AttentionSizes* s = &in->s;
  if (in->lengths && pair.key >= in->lengths[pair.batch]) return false;
  if (s->is_causal && pair.key > pair.query) return false;
  if (s->window > 0 && (pair.key <= pair.query - s->window || pair.key >= pair.query + s->window))
    return false;
  return !in->bias || in->bias[pair.bias] != -infinity();
}

/// The room allows for any order of summation in f32.
FUNCTION Bounded dot_product(DOUBLES a, s64 a_stride, DOUBLES b, s64 b_stride, int depth) {
  Bounded sum = {0, 0};
  for (int c = 0; c < depth; ++c) {
    const double term = a[c * a_stride] * b[c * b_stride];
    sum.value += term;
    sum.room += fabs(term);
  }
  sum.room *= (depth + 8) * ROUNDING;
  return sum;
}

FUNCTION Bounded score_of(const Inputs* in, Pair pair) {
  const Bounded product =
      dot_product(in->q + pair.q, in->s.q.channel, in->k + pair.k, in->s.k.channel, KEY_DEPTH);
  const double added = in->bias ? in->bias[pair.bias] : 0;
  const Bounded score = {product.value * in->s.scale + added,
                         product.room * in->s.scale + 4 * ROUNDING * fabs(added)};
  return score;
}

/// The relative error of an exponential, which magnifies that of its argument.
FUNCTION double weight_error(Bounded score, double shift) {
  return score.room + ROUNDING * (8 + 4 * (fabs(score.value) + fabs(shift)));
}

/// What a long sum in f32 may lose, of the sum of its terms' magnitudes.
FUNCTION double summing_error(s64 terms) { return ROUNDING * (16 + 2 * sqrt((double)terms)); }

/// `narrowing` is the relative error of a weight in the inputs' type, and `least` is the absolute one. With
/// `has_spoilt_heads`, any result passes in those. If `is_uniform`, a row's weights are all equal, and so
/// have one error between them.
#define PARAMETERS                                                                                   \
  AttentionSizes s, double narrowing, double least, int has_spoilt_heads, int is_uniform, DOUBLES q, \
      DOUBLES k, DOUBLES v, DOUBLES bias, DOUBLES lengths

KERNEL forward(PARAMETERS, RESULT(o), RESULT(lse)) {
  const Inputs in = {s, q, k, v, bias, lengths};
  FOR_EACH(row, (s64)s.batch * s.query_heads * s.queries) {
    const s64 query = row % s.queries, head = row / s.queries % s.query_heads,
              batch = row / s.queries / s.query_heads;
    double sums[VALUE_DEPTH] = {0}, sizes[VALUE_DEPTH] = {0}, total = 0, error = 0;
    s64 count = 0;
    // The test data's scores are far too small to overflow an exponential in f64.
    for (s64 key = 0; key < s.keys; ++key) {
      const Pair pair = pair_of(&s, batch, head, query, key);
      if (!is_visible(&in, pair)) continue;
      const Bounded score = score_of(&in, pair);
      const double weight = exp(score.value);
      total += weight;
      error = fmax(error, weight_error(score, score.value));
      ++count;
      for (int c = 0; c < VALUE_DEPTH; ++c) {
        const double term = weight * v[pair.v + c * s.v.channel];
        sums[c] += term;
        sizes[c] += fabs(term);
      }
    }
    const double unknown =
        has_spoilt_heads && is_spoilt(&s, batch, head * s.key_heads / s.query_heads) ? infinity() : 0;
    error += summing_error(count);
    for (int c = 0; c < VALUE_DEPTH; ++c) {
      const s64 at = pair_of(&s, batch, head, query, 0).o + c * s.o.channel;
      o[at] = count > 0 ? sums[c] / total : 0;
      const double room = is_uniform ? narrowing * fabs(o[at]) : narrowing * sizes[c] / total + least * count;
      o_rooms[at] = unknown > 0 || count == 0 ? unknown : room + 2 * error * sizes[c] / total;
    }
    lse[row] = log(total);
    lse_rooms[row] =
        unknown > 0 || count == 0 ? unknown : error + narrowing / 2 + 4 * ROUNDING * fabs(lse[row]);
  }
}

typedef struct {
  DOUBLES o;
  DOUBLES lse;
  DOUBLES d_o;
} Saved;

/// A pair's probability, and the gradient of its dot product.
typedef struct {
  Bounded weight, slope;
} Gradient;

FUNCTION Gradient gradient_of(const Inputs* in, const Saved* saved, Pair pair, double narrowing, double least,
                              s64 terms) {
  const AttentionSizes* s = &in->s;
  const Bounded score = score_of(in, pair);
  DOUBLES given = saved->d_o + pair.d_o;
  const Bounded through = dot_product(given, s->d_o.channel, in->v + pair.v, s->v.channel, VALUE_DEPTH);
  const Bounded delta = dot_product(given, s->d_o.channel, saved->o + pair.o, s->o.channel, VALUE_DEPTH);
  const double weight = exp(score.value - saved->lse[pair.row]);
  const double error = weight_error(score, saved->lse[pair.row]) + narrowing + summing_error(terms);
  const double slope = s->scale * weight * (through.value - delta.value);
  const double slope_room = fabs(slope) * error + s->scale * weight * (through.room + delta.room);
  const Gradient gradient = {{weight, weight * error + least}, {slope, slope_room + least * (1 + s->scale)}};
  return gradient;
}

FUNCTION void add_row(Bounded* sums, int depth, Bounded factor, DOUBLES row, s64 stride) {
  for (int c = 0; c < depth; ++c) {
    sums[c].value += factor.value * row[c * stride];
    sums[c].room += factor.room * fabs(row[c * stride]);
  }
}

FUNCTION void write_row(RESULT(to), s64 at, s64 stride, const Bounded* sums, int depth, bool is_unknown) {
  for (int c = 0; c < depth; ++c) {
    to[at + c * stride] = sums[c].value;
    to_rooms[at + c * stride] = is_unknown ? infinity() : sums[c].room;
  }
}

KERNEL backward(PARAMETERS, DOUBLES o, DOUBLES lse, DOUBLES d_o, RESULT(d_q), RESULT(d_k), RESULT(d_v)) {
  const Inputs in = {s, q, k, v, bias, lengths};
  const Saved saved = {o, lse, d_o};
  const s64 group = s.query_heads / s.key_heads;
  FOR_EACH(row, (s64)s.batch * s.query_heads * s.queries) {
    const s64 query = row % s.queries, head = row / s.queries % s.query_heads,
              batch = row / s.queries / s.query_heads;
    Bounded sums[KEY_DEPTH] = {{0, 0}};
    for (s64 key = 0; key < s.keys; ++key) {
      const Pair pair = pair_of(&s, batch, head, query, key);
      if (!is_visible(&in, pair)) continue;
      add_row(sums, KEY_DEPTH, gradient_of(&in, &saved, pair, narrowing, least, s.keys).slope, k + pair.k,
              s.k.channel);
    }
    write_row(d_q, d_q_rooms, pair_of(&s, batch, head, query, 0).d_q, s.d_q.channel, sums, KEY_DEPTH,
              has_spoilt_heads && is_spoilt(&s, batch, head / group));
  }
  FOR_EACH(row, (s64)s.batch * s.key_heads * s.keys) {
    const s64 key = row % s.keys, key_head = row / s.keys % s.key_heads, batch = row / s.keys / s.key_heads;
    Bounded key_sums[KEY_DEPTH] = {{0, 0}}, value_sums[VALUE_DEPTH] = {{0, 0}};
    for (s64 i = 0; i < group * s.queries; ++i) {
      const Pair pair = pair_of(&s, batch, key_head * group + i / s.queries, i % s.queries, key);
      if (!is_visible(&in, pair)) continue;
      const Gradient gradient = gradient_of(&in, &saved, pair, narrowing, least, group * s.queries);
      add_row(key_sums, KEY_DEPTH, gradient.slope, q + pair.q, s.q.channel);
      add_row(value_sums, VALUE_DEPTH, gradient.weight, d_o + pair.d_o, s.d_o.channel);
    }
    const Pair own = pair_of(&s, batch, key_head * group, 0, key);
    const bool is_unknown = has_spoilt_heads && is_spoilt(&s, batch, key_head);
    write_row(d_k, d_k_rooms, own.d_k, s.d_k.channel, key_sums, KEY_DEPTH, is_unknown);
    write_row(d_v, d_v_rooms, own.d_v, s.d_v.channel, value_sums, VALUE_DEPTH, is_unknown);
  }
}
