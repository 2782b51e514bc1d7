#include "problem/gemm/gemm.hpp"

namespace warpsmith {

Gemm packed(Gemm gemm) {
  gemm.lda = gemm.a().columns;
  gemm.ldb = gemm.b().columns;
  gemm.ldc = gemm.ldd = gemm.n;
  gemm.stride_a = gemm.m * gemm.k;
  gemm.stride_b = gemm.k * gemm.n;
  gemm.stride_c = gemm.stride_d = gemm.m * gemm.n;
  return gemm;
}

ElementType default_out_type(ElementType input) {
  switch (input) {
    case ElementType::i8:
      return ElementType::i32;
    case ElementType::tf32:
    case ElementType::fp8:
    case ElementType::bf8:
      return ElementType::f32;
    default:
      return input;
  }
}

Gemm make_gemm(ElementType type, std::int64_t m, std::int64_t n, std::int64_t k, bool trans_a, bool trans_b,
               std::int64_t batch) {
  return packed({.a_type = type,
                 .b_type = type,
                 .out_type = default_out_type(type),
                 .trans_a = trans_a,
                 .trans_b = trans_b,
                 .batch = batch,
                 .m = m,
                 .n = n,
                 .k = k});
}

}  // namespace warpsmith
