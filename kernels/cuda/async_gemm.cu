// GEMM on the cp.async pipeline. The generator puts `Config` in front of this file.
#include "cuda/async_writer.cuh"
#include "gpu/gemm.cuh"

/// Calls `use` with what `Math` is made from. Only f16x3 needs anything.
template <int pieces, typename Use>
FUNCTION void with_math_arguments(const PieceMemory& memory, const PatchOrder& order, Use use) {
  if constexpr (pieces == 2) {
    use(memory, own_tile(order));
  } else {
    use();
  }
}

extern "C" __global__ void __launch_bounds__(Config::threads, Config::resident_blocks)
    async_gemm(const u8* a, Strides a_strides, const u8* b, Strides b_strides, const Config::OutBits* c,
               Config::OutBits* d, const __grid_constant__ Output output, PatchOrder order, int k,
               const u32* maxima, const __grid_constant__ PieceWork piece_work) {
  with_math_arguments<Config::pieces>({maxima, piece_work}, order, [&](auto... arguments) {
    multiply_tile(a, a_strides, b, b_strides, c, d, output, order, k, arguments...);
  });
}
