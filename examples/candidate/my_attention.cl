// A template for your own OpenCL attention: the forward pass in f32, with one work-item for each query.
//
//   warpsmith bench --device opencl --candidate my_attention.cl -- attention -t f32 -seq_len_q 256 \
//       -seq_len_k 256 -head_dim_qk 64 -head_dim_v 64
#include <warpsmith/candidate.h>

#ifndef GROUP
#define GROUP 32
#endif

// A tensor that the problem does not use is null.
__kernel void my_attention(warpsmith_attention a, __global const float* q, __global const float* k,
                           __global const float* v, __global const float* bias, __global const int* lengths,
                           __global float* o, __global float* lse, __global const float* grad_o,
                           __global float* grad_q, __global float* grad_k, __global float* grad_v,
                           __global void* workspace) {
  const long query = get_global_id(0), head = get_global_id(1), batch = get_global_id(2);
  if (query >= a.queries) return;
  const long key_head = head / (a.query_heads / a.key_heads);
  q += batch * a.q.batch + head * a.q.head + query * a.q.position;
  k += batch * a.k.batch + key_head * a.k.head;
  v += batch * a.v.batch + key_head * a.v.head;
  o += batch * a.o.batch + head * a.o.head + query * a.o.position;
  const long bias_row = batch * a.bias.batch + head * a.bias.head + query * a.bias.position;

  long end = a.has_lengths ? lengths[batch] : a.keys;
  if (a.is_causal) end = min(end, query + 1);
  if (a.window > 0) end = min(end, query + a.window);
  for (long c = 0; c < a.value_depth; ++c) o[c * a.o.channel] = 0;

  // The sums so far are scaled down whenever a higher score turns up.
  float highest = -INFINITY, total = 0;
  for (long key = a.window > 0 ? max(0L, query - a.window + 1) : 0; key < end; ++key) {
    float score = 0;
    for (long c = 0; c < a.key_depth; ++c)
      score += q[c * a.q.channel] * k[key * a.k.position + c * a.k.channel];
    score = score * a.scale + (a.has_bias ? bias[bias_row + key] : 0);
    if (score == -INFINITY) continue;
    const float next = fmax(highest, score), kept = exp(highest - next), weight = exp(score - next);
    highest = next;
    total = total * kept + weight;
    for (long c = 0; c < a.value_depth; ++c)
      o[c * a.o.channel] = o[c * a.o.channel] * kept + weight * v[key * a.v.position + c * a.v.channel];
  }

  // A query that sees no key keeps its zeros.
  for (long c = 0; c < a.value_depth && total != 0; ++c) o[c * a.o.channel] /= total;
  if (a.returns_lse) lse[(batch * a.query_heads + head) * a.queries + query] = highest + log(total);
}

__kernel void warpsmith_attention_candidate(warpsmith_attention a, __global warpsmith_plan* plan) {
  if (a.type != WARPSMITH_F32 || a.is_backward) {
    warpsmith_unsupported(plan, "it has only the forward pass in f32");
    return;
  }
  plan->workspace_bytes = 0;
  warpsmith_add_launch(plan, "my_attention", (long3)((a.queries + GROUP - 1) / GROUP, a.query_heads, a.batch),
                       (long3)(GROUP, 1, 1));
}
