// Operands as a kernel reads them: where they lie, or from a copy that kernels/cuda/repack.cuh makes first.
#pragma once

#include <array>
#include <cstdint>

#include "generate/core/plan.hpp"

namespace warpsmith {

enum class Repack { none, plain, transposing };

/// A or B on its way to a kernel.
struct Feed {
  GemmOperand operand = operand_a;
  Matrix given;
  bool given_k_major = false;
  Repack repack = Repack::none;

  bool k_major() const { return given_k_major != (repack == Repack::transposing); }
  /// A matrix that the batch shares counts once.
  std::int64_t elements() const;
  /// What the kernel reads.
  Matrix matrix() const;
  /// Of the copy; 0 if there is none.
  std::int64_t workspace_bytes() const;
};

Feed feed_of(const Gemm& gemm, GemmOperand operand);

/// Whether every row starts a multiple of `bytes` after the first, and within TMA's reach of it.
bool has_aligned_rows(const Matrix& matrix, int bytes);

/// Adds the pre-pass that the feeds need, if any, to a plan. Returns where the kernel finds each.
std::array<Place, 2> plan_repack(const std::array<Feed, 2>& feeds, const DeviceInfo& device,
                                 KernelPlan& plan);

}  // namespace warpsmith
