// What attention's kernels and its reference are told about a problem. Valid as C++, CUDA and OpenCL C.
#pragma once

// In elements.
typedef struct {
  long batch, head, position, channel;
} HeadStrides;

// A gradient is laid out as the tensor that it is the gradient of.
typedef struct {
  HeadStrides q, k, v, o;
  int batch, query_heads, key_heads, queries, keys, is_causal, window;
  float scale;
} AttentionSizes;
