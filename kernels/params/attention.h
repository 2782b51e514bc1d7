// What attention's kernels and its reference are told about a problem. Valid as C++, CUDA and OpenCL C.
#pragma once

// In elements.
typedef struct {
  long batch, head, position, channel;
} HeadStrides;

// The bias's channels are the keys.
typedef struct {
  HeadStrides q, k, v, bias, o, d_o, d_q, d_k, d_v;
  int batch, query_heads, key_heads, queries, keys, is_causal, window;
  float scale;
} AttentionSizes;
