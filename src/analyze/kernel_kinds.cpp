#include "analyze/kernel_kinds.hpp"

#include <algorithm>

#include "base/gpu/kernel_name.hpp"
#include "base/text/strings.hpp"

namespace warpsmith {

bool mentions(std::string_view text, std::initializer_list<std::string_view> parts) {
  return std::ranges::any_of(parts, [&](std::string_view part) { return contains(text, part); });
}

KernelKind kernel_kind(std::string_view name) {
  const std::string lower = to_lower(name);
  if (is_collective(name, /*among_ranks=*/true)) return KernelKind::communication;
  if (mentions(lower, {"__amd_rocclr_"})) return KernelKind::copy;
  if (mentions(lower,
               {"nchwtonhwc", "nhwctonchw", "batched_transpose_", "transpose_nchw2", "transpose_cnhw2"})) {
    return KernelKind::transpose;
  }
  if (mentions(lower, {"elementwise_kernel"})) return KernelKind::elementwise;
  if (mentions(lower, {"gemm", "nvjet", "xmma", "cijk_", "scudnn", "convolve", "winograd", "miopensp3",
                       "naive_conv", "wgrad", "dgrad", "fprop"})) {
    return KernelKind::matrix;
  }
  return KernelKind::other;
}

bool is_library_kernel(std::string_view name) {
  const std::string lower = to_lower(name);
  const auto generations = {"maxwell_", "pascal_", "volta_", "turing_", "ampere_"};
  return std::ranges::any_of(generations, [&](const char* prefix) { return lower.starts_with(prefix); }) ||
         mentions(lower, {"nvjet", "xmma", "cublas", "cudnn", "cutlass", "cusparse", "cufft",
                          "cub::", "thrust::", "at::native::", "flash::", "flash_fwd", "flash_bwd", "fmha",
                          "cijk_", "miopen", "rocblas", "rocprim::", "ck_tile::"});
}

bool multiplies_in_tf32(std::string_view name) {
  return mentions(to_lower(name), {"tf32", "xf32", "tensorop_s1688", "_s_mx_", "_ss_mx_"});
}

}  // namespace warpsmith
