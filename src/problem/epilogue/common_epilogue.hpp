// A bias and an activation, which lines give by flags of their own and vendors' libraries can fuse.
#pragma once

#include "problem/epilogue/program.hpp"
#include "problem/flags.hpp"

namespace warpsmith {

struct CommonEpilogue {
  bool has_bias = false;               ///< One for each column, or channel.
  std::optional<StepKind> activation;  ///< relu, gelu, gelu_tanh or silu.

  EpilogueProgram program(ElementType out_type) const;
};

/// The output's own type if that has 16 bits, and otherwise f32.
ElementType bias_type(ElementType out_type);

/// Nothing if the program is any other. An empty program has neither part.
std::optional<CommonEpilogue> as_common(const EpilogueProgram& program, ElementType out_type);

/// cuBLASLt's form for training: any bias, a store of that sum, and its `gelu_tanh`.
EpilogueProgram saving_gelu(std::optional<ElementType> bias, ElementType saved);

/// What a line's `-bias`, `-activation` and `-epilogue` say.
struct EpilogueFlags {
  CommonEpilogue common;
  EpilogueProgram general;

  /// Takes those flags. An activation that we lack becomes an extra.
  explicit EpilogueFlags(Flags& flags);

  EpilogueProgram program(ElementType out_type) const {
    return general.empty() ? common.program(out_type) : general;
  }
};

/// The flags that stand for a program, each after a space. `-bias` and `-activation` mean nothing to a
/// convolution's gradients, and so are used only if `is_forward`.
std::string epilogue_flags(const EpilogueProgram& program, ElementType out_type, bool is_forward = true);
/// For a problem's label: " +bias +relu", " +epilogue" or nothing.
std::string epilogue_label(const EpilogueProgram& program, ElementType out_type);

}  // namespace warpsmith
