#include "problem/problem.hpp"

#include <algorithm>
#include <cmath>

#include "base/error.hpp"
#include "base/text/printable.hpp"
#include "base/text/strings.hpp"
#include "problem/canonical.hpp"
#include "problem/list.hpp"

namespace warpsmith {
namespace {

/// Whether no two elements share an address: the matrices follow each other, or lie side by side.
bool is_disjoint(const Matrix& matrix) {
  if (matrix.batch == 1 || matrix.batch_stride >= (matrix.rows - 1) * matrix.pitch + matrix.columns)
    return true;
  return matrix.batch_stride >= matrix.columns &&
         matrix.pitch >= (matrix.batch - 1) * matrix.batch_stride + matrix.columns;
}

bool is_8_bit_float(ElementType type) { return size_bytes(type) == 1 && !is_integer(type); }

std::string common_reason(ElementType type, const std::vector<std::string>& extras) {
  if (!extras.empty()) return "not supported: " + printable(join(extras, ", "));
  if (type != ElementType::f64 && type != ElementType::i32) return {};
  return fmt::format("{} inputs are not supported", name(type));
}

std::string reason(const Gemm& gemm) {
  if (std::string common = common_reason(gemm.a_type, gemm.extras); !common.empty()) return common;
  if (gemm.a_type != gemm.b_type && !(is_8_bit_float(gemm.a_type) && is_8_bit_float(gemm.b_type))) {
    return fmt::format("{} times {} is not supported", name(gemm.a_type), name(gemm.b_type));
  }
  if (gemm.out_type == ElementType::f64 || (is_integer(gemm.out_type) && !is_integer(gemm.a_type))) {
    return fmt::format("{} output from {} inputs is not supported", name(gemm.out_type), name(gemm.a_type));
  }
  if (gemm.out_type == ElementType::i32 &&
      (gemm.alpha != std::trunc(gemm.alpha) || gemm.beta != std::trunc(gemm.beta))) {
    return "an i32 output needs a whole alpha and beta";
  }
  if (gemm.alpha == 0) return "alpha is 0, so there is no product to time";
  return is_disjoint(gemm.d()) ? "" : "the outputs overlap across the batch";
}

std::string reason(const Conv& conv) {
  if (std::string common = common_reason(conv.type, conv.extras); !common.empty()) return common;
  if (conv.is_3d) return "3D convolutions are not supported";
  if (conv.h.output_pad >= conv.h.stride || conv.w.output_pad >= conv.w.stride)
    return "an output padding must be below its stride";
  if (size_bytes(conv.type) > 1 || conv.direction == Direction::fwd) return {};
  return fmt::format("{} convolutions are forward only", name(conv.type));
}

std::int64_t touched_bytes(const Matrix& matrix) {
  const std::int64_t copies = matrix.batch_stride == 0 ? 1 : matrix.batch;
  return std::min(copies * matrix.rows * matrix.columns, matrix.span_elements()) * size_bytes(matrix.type);
}

/// The input positions along an axis that some window covers; a stride can step over others.
std::int64_t touched_inputs(const Conv& conv, const ConvAxis& axis) {
  return conv.transposed ? axis.input : std::min(axis.input, conv.output(axis) * axis.filter);
}

std::string layouts(const Conv& conv) {
  const std::string_view in = name(conv.in_layout, conv.is_3d);
  if (conv.filter_layout == conv.in_layout && conv.out_layout == conv.in_layout) return std::string(in);
  return fmt::format("{}/{}/{}", in, name(conv.filter_layout, conv.is_3d), name(conv.out_layout, conv.is_3d));
}

std::string input_types(const Gemm& gemm) {
  if (gemm.a_type == gemm.b_type) return std::string(name(gemm.a_type));
  return fmt::format("{}_{}", name(gemm.a_type), name(gemm.b_type));
}

std::string short_form(const Gemm& gemm) {
  std::string text = input_types(gemm);
  if (gemm.out_type != default_out_type(gemm.a_type)) text += fmt::format(">{}", name(gemm.out_type));
  text += fmt::format(" {}{} ", gemm.trans_a ? 'T' : 'N', gemm.trans_b ? 'T' : 'N');
  if (gemm.batch > 1) text += fmt::format("{}x", gemm.batch);
  text += fmt::format("{}x{}x{}", gemm.m, gemm.n, gemm.k);
  if (gemm.reads_c()) text += " +C";
  if (canonical(gemm) != canonical(packed(gemm))) text += " strided";
  return text;
}

std::string short_form(const Conv& conv) {
  const auto extent = [&conv](std::int64_t ConvAxis::* field) {
    const std::string depth = conv.is_3d ? fmt::format("{}x", conv.d.*field) : "";
    return fmt::format("{}{}x{}", depth, conv.h.*field, conv.w.*field);
  };
  std::string text =
      fmt::format("{} {} {} {}x{}x{} k{} {}", name(conv.type), name(conv.direction), layouts(conv), conv.n,
                  conv.c, extent(&ConvAxis::input), conv.k, extent(&ConvAxis::filter));
  const auto note = [&](char letter, std::int64_t ConvAxis::* field) {
    const std::int64_t usual = ConvAxis{}.*field;
    if (conv.h.*field != conv.w.*field || (conv.is_3d && conv.d.*field != conv.h.*field)) {
      text += fmt::format(" {}{}", letter, extent(field));
    } else if (conv.h.*field != usual) {
      text += fmt::format(" {}{}", letter, conv.h.*field);
    }
  };
  note('s', &ConvAxis::stride);
  note('p', &ConvAxis::pad);
  note('d', &ConvAxis::dilation);
  if (conv.groups > 1) text += fmt::format(" g{}", conv.groups);
  return conv.transposed ? text + " trans" : text;
}

}  // namespace

std::string to_line(const Problem& problem) {
  if (const auto* gemm = std::get_if<Gemm>(&problem.operation)) return write_line(canonical(*gemm), {});
  const auto& conv = std::get<Conv>(problem.operation);
  return write_line(canonical(conv), {}, static_cast<int>(conv.direction));
}

Problem parse_problem(std::string_view line) {
  const ProblemList list = parse_problem_list(line, "");
  if (!list.skipped.empty())
    fail(ErrorKind::bad_input, "'{}': {}", excerpt(line), list.skipped.front().reason);
  const std::vector<CountedProblem> cases = distinct_cases(list);
  if (cases.size() != 1) {
    fail(ErrorKind::bad_input, "'{}' stands for {} problems, not one; give its type, layout and direction",
         excerpt(line), cases.size());
  }
  return cases.front().problem;
}

std::string unsupported_reason(const Problem& problem) {
  return std::visit([](const auto& operation) { return reason(operation); }, problem.operation);
}

std::int64_t flops(const Problem& problem) {
  if (const auto* gemm = std::get_if<Gemm>(&problem.operation)) {
    return 2 * gemm->batch * gemm->m * gemm->n * gemm->k;
  }
  const auto& conv = std::get<Conv>(problem.operation);
  const std::int64_t positions =
      conv.transposed ? conv.input_elements() / conv.c : conv.output_elements() / conv.k;
  return 2 * positions * conv.filter_elements();
}

std::int64_t moved_bytes(const Problem& problem) {
  if (const auto* gemm = std::get_if<Gemm>(&problem.operation)) {
    return touched_bytes(gemm->a()) + touched_bytes(gemm->b()) + touched_bytes(gemm->d()) +
           (gemm->reads_c() ? touched_bytes(gemm->c()) : 0);
  }
  const auto& conv = std::get<Conv>(problem.operation);
  const std::int64_t inputs = conv.direction == Direction::bwd
                                  ? conv.input_elements()
                                  : conv.n * conv.c * touched_inputs(conv, conv.d) *
                                        touched_inputs(conv, conv.h) * touched_inputs(conv, conv.w);
  return (inputs + conv.filter_elements()) * size_bytes(conv.type) +
         conv.output_elements() * size_bytes(default_out_type(conv.type));
}

ElementType input_type(const Problem& problem) {
  const auto* gemm = std::get_if<Gemm>(&problem.operation);
  return gemm != nullptr ? gemm->a_type : std::get<Conv>(problem.operation).type;
}

std::string family(const Problem& problem) {
  if (const auto* gemm = std::get_if<Gemm>(&problem.operation)) return "gemm " + input_types(*gemm);
  const auto& conv = std::get<Conv>(problem.operation);
  return fmt::format("conv {} {}", name(conv.type), layouts(conv));
}

std::string label(const Problem& problem) {
  const auto describe = [](const auto& operation) {
    return short_form(operation) + (operation.extras.empty() ? "" : " +extras");
  };
  return std::visit(describe, problem.operation);
}

}  // namespace warpsmith
