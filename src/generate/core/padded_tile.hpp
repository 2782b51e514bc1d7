// The tiles of kernels/gpu/operand.cuh, which the cp.async and the MFMA pipelines share.
#pragma once

#include <bit>

#include "base/arithmetic.hpp"
#include "problem/gemm/gemm.hpp"

namespace warpsmith {

/// What a block works on, whatever its pipeline.
struct TileShape {
  int rows, columns;
  int depth;  ///< Elements of a step along K.
  int threads;
  int stages;  ///< One more than the steps by which the loads run ahead.

  std::int64_t count(const Gemm& gemm) const {
    return gemm.batch * ceil_div(gemm.m, rows) * ceil_div(gemm.n, columns);
  }
};

/// How the threads read an operand from global memory.
struct Reading {
  bool k_major;
  int run_bytes;  ///< That lie together, and are aligned, along that index; a power of two up to 16.
};

/// An operand's tile in shared memory.
struct PaddedLayout {
  int extent;
  bool k_major;  ///< In global memory.
  int copy_bytes;
  bool transposes;
  int pitch;
  int bytes;

  /// Sets the last two. Rows that are read together must start in different banks, so they are an odd number
  /// of reads apart.
  void pad(int depth, int element_bytes, int read_bytes) {
    const bool lies_k_major = k_major && !transposes;
    pitch = ((lies_k_major ? depth : extent) * element_bytes / read_bytes | 1) * read_bytes;
    bytes = (lies_k_major ? extent : depth) * pitch;
  }
};

inline bool is_power_of_two_in(int value, int least, int most) {
  return value >= least && value <= most && std::has_single_bit(static_cast<unsigned>(value));
}

}  // namespace warpsmith
