// GEMM on the cp.async pipeline. The generator puts `Config` in front of this file.
#include "cuda/async_writer.cuh"
#include "gpu/gemm.cuh"

/// Only f16x3's `Math` is made from anything.
template <int pieces, typename... Arguments>
FUNCTION void run_tile(const PieceMemory& memory, const PatchOrder& order, const Arguments&... arguments) {
  if constexpr (pieces == 2) {
    multiply_tile(arguments..., memory, own_tile(order));
  } else {
    multiply_tile(arguments...);
  }
}

extern "C" __global__ void __launch_bounds__(Config::threads, Config::resident_blocks)
    async_gemm(const u8* a, Strides a_strides, const u8* b, Strides b_strides, const Config::OutBits* c,
               Config::OutBits* d, const __grid_constant__ Output output, PatchOrder order, int k,
               const u32* maxima, const __grid_constant__ PieceWork piece_work EPILOGUE_PARAMETERS) {
  const EpilogueMemory memory = EPILOGUE_MEMORY;
  run_tile<Config::pieces>({maxima, piece_work}, order, a, a_strides, b, b_strides, c, d, output, order, k,
                           memory);
}
