// A batched, row-major GEMM: D = alpha * op(A) * op(B) + beta * C.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/element_type.hpp"

namespace warpsmith {

/// One operand as it lies in memory. Element (b, r, c) is at `b * batch_stride + r * pitch + c`.
struct Matrix {
  ElementType type = ElementType::f32;
  std::int64_t batch = 1;
  std::int64_t rows = 0;
  std::int64_t columns = 0;
  std::int64_t pitch = 0;
  std::int64_t batch_stride = 0;  ///< 0 shares one matrix across the batch.

  /// From the first element to the last, gaps included.
  std::int64_t span_elements() const { return (batch - 1) * batch_stride + (rows - 1) * pitch + columns; }
  std::int64_t span_bytes() const { return span_elements() * size_bytes(type); }
};

/// Floating-point products accumulate in f32 and integer ones in i32. Results round to nearest even;
/// 8-bit and integer outputs saturate. C is read only when beta is not zero.
struct Gemm {
  ElementType a_type = ElementType::f32;
  ElementType b_type = ElementType::f32;
  ElementType out_type = ElementType::f32;  ///< Of C and D.
  bool trans_a = false;                     ///< A is stored K x M, not M x K.
  bool trans_b = false;                     ///< B is stored N x K, not K x N.
  std::int64_t batch = 1;
  std::int64_t m = 0;
  std::int64_t n = 0;
  std::int64_t k = 0;
  double alpha = 1;
  double beta = 0;
  /// Row pitches and batch strides, in elements. `packed` fills them in.
  std::int64_t lda = 0, ldb = 0, ldc = 0, ldd = 0;
  std::int64_t stride_a = 0, stride_b = 0, stride_c = 0, stride_d = 0;
  /// Features of the source line that change the work and that the fields above cannot hold. Any of them
  /// makes the problem unsupported.
  std::vector<std::string> extras;

  Matrix a() const { return {a_type, batch, trans_a ? k : m, trans_a ? m : k, lda, stride_a}; }
  Matrix b() const { return {b_type, batch, trans_b ? n : k, trans_b ? k : n, ldb, stride_b}; }
  Matrix c() const { return {out_type, batch, m, n, ldc, stride_c}; }
  Matrix d() const { return {out_type, batch, m, n, ldd, stride_d}; }
  bool reads_c() const { return beta != 0; }
  /// Whether C and D may be one buffer. Every kernel reads an element of C only on its way to that of D.
  bool allows_in_place() const { return (m == 1 || ldc == ldd) && (batch == 1 || stride_c == stride_d); }

  bool operator==(const Gemm&) const = default;
};

/// `gemm` with the pitches and strides of dense operands.
Gemm packed(Gemm gemm);

/// i32 for i8, f32 for tf32 and the 8-bit floats, otherwise `input`.
ElementType default_out_type(ElementType input);

/// A dense GEMM with the default output type.
Gemm make_gemm(ElementType type, std::int64_t m, std::int64_t n, std::int64_t k, bool trans_a = false,
               bool trans_b = false, std::int64_t batch = 1);

}  // namespace warpsmith
