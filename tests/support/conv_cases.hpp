// Seeded random convolutions, for tests of the reference, of our kernels and of the vendors' libraries.
#pragma once

#include <array>
#include <random>

#include "problem/conv/conv.hpp"

namespace warpsmith::test {

/// Any geometry that is valid, at sizes up to about `scale` times those that take a CPU a millisecond. Half
/// are shaped like a network's layers, as the fast kernels want them; the rest have nothing in common.
inline Conv random_conv(InputType type, std::mt19937& random, int scale = 1) {
  const auto up_to = [&](std::int64_t limit) { return 1 + static_cast<std::int64_t>(random() % limit); };
  const auto one_in = [&](int count) { return random() % count == 0; };
  const auto pick = [&](const auto& choices) { return choices.at(random() % choices.size()); };
  using enum ConvLayout;

  Conv conv{.type = type};
  const bool is_layer = one_in(2);
  if (size_bytes(type) > 1) conv.direction = pick(std::array{Direction::fwd, Direction::bwd, Direction::wrw});
  conv.in_layout = conv.filter_layout = conv.out_layout = pick(std::array{nchw, nhwc});
  if (!is_layer && one_in(3)) {
    for (ConvLayout* layout : {&conv.in_layout, &conv.filter_layout, &conv.out_layout})
      *layout = pick(std::array{nchw, nhwc, chwn});
  }
  conv.transposed = one_in(8);
  conv.n = up_to(2 + scale);

  const auto channels = [&] {
    return is_layer ? pick(std::array{8, 16, 32}) * up_to(2L * scale) : up_to(24L * scale);
  };
  conv.c = one_in(8) ? up_to(4) : channels();
  conv.k = channels();
  if (one_in(8)) {
    conv.groups = conv.c = is_layer ? 8 * up_to(2L * scale) : up_to(12L * scale);
    conv.k = conv.c * (one_in(4) ? 2 : 1);
  } else if (one_in(6)) {
    conv.groups = 1 + up_to(3);
    conv.c *= conv.groups;
    conv.k *= conv.groups;
  }

  const auto axis = [&] {
    for (;;) {
      ConvAxis drawn{.input = up_to(12 + 8L * scale)};
      if (is_layer) {
        drawn.filter = pick(std::array{1, 1, 3, 3, 3, 5, 7});
        drawn.pad = one_in(6) ? 0 : drawn.filter / 2;
        drawn.stride = one_in(3) ? 2 : 1;
      } else {
        drawn.filter = up_to(5);
        drawn.pad = up_to(5) - 1;
        drawn.stride = one_in(2) ? up_to(4) : 1;
        drawn.dilation = one_in(2) ? up_to(4) : 1;
      }
      if (conv.transposed) drawn.output_pad = up_to(drawn.stride) - 1;
      if (conv.output(drawn) >= 1) return drawn;
    }
  };
  conv.h = axis();
  conv.w = is_layer && !one_in(4) ? conv.h : axis();
  return conv;
}

}  // namespace warpsmith::test
