// A batched, row-major GEMM: D = alpha * op(A) * op(B) + beta * C, and then any epilogue.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "problem/problem.hpp"
#include "problem/product.hpp"

namespace warpsmith {

/// Floating-point products accumulate in f32 and integer ones in i32. Results round to nearest even;
/// 8-bit and integer outputs saturate.
struct Gemm {
  static constexpr KindName kind{"gemm", "GEMMs"};

  InputType a_type;
  InputType b_type;
  ElementType out_type = ElementType::f32;  ///< Of C and D.
  bool trans_a = false;                     ///< A is stored K x M, not M x K.
  bool trans_b = false;                     ///< B is stored N x K, not K x N.
  std::int64_t batch = 1;
  std::int64_t m = 0;
  std::int64_t n = 0;
  std::int64_t k = 0;
  Epilogue epilogue;
  /// Row pitches and batch strides, in elements. `packed` fills them in.
  std::int64_t lda = 0, ldb = 0, ldc = 0, ldd = 0;
  std::int64_t stride_a = 0, stride_b = 0, stride_c = 0, stride_d = 0;
  /// Features of the source line that change the work and that the fields above cannot hold. Any of them
  /// makes the problem unsupported.
  std::vector<std::string> extras;

  Matrix a() const { return {a_type.stored, batch, trans_a ? k : m, trans_a ? m : k, lda, stride_a}; }
  Matrix b() const { return {b_type.stored, batch, trans_b ? n : k, trans_b ? k : n, ldb, stride_b}; }
  Matrix c() const { return {out_type, batch, m, n, ldc, stride_c}; }
  Matrix d() const { return {out_type, batch, m, n, ldd, stride_d}; }
  bool reads_c() const { return epilogue.reads_c(); }

  // As in `Problem`.
  Signature signature() const;
  std::string line() const;
  std::string label() const;
  std::string family() const;
  std::string unsupported_reason() const;
  /// A verdict stands for the kernel on every problem. So these have an alpha and a beta that cannot
  /// overflow, and the first has a sum long enough to go round any kernel's pipeline.
  std::vector<Gemm> stand_ins() const;
  std::vector<Gemm> smaller() const;

  bool operator==(const Gemm&) const = default;
};

/// `gemm` with the pitches and strides of dense operands.
Gemm packed(Gemm gemm);

/// A dense GEMM with the default output type.
Gemm make_gemm(InputType type, std::int64_t m, std::int64_t n, std::int64_t k, bool trans_a = false,
               bool trans_b = false, std::int64_t batch = 1);

/// Resets the fields that cannot matter, such as strides in a batch of one. Throws `bad_input` if the
/// problem is impossible, or if its elements, bytes or FLOPs would overflow.
Gemm canonical(Gemm gemm);

/// The stride of matrices that follow each other with no gap. Throws `bad_input` if it overflows.
std::int64_t dense_stride(const Matrix& matrix);

/// The fields that a line leaves to the sweep.
struct GemmOmissions {
  bool type = false;
  bool out_type = false;
  bool trans_a = false;
  bool trans_b = false;
};

/// The line of a canonical GEMM.
std::string write_line(const Gemm& gemm, const GemmOmissions& omit);

}  // namespace warpsmith
