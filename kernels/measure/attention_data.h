// Fills attention's inputs, and converts tensors to and from the f64 that its reference works in.
#pragma once

#include "measure/patterns.h"
#include "measure/sweep.h"
#include "params/attention.h"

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

/// A mask is mostly a band, which leaves whole tiles hidden and others untouched. In a few rows it hides a
/// quarter of the pairs instead, and all of every seventh row.
KERNEL fill_bias(GLOBAL u8* data, Tensor type, s64 queries, s64 pitch, int is_mask) {
  FOR_EACH(index, type.columns) {
    const u64 bits = mix_bits(index + 0x5bd1e995);
    const double value = (double)(bits >> 11) * 0x1p-51 - 2;
    const s64 query = index / pitch % queries, ahead = index % pitch - query;
    const bool is_hidden = query % 512 < 40 ? bits % 4 == 0 || query % 7 == 5 : ahead < -150 || ahead > 90;
    store_bits(&type, data, index, bits_of(&type, !is_mask ? value : is_hidden ? -infinity() : 0));
  }
}

KERNEL fill_lengths(GLOBAL int* lengths, AttentionSizes s, int lengths_vary) {
  FOR_EACH(batch, s.batch) lengths[batch] = length_of(&s, batch, lengths_vary);
}

KERNEL widen(GLOBAL double* values, GLOBAL const u8* data, Tensor type) {
  FOR_EACH(index, type.columns) values[index] = decode(&type, load_bits(&type, data, index));
}

KERNEL narrow(GLOBAL u8* data, Tensor type, GLOBAL const double* values) {
  FOR_EACH(index, type.columns) store_bits(&type, data, index, bits_of(&type, values[index]));
}
