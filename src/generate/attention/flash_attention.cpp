#include "generate/attention/flash_attention.hpp"

#include <algorithm>

#include "base/arithmetic.hpp"
#include "base/error.hpp"
#include "generate/attention/flash_search.hpp"
#include "generate/attention/flash_source.hpp"
#include "generate/core/cuda_source.hpp"
#include "problem/attention/attention_sizes.hpp"

namespace warpsmith {
namespace flash_attention {
namespace {

using enum Attention::Operand;

PlannedArgument null_pointer() { return by_value(std::uint64_t{0}); }

PlannedLaunch row_pass(const std::string& kernel, std::int64_t threads,
                       std::vector<PlannedArgument> arguments) {
  return {kernel,
          {.grid = {ceil_div(threads, row_pass_threads), 1, 1}, .block = {row_pass_threads, 1, 1}},
          std::move(arguments)};
}

std::int64_t rows_of(const TensorSpec& tensor) {
  return tensor.axes[0].extent * tensor.axes[1].extent * tensor.axes[2].extent;
}

/// The same rows, one after the other.
TensorSpec dense_like(TensorSpec tensor, std::int64_t channels) {
  tensor.axes[3].extent = channels;
  std::int64_t stride = 1;
  for (std::size_t i = tensor.axes.size(); i-- > 0;) {
    tensor.axes[i].stride = stride;
    stride *= tensor.axes[i].extent;
  }
  return tensor;
}

/// A tensor as a pass reads or writes it.
struct View {
  Place place;
  TensorSpec tensor;
};

class Planner {
 public:
  Planner(const Attention& attention, const FlashConfig& config)
      : attention_(attention), tensors_(attention.signature().tensors), any_address_(config.any_address) {
    plan_.config = name(config);
    plan_.alignment_bytes = any_address_ ? 1 : 16;
  }

  KernelPlan plan(const std::vector<FlashPass>& passes) && {
    const std::array<View, 2> keys{readable(k, 0), readable(v, 1)};
    const std::array<View, 2> queries{readable(q, 0), attention_.is_backward ? readable(d_o, 1) : View{}};
    if (attention_.is_backward) add_statistics(passes.front());
    if (summarises_mask(attention_)) add_summaries(passes);
    std::vector<bool> writes_parts;
    for (std::size_t i = 0; i < passes.size(); ++i) {
      const bool has_key_rows = passes[i].kind.has_key_rows;
      // Of what a backward pass writes, a later one reads only the deltas.
      const bool is_independent = i > 0 && !passes[i - 1].config.finds_deltas;
      writes_parts.push_back(
          add_pass(passes[i], is_independent, has_key_rows ? keys : queries, has_key_rows ? queries : keys));
    }
    plan_.launches.insert(plan_.launches.end(), joins_.begin(), joins_.end());
    plan_.source = flash_source(attention_, passes, writes_parts);
    return std::move(plan_);
  }

 private:
  bool is_aligned(Attention::Operand operand) const {
    return !any_address_ && has_aligned_rows(tensors_[operand]);
  }

  PlannedArgument rows_argument(Attention::Operand operand) const {
    return rows_argument(tensors_[operand], is_aligned(operand));
  }
  static PlannedArgument rows_argument(const TensorSpec& tensor, bool is_aligned) {
    return by_value(AttentionRows{head_strides(tensor), rows_of(tensor), divisor(tensor.axes[1].extent),
                                  divisor(tensor.axes[2].extent), to_int(tensor.axes[3].extent),
                                  is_aligned ? 1 : 0});
  }

  /// The tensor itself if TMA can read it, and otherwise a copy.
  View readable(Attention::Operand operand, std::size_t side) {
    if (is_aligned(operand) && pieces_of(attention_) == 1) return {{operand}, tensors_[operand]};
    const std::int64_t pitch = piece_pitch(attention_, side);
    TensorSpec copy = dense_like(tensors_[operand], pieces_of(attention_) * pitch);
    copy.type = ElementType::bf16;
    const Place place = plan_.reserve(copy.span_bytes());
    plan_.launches.push_back(row_pass(side == 0 ? "attention_pack_keys" : "attention_pack_values",
                                      rows_of(copy) * pitch / 8,
                                      {Place{operand}, rows_argument(operand), place}));
    return {place, copy};
  }

  PlannedArgument lse_argument() const { return tensors_[lse].is_used() ? Place{lse} : null_pointer(); }
  PlannedArgument statistics_argument() const {
    return statistics_.buffer == lse ? lse_argument() : statistics_;
  }

  std::int64_t statistics_pitch() const { return 2 * round_up(attention_.queries, 2); }

  void add_statistics(const FlashPass& first) {
    statistics_ = plan_.reserve(4 * attention_.batch * attention_.query_heads * statistics_pitch());
    if (first.config.finds_deltas) {
      o_ = readable(o, 1);
      return;
    }
    plan_.launches.push_back(
        row_pass("attention_statistics", rows_of(tensors_[o]) * statistics_lanes(attention_),
                 {Place{o}, rows_argument(o), Place{d_o}, rows_argument(d_o), Place{lse}, statistics_}));
  }

  void add_summaries(const std::vector<FlashPass>& passes) {
    TensorSpec mask = tensors_[bias];
    mask.axes[1].extent = 1;
    if (mask.axes[0].stride == 0) mask.axes[0].extent = 1;
    const MaskCells cells{to_int(mask.axes[0].extent), to_int(ceil_div(attention_.queries, cell_queries)),
                          to_int(ceil_div(attention_.keys, cell_keys))};
    const std::int64_t count = std::int64_t{cells.batch} * cells.down * cells.across;
    const Place flags = plan_.reserve(count);
    plan_.launches.push_back(
        row_pass("attention_classify", count,
                 {Place{bias}, rows_argument(mask, is_aligned(bias)), by_value(cells), flags}));
    for (const FlashPass& pass : passes) {
      const std::int64_t blocks = std::int64_t{cells.batch} * pass.work.blocks;
      const Place summaries = summaries_[pass.kind.name] =
          plan_.reserve(blocks * std::int64_t{sizeof(MaskSummary)});
      plan_.launches.push_back(
          row_pass("attention_summarise", 32 * blocks,
                   {flags, by_value(cells), by_value(pass.kind.has_key_rows ? 1 : 0),
                    by_value(pass.work.block_positions), by_value(pass.work.blocks), summaries}));
    }
  }

  PlannedArgument statistics_map(const FlashPass& pass) const {
    if (pass.config.finds_deltas)
      return tile_map(o_, pass.sides[1], pass.work.packed.value, pass.work.block_positions);
    if (!pass.kind.has_key_rows) return by_value(TileMap{});
    const std::int64_t pitch = statistics_pitch();
    TileMapSpec spec =
        boxes_of({ElementType::f32, 1, attention_.batch * attention_.query_heads, pitch, pitch, 0}, 1,
                 2 * pass.config.columns);
    spec.swizzles = false;
    return PlannedTileMap{statistics_, spec};
  }

  static PlannedArgument tile_map(const View& view, const SideLayout& side, std::uint32_t heads,
                                  int positions) {
    const std::vector<Axis>& axes = view.tensor.axes;
    const auto size = [&](std::size_t axis) { return static_cast<std::uint64_t>(axes[axis].extent); };
    // A stride that is never taken must still be a multiple of 16.
    const auto stride = [&](std::size_t axis) {
      return static_cast<std::uint64_t>(round_up(2 * axes[axis].stride, 16));
    };
    return PlannedTileMap{view.place,
                          {.type = view.tensor.type,
                           .rank = 4,
                           .sizes = {size(3), size(1), size(2), size(0)},
                           .stride_bytes = {stride(1), stride(2), stride(0)},
                           .box = {static_cast<std::uint32_t>(side.span / 2), heads,
                                   static_cast<std::uint32_t>(positions), 1}}};
  }

  /// Returns whether it leaves f32 sums for a post-pass.
  bool add_pass(const FlashPass& pass, bool is_independent, const std::array<View, 2>& resident,
                const std::array<View, 2>& streamed) {
    const PassKind& kind = pass.kind;
    const std::array<Attention::Operand, 2> results{kind.has_key_rows ? d_k : d_q,
                                                    kind.has_key_rows ? d_v : o};
    const int parts = pass.config.parts;
    const bool writes_parts =
        parts > 1 || (kind.sums[0] && !is_aligned(results[0])) || (kind.sums[1] && !is_aligned(results[1]));
    if (writes_parts && kind.is_forward()) statistics_ = plan_.reserve(4 * parts * rows_of(tensors_[o]));

    AttentionPass work = pass.work;
    work.is_independent = is_independent ? 1 : 0;
    work.bias = head_strides(tensors_[bias]);
    if (kind.has_key_rows) std::swap(work.bias.position, work.bias.channel);
    std::array<Place, 2> outputs{Place{results[0]}, Place{results[1]}};
    for (std::size_t side = 0; side < 2; ++side) {
      if (!kind.sums[side]) continue;
      TensorSpec tensor = tensors_[results[side]];
      if (writes_parts) {
        const std::int64_t runs = ceil_div(tensor.axes[3].extent, 8);
        tensor = dense_like(tensor, 8 * runs);
        work.part_strides[side] = rows_of(tensor) * 8 * runs;
        outputs[side] = plan_.reserve(4 * parts * work.part_strides[side]);
        joins_.push_back(row_pass(side == 0 ? "attention_join_keys" : "attention_join_values",
                                  rows_of(tensor) * runs,
                                  {outputs[side], statistics_, by_value(parts), Place{results[side]},
                                   rows_argument(results[side]), lse_argument()}));
      }
      work.outputs[side] = head_strides(tensor);
    }

    std::vector<PlannedArgument> arguments{by_value(work)};
    const auto add_tiles = [&](const View& view, std::size_t side, std::uint32_t heads, int positions) {
      if (pass.config.uses_mma)
        arguments.insert(arguments.end(), {view.place, rows_argument(view.tensor, true)});
      if (!pass.config.uses_mma) arguments.push_back(tile_map(view, pass.sides[side], heads, positions));
    };
    // A side with no scores has no resident tensor, and the other stands in for it.
    for (const std::size_t side : {0, kind.has_scores(1) ? 1 : 0})
      add_tiles(resident[side], side, work.packed.value, work.block_positions);
    for (const std::size_t side : {0, 1}) add_tiles(streamed[side], side, 1, pass.config.columns);
    if (!pass.config.uses_mma) arguments.push_back(statistics_map(pass));
    arguments.insert(
        arguments.end(),
        {outputs[0], outputs[1], statistics_argument(), lse_argument(), Place{bias}, Place{lengths},
         summaries_.contains(kind.name) ? summaries_.at(kind.name) : null_pointer()});
    plan_.launches.push_back({kernel_name(pass),
                              {.grid = {pass.blocks, 1, 1},
                               .block = {pass.threads, 1, 1},
                               .shared_bytes = pass.shared_bytes,
                               .carveout_percent = 100},
                              std::move(arguments)});
    return writes_parts;
  }

  const Attention& attention_;
  std::vector<TensorSpec> tensors_;
  bool any_address_;
  KernelPlan plan_;
  Place statistics_{lse};
  View o_;                                       ///< For the pass that finds the deltas.
  std::map<std::string_view, Place> summaries_;  ///< By the name of the pass.
  std::vector<PlannedLaunch>
      joins_;  ///< They follow all the passes, which then need not wait for each other.
};

KernelPlan plan(std::string_view text, const Attention& attention, const DeviceInfo& device) {
  const std::optional<FlashConfig> config = parse_flash_config(text);
  if (!config)
    fail(ErrorKind::unsupported, "'{}' is not a configuration's name, such as flash_192x128_s3x2", text);
  const std::vector<PassKind> kinds = pass_kinds(attention, config->passes.size());
  if (kinds.empty())
    fail(ErrorKind::unsupported, "{} cannot run this: attention has one pass, and its gradients two or three",
         text);
  std::vector<FlashPass> passes;
  for (std::size_t i = 0; i < kinds.size(); ++i) {
    if (const std::string obstacle = pass_obstacle(attention, kinds[i], config->passes[i], device);
        !obstacle.empty())
      fail(ErrorKind::unsupported, "{} cannot run the {} pass: {}", text, kinds[i].name, obstacle);
    passes.push_back(flash_pass(attention, kinds[i], config->passes[i], device));
  }
  KernelPlan result = Planner(attention, *config).plan(passes);
  for (PlannedLaunch& launch : result.launches)
    launch.shape.overlaps_previous = cuda_capability(device) >= 90;
  return result;
}

}  // namespace
}  // namespace flash_attention

const Family<Attention> flash_family{"flash", flash_estimates, flash_attention::plan};
const Family<Attention> flash_mma_family{"flashmma", flash_mma_estimates, flash_attention::plan};

}  // namespace warpsmith
