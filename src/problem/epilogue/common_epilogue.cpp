#include "problem/epilogue/common_epilogue.hpp"

#include <algorithm>

#include "base/error.hpp"

namespace warpsmith {
namespace {

constexpr std::array activations{StepKind::relu, StepKind::gelu, StepKind::gelu_tanh, StepKind::silu};

/// The steps that name the product `sum`, with a bias of this type if there is one.
std::string biased_sum(std::optional<ElementType> bias) {
  return bias ? fmt::format("bias=per_column:{},sum=add:x:bias", name(*bias)) : "sum=copy:x";
}

}  // namespace

ElementType bias_type(ElementType out_type) {
  return size_bytes(out_type) == 2 ? out_type : ElementType::f32;
}

EpilogueProgram CommonEpilogue::program(ElementType out_type) const {
  const std::string sum = biased_sum(has_bias ? std::optional(bias_type(out_type)) : std::nullopt);
  return parse_epilogue(activation ? fmt::format("{},{}:sum", sum, name(*activation)) : sum);
}

std::optional<CommonEpilogue> as_common(const EpilogueProgram& program, ElementType out_type) {
  if (program.empty()) return CommonEpilogue{};
  CommonEpilogue common{program.steps[1].kind == StepKind::per_column};
  if (std::ranges::count(activations, program.steps.back().kind) > 0)
    common.activation = program.steps.back().kind;
  return common.program(out_type) == program ? std::optional(common) : std::nullopt;
}

EpilogueProgram saving_gelu(std::optional<ElementType> bias, ElementType saved) {
  return parse_epilogue(fmt::format("{},store:sum:{},gelu_tanh:sum", biased_sum(bias), name(saved)));
}

EpilogueFlags::EpilogueFlags(Flags& flags) {
  flags.ignore_if_off({"bias", "activation", "epilogue"});
  common.has_bias = flags.boolean({"bias"}).value_or(false);
  if (const std::optional<std::string> given = flags.text({"activation"})) {
    for (const StepKind kind : activations) {
      if (*given == name(kind)) common.activation = kind;
    }
    if (!common.activation) flags.add_extra("activation=" + *given);
  }
  if (const std::optional<std::string> text = flags.text({"epilogue"})) {
    if (common.has_bias || common.activation)
      fail(ErrorKind::bad_input,
           "-epilogue is the whole program; write the bias and the activation as its steps");
    general = parse_epilogue(*text);
  }
}

std::string epilogue_flags(const EpilogueProgram& program, ElementType out_type, bool is_forward) {
  const std::optional<CommonEpilogue> common = as_common(program, out_type);
  if (!common || (!is_forward && !program.empty())) return " -epilogue " + program.text();
  return std::string(common->has_bias ? " -bias true" : "") +
         (common->activation ? fmt::format(" -activation {}", name(*common->activation)) : "");
}

std::string epilogue_label(const EpilogueProgram& program, ElementType out_type) {
  const std::optional<CommonEpilogue> common = as_common(program, out_type);
  if (!common) return " +epilogue";
  return std::string(common->has_bias ? " +bias" : "") +
         (common->activation ? fmt::format(" +{}", name(*common->activation)) : "");
}

}  // namespace warpsmith
