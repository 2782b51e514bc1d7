// Attention's right results in f64, with the room that each may be off by. A block takes a tile of a result's
// rows at a time. docs/reference/attention.md explains the bound.
#include "measure/attention_data.h"
#include "measure/attention_tiles.h"

#define ROUNDING 0x1p-24
#define DOUBLES GLOBAL const double*
#define RESULT(name) GLOBAL double *name, GLOBAL double *name##_rooms

/// A value, and how far a kernel's may be from it.
typedef struct {
  double value, room;
} Bounded;

/// A tile of the queries that share one head of K and V, or of that head's keys.
typedef struct {
  s64 batch, key_head;
  int group;   // The query heads for each head of K and V.
  int length;  // The keys of this sequence.
  int first;   // The tile's first row.
  bool has_keys;
} Job;

FUNCTION int tiles_of_head(const AttentionSizes* s, bool has_keys) {
  return ((has_keys ? s->keys : s->query_heads / s->key_heads * s->queries) + TILE - 1) / TILE;
}

#define FOR_EACH_JOB(index, s, has_keys)                                                                \
  for (s64 index = BLOCK_INDEX; index < (s64)(s).batch * (s).key_heads * tiles_of_head(&(s), has_keys); \
       index += GRID_BLOCKS)

FUNCTION Job job_at(const AttentionSizes* s, DOUBLES lengths, s64 index, bool has_keys) {
  const s64 head = index / tiles_of_head(s, has_keys), batch = head / s->key_heads;
  const Job job = {batch,
                   head - batch * s->key_heads,
                   s->query_heads / s->key_heads,
                   lengths ? (int)lengths[batch] : s->keys,
                   (int)(index - head * tiles_of_head(s, has_keys)) * TILE,
                   has_keys};
  return job;
}

FUNCTION Rows query_rows(const AttentionSizes* s, Job job, HeadStrides at, int depth) {
  const Rows rows = {job.batch * at.batch + job.key_head * job.group * at.head,
                     at.head,
                     at.position,
                     at.channel,
                     job.group,
                     job.group * s->queries,
                     depth};
  return rows;
}

/// They end with the sequence, since what lies beyond may be NaNs.
FUNCTION Rows key_rows(Job job, HeadStrides at, int depth) {
  const Rows rows = {
      job.batch * at.batch + job.key_head * at.head, 0, at.position, at.channel, 1, job.length, depth};
  return rows;
}

/// Of a tensor with one number for each query, as the log-sum-exp is.
FUNCTION Rows statistic_rows(const AttentionSizes* s, Job job) {
  const HeadStrides at = {(s64)s->query_heads * s->queries, s->queries, 1, 1};
  return query_rows(s, job, at, 1);
}

typedef struct {
  int first, end;
} Span;

/// The rows of keys for a tile of queries, or of queries for a tile of keys, outside which a mask hides all.
FUNCTION Span partners_of(const AttentionSizes* s, Job job) {
  const int heads = job.has_keys ? 1 : job.group;
  const int lowest = job.first / heads, highest = (job.first + TILE - 1) / heads;
  Span span = {0, !job.has_keys ? job.length : lowest < job.length ? s->queries : 0};
  if (s->window > 0) {
    span.first = max(0, lowest - s->window + 1);
    span.end = min(span.end, highest + s->window);
  }
  if (s->is_causal && job.has_keys) span.first = lowest;
  if (s->is_causal && !job.has_keys) span.end = min(span.end, highest + 1);
  if (job.has_keys) {
    span.first = min(span.first, span.end) * job.group;
    span.end *= job.group;
  }
  return span;
}

/// What is added to the score of a row of queries and a key: minus infinity if the pair is hidden.
FUNCTION double bias_of(const AttentionSizes* s, Job job, DOUBLES bias, int row, int key) {
  const int query = row / job.group;
  if (query >= s->queries || key >= job.length || (s->is_causal && key > query)) return -infinity();
  if (s->window > 0 && (key <= query - s->window || key >= query + s->window)) return -infinity();
  return bias ? bias[row_start(query_rows(s, job, s->bias, s->keys), row) + key] : 0;
}

/// What a dot product in f32 may lose in any order of summation, of the sum of its terms' magnitudes.
FUNCTION double dot_error(int depth) { return (depth + 8) * ROUNDING; }

FUNCTION Bounded score_of(const AttentionSizes* s, double product, double magnitude, int depth,
                          double added) {
  const Bounded score = {product * s->scale + added,
                         magnitude * dot_error(depth) * s->scale + 4 * ROUNDING * fabs(added)};
  return score;
}

/// The relative error of an exponential, which magnifies that of its argument.
FUNCTION double weight_error(Bounded score, double shift) {
  return score.room + ROUNDING * (8 + 4 * (fabs(score.value) + fabs(shift)));
}

/// What a long sum in f32 may lose, of the sum of its terms' magnitudes.
FUNCTION double summing_error(double terms) { return ROUNDING * (16 + 2 * sqrt(terms)); }

/// The sum, or the greatest, of what the threads that share a row have of it.
FUNCTION double across_row(SHARED_POINTER Stage* stage, double own, bool is_maximum) {
  stage->left[THREAD_INDEX] = own;
  SYNC_TILE();
  double all = 0;
  for (int i = 0; i < SIDE; ++i) {
    const double part = stage->left[ROW(0) * SIDE + i];
    all = is_maximum ? fmax(all, part) : all + part;
  }
  SYNC_TILE();
  return all;
}

/// `narrowing` is the relative error of a weight in the inputs' type, and `least` is the absolute one. With
/// `has_spoilt_heads`, any result passes in those. If `is_uniform`, a row's weights are all equal, and so
/// have one error between them.
#define PARAMETERS                                                                                        \
  AttentionSizes s, int key_depth, int value_depth, double narrowing, double least, int has_spoilt_heads, \
      int is_uniform, DOUBLES q, DOUBLES k, DOUBLES v, DOUBLES bias, DOUBLES lengths

KERNEL forward(PARAMETERS, RESULT(o), RESULT(lse)) {
  SHARED Stage stage;
  FOR_EACH_JOB(index, s, false) {
    const Job job = job_at(&s, lengths, index, false);
    const Result result = {o, o_rooms, query_rows(&s, job, s.o, value_depth), job.first};
    start_result(result, 0);
    double totals[EACH] = {0}, errors[EACH] = {0};
    int counts[EACH] = {0};
    const Span keys = partners_of(&s, job);
    for (int key = keys.first; key < keys.end; key += TILE) {
      Tile tile;
      dot_products(&tile, &stage, q, query_rows(&s, job, s.q, key_depth), job.first, k,
                   key_rows(job, s.k, key_depth), key);
      FOR_OWN(i) FOR_OWN(j) {
        const double added = bias_of(&s, job, bias, job.first + ROW(i), key + COLUMN(j));
        double weight = 0;
        if (added != -infinity()) {
          const Bounded score = score_of(&s, tile.values[i][j], tile.rooms[i][j], key_depth, added);
          // The test data's scores are far too small to overflow an exponential in f64.
          weight = exp(score.value);
          totals[i] += weight;
          errors[i] = fmax(errors[i], weight_error(score, score.value));
          ++counts[i];
        }
        tile.values[i][j] = tile.rooms[i][j] = weight;
      }
      add_product(result, &stage, &tile, v, key_rows(job, s.v, value_depth), key);
    }

    const double unknown = has_spoilt_heads && is_spoilt(&s, job.batch, job.key_head) ? infinity() : 0;
    FOR_OWN(i) {
      const double total = across_row(&stage, totals[i], false), count = across_row(&stage, counts[i], false);
      const double error = across_row(&stage, errors[i], true) + summing_error(count);
      FOR_OWN_ELEMENTS(at, result, i) {
        const double value = count > 0 ? o[at] / total : 0, size = o_rooms[at] / total;
        const double room = is_uniform ? narrowing * fabs(value) : narrowing * size + least * count;
        o[at] = value;
        o_rooms[at] = unknown > 0 || count == 0 ? unknown : room + 2 * error * size;
      }
      const Result statistics = {lse, lse_rooms, statistic_rows(&s, job), job.first};
      FOR_OWN_ELEMENTS(at, statistics, i) {
        lse[at] = log(total);
        lse_rooms[at] =
            unknown > 0 || count == 0 ? unknown : error + narrowing / 2 + 4 * ROUNDING * fabs(lse[at]);
      }
    }
  }
}

/// The dot product of each query's O with its gradient.
KERNEL find_deltas(GLOBAL Bounded* deltas, AttentionSizes s, int depth, DOUBLES o, DOUBLES d_o) {
  FOR_EACH(row, (s64)s.batch * s.query_heads * s.queries) {
    const s64 query = row % s.queries, head = row / s.queries % s.query_heads,
              batch = row / s.queries / s.query_heads;
    Bounded sum = {0, 0};
    for (int c = 0; c < depth; ++c) {
      const double term =
          o[batch * s.o.batch + head * s.o.head + query * s.o.position + c * s.o.channel] *
          d_o[batch * s.d_o.batch + head * s.d_o.head + query * s.d_o.position + c * s.d_o.channel];
      sum.value += term;
      sum.room += fabs(term) * dot_error(depth);
    }
    deltas[row] = sum;
  }
}

/// The dot products of a job's rows with those from `partner` on, where one side is `of_queries` and the
/// other `of_keys`.
FUNCTION void pair_products(Tile* tile, SHARED_POINTER Stage* stage, Job job, int partner, DOUBLES of_queries,
                            Rows queries, DOUBLES of_keys, Rows keys) {
  dot_products(tile, stage, job.has_keys ? of_keys : of_queries, job.has_keys ? keys : queries, job.first,
               job.has_keys ? of_queries : of_keys, job.has_keys ? queries : keys, partner);
}

/// Computes the gradient of Q, K or V, as `which` is 0, 1 or 2. `at` has its strides.
KERNEL backward(PARAMETERS, DOUBLES lse, DOUBLES d_o, GLOBAL const Bounded* deltas, int which, HeadStrides at,
                RESULT(gradient)) {
  SHARED Stage stage;
  const bool has_keys = which > 0, is_of_values = which == 2;
  FOR_EACH_JOB(index, s, has_keys) {
    const Job job = job_at(&s, lengths, index, has_keys);
    const Rows q_rows = query_rows(&s, job, s.q, key_depth), k_rows = key_rows(job, s.k, key_depth);
    const Rows d_o_rows = query_rows(&s, job, s.d_o, value_depth);
    const int depth = is_of_values ? value_depth : key_depth;
    Result result = {gradient, gradient_rooms,
                     has_keys ? key_rows(job, at, depth) : query_rows(&s, job, at, depth), job.first};
    // The keys beyond a sequence's length have gradients too, which are zero.
    if (has_keys) result.rows.count = s.keys;
    const bool is_unknown = has_spoilt_heads && is_spoilt(&s, job.batch, job.key_head);
    start_result(result, is_unknown ? infinity() : 0);
    if (is_unknown) continue;

    const double common_error = narrowing + summing_error(has_keys ? q_rows.count : s.keys);
    const Span partners = partners_of(&s, job);
    for (int partner = partners.first; partner < partners.end; partner += TILE) {
      Tile tile, through;
      pair_products(&tile, &stage, job, partner, q, q_rows, k, k_rows);
      if (is_of_values) {
        clear(&through);
      } else {
        pair_products(&through, &stage, job, partner, d_o, d_o_rows, v, key_rows(job, s.v, value_depth));
      }
      FOR_OWN(i) FOR_OWN(j) {
        const int row = has_keys ? partner + COLUMN(j) : job.first + ROW(i);
        const double added = bias_of(&s, job, bias, row, has_keys ? job.first + ROW(i) : partner + COLUMN(j));
        Bounded factor = {0, 0};
        if (added != -infinity()) {
          const s64 place = row_start(statistic_rows(&s, job), row);
          const Bounded score = score_of(&s, tile.values[i][j], tile.rooms[i][j], key_depth, added);
          const double weight = exp(score.value - lse[place]);
          const double error = weight_error(score, lse[place]) + common_error;
          // The gradient of the pair's dot product.
          const double slope = s.scale * weight * (through.values[i][j] - deltas[place].value);
          const double lost = through.rooms[i][j] * dot_error(value_depth) + deltas[place].room;
          factor.value = is_of_values ? weight : slope;
          factor.room = is_of_values ? weight * error + least
                                     : fabs(slope) * error + s.scale * weight * lost + least * (1 + s.scale);
        }
        tile.values[i][j] = factor.value;
        tile.rooms[i][j] = factor.room;
      }
      add_product(result, &stage, &tile,
                  is_of_values ? d_o
                  : has_keys   ? q
                               : k,
                  is_of_values ? d_o_rows
                  : has_keys   ? q_rows
                               : k_rows,
                  partner);
    }
  }
}
