#include "generate/core/pieces.hpp"

#include <algorithm>

#include "base/arithmetic.hpp"
#include "base/error.hpp"
#include "generate/core/cuda_source.hpp"

namespace warpsmith {
namespace {

constexpr std::int64_t line_threads = 4 * pass_lines;
/// Enough to fill a large GPU, and few enough that the atomics of a long line do not queue.
constexpr std::int64_t maxima_blocks = 2048;

/// Its maxima start at `first_maximum`.
LinePass line_pass(const WholeOperand& operand, std::int64_t block_steps, std::int64_t first_maximum,
                   const KernelPlan& plan) {
  const OperandLines& from = operand.lines;
  const std::int64_t along = ceil_div(from.depth, block_steps * piece_depth);
  const std::int64_t across = ceil_div(from.lines, pass_lines);
  if (std::max(from.depth, from.batch * from.lines) >= most_piece_lines)
    fail(ErrorKind::unsupported,
         "an operand that is split has under 2^29 lines, of under 2^29 elements each");
  const bool is_along_k = from.k_stride == 1;
  const bool is_aligned = plan.alignment_bytes >= 16 &&
                          (from.batch_stride | from.line_stride | from.run_stride | from.run) % 4 == 0;
  return {.batch_stride = from.batch_stride,
          .line_stride = from.line_stride,
          .run_stride = from.run_stride,
          .k_stride = from.k_stride,
          .run = divisor(from.run),
          .inner_blocks = divisor(is_along_k ? along : across),
          .outer_blocks = divisor(is_along_k ? across : along),
          .blocks = static_cast<std::uint32_t>(from.batch * along * across),
          .lines = to_int(from.lines),
          .depth = to_int(from.depth),
          .block_steps = to_int(block_steps),
          .reads_vectors = is_along_k && is_aligned ? 1 : 0,
          .first_maximum = to_int(first_maximum),
          .maxima_per_batch = operand.shares_scales || from.batch == 1 ? 0 : to_int(from.lines)};
}

LinePass maxima_pass(const WholeOperand& operand, std::int64_t first_maximum, const KernelPlan& plan) {
  const std::int64_t turns = ceil_div(line_pass(operand, pass_steps, 0, plan).blocks, maxima_blocks);
  return line_pass(operand, pass_steps * turns, first_maximum, plan);
}

std::int64_t maxima_count(const WholeOperand& operand) {
  return (operand.shares_scales ? 1 : operand.lines.batch) * operand.lines.lines;
}

MaximumIndex index_of(const LinePass& pass) {
  return {.per = divisor(1),
          .last = pass.lines - 1,
          .first = pass.first_maximum,
          .per_batch = pass.maxima_per_batch};
}

LaunchShape pass_shape(std::int64_t blocks) {
  // The carve-out is the main kernel's, so that the two can share an SM.
  return {.grid = {blocks, 1, 1},
          .block = {line_threads, 1, 1},
          .overlaps_previous = true,
          .carveout_percent = 100};
}

}  // namespace

int piece_count(InputType type) { return type == ElementType::f32 ? 3 : type == f16x3 ? 2 : 1; }

InputType multiplied_as(InputType type) {
  return type == ElementType::f32 ? ElementType::bf16 : type == f16x3 ? ElementType::f16 : type;
}

bool is_too_short_for_pieces(InputType type, std::int64_t products) {
  return type == ElementType::f32 && products < 2 * piece_depth;
}

OperandLines OperandLines::joined() const {
  return {1, lines, batch * depth, 0, line_stride, k_stride, depth, batch_stride};
}

Matrix OperandLines::pieces(InputType type) const {
  const std::int64_t pitch = round_up(depth, piece_depth) * piece_count(type);
  return {multiplied_as(type).stored, batch, lines, pitch, pitch, batch > 1 ? lines * pitch : 0};
}

OperandLines lines_of(const Matrix& matrix, bool k_major) {
  const std::int64_t depth = k_major ? matrix.columns : matrix.rows;
  return {.batch = matrix.batch_stride == 0 ? 1 : matrix.batch,
          .lines = k_major ? matrix.rows : matrix.columns,
          .depth = depth,
          .batch_stride = matrix.batch > 1 ? matrix.batch_stride : 0,
          .line_stride = k_major ? matrix.pitch : 1,
          .k_stride = k_major ? 1 : matrix.pitch,
          .run = depth};
}

WholeOperand whole_operand(const Feed& feed) {
  return {{feed.operand}, lines_of(feed.given, feed.given_k_major)};
}

PlannedPieces plan_scales(const WholeOperand& first, const WholeOperand& second, KernelPlan& plan) {
  const LinePass rows = maxima_pass(first, 0, plan);
  const LinePass columns = maxima_pass(second, maxima_count(first), plan);
  const std::int64_t count = maxima_count(first) + maxima_count(second);
  const Place maxima = plan.reserve(4 * count);
  plan.launches.push_back(
      {"clear_maxima", pass_shape(ceil_div(count, line_threads)), {maxima, by_value(to_int(count))}});
  plan.launches.push_back({"find_maxima",
                           pass_shape(rows.blocks + columns.blocks),
                           {first.place, by_value(rows), second.place, by_value(columns), maxima}});
  return {.maxima = maxima, .work = {index_of(rows), index_of(columns)}};
}

PlannedPieces plan_pieces(InputType type, const WholeOperand& first, const WholeOperand& second,
                          KernelPlan& plan) {
  PlannedPieces planned = type == f16x3 ? plan_scales(first, second, plan) : PlannedPieces{};
  planned.pieces = plan.reserve(second.lines.pieces(type).span_bytes());
  const LinePass pass = line_pass(second, pass_steps, planned.work.columns.first, plan);
  plan.launches.push_back({"split_lines",
                           pass_shape(pass.blocks),
                           {second.place, planned.pieces, planned.maxima, by_value(pass)}});
  return planned;
}

void add_pieces_source(InputType type, KernelPlan& plan) {
  Settings()
      .number("pieces", piece_count(type))
      .append_to(plan.source, "splitting", type == f16x3 ? "cuda/split_maxima.cuh" : "cuda/split_lines.cuh");
}

}  // namespace warpsmith
