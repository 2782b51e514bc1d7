// What the CUDA and HIP kernel families share on the host: the `Config` in front of their source, and their
// arguments.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "generate/core/padded_tile.hpp"
#include "generate/core/params.hpp"
#include "generate/core/repack.hpp"

namespace warpsmith {

/// The most blocks of a portable cluster.
inline constexpr int most_split = 8;

/// 90 for "sm_90"; 0 for a device under another runtime.
int cuda_capability(const DeviceInfo& device);

/// Why no tensor-core or strict f32 kernel takes these types and sizes; empty if that is no obstacle.
std::string common_obstacle(const Gemm& gemm);

/// As the tensor-core instructions spell it.
std::string_view ptx_type(InputType type);

/// The members of a struct of compile-time settings.
class Settings {
 public:
  Settings() = default;
  /// Starts with the types, and with what kernels/gpu/output.cuh needs.
  explicit Settings(const Gemm& gemm);

  Settings& number(std::string_view field, std::int64_t value);
  Settings& flag(std::string_view field, bool value);
  Settings& type(std::string_view field, ElementType value);
  /// What the loaders of kernels/gpu need.
  Settings& tile(const TileShape& shape, const std::array<PaddedLayout, 2>& operands);
  /// Puts the primitives of the device's runtime in front, for a file of kernels/gpu that is used alone.
  Settings& after_primitives(const DeviceInfo& device);
  /// Includes an embedded file after the settings, and before the kernel.
  Settings& before_file(std::string_view header);
  Settings& nest(std::string_view field, const Settings& inner);
  Settings& code(std::string_view text);

  /// The embedded `file` behind these settings, as `Config`, and the pre-pass for any of `feeds` that needs
  /// it.
  KernelSource source(std::string_view file, std::span<const Feed> feeds = {}) const;
  /// Adds `file` behind these settings to another kernel's source, in a namespace of its own. An export then
  /// finds its kernel by name, as it does the first.
  void append_to(KernelSource& whole, std::string_view space, std::string_view file) const;

 private:
  std::string includes_;
  std::string text_;
  std::string later_includes_;
};

/// "%0,%1,%2": the operands of an inline instruction.
std::string placeholders(int first, int count);
/// Their constraints, for the elements of an array.
std::string constraints(std::string_view constraint, std::string_view array, int count);

Output output_of(const Gemm& gemm);

/// For patches of `height` by `width` elements of `output`, of which `concurrent` run at once. A band has at
/// most `tallest_band` rows of them.
PatchOrder order_patches(const Output& output, std::int64_t batch, int height, int width, int concurrent,
                         int tallest_band = INT32_MAX);

/// The arguments of kernels/gpu/gemm.cuh, which reads the `feeds` at those `places`.
std::vector<PlannedArgument> gemm_arguments(const Gemm& gemm, const std::array<Feed, 2>& feeds,
                                            const std::array<Place, 2>& places, const PatchOrder& order);

}  // namespace warpsmith
