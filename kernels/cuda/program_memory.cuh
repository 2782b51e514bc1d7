// The tensors of a staged epilogue program, and their places in a warp's shared memory.
#pragma once

#include "cuda/wgmma_pipeline.cuh"
#include "portable/epilogue_program.h"

#define TENSOR_KIND(index, kind, type) tensor == index ? kind:
#define TENSOR_TYPE(index, kind, type) tensor == index ? type:

constexpr __device__ int kind_of(int tensor) { return FOR_EPILOGUE_TENSORS(TENSOR_KIND) 0; }
constexpr __device__ int type_of(int tensor) { return FOR_EPILOGUE_TENSORS(TENSOR_TYPE) 0; }

/// A warp's memory for a program: `Config::load_buffers` buffers of inputs, one of stores, then its column
/// sums.
struct ProgramMemory {
  static constexpr int box_columns = Config::store_span / sizeof(Config::OutBits);

  static constexpr __device__ int bytes(int tensor) { return BYTES_OF(type_of(tensor)); }
  static constexpr __device__ int pitch(int tensor) { return STAGED_PITCH(box_columns, bytes(tensor)); }

  /// Of those before `tensor` that have this kind.
  static constexpr __device__ int size(int kind, int tensor = EPILOGUE_TENSORS) {
    int total = 0;
    for (int i = 0; i < tensor; ++i) {
      if (kind_of(i) != kind) continue;
      total += kind == KIND_per_column    ? box_columns * bytes(i)
               : kind == KIND_column_sums ? Config::tile_n * 4
                                          : 16 * pitch(i);
    }
    return total;
  }

  static constexpr __device__ int buffer_bytes() { return size(KIND_tensor) + size(KIND_per_column); }

  /// In the first buffer, for an input.
  static constexpr __device__ int offset(int tensor) {
    const int kind = kind_of(tensor), inputs = Config::load_buffers * buffer_bytes();
    return size(kind, tensor) + (kind == KIND_tensor       ? 0
                                 : kind == KIND_per_column ? size(KIND_tensor)
                                 : kind == KIND_store      ? inputs
                                                           : inputs + size(KIND_store));
  }
};
static_assert(Config::load_buffers * ProgramMemory::buffer_bytes() + ProgramMemory::size(KIND_store) +
                  ProgramMemory::size(KIND_column_sums) <=
              Config::program_bytes);
