#include "generate/attention/tiled_attention.hpp"

#include "base/arithmetic.hpp"
#include "generate/gemm/portable_gemm.hpp"
#include "generate/tiled/tiled_config.hpp"
#include "problem/attention/attention_sizes.hpp"

namespace warpsmith {
namespace tiled_attention {
namespace {

constexpr int block_positions = 64;

/// Two tiles of f32 take at most 32 KiB, which every device has.
int tile_positions(const Attention& attention) {
  return attention.key_depth + attention.value_depth <= 512 ? 16 : 8;
}

std::string config_for(const Attention& attention) {
  return fmt::format("tiled_{}x{}", block_positions, tile_positions(attention));
}

std::vector<Estimate> estimates(const Attention& attention, const DeviceInfo& /*device*/) {
  return {{config_for(attention), no_model}};
}

KernelPlan plan(std::string_view config, const Attention& attention, const DeviceInfo& /*device*/) {
  KernelPlan result{.config = config_for(attention)};
  if (config != result.config) fail(ErrorKind::unsupported, "'{}' is not {}", config, result.config);
  result.source = embedded_source(
      "portable/attention.cl",
      fmt::format(
          "#define TYPE TYPE_{}\n#define KEY_DEPTH {}\n#define VALUE_DEPTH {}\n#define BACKWARD {:d}\n"
          "#define THREADS {}\n#define TILE {}\n",
          name(attention.type), attention.key_depth, attention.value_depth, attention.is_backward,
          block_positions, tile_positions(attention)));

  using enum Attention::Operand;
  const auto launch = [&](const std::string& kernel, std::int64_t heads, std::int64_t positions,
                          std::initializer_list<Place> others) {
    std::vector<PlannedArgument> arguments{Place{q},    Place{k},       Place{v},
                                           Place{bias}, Place{lengths}, by_value(attention_sizes(attention))};
    arguments.insert(arguments.end(), others.begin(), others.end());
    const std::int64_t blocks = attention.batch * heads * ceil_div(positions, block_positions);
    for (PlannedLaunch& each : tiled_launches(kernel, blocks, arguments, block_positions))
      result.launches.push_back(std::move(each));
  };
  if (attention.is_backward) {
    const Place deltas = result.reserve(4 * attention.batch * attention.query_heads * attention.queries);
    launch("attention_queries", attention.query_heads, attention.queries, {{o}, {lse}, {d_o}, deltas, {d_q}});
    launch("attention_keys", attention.key_heads, attention.keys, {{lse}, {d_o}, deltas, {d_k}, {d_v}});
  } else {
    launch("attention", attention.query_heads, attention.queries, {{o}, {lse}});
  }
  return result;
}

}  // namespace
}  // namespace tiled_attention

const Family<Attention> tiled_attention_family{"tiled", tiled_attention::estimates, tiled_attention::plan};

}  // namespace warpsmith
