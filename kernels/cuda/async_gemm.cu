// GEMM on the cp.async pipeline. The generator puts `Config` in front of this file.
#include "cuda/async_writer.cuh"
#include "gpu/gemm.cuh"

extern "C" __global__ void __launch_bounds__(Config::threads, Config::resident_blocks)
    async_gemm(const u8* a, Strides a_strides, const u8* b, Strides b_strides, const Config::OutBits* c,
               Config::OutBits* d, const __grid_constant__ Output output, PatchOrder order, int k) {
  multiply_tile(a, a_strides, b, b_strides, c, d, output, order, k);
}
