#include "generate/async/async_source.hpp"

#include <fmt/core.h>

#include "generate/core/pieces.hpp"

namespace warpsmith {
std::string mma_function(InputType a_type, InputType b_type) {
  const bool integers = is_integer(a_type);
  return fmt::format(
      R"(static __device__ __forceinline__ void multiply(Sum (&d)[4], const u32 (&a)[4], u32 b0, u32 b1) {{
  asm("mma.sync.aligned.m16n8k{k}.row.col.{sum}.{a}.{b}.{sum} {{%0,%1,%2,%3}}, {{%4,%5,%6,%7}}, {{%8,%9}}, {{%0,%1,%2,%3}};"
      : {sums}
      : {inputs}, "r"(b0), "r"(b1));
}})",
      fmt::arg("k", 32 / size_bytes(multiplied_as(a_type))), fmt::arg("sum", integers ? "s32" : "f32"),
      fmt::arg("a", ptx_type(a_type)), fmt::arg("b", ptx_type(b_type)),
      fmt::arg("sums", constraints(integers ? "+r" : "+f", "d", 4)),
      fmt::arg("inputs", constraints("r", "a", 4)));
}

Settings async_settings(const AsyncConfig& config, const Gemm& gemm, const AsyncLayout& layout) {
  Settings settings(gemm);
  settings.flag("tensor_cores", config.tensor_cores)
      .tile(config.shape(), layout.tiles)
      .number("pieces", config.tensor_cores ? piece_count(gemm.a_type) : 1)
      .number("warps_m", config.warps_m)
      .number("warps_n", config.warps_n)
      .number("resident_blocks", layout.resident_blocks)
      .number("split", config.split)
      .number("sums_pitch", layout.sums_pitch)
      .number("shared_bytes", layout.shared_bytes);
  if (config.tensor_cores) settings.code(mma_function(gemm.a_type, gemm.b_type));
  return settings;
}

}  // namespace warpsmith
