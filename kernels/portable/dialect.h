// Lets one source compile as OpenCL C, CUDA and HIP, so that what runs on a GPU is also tested on a CPU.
#pragma once

#include "params/integers.h"

#ifdef __OPENCL_VERSION__

#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif

#define KERNEL __kernel void
#define FUNCTION static inline __attribute__((always_inline))
#define GLOBAL __global
#define SHARED __local          // Declares a block's shared variable.
#define SHARED_POINTER __local  // Qualifies a pointer to one.
#define RESTRICT restrict

#define THREAD_INDEX ((int)get_local_id(0))
#define BLOCK_INDEX ((s64)get_group_id(0))
#define BLOCK_THREADS ((int)get_local_size(0))
#define GRID_BLOCKS ((s64)get_num_groups(0))
#define SYNC_BLOCK() barrier(CLK_LOCAL_MEM_FENCE)
#define FLOAT_FROM_BITS(bits) as_float((u32)(bits))
#define BITS_FROM_FLOAT(value) as_uint(value)

#else

#ifdef __HIP__
// No block is larger. The compiler would otherwise leave registers for 1,024 threads, and spill.
#define KERNEL extern "C" __global__ __launch_bounds__(256) void
#else
#define KERNEL extern "C" __global__ void
#endif
#define FUNCTION static __device__ __forceinline__
#define GLOBAL
#define SHARED __shared__
#define SHARED_POINTER
#define RESTRICT __restrict__

#define THREAD_INDEX ((int)threadIdx.x)
#define BLOCK_INDEX ((s64)blockIdx.x)
#define BLOCK_THREADS ((int)blockDim.x)
#define GRID_BLOCKS ((s64)gridDim.x)
#define SYNC_BLOCK() __syncthreads()
#define FLOAT_FROM_BITS(bits) __uint_as_float((u32)(bits))
#define BITS_FROM_FLOAT(value) __float_as_uint(value)

#endif

// Portable kernels use one-dimensional grids, which have no small limit under any runtime.
#define GLOBAL_INDEX (BLOCK_INDEX * BLOCK_THREADS + THREAD_INDEX)
#define GRID_THREADS (GRID_BLOCKS * BLOCK_THREADS)
