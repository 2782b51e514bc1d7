#include "problem/gemm/gemm.hpp"

#include <fmt/core.h>

#include <cmath>

#include "problem/canonical.hpp"
#include "problem/epilogue/common_epilogue.hpp"
#include "problem/epilogue/epilogue_tensors.hpp"

namespace warpsmith {
namespace {

/// Whether no two elements share an address: the matrices follow each other, or lie side by side.
bool is_disjoint(const Matrix& matrix) {
  if (matrix.batch == 1 || matrix.batch_stride >= (matrix.rows - 1) * matrix.pitch + matrix.columns)
    return true;
  return matrix.batch_stride >= matrix.columns &&
         matrix.pitch >= (matrix.batch - 1) * matrix.batch_stride + matrix.columns;
}

std::string input_types(const Gemm& gemm) {
  if (gemm.a_type == gemm.b_type) return std::string(name(gemm.a_type));
  return fmt::format("{}_{}", name(gemm.a_type), name(gemm.b_type));
}

TensorSpec tensor_of(std::string_view name, Role role, const Matrix& matrix) {
  return {name,
          role,
          matrix.type,
          {{matrix.batch, matrix.batch_stride}, {matrix.rows, matrix.pitch}, {matrix.columns, 1}}};
}

}  // namespace

Signature Gemm::signature() const {
  TensorSpec addend = tensor_of("C", reads_c() ? Role::input : Role::unused, c());
  // Every kernel reads an element of C only on its way to that of D.
  addend.in_place_output = operand_d;
  Signature all{.tensors = {tensor_of("A", Role::input, a()), tensor_of("B", Role::input, b()), addend,
                            tensor_of("D", Role::output, d())},
                .flops = 2 * batch * m * n * k,
                .input_type = a_type};
  add_epilogue(all, epilogue.program, {batch, m, n, stride_d, ldd, 1, m, 0});
  return all;
}

std::string Gemm::label() const {
  std::string text = input_types(*this);
  if (out_type != default_out_type(a_type)) text += fmt::format(">{}", name(out_type));
  text += fmt::format(" {}{} ", trans_a ? 'T' : 'N', trans_b ? 'T' : 'N');
  if (batch > 1) text += fmt::format("{}x", batch);
  text += fmt::format("{}x{}x{}", m, n, k);
  if (reads_c()) text += " +C";
  text += epilogue_label(epilogue.program, out_type);
  if (canonical(*this) != canonical(packed(*this))) text += " strided";
  return text;
}

std::string Gemm::family() const { return "gemm " + input_types(*this); }

std::string Gemm::unsupported_reason() const {
  if (std::string common = common_unsupported_reason(a_type, extras); !common.empty()) return common;
  if (a_type != b_type && !(is_8_bit_float(a_type) && is_8_bit_float(b_type))) {
    return fmt::format("{} times {} is not supported", name(a_type), name(b_type));
  }
  if (out_type == ElementType::f64 || (is_integer(out_type) && !is_integer(a_type))) {
    return fmt::format("{} output from {} inputs is not supported", name(out_type), name(a_type));
  }
  if (std::string obstacle = epilogue_obstacle(signature()); !obstacle.empty()) return obstacle;
  const double alpha = epilogue.alpha, beta = epilogue.beta;
  if (out_type == ElementType::i32 && (alpha != std::trunc(alpha) || beta != std::trunc(beta))) {
    return "an i32 output needs a whole alpha and beta";
  }
  if (alpha == 0) return "alpha is 0, so there is no product to time";
  return is_disjoint(d()) ? "" : "the outputs overlap across the batch";
}

Gemm packed(Gemm gemm) {
  gemm.lda = gemm.a().columns;
  gemm.ldb = gemm.b().columns;
  gemm.ldc = gemm.ldd = gemm.n;
  gemm.stride_a = gemm.m * gemm.k;
  gemm.stride_b = gemm.k * gemm.n;
  gemm.stride_c = gemm.stride_d = gemm.m * gemm.n;
  return gemm;
}

Gemm make_gemm(InputType type, std::int64_t m, std::int64_t n, std::int64_t k, bool trans_a, bool trans_b,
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
