#include "generate/conv/stem/stem_window.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "base/arithmetic.hpp"
#include "generate/core/config_name.hpp"
#include "generate/core/params.hpp"
#include "generate/wgmma/wgmma_config.hpp"

namespace warpsmith {
namespace {

constexpr std::int64_t stem_side = StemConfig::tile_side;
constexpr std::int64_t tile_bytes = 2 * stem_side * stem_side;
constexpr std::int64_t most_groups = 32;
/// Of a block's 128 threads, shared among the blocks of an SM.
constexpr std::int64_t unit_registers = 512;

/// A thread's sums, its operands for a segment or for two slices, and its addresses.
std::int64_t registers(const Conv& conv) {
  const StemWindow window = stem_window(conv);
  const std::int64_t others = window.pairs ? 48 : 64;
  return others +
         (conv.direction == Direction::wrw ? 40 * ceil_div(window.groups(), 8) : 32 + 2 * window.groups());
}

}  // namespace

std::string name(const StemConfig& config) {
  return fmt::format("stem_s{}_b{}", config.stages, config.blocks);
}

std::optional<StemConfig> parse_stem_config(std::string_view text) {
  StemConfig config;
  read_field(text, "s", {&config.stages});
  read_field(text, "b", {&config.blocks});
  return name(config) == text ? std::optional(config) : std::nullopt;
}

StemWindow stem_window(const Conv& conv) {
  StemWindow window{.row_channels = conv.in_layout == ConvLayout::nhwc ? conv.c : 1};
  window.rows = conv.c / window.row_channels * conv.h.filter;
  window.pixel_step = conv.w.stride * window.row_channels;
  const std::int64_t padding = conv.w.pad * window.row_channels;
  window.margin = round_up(padding, 8);
  window.pairs = window.pixel_step % 2 == 0;
  window.lead = window.pairs ? padding % 2 : 0;
  window.start = window.margin - padding - window.lead;
  window.run_groups =
      ceil_div(window.lead + ((conv.w.filter - 1) * conv.w.dilation + 1) * window.row_channels, 8);
  window.copy_bytes = to_int(std::gcd(2 * conv.w.input * window.row_channels, 16));
  window.row_bytes =
      2 * round_up(window.start + (stem_side - 1) * window.pixel_step + 8 * window.run_groups, 8);
  return window;
}

std::string stem_obstacle(const Conv& conv, const DeviceInfo& device) {
  if (std::string obstacle = wgmma_obstacle(make_gemm(conv.type, 1, 1, 1), device); !obstacle.empty())
    return obstacle;
  if (size_bytes(conv.type) != 2) return "it takes f16 and bf16";
  if (conv.groups != 1) return "it takes one group";
  if (conv.direction == Direction::bwd) return "it takes forward and backward-weight passes";
  const auto [x, w, y] = conv_tensors(conv);
  if (std::ranges::count(std::array{x.layout, w.layout, y.layout}, ConvLayout::chwn) > 0)
    return "it takes NCHW and NHWC";
  for (const ConvAxis& axis : {conv.h, conv.w}) {
    if (std::max({axis.pad, axis.stride, axis.dilation}) > 128)
      return "it takes padding, strides and dilation up to 128";
  }
  if (w.stride_n > 8 * most_groups || stem_window(conv).groups() > most_groups)
    return fmt::format("it takes windows of up to {} elements, with each row rounded up to 8",
                       8 * most_groups);
  if (stem_window(conv).copy_bytes < 4) return "a row of x must be a multiple of 4 bytes";
  if ((y.layout == ConvLayout::nhwc ? y.c : y.w) % 8 != 0)
    return "y's innermost dimension must be a multiple of 16 bytes";
  if (conv.k > 1 << 20) return "it takes up to about a million filters";
  if (std::max(x.stride_n, y.elements() / std::min(y.c, y.w)) > 1 << 30)
    return "it counts an image's elements and y's rows in 30 bits";
  return {};
}

std::string stem_obstacle(const StemConfig& config, const Conv& conv, const DeviceInfo& device) {
  if (std::string obstacle = stem_obstacle(conv, device); !obstacle.empty()) return obstacle;
  if (config.stages < 2 || config.stages > 16) return "there must be 2 to 16 stages";
  if (const std::int64_t most = unit_registers / round_up(registers(conv), 8);
      config.blocks < 1 || config.blocks > most)
    return fmt::format("an SM has registers for 1 to {} blocks", most);
  // Each block also takes 1 KiB for the system.
  const std::int64_t share = (device.shared_bytes + kibibyte) / config.blocks - kibibyte;
  if (const std::int64_t bytes = shared_bytes(config, conv); bytes > share)
    return fmt::format("it needs {} bytes of shared memory, and each block can have {}", bytes, share);
  return {};
}

std::int64_t shared_bytes(const StemConfig& config, const Conv& conv) {
  const StemWindow window = stem_window(conv);
  return config.stages * window.rows * window.row_bytes +
         (conv.direction == Direction::wrw ? config.stages * (tile_bytes + 8)
                                           : (ceil_div(window.groups(), 8) + 2) * tile_bytes);
}

}  // namespace warpsmith
