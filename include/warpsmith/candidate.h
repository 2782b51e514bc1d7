// The entry point of your own kernel for `warpsmith bench --candidate`. docs/reference/candidates.md is the
// manual. This header is C, C++, CUDA and OpenCL C. Later versions only add fields at the end of its structs.
#ifndef WARPSMITH_CANDIDATE_H
#define WARPSMITH_CANDIDATE_H

#ifdef __OPENCL_VERSION__
typedef long warpsmith_int;
#else
#include <stdint.h>
typedef int64_t warpsmith_int;
#endif

// NOLINTBEGIN(readability-identifier-naming)

// tf32 is stored as f32. fp8 is E4M3, and bf8 is E5M2.
enum {
  WARPSMITH_F32 = 1,
  WARPSMITH_TF32,
  WARPSMITH_F16,
  WARPSMITH_BF16,
  WARPSMITH_FP8,
  WARPSMITH_BF8,
  WARPSMITH_I8,
  WARPSMITH_I32
};

enum { WARPSMITH_OK, WARPSMITH_UNSUPPORTED, WARPSMITH_FAILED };

// D = alpha * op(A) * op(B) + beta * C, row-major. Element (i, r, c) of A as it is stored lies at
// i * stride_a + r * lda + c, and likewise for the others.
typedef struct {
  warpsmith_int batch, m, n, k;
  warpsmith_int lda, ldb, ldc, ldd;
  warpsmith_int stride_a, stride_b, stride_c, stride_d;
  int a_type, b_type, out_type;  // The last is C's and D's.
  int trans_a;                   // A is stored K x M.
  int trans_b;                   // B is stored N x K.
  float alpha, beta;             // C is null where beta is 0.
  int reserved;
} warpsmith_gemm;

// In elements. The bias's channels are the keys.
typedef struct {
  warpsmith_int batch, head, position, channel;
} warpsmith_strides;

// O = softmax(scale * Q K' + bias) V, or its gradients. docs/reference/attention.md defines each field.
typedef struct {
  warpsmith_int batch, query_heads, key_heads, queries, keys;
  warpsmith_int key_depth, value_depth;  // The channels of a head: of Q and K, and of V and O.
  warpsmith_int window;                  // 0 for none.
  warpsmith_strides q, k, v, bias, o, grad_o, grad_q, grad_k, grad_v;
  int type;  // Of every tensor but the lengths, which are i32, and the log-sum-exp, which is dense f32.
  int is_causal, has_bias, has_lengths, returns_lse, is_backward;
  float scale;
  int reserved;
} warpsmith_attention;

// The places of attention's tensors. One that the problem does not use is null.
enum {
  WARPSMITH_Q,
  WARPSMITH_K,
  WARPSMITH_V,
  WARPSMITH_BIAS,
  WARPSMITH_LENGTHS,
  WARPSMITH_O,
  WARPSMITH_LSE,
  WARPSMITH_GRAD_O,
  WARPSMITH_GRAD_Q,
  WARPSMITH_GRAD_K,
  WARPSMITH_GRAD_V
};

#ifndef __OPENCL_VERSION__

typedef struct {
  // Set for the first call on each problem, which has no memory and is not timed. It answers whether the
  // problem is supported and how much workspace it needs.
  int is_query;
  const char* device;   // "cuda:0"; or "cpu", where the pointers are the host's and the call does the work.
  const char* problem;  // The canonical line.
  const warpsmith_gemm* gemm;
  const void* a;
  const void* b;
  const void* c;
  void* d;
  void* workspace;                       // It has no initial value.
  warpsmith_int workspace_bytes;         // The query sets this.
  void* stream;                          // The cudaStream_t that all work must go to.
  const char* message;                   // Set this to the reason for any answer but WARPSMITH_OK.
  void* const* tensors;                  // All of the problem's, in order: a, b, c and d for a GEMM.
  const warpsmith_attention* attention;  // For attention this is set, and gemm, a, b, c and d are null.
} warpsmith_call;

#ifdef __cplusplus
extern "C" {
#endif
// Define either or both. The first gets only GEMMs, and the second only attention.
__attribute__((visibility("default"))) int warpsmith_candidate(warpsmith_call* call);
__attribute__((visibility("default"))) int warpsmith_attention_candidate(warpsmith_call* call);
#ifdef __cplusplus
}
#endif

#endif

// An OpenCL source has no host code, so its entry point is a kernel that runs once for each problem, on one
// work-item, and says what to launch:
//
//   __kernel void warpsmith_candidate(warpsmith_gemm gemm, __global warpsmith_plan* plan)
//
// Each kernel that it names takes (warpsmith_gemm gemm, a, b, c, d, workspace), the last five __global. For
// attention the entry point is
//
//   __kernel void warpsmith_attention_candidate(warpsmith_attention attention, __global warpsmith_plan* plan)
//
// and each kernel takes that struct, the eleven tensors and the workspace.

enum { WARPSMITH_MAX_LAUNCHES = 8, WARPSMITH_TEXT_BYTES = 256 };

typedef struct {
  char name[WARPSMITH_TEXT_BYTES];
  warpsmith_int groups[3];
  warpsmith_int group_size[3];
} warpsmith_launch;

typedef struct {
  warpsmith_int workspace_bytes;
  int status;
  int launch_count;
  char message[WARPSMITH_TEXT_BYTES];
  warpsmith_launch launches[WARPSMITH_MAX_LAUNCHES];
} warpsmith_plan;

// NOLINTEND(readability-identifier-naming)

#ifdef __OPENCL_VERSION__

static inline void warpsmith_copy_text(__global char* to, __constant char* from) {
  int length = 0;
  for (; length < WARPSMITH_TEXT_BYTES - 1 && from[length] != 0; ++length) to[length] = from[length];
  to[length] = 0;
}

static inline void warpsmith_unsupported(__global warpsmith_plan* plan, __constant char* reason) {
  plan->status = WARPSMITH_UNSUPPORTED;
  warpsmith_copy_text(plan->message, reason);
}

// Launches run in the order in which they are added.
static inline void warpsmith_add_launch(__global warpsmith_plan* plan, __constant char* name, long3 groups,
                                        long3 group_size) {
  const int index = plan->launch_count++;
  if (index >= WARPSMITH_MAX_LAUNCHES) return;
  warpsmith_copy_text(plan->launches[index].name, name);
  vstore3(groups, 0, plan->launches[index].groups);
  vstore3(group_size, 0, plan->launches[index].group_size);
}

#endif
#endif
