#include "generate/conv/cpu_conv.hpp"

#include "base/error.hpp"
#include "generate/core/params.hpp"
#include "generate/gemm/cpu_gemm.hpp"
#include "problem/conv/conv_operands.hpp"

namespace warpsmith {
namespace cpu_conv {
namespace {

bool is_covered(const Conv& conv) {
  return conv.direction == Direction::fwd && conv.in_layout == ConvLayout::nhwc &&
         conv.filter_layout == ConvLayout::nhwc && conv.out_layout == ConvLayout::nhwc;
}

/// The filter and the output are matrices as they lie. Of A, only the step from group to group is used.
Gemm implicit_gemm(const Conv& conv) {
  const auto [x, w, y] = conv_tensors(conv);
  Gemm gemm =
      make_gemm(conv.type, y.n * y.h * y.w, conv.k / conv.groups, w.stride_n, false, true, conv.groups);
  gemm.stride_a = w.c;
  gemm.ldc = gemm.ldd = conv.k;
  gemm.stride_c = gemm.stride_d = gemm.n;
  return gemm;
}

CpuWindows windows(const Conv& conv) {
  const bool taps_touch = conv.groups == 1 && conv.w.dilation == 1;
  return {.height = conv.h.input,
          .width = conv.w.input,
          .channels = conv.c,
          .elements = conv.input_elements(),
          .out_height = conv.output(conv.h),
          .out_width = conv.output(conv.w),
          .pad_h = conv.h.pad,
          .pad_w = conv.w.pad,
          .stride_h = conv.h.stride,
          .stride_w = conv.w.stride,
          .dilation_h = conv.h.dilation,
          .dilation_w = conv.w.dilation,
          .run_length = taps_touch ? conv.w.filter * conv.c : conv.c / conv.groups,
          .runs_per_row = taps_touch ? 1 : conv.w.filter};
}

std::vector<Estimate> estimates(const Conv& written, const DeviceInfo& device) {
  const Conv conv = plain(written);
  return is_covered(conv) ? cpu_family.estimates(implicit_gemm(conv), device) : std::vector<Estimate>();
}

KernelPlan plan(std::string_view config, const Conv& written, const DeviceInfo& device) {
  const Conv conv = plain(written);
  if (!is_covered(conv))
    fail(ErrorKind::unsupported, "{}: the cpu kernel runs forward NHWC convolutions", config);
  KernelPlan planned = plan_cpu_blocks("cpu_conv", config, implicit_gemm(conv), device);
  std::vector<PlannedArgument>& arguments = planned.launches.front().arguments;
  arguments.erase(arguments.begin() + operand_c);
  arguments.push_back(by_value(windows(conv)));
  return planned;
}

}  // namespace
}  // namespace cpu_conv

const Family<Conv> cpu_conv_family{"cpu", cpu_conv::estimates, cpu_conv::plan};

}  // namespace warpsmith
