// The host's side of kernels/cuda/wgmma_pipeline.cuh, which GEMM and convolution share.
#pragma once

#include "generate/core/cuda_source.hpp"
#include "generate/wgmma/wgmma_config.hpp"

namespace warpsmith {

struct WgmmaInstruction {
  int columns;
  InputType a_type, b_type;
  bool a_in_registers, a_k_major, b_k_major;
};

/// A static member for a struct that has the type `Sum`. The instruction names each accumulator register, so
/// it is written out for each width.
std::string wgmma_function(std::string_view function, const WgmmaInstruction& instruction);

Settings wgmma_settings(const WgmmaConfig& config, const Gemm& gemm, const WgmmaLayout& layout);
EpilogueSite epilogue_site(const WgmmaConfig& config, const Gemm& gemm, const WgmmaLayout& layout);

struct WgmmaGrid {
  PatchOrder order;
  LaunchShape shape;
};

WgmmaGrid wgmma_grid(const WgmmaConfig& config, const WgmmaLayout& layout, const Output& output,
                     std::int64_t batch, const DeviceInfo& device);

/// Gives a launch its last arguments, which are cuda/pieces.cuh's `PieceMemory`.
void add_piece_arguments(const WgmmaConfig& config, const Gemm& gemm, PlannedPieces pieces,
                         PlannedLaunch& launch, KernelPlan& plan);

PlannedTileMap operand_map(Place place, const Matrix& matrix, const OperandLayout& tile);
/// A blank where the threads store.
PlannedArgument output_map(Place place, const Matrix& matrix, const WgmmaLayout& layout);

}  // namespace warpsmith
