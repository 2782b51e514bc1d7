#include "dispatch/request.hpp"

#include <tuple>

#include "base/error.hpp"
#include "base/text/printable.hpp"

namespace warpsmith {
namespace {

InputType type_named(const std::string& text) {
  if (const std::optional<InputType> type = parse_input_type(text)) return *type;
  fail(ErrorKind::bad_input,
       "'{}' is not a type; choose from f32, f16x3, tf32, f16, bf16, fp8, bf8, i8 and i32", excerpt(text));
}

auto fields(const GemmProblem& problem) {
  // A binding, so that a new field cannot be left out.
  const auto& [dtype_a, dtype_b, dtype_c, trans_a, trans_b, m, n, k, batch, alpha, beta, lda, ldb, ldc, ldd,
               stride_a, stride_b, stride_c, stride_d] = problem;
  return std::tie(m, n, k, batch, trans_a, trans_b, alpha, beta, lda, ldb, ldc, ldd, stride_a, stride_b,
                  stride_c, stride_d, dtype_a, dtype_b, dtype_c);
}

}  // namespace

Gemm to_gemm(const GemmProblem& problem) {
  const InputType type = type_named(problem.dtype_a);
  Gemm gemm{.a_type = type,
            .b_type = problem.dtype_b.empty() ? type : type_named(problem.dtype_b),
            .out_type = problem.dtype_c.empty() ? default_out_type(type) : type_named(problem.dtype_c).stored,
            .trans_a = problem.trans_a,
            .trans_b = problem.trans_b,
            .batch = problem.batch,
            .m = problem.m,
            .n = problem.n,
            .k = problem.k,
            .epilogue = {problem.alpha, problem.beta}};
  gemm.lda = problem.lda.value_or(gemm.a().columns);
  gemm.ldb = problem.ldb.value_or(gemm.b().columns);
  gemm.ldc = problem.ldc.value_or(gemm.n);
  gemm.ldd = problem.ldd.value_or(gemm.n);
  gemm.stride_a = problem.stride_a.value_or(dense_stride(gemm.a()));
  gemm.stride_b = problem.stride_b.value_or(dense_stride(gemm.b()));
  gemm.stride_c = problem.stride_c.value_or(dense_stride(gemm.c()));
  gemm.stride_d = problem.stride_d.value_or(dense_stride(gemm.d()));
  return canonical(gemm);
}

GemmProblem sample_problem(const KernelConfig& config) {
  constexpr std::int64_t side = 1024;
  return {config.dtype_a, config.dtype_b, config.dtype_c, config.trans_a, config.trans_b, side, side, side};
}

std::size_t AsWritten::operator()(const GemmProblem& problem) const {
  std::size_t hash = 0;
  const auto mix = [&]<typename Field>(const Field& field) {
    hash = (hash ^ std::hash<Field>{}(field)) * 0x9e3779b97f4a7c15U;
  };
  std::apply([&](const auto&... field) { (mix(field), ...); }, fields(problem));
  return hash;
}

bool AsWritten::operator()(const GemmProblem& left, const GemmProblem& right) const {
  return fields(left) == fields(right);
}

}  // namespace warpsmith
