// Seeded attention problems, and configurations of the tensor-core kernels that can run them.
#pragma once

#include <random>

#include "generate/attention/flash_pass.hpp"

namespace warpsmith::test {

class AttentionDraws {
 public:
  explicit AttentionDraws(int seed) : random_(seed) {}

  /// Everything that a kernel is compiled for.
  Attention variant() {
    Attention attention{
        .type = one_of({ElementType::bf16, ElementType::bf16, ElementType::f16, ElementType::f32}),
        .has_bias = one_in(3),
        .has_lengths = one_in(3),
        .is_backward = one_in(2)};
    const std::int64_t deepest = (attention.is_backward ? 256 : 512) / (pieces_of(attention) > 1 ? 2 : 1);
    const auto depth = [&] {
      return one_in(5) ? up_to(deepest)
                       : std::min(deepest, one_of<std::int64_t>({16, 32, 40, 64, 64, 72, 96, 128, 160, 256}));
    };
    attention.key_depth = depth();
    attention.value_depth = one_in(4) ? depth() : attention.key_depth;
    if (attention.has_bias && one_in(2)) attention.strides[Attention::bias] = {};
    attention.by_channel = {one_in(12), one_in(12), one_in(12), one_in(12)};
    return attention;
  }

  /// With at most `longest` queries and keys.
  Attention sized(Attention attention, std::int64_t longest) {
    attention.batch = up_to(3);
    attention.key_heads = up_to(2);
    attention.query_heads = attention.key_heads * one_of({1, 1, 2, 3});
    attention.queries = one_in(4) ? up_to(5) : up_to(longest);
    attention.keys = up_to(longest);
    attention.scale = one_of({1.0F, 0.125F});
    attention.is_causal = one_in(2);
    attention.window = one_in(3) ? up_to(longest / 2) : 0;
    attention.returns_lse = one_in(2);
    attention.heads_inside = attention.by_channel == std::array<bool, 4>{} && one_in(2);
    const bool shares_bias = attention.strides.contains(Attention::bias);
    // Rows of a wider tensor, as in a packed projection.
    for (const auto& [operand, flag] : Attention::stride_flags) {
      Attention dense = attention;
      dense.strides.clear();
      const std::vector<Axis> axes = dense.signature().tensors[operand].axes;
      const bool is_bias = operand == Attention::bias;
      if (axes[3].stride != 1 || !(one_in(4) || (is_bias && shares_bias))) continue;
      const std::int64_t pitch = axes[1].extent * axes[3].extent + 24;
      attention.strides[operand] = {axes[2].extent * pitch, axes[3].extent, pitch};
      if (is_bias && shares_bias) attention.strides[operand][1] = 0;
      if (is_bias && one_in(2)) attention.strides[operand][one_of({0, 2})] = 0;
    }
    return canonical(attention);
  }

  /// Any that has no obstacle, however slow.
  FlashConfig config(const Attention& attention, const DeviceInfo& device, bool uses_mma) {
    for (;;) {
      FlashConfig config{.any_address = one_in(10)};
      const std::vector<PassKind> kinds = pass_kinds(attention, !attention.is_backward ? 1
                                                                : one_in(3)            ? 3
                                                                                       : 2);
      for (const PassKind& kind : kinds) {
        for (int tries = 0; tries < 20000; ++tries) {
          PassConfig pass = pass_config();
          pass.uses_mma = uses_mma;
          if (!pass_obstacle(attention, kind, pass, device).empty()) continue;
          config.passes.push_back(pass);
          break;
        }
      }
      if (config.passes.size() == kinds.size()) return config;
    }
  }

 private:
  PassConfig pass_config() {
    return {.rows = 64 * to_int(up_to(4)),
            .columns = 16 * to_int(up_to(one_in(3) ? 15 : 8)),
            .stages = 1 + to_int(up_to(3)),
            .resident_stages = to_int(up_to(2)),
            .resident_blocks = to_int(up_to(2)),
            .takes_turns = one_in(2),
            .is_lean = one_in(2),
            .rows_in_registers = one_in(3),
            .packs_heads = one_in(3),
            .finds_deltas = one_in(2),
            .has_wide_strips = one_in(2),
            .parts = one_in(4) ? to_int(up_to(5)) : 1};
  }

  std::int64_t up_to(std::int64_t most) { return 1 + static_cast<std::int64_t>(random_() % most); }
  bool one_in(int count) { return up_to(count) == 1; }
  template <typename Value>
  Value one_of(std::initializer_list<Value> values) {
    return values.begin()[up_to(std::ssize(values)) - 1];
  }

  std::mt19937 random_;
};

}  // namespace warpsmith::test
