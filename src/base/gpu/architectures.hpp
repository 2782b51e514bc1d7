// What the data sheets say of each GPU architecture. Limits and rates are those of one SM or CU.
#pragma once

#include <algorithm>
#include <array>
#include <string_view>

#include "base/precision.hpp"

namespace warpsmith {

/// Dense operations in one clock, on the fastest units. 0 where those are the plain f32 ones.
struct MatrixRates {
  int f32, tf32, f16, bf16, i8, fp8;
};

constexpr MatrixRates tensor_cores(int f16) { return {0, f16 / 2, f16, f16, 2 * f16, 2 * f16}; }

struct Architecture {
  std::string_view name;
  std::string_view prefix;  ///< Shared with the architectures that have the same figures.
  int clock_mhz;            ///< Of its commonest data-centre part.
  int shared_kib;
  MatrixRates rates;
  /// What the analysis of a trace needs. All 0 where it has no advice for the architecture.
  struct {
    int warp_threads, warps, blocks, registers, f32_flops_per_clock, link_gb_per_s;
    bool has_tf32;
  } limits;
  /// For building kernels without the GPU: one die of its best-known card. Only AMD's have one.
  struct {
    std::string_view name;
    int compute_units, memory_gib;
    int cache_mib;  ///< The last level, which may be behind the L2.
    bool has_mfma_kernels;
  } card;
};

// On RDNA, HIP counts pairs of CUs. gfx950 makes a tf32 product from three in bf16. Some traces say "gfx90x"
// for gfx90a.
// clang-format off
inline constexpr auto architectures = std::to_array<Architecture>({
    {"sm_60", "sm_60", 1480, 64, {}, {32, 64, 32, 65536, 128, 12, false}},
    {"sm_61", "sm_61", 1530, 96, {}, {32, 64, 32, 65536, 256, 12, false}},
    {"sm_70", "sm_70", 1530, 96, {0, 0, 1024, 0, 0, 0}, {32, 64, 32, 65536, 128, 12, false}},
    {"sm_75", "sm_75", 1590, 64, {0, 0, 1024, 0, 2048, 0}, {32, 32, 16, 65536, 128, 12, false}},
    {"sm_80", "sm_80", 1410, 164, tensor_cores(2048), {32, 64, 32, 65536, 128, 24, true}},
    {"sm_86", "sm_86", 1700, 100, tensor_cores(1024), {32, 48, 16, 65536, 256, 24, true}},
    {"sm_87", "sm_87", 1300, 164, tensor_cores(2048), {32, 48, 16, 65536, 256, 24, true}},
    {"sm_89", "sm_89", 2500, 100, tensor_cores(1024), {32, 48, 24, 65536, 256, 24, true}},
    {"sm_90", "sm_90", 1980, 228, tensor_cores(4096), {32, 64, 32, 65536, 256, 50, true}},
    {"sm_100", "sm_10", 1965, 228, tensor_cores(8192), {32, 64, 32, 65536, 256, 50, true}},
    {"sm_110", "sm_11", 1575, 228, tensor_cores(8192), {32, 48, 24, 65536, 256, 50, true}},
    {"sm_120", "sm_12", 2400, 100, tensor_cores(1024), {32, 48, 24, 65536, 256, 50, true}},
    {"gfx906", "gfx906", 1725, 64, {0, 0, 256, 0, 512, 0}, {}, {"MI50", 60, 32, 4}},
    {"gfx908", "gfx908", 1502, 64, {256, 256, 1024, 512, 1024, 0}, {64, 40, 40, 65536, 128, 24, false},
     {"MI100", 120, 32, 8}},
    {"gfx90a", "gfx90x", 1700, 64, {256, 256, 1024, 1024, 1024, 0}, {64, 32, 32, 131072, 128, 24, false},
     {"MI250X", 110, 64, 8, true}},
    {"gfx942", "gfx94", 2100, 64, {256, 1024, 2048, 2048, 4096, 4096}, {64, 32, 32, 131072, 256, 50, true},
     {"MI300X", 304, 192, 256, true}},
    {"gfx950", "gfx95", 2400, 160, {256, 1365, 4096, 4096, 8192, 8192}, {64, 32, 32, 131072, 256, 50, false},
     {"MI355X", 256, 288, 256, true}},
    {"gfx1030", "gfx1030", 2250, 64, {0, 0, 512, 0, 1024, 0}, {}, {"RX 6900 XT", 40, 16, 128}},
    {"gfx1100", "gfx1100", 2500, 64, {0, 0, 1024, 1024, 1024, 0}, {}, {"RX 7900 XTX", 48, 24, 96}},
    {"gfx1101", "gfx1101", 2430, 64, {0, 0, 1024, 1024, 1024, 0}, {}, {"RX 7800 XT", 30, 16, 64}},
    {"gfx1102", "gfx1102", 2655, 64, {0, 0, 1024, 1024, 1024, 0}, {}, {"RX 7600", 16, 8, 32}},
    {"gfx1151", "gfx1151", 2900, 64, {0, 0, 1024, 1024, 1024, 0}, {}, {"Radeon 8060S", 20, 96, 32}},
    {"gfx1200", "gfx1200", 3130, 64, {0, 0, 2048, 2048, 4096, 4096}, {}, {"RX 9060 XT", 16, 16, 32}},
    {"gfx1201", "gfx1201", 2970, 64, {0, 0, 2048, 2048, 4096, 4096}, {}, {"RX 9070 XT", 32, 16, 64}},
});
// clang-format on

/// The row of `arch`, or of one with the same figures. Null if there is none.
inline const Architecture* find_architecture(std::string_view arch) {
  const auto* found = std::ranges::find_if(architectures, [arch](const Architecture& one) {
    return arch.starts_with(one.name) || arch.starts_with(one.prefix);
  });
  return found != architectures.end() ? found : nullptr;
}

inline bool has_mfma_kernels(std::string_view arch) {
  const Architecture* found = find_architecture(arch);
  return found != nullptr && found->name == arch && found->card.has_mfma_kernels;
}

/// As in `MatrixRates`, and 0 for an architecture that is not listed.
inline int peak_flops(std::string_view arch, InputType type) {
  const Architecture* found = find_architecture(arch);
  if (found == nullptr) return 0;
  const MatrixRates& rates = found->rates;
  if (type.stored == ElementType::f32) return type == tf32 ? rates.tf32 : rates.f32;
  if (size_bytes(type) == 2) return type == ElementType::f16 ? rates.f16 : rates.bf16;
  return type == ElementType::i8 ? rates.i8 : is_8_bit_float(type) ? rates.fp8 : 0;
}

}  // namespace warpsmith
