// The least work that one call of a PyTorch operator must do, from the shapes and types of its inputs.
#pragma once

#include <optional>
#include <string_view>

#include "analyze/ceilings.hpp"
#include "trace/trace.hpp"

namespace warpsmith {

enum class OperatorKind : std::uint8_t {
  product,  ///< Of matrices; a convolution; attention.
  pointwise,
  normalisation,  ///< Softmax too: a reduction whose result is applied to its own input.
  reduction,
  movement,  ///< It gathers, pads, pools or otherwise rearranges.
};

struct OperatorCost {
  OperatorKind kind = OperatorKind::pointwise;
  double flops = 0;  ///< Only those of products are counted, since no others come near their ceiling.
  double bytes = 0;  ///< Each input read once, and each output written once.
  InputType product_type;
  /// How many times its floor a good kernel takes: more than 1 where one pass over the data is not enough.
  double good_ratio = 1;
};

/// What a call's kernels and neighbours show, and its record may not.
struct CallHints {
  std::string_view type;  ///< From `type_in_kernel_name`.
  bool used_tf32 = false;
  double result_elements = 0;  ///< From `convolution_result_elements`.

  auto operator<=>(const CallHints&) const = default;
};

bool has_cost_model(std::string_view name);

/// NVTX ranges lack a convolution's stride and padding, but the operator that reads its result soon follows,
/// and has that result's shape. 0 if there is none, and for any other operator.
double convolution_result_elements(const Trace& trace, Index op);

/// Nothing for an operator with no model, or if the trace says too little about this call.
std::optional<OperatorCost> cost_of(const StringTable& strings, const TraceOperator& op,
                                    const CallHints& hints);

struct OperatorFloor {
  double ns = 0;
  bool is_compute_bound = false;
};

/// The time of that work at the best rates that kernels sustain. Nothing if the device's are unknown.
std::optional<OperatorFloor> floor_of(const OperatorCost& cost, const DataSheet& ceilings);

}  // namespace warpsmith
