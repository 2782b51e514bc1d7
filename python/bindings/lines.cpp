// The problem lines of PyTorch's calls, by the code that derives them from a trace of the same calls.
#include <nanobind/stl/array.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "analyze/operators/operator_problems.hpp"
#include "bindings.hpp"
#include "problem/conv/conv.hpp"

namespace warpsmith::python {
namespace {

using Sizes = std::vector<std::int64_t>;
using Pair = std::array<std::int64_t, 2>;

std::tuple<std::string, bool, bool> matmul_line(const std::string& type, const Sizes& a,
                                                const Sizes& a_strides, const Sizes& b,
                                                const Sizes& b_strides, bool has_bias) {
  const OperatorInput left{a, a_strides}, right{b, b_strides};
  Gemm gemm = product_of(parse_input_type(type).value(), left, right);
  if (has_bias) gemm.epilogue.program = bias_program(gemm.out_type);
  return {gemm.line(), !is_read_in_place(left), !is_read_in_place(right)};
}

std::string conv2d_line(const std::string& type, int direction, bool channels_last, const Sizes& x,
                        const Sizes& w, Pair stride, Pair padding, Pair dilation, std::int64_t groups,
                        bool has_bias) {
  const ConvLayout layout = channels_last ? ConvLayout::nhwc : ConvLayout::nchw;
  const auto axis = [&](std::size_t i) {
    return ConvAxis{x.at(2 + i), w.at(2 + i), padding[i], stride[i], dilation[i]};
  };
  Conv conv{parse_input_type(type).value(),
            static_cast<Direction>(direction),
            layout,
            layout,
            layout,
            false,
            false,
            x.at(0),
            x.at(1),
            w.at(0),
            groups,
            {},
            axis(0),
            axis(1)};
  if (has_bias) conv.epilogue = bias_program(conv.out_type());
  return conv.line();
}

}  // namespace

void bind_lines(nb::module_& module) {
  module.def("matmul_line", matmul_line).def("conv2d_line", conv2d_line);
}

}  // namespace warpsmith::python
