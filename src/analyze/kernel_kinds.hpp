// What a kernel does, as far as the names in NVIDIA's and AMD's libraries and in PyTorch tell.
#pragma once

#include <cstdint>
#include <string_view>

namespace warpsmith {

enum class KernelKind : std::uint8_t {
  other,
  matrix,  ///< A library's matrix product or convolution.
  elementwise,
  transpose,  ///< Between NCHW and NHWC, around a convolution.
  communication,
  copy,  ///< A runtime's copy or fill that runs as a kernel.
};

KernelKind kernel_kind(std::string_view name);

/// Whether a vendor or a framework has tuned it, so that its registers and shared memory are deliberate.
bool is_library_kernel(std::string_view name);

bool multiplies_in_tf32(std::string_view name);

/// Whether `text` contains any of `parts`.
bool mentions(std::string_view text, std::initializer_list<std::string_view> parts);

}  // namespace warpsmith
