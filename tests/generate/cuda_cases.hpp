// A seeded, endless list of problems and configurations for the CUDA kernels. The compile tests and the GPU
// tests walk the same list, so the first can fill the kernel cache for the second.
#pragma once

#include "base/arithmetic.hpp"
#include "generate/async/async_model.hpp"
#include "generate/generator.hpp"
#include "generate/wgmma/wgmma_model.hpp"
#include "support/gemm_cases.hpp"
#include "support/kinds.hpp"
#include "support/sweep.hpp"

namespace warpsmith::test {

struct CudaCase {
  Gemm gemm;
  std::string config;
};

/// Everything that the cost models consider, and not only what they would choose.
inline std::vector<std::string> considered_configs(const Gemm& gemm, const DeviceInfo& device, bool wgmma) {
  std::vector<std::string> names;
  if (wgmma || gemm.a_type == f16x3) {
    for (const WgmmaConfig& config : wgmma_configs(gemm, device)) names.push_back(name(config));
  }
  if (names.empty()) {
    for (const bool tensor_cores : {true, false}) {
      for (const AsyncConfig& config : async_configs(tensor_cores, gemm, device))
        names.push_back(name(config));
    }
  }
  return names;
}

/// What decides a kernel's source: types, transposes, the epilogue, and how each matrix is aligned.
struct CudaVariant {
  Gemm gemm;
  std::array<int, 3> row_alignment_bytes{};  ///< Of A, B and D; 1 asks for an odd pitch.
  bool wgmma = false;
};

inline CudaVariant cuda_variant(std::mt19937& random) {
  using enum ElementType;
  const auto pick = [&](const auto& choices) { return choices.at(random() % choices.size()); };
  const InputType type = pick(std::to_array<InputType>({f32, f16x3, tf32, f16, bf16, i8, fp8}));
  CudaVariant variant{.gemm = make_gemm(type, 1, 1, 1, random() % 2 == 0, random() % 2 == 0)};
  Gemm& gemm = variant.gemm;
  if (type == fp8) {
    gemm.a_type = pick(std::array{fp8, bf8});
    gemm.b_type = pick(std::array{fp8, bf8});
    gemm.out_type = pick(std::array{f32, bf16, f16, fp8, bf8});
  } else if (random() % 3 == 0) {
    gemm.out_type = type == i8 ? pick(std::array{i8, f32}) : f32;
  }
  if (random() % 3 == 0) gemm = random_gemm(gemm, random);
  for (int& bytes : variant.row_alignment_bytes) bytes = pick(std::array{16, 16, 16, 16, 4, 1});
  variant.wgmma = random() % 4 != 0;
  return variant;
}

inline Gemm sized_gemm(const CudaVariant& variant, std::mt19937& random) {
  const auto below = [&](std::int64_t limit) { return static_cast<std::int64_t>(random() % limit); };
  const auto size = [&](std::int64_t limit) { return 1 + below(below(4) == 0 ? 17 : limit); };
  Gemm gemm = variant.gemm;
  // One in five gives every block several tiles, and another wraps every ring.
  const std::int64_t kind = below(5);
  gemm.batch = below(4) == 0 ? 3 : 1;
  gemm.m = kind == 0 ? 1500 + below(1500) : size(400);
  gemm.n = kind == 0 ? 1500 + below(1500) : size(400);
  gemm.k = kind == 1 ? 1000 + below(5000) : size(700);
  // TMA stores only rows of whole 16-byte units.
  if (variant.row_alignment_bytes[2] == 16) gemm.n = round_up(gemm.n, 16 / size_bytes(gemm.out_type));
  gemm = packed(gemm);

  const auto pad = [&](std::int64_t& pitch, InputType type, int bytes) {
    const std::int64_t unit = std::max(1, bytes / size_bytes(type));
    pitch = unit * (bytes == 16 ? ceil_div(pitch, unit) + below(2) : ceil_div(pitch, unit) | 1);
  };
  pad(gemm.lda, gemm.a_type, variant.row_alignment_bytes[0]);
  pad(gemm.ldb, gemm.b_type, variant.row_alignment_bytes[1]);
  pad(gemm.ldd, gemm.out_type, variant.row_alignment_bytes[2]);
  gemm.ldc += below(3);
  const auto stride = [&](const Matrix& matrix) { return (matrix.rows + below(2)) * matrix.pitch; };
  gemm.stride_a = below(4) == 0 ? 0 : stride(gemm.a());
  gemm.stride_b = below(4) == 0 ? 0 : stride(gemm.b());
  gemm.stride_c = below(4) == 0 ? 0 : stride(gemm.c());
  gemm.stride_d = stride(gemm.d());
  return gemm;
}

/// Cases come in groups that share a variant and, where it is valid, a configuration, so that few kernels
/// serve many shapes. The last of a group takes the model's choice.
inline constexpr int cases_per_group = 8;

inline std::vector<CudaCase> cuda_group(int group, const DeviceInfo& device) {
  std::mt19937 random(group);
  const CudaVariant variant = cuda_variant(random);
  std::vector<CudaCase> cases;
  std::string shared;
  for (int i = 0; i < cases_per_group; ++i) {
    const Gemm gemm = sized_gemm(variant, random);
    if (i == 0) {
      const std::vector<std::string> names = considered_configs(gemm, device, variant.wgmma);
      if (!names.empty()) shared = names.at(random() % names.size());
    }
    const auto valid = [&](const auto& config, const auto& obstacle) {
      return config && obstacle(*config).empty();
    };
    const bool fits =
        valid(parse_wgmma_config(shared),
              [&](auto& config) { return wgmma_obstacle(config, gemm, device); }) ||
        valid(parse_async_config(shared), [&](auto& config) { return async_obstacle(config, gemm, device); });
    cases.push_back(
        {gemm, fits && i + 1 < cases_per_group ? shared : ranked_configs({gemm}, device).front()});
  }
  return cases;
}

}  // namespace warpsmith::test
