#include "analyze/operators/traced_product.hpp"

#include <fmt/core.h>

#include "analyze/operators/operator_problems.hpp"

namespace warpsmith {

std::string TracedProduct::line(std::string_view type) const {
  return fmt::format("gemm -t {} -transA {} -transB {} -g {} -m {} -n {} -k {}", type, trans_a, trans_b,
                     batch, m, n, k);
}

std::optional<TracedProduct> traced_product(const Trace& trace, const Origins& origins,
                                            const DeviceWork& work) {
  if (work.op == no_index) return std::nullopt;
  const TraceOperator& op = trace.operators[work.op];
  const std::optional<std::size_t> place = place_of_matrices(trace.strings[op.name]);
  if (!place) return std::nullopt;
  const std::vector<OperatorInput> inputs = inputs_of(trace.strings, op, *place + 2);
  const OperatorInput& a = inputs[*place];
  const OperatorInput& b = inputs[*place + 1];
  const auto is_matrices = [](const OperatorInput& one) {
    return one.sizes.size() >= 2 && one.elements() > 0 && one.elements() < 0x1p50;
  };
  if (!is_matrices(a) || !is_matrices(b)) return std::nullopt;
  const Gemm gemm = product_of(ElementType::f32, a, b);
  // Where no strides were recorded, a linear layer is still known to hold its weights transposed.
  const bool trans_b = b.strides.empty() ? origins.is_within(work.op, "aten::linear") : gemm.trans_b;
  return TracedProduct{gemm.batch, gemm.m, gemm.n, gemm.k, gemm.trans_a, trans_b};
}

}  // namespace warpsmith
