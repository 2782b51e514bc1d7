// The `stem` family's configurations, and a convolution's window as kernels/cuda/stem/stem_rows.cuh lays it
// out.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "device/device.hpp"
#include "problem/conv/conv_operands.hpp"

namespace warpsmith {

struct StemConfig {
  static constexpr int tile_side = 64;  ///< In pixels and in filters.

  int stages = 0;
  int blocks = 0;  ///< On each SM.
};

/// "stem_s4_b3".
std::string name(const StemConfig& config);
std::optional<StemConfig> parse_stem_config(std::string_view text);

/// Counts are of elements.
struct StemWindow {
  std::int64_t row_channels;  ///< That alternate in a row of x: all of them, or one.
  std::int64_t rows;
  std::int64_t pixel_step;
  std::int64_t margin;  ///< How far a row in shared memory starts before the segment's first pixel, unpadded.
  bool pairs;           ///< Every pixel's runs can start on a word.
  std::int64_t lead;    ///< What they then have in front of their first element.
  std::int64_t start;   ///< Of the first pixel's run, within such a row.
  std::int64_t run_groups;
  int copy_bytes;
  std::int64_t row_bytes;

  std::int64_t groups() const { return rows * run_groups; }
};

/// These take a plain convolution, and give no reason if there is no obstacle.
StemWindow stem_window(const Conv& conv);
std::string stem_obstacle(const Conv& conv, const DeviceInfo& device);
std::string stem_obstacle(const StemConfig& config, const Conv& conv, const DeviceInfo& device);

std::int64_t shared_bytes(const StemConfig& config, const Conv& conv);

}  // namespace warpsmith
