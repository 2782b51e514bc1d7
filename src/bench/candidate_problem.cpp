#include "bench/candidate_problem.hpp"

#include "base/error.hpp"
#include "problem/attention/attention.hpp"
#include "problem/by_kind.hpp"
#include "problem/gemm/gemm.hpp"

namespace warpsmith {
namespace {

int type_code(InputType type) {
  constexpr std::pair<InputType, int> codes[] = {
      {ElementType::f32, WARPSMITH_F32}, {tf32, WARPSMITH_TF32},
      {ElementType::f16, WARPSMITH_F16}, {ElementType::bf16, WARPSMITH_BF16},
      {ElementType::fp8, WARPSMITH_FP8}, {ElementType::bf8, WARPSMITH_BF8},
      {ElementType::i8, WARPSMITH_I8},   {ElementType::i32, WARPSMITH_I32}};
  for (const auto& [known, code] : codes) {
    if (known == strict_if_f16x3(type)) return code;
  }
  fail(ErrorKind::unsupported, "candidates are not given {}", name(type));
}

CandidateProblem describe_gemm(const Gemm& g) {
  if (!g.epilogue.program.empty())
    fail(ErrorKind::unsupported, "candidates are not given a bias, an activation or another epilogue");
  return warpsmith_gemm{g.batch,
                        g.m,
                        g.n,
                        g.k,
                        g.lda,
                        g.ldb,
                        g.ldc,
                        g.ldd,
                        g.stride_a,
                        g.stride_b,
                        g.stride_c,
                        g.stride_d,
                        type_code(g.a_type),
                        type_code(g.b_type),
                        type_code(g.out_type),
                        g.trans_a ? 1 : 0,
                        g.trans_b ? 1 : 0,
                        static_cast<float>(g.epilogue.alpha),
                        static_cast<float>(g.epilogue.beta)};
}

CandidateProblem describe_attention(const Attention& a) {
  using enum Attention::Operand;
  static_assert(WARPSMITH_O == int{o} && WARPSMITH_GRAD_V == int{d_v});
  const std::vector<TensorSpec> tensors = a.signature().tensors;
  const auto strides = [&](Attention::Operand operand) {
    const std::vector<Axis>& axes = tensors[operand].axes;
    return warpsmith_strides{axes[0].stride, axes[1].stride, axes[2].stride, axes[3].stride};
  };
  return warpsmith_attention{.batch = a.batch,
                             .query_heads = a.query_heads,
                             .key_heads = a.key_heads,
                             .queries = a.queries,
                             .keys = a.keys,
                             .key_depth = a.key_depth,
                             .value_depth = a.value_depth,
                             .window = a.window,
                             .q = strides(q),
                             .k = strides(k),
                             .v = strides(v),
                             .bias = strides(bias),
                             .o = strides(o),
                             .grad_o = strides(d_o),
                             .grad_q = strides(d_q),
                             .grad_k = strides(d_k),
                             .grad_v = strides(d_v),
                             .type = type_code(a.type),
                             .is_causal = int{a.is_causal},
                             .has_bias = int{a.has_bias},
                             .has_lengths = int{a.has_lengths},
                             .returns_lse = int{a.returns_lse},
                             .is_backward = int{a.is_backward},
                             .scale = a.scale};
}

}  // namespace

CandidateProblem candidate_problem(const Problem& problem) {
  static const ByKind<CandidateProblem()> descriptions("--candidate", describe_gemm, describe_attention);
  return descriptions(problem);
}

}  // namespace warpsmith
