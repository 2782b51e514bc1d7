// A GEMM's canonical form, and its line.
#include <algorithm>
#include <cmath>

#include "base/error.hpp"
#include "problem/canonical.hpp"
#include "problem/epilogue/common_epilogue.hpp"
#include "problem/gemm/gemm.hpp"

namespace warpsmith {
namespace {

void normalise_operand(char operand, Matrix matrix, std::int64_t& pitch, std::int64_t& stride) {
  if (matrix.rows == 1 && pitch > 0) matrix.pitch = pitch = matrix.columns;
  require_range(fmt::format("ld{}", operand), pitch, matrix.columns);
  const std::int64_t dense = dense_stride(matrix);
  if (matrix.batch == 1) stride = dense;
  require_range(fmt::format("stride_{}", operand), stride, 0);
  const double elements =
      product(matrix.batch, std::max(stride, matrix.rows * matrix.columns)) + product(dense);
  require_below(max_bytes, elements * size_bytes(matrix.type), "bytes");
}

}  // namespace

std::int64_t dense_stride(const Matrix& matrix) {
  require_below(max_bytes, std::abs(product(matrix.rows, matrix.pitch)), "elements");
  return matrix.rows * matrix.pitch;
}

Gemm canonical(Gemm gemm) {
  require_range("the batch", gemm.batch, 1);
  require_range("m", gemm.m, 1);
  require_range("n", gemm.n, 1);
  require_range("k", gemm.k, 1);
  require_below(max_flops, product(2, gemm.batch, gemm.m, gemm.n, gemm.k), "FLOPs");
  for (double* scalar : {&gemm.epilogue.alpha, &gemm.epilogue.beta}) {
    if (std::isnan(*scalar) || std::abs(*scalar) > std::numeric_limits<float>::max()) {
      fail(ErrorKind::bad_input, "alpha and beta must be finite in f32, not {}", *scalar);
    }
    if (*scalar == 0) *scalar = 0;  // Not -0.
  }
  if (!gemm.reads_c()) {
    gemm.ldc = gemm.n;
    gemm.stride_c = gemm.m * gemm.n;
  }
  normalise_operand('a', gemm.a(), gemm.lda, gemm.stride_a);
  normalise_operand('b', gemm.b(), gemm.ldb, gemm.stride_b);
  normalise_operand('c', gemm.c(), gemm.ldc, gemm.stride_c);
  normalise_operand('d', gemm.d(), gemm.ldd, gemm.stride_d);
  sort_extras(gemm.extras);
  return gemm;
}

std::string write_line(const Gemm& gemm, const GemmOmissions& omit) {
  std::string line = "gemm";
  const auto add = [&line](std::string_view flag, const auto& value) {
    line += fmt::format(" -{} {}", flag, value);
  };
  if (!omit.type) add("t", name(gemm.a_type));
  if (gemm.b_type != gemm.a_type) line += fmt::format("_{}", name(gemm.b_type));
  if (!omit.out_type && (omit.type || gemm.out_type != default_out_type(gemm.a_type))) {
    add("out_datatype", name(gemm.out_type));
  }
  if (!omit.trans_a) add("transA", gemm.trans_a);
  if (!omit.trans_b) add("transB", gemm.trans_b);
  line += fmt::format(" -g {} -m {} -n {} -k {}", gemm.batch, gemm.m, gemm.n, gemm.k);
  if (gemm.epilogue.alpha != 1) add("alpha", gemm.epilogue.alpha);
  if (gemm.epilogue.beta != 0) add("beta", gemm.epilogue.beta);
  const std::pair<char, Matrix> operands[] = {
      {'a', gemm.a()}, {'b', gemm.b()}, {'c', gemm.c()}, {'d', gemm.d()}};
  for (const auto& [letter, matrix] : operands) {
    if (matrix.pitch != matrix.columns) add(fmt::format("ld{}", letter), matrix.pitch);
    if (matrix.batch_stride != dense_stride(matrix))
      add(fmt::format("stride_{}", letter), matrix.batch_stride);
  }
  line += epilogue_flags(gemm.epilogue.program, gemm.out_type);
  for (const std::string& extra : gemm.extras) add("extra", encode_extra(extra));
  return line;
}

std::string Gemm::line() const { return write_line(canonical(*this), {}); }

}  // namespace warpsmith
