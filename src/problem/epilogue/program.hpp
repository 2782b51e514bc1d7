// The pointwise program that a GEMM or a convolution can end in. docs/reference/epilogues.md is the manual.
#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/element_type.hpp"

namespace warpsmith {

enum class StepKind {
  product,  ///< The finished sum, with alpha and beta applied.
  constant,
  // Each of these reads a tensor of its own.
  scalar,
  per_row,
  per_column,
  tensor,
  // Each of these writes one, and has its argument's value.
  store,
  row_sums,
  row_max,
  row_logsumexp,
  column_sums,
  // Kernels and the checker each implement these.
  add,
  sub,
  mul,
  div,
  min,
  max,
  less,
  less_equal,
  equal,
  where,
  neg,
  abs,
  exp,
  log,
  sqrt,
  tanh,
  erf,
  sigmoid,
  normal_cdf,
  round,
  // These are defined by the others.
  relu,
  gelu,
  gelu_tanh,
  silu,
  relu_derivative,
  gelu_derivative,
  gelu_tanh_derivative,
  silu_derivative,
};

std::string_view name(StepKind kind);
int argument_count(StepKind kind);
inline bool reads_tensor(StepKind kind) { return kind >= StepKind::scalar && kind <= StepKind::tensor; }
inline bool writes_tensor(StepKind kind) { return kind >= StepKind::store && kind <= StepKind::column_sums; }
inline bool reduces_rows(StepKind kind) {
  return kind >= StepKind::row_sums && kind <= StepKind::row_logsumexp;
}
inline bool is_reduction(StepKind kind) { return reduces_rows(kind) || kind == StepKind::column_sums; }

struct EpilogueStep {
  StepKind kind = StepKind::product;
  std::array<std::size_t, 3> arguments{};  ///< Earlier steps.
  float constant = 0;
  ElementType type = ElementType::f32;  ///< Of its tensor, or what it rounds to.

  bool operator==(const EpilogueStep&) const = default;
};

struct EpilogueProgram {
  static constexpr std::size_t most_tensors = 12;
  static constexpr std::size_t most_primitive_steps = 96;

  std::vector<EpilogueStep> steps;  ///< None, or the product and then the others.
  std::size_t result = 0;           ///< The step whose value is stored in the problem's own output.

  bool empty() const { return steps.empty(); }
  /// The steps that read or write a tensor. Those tensors follow the problem's own in a call, in this order.
  std::vector<EpilogueStep> tensor_steps() const;
  /// The same program with only the steps that kernels implement.
  EpilogueProgram primitive() const;
  /// As `-epilogue` takes it: one word that a shell leaves alone.
  std::string text() const;

  bool operator==(const EpilogueProgram&) const = default;
};

/// Throws `bad_input`, and names the step.
EpilogueProgram parse_epilogue(std::string_view text);

}  // namespace warpsmith
