// Seeded GEMMs with awkward sizes and layouts, for testing whatever computes them.
#pragma once

#include <fmt/core.h>

#include <array>
#include <random>
#include <string>

#include "problem/gemm/gemm.hpp"

namespace warpsmith::test {

/// Has the types and transposes of `gemm`, and everything else at random.
inline Gemm random_gemm(Gemm gemm, std::mt19937& random) {
  const auto below = [&](std::int64_t limit) { return static_cast<std::int64_t>(random() % limit); };
  const auto size = [&](std::int64_t limit) { return 1 + below(below(3) == 0 ? 17 : limit); };
  gemm.batch = below(3) == 0 ? 3 : 1;
  gemm.m = size(150);
  gemm.n = size(150);
  gemm.k = size(600);
  const double odd_factor = gemm.out_type == ElementType::i32 ? 3 : 0.5;  // An i32 output needs whole ones.
  gemm.epilogue.alpha = std::array{1.0, 1.0, -2.0, odd_factor}[below(4)];
  gemm.epilogue.beta = std::array{0.0, 0.0, 1.0, -odd_factor}[below(4)];
  gemm = packed(gemm);
  if (below(3) == 0) return gemm;
  for (std::int64_t* pitch : {&gemm.lda, &gemm.ldb, &gemm.ldc, &gemm.ldd}) *pitch += below(6);
  const auto stride = [&](const Matrix& matrix) { return matrix.rows * matrix.pitch + below(6); };
  gemm.stride_a = below(4) == 0 ? 0 : stride(gemm.a());
  gemm.stride_b = below(4) == 0 ? 0 : stride(gemm.b());
  gemm.stride_c = below(4) == 0 ? 0 : stride(gemm.c());
  gemm.stride_d = stride(gemm.d());
  return gemm;
}

inline std::string describe(const Gemm& gemm) {
  return fmt::format(
      "{} x {} -> {}, trans {:d}{:d}, {}x{}x{}x{}, alpha {}, beta {}, ld {} {} {} {}, stride {} {} {} {}",
      name(gemm.a_type), name(gemm.b_type), name(gemm.out_type), gemm.trans_a, gemm.trans_b, gemm.batch,
      gemm.m, gemm.n, gemm.k, gemm.epilogue.alpha, gemm.epilogue.beta, gemm.lda, gemm.ldb, gemm.ldc, gemm.ldd,
      gemm.stride_a, gemm.stride_b, gemm.stride_c, gemm.stride_d);
}

}  // namespace warpsmith::test
