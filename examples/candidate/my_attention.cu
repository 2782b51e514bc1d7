// A template for your own CUDA attention: the forward pass in f32, f16 and bf16, with a warp for each query.
//
//   warpsmith bench --candidate my_attention.cu -- attention -t bf16 -layout bshd -num_heads_q 8 \
//       -num_heads_kv 8 -seq_len_q 1024 -seq_len_k 1024 -head_dim_qk 64 -head_dim_v 64
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <warpsmith/candidate.h>

#include <cmath>
#include <cstring>

#ifndef WARPS
#define WARPS 4
#endif

constexpr int lanes = 32, most_channels = 256;

static __device__ int64_t offset(const warpsmith_strides& strides, int64_t head, int64_t position) {
  return blockIdx.z * strides.batch + head * strides.head + position * strides.position;
}

template <typename T>
__global__ void my_attention(warpsmith_attention a, const T* q, const T* k, const T* v, const T* bias,
                             const int* lengths, T* o, float* lse) {
  const int64_t query = int64_t{blockIdx.x} * WARPS + threadIdx.y, head = blockIdx.y;
  const int64_t key_head = head / (a.query_heads / a.key_heads);
  if (query >= a.queries) return;
  const int64_t first = a.window > 0 && query >= a.window ? query - a.window + 1 : 0;
  int64_t end = a.has_lengths ? lengths[blockIdx.z] : a.keys;
  const int64_t reach = a.is_causal ? 1 : a.window;
  if (reach > 0 && query + reach < end) end = query + reach;

  // Each lane has every 32nd channel. The sums so far are scaled down whenever a higher score turns up.
  float sums[most_channels / lanes] = {}, highest = -INFINITY, total = 0;
  for (int64_t key = first; key < end; ++key) {
    float score = 0;
    for (int c = threadIdx.x; c < a.key_depth; c += lanes) {
      score += float(q[offset(a.q, head, query) + c * a.q.channel]) *
               float(k[offset(a.k, key_head, key) + c * a.k.channel]);
    }
    for (int step = lanes / 2; step > 0; step /= 2) score += __shfl_xor_sync(~0u, score, step);
    score *= a.scale;
    if (a.has_bias) score += float(bias[offset(a.bias, head, query) + key]);
    if (score == -INFINITY) continue;
    const float higher = fmaxf(highest, score);
    const float kept = expf(highest - higher), weight = expf(score - higher);
    highest = higher;
    total = total * kept + weight;
#pragma unroll
    for (int i = 0; i < most_channels / lanes; ++i) {
      const int c = i * lanes + threadIdx.x;
      if (c < a.value_depth)
        sums[i] = sums[i] * kept + weight * float(v[offset(a.v, key_head, key) + c * a.v.channel]);
    }
  }

  // A query that sees no key gets zeros.
#pragma unroll
  for (int i = 0; i < most_channels / lanes; ++i) {
    const int c = i * lanes + threadIdx.x;
    if (c < a.value_depth)
      o[offset(a.o, head, query) + c * a.o.channel] = T(total == 0 ? 0 : sums[i] / total);
  }
  if (a.returns_lse && threadIdx.x == 0)
    lse[(blockIdx.z * a.query_heads + head) * a.queries + query] = highest + logf(total);
}

template <typename T>
static void launch(const warpsmith_call& call) {
  const warpsmith_attention& a = *call.attention;
  const auto tensor = [&](int place) { return static_cast<T*>(call.tensors[place]); };
  const dim3 grid((a.queries + WARPS - 1) / WARPS, a.query_heads, a.batch);
  my_attention<T><<<grid, dim3(lanes, WARPS), 0, static_cast<cudaStream_t>(call.stream)>>>(
      a, tensor(WARPSMITH_Q), tensor(WARPSMITH_K), tensor(WARPSMITH_V), tensor(WARPSMITH_BIAS),
      static_cast<const int*>(call.tensors[WARPSMITH_LENGTHS]), tensor(WARPSMITH_O),
      static_cast<float*>(call.tensors[WARPSMITH_LSE]));
}

static const char* obstacle(const warpsmith_call& call) {
  const warpsmith_attention& a = *call.attention;
  if (std::strncmp(call.device, "cuda", 4) != 0) return "it needs a CUDA device";
  if (a.is_backward) return "it has only the forward pass";
  if (a.value_depth > most_channels) return "its heads have at most 256 channels";
  if (a.query_heads > 65535 || a.batch > 65535) return "the grid would be too large";
  return nullptr;
}

extern "C" int warpsmith_attention_candidate(warpsmith_call* call) {
  if (call->is_query) {
    call->message = obstacle(*call);
    return call->message == nullptr ? WARPSMITH_OK : WARPSMITH_UNSUPPORTED;
  }
  if (call->attention->type == WARPSMITH_F32) launch<float>(*call);
  if (call->attention->type == WARPSMITH_F16) launch<__half>(*call);
  if (call->attention->type == WARPSMITH_BF16) launch<__nv_bfloat16>(*call);
  const cudaError_t status = cudaGetLastError();
  call->message = cudaGetErrorString(status);
  return status == cudaSuccess ? WARPSMITH_OK : WARPSMITH_FAILED;
}
