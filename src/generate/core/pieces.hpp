// The host's side of f32 products that are made of 16-bit pieces: kernels/cuda/split_lines.cuh and
// split_maxima.cuh.
#pragma once

#include "generate/core/params.hpp"
#include "generate/core/repack.hpp"

namespace warpsmith {

/// The pre-passes count an operand's lines, and the elements of each, below this.
inline constexpr std::int64_t most_piece_lines = std::int64_t{1} << 29;

/// Into how many the tensor cores need an input split: 3 for strict f32, 2 for f16x3, and otherwise 1.
int piece_count(InputType type);
inline bool has_pieces(InputType type) { return piece_count(type) > 1; }
/// The products of pieces that stand for one of the inputs.
inline int product_count(InputType type) { return piece_count(type) * (piece_count(type) + 1) / 2; }
/// What the tensor cores multiply: the pieces' type, or else the input's own.
InputType multiplied_as(InputType type);

/// A step's sum is truncated once, which a strict f32 sum of fewer products does not make up for by rounding
/// less often. So the models do not offer pieces for such a sum.
bool is_too_short_for_pieces(InputType type, std::int64_t products);

/// An f32 operand as its lines: the rows of A or the columns of B. Element k of a line is at
/// `k / run * run_stride + k % run * k_stride`.
struct OperandLines {
  std::int64_t batch = 1, lines = 0, depth = 0;
  std::int64_t batch_stride = 0, line_stride = 0, k_stride = 1;
  std::int64_t run = 0, run_stride = 0;

  /// The same elements, with each line continued through the whole batch.
  OperandLines joined() const;
  /// The copy that the pre-pass makes, which is K-major.
  Matrix pieces(InputType type) const;
};

/// A matrix that the batch shares counts once.
OperandLines lines_of(const Matrix& matrix, bool k_major);

struct WholeOperand {
  Place place;
  OperandLines lines;
  /// Whether the product's batch has the same scales throughout. It must if one sum spans several matrices.
  bool shares_scales = false;
};

/// A product that has no pieces passes its kernel the default, which points at memory that is never read.
struct PlannedPieces {
  Place pieces{operand_c};
  Place maxima{operand_c};  ///< For f16x3. At first `work` scales row i by line i.
  PieceWork work{};
};

/// An operand of a GEMM, as it was given.
WholeOperand whole_operand(const Feed& feed);

/// Adds the launches that find the scales of f16x3 to a plan whose alignment is set.
PlannedPieces plan_scales(const WholeOperand& first, const WholeOperand& second, KernelPlan& plan);
/// Adds those if the type needs them, and then the launch that splits `second`.
PlannedPieces plan_pieces(InputType type, const WholeOperand& first, const WholeOperand& second,
                          KernelPlan& plan);
/// Adds their kernels to a plan's finished source.
void add_pieces_source(InputType type, KernelPlan& plan);

}  // namespace warpsmith
