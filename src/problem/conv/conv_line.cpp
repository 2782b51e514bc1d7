// A convolution's canonical form, and its line.
#include "base/error.hpp"
#include "base/text/strings.hpp"
#include "problem/canonical.hpp"
#include "problem/conv/conv.hpp"
#include "problem/epilogue/common_epilogue.hpp"

namespace warpsmith {
namespace {

void normalise_axis(std::string_view axis_name, ConvAxis& axis, const Conv& conv) {
  constexpr std::int64_t most = std::numeric_limits<std::int32_t>::max();
  if (!conv.transposed) axis.output_pad = 0;
  require_range(fmt::format("the input's {}", axis_name), axis.input, 1, most);
  require_range(fmt::format("the filter's {}", axis_name), axis.filter, 1, most);
  require_range("padding", axis.pad, 0, most);
  require_range("output padding", axis.output_pad, 0, most);
  require_range("a stride", axis.stride, 1, most);
  require_range("a dilation", axis.dilation, 1, most);
  if (conv.output(axis) < 1) {
    fail(ErrorKind::bad_input, "the output has no {}: the filter and padding do not fit the input",
         axis_name);
  }
}

std::string_view verb_of(InputType type) {
  constexpr std::pair<InputType, std::string_view> verbs[] = {{ElementType::f64, "convfp64"},
                                                              {tf32, "convtf32"},
                                                              {f16x3, "convf16x3"},
                                                              {ElementType::f16, "convfp16"},
                                                              {ElementType::bf16, "convbfp16"},
                                                              {ElementType::fp8, "convfp8"},
                                                              {ElementType::bf8, "convbfp8"},
                                                              {ElementType::i8, "convint8"},
                                                              {ElementType::i32, "convint32"}};
  for (const auto& [candidate, text] : verbs) {
    if (candidate == type) return text;
  }
  return "conv";
}

}  // namespace

Conv canonical(Conv conv) {
  require_range("the batch", conv.n, 1);
  require_range("the input's channels", conv.c, 1);
  require_range("the output's channels", conv.k, 1);
  require_range("the group count", conv.groups, 1);
  if (conv.c % conv.groups != 0 || conv.k % conv.groups != 0) {
    fail(ErrorKind::bad_input, "{} groups do not divide {} input and {} output channels", conv.groups, conv.c,
         conv.k);
  }
  if (!conv.is_3d) conv.d = {};
  normalise_axis("depth", conv.d, conv);
  normalise_axis("height", conv.h, conv);
  normalise_axis("width", conv.w, conv);
  const double inputs = product(conv.n, conv.d.input, conv.h.input, conv.w.input);
  const double outputs = product(conv.n, conv.output(conv.d), conv.output(conv.h), conv.output(conv.w));
  const double weights = product(conv.k, conv.c / conv.groups, conv.d.filter, conv.h.filter, conv.w.filter);
  require_below(max_flops, product(2, weights, conv.transposed ? inputs : outputs), "FLOPs");
  const double elements = product(inputs, conv.c) + product(outputs, conv.k) + weights;
  require_below(max_bytes, elements * size_bytes(conv.type), "bytes");
  sort_extras(conv.extras);
  return conv;
}

std::string write_line(const Conv& conv, const ConvOmissions& omit, int direction_mask) {
  std::string line(omit.verb ? "" : verb_of(conv.type));
  if (direction_mask != 0) line += fmt::format(" -F {}", direction_mask == 7 ? 0 : direction_mask);
  if (!omit.filter_layout) line += fmt::format(" -f {}", name(conv.filter_layout, conv.is_3d));
  if (!omit.in_layout) line += fmt::format(" -I {}", name(conv.in_layout, conv.is_3d));
  if (!omit.out_layout) line += fmt::format(" -O {}", name(conv.out_layout, conv.is_3d));
  line += fmt::format(" -n {} -c {} -H {} -W {} -k {} -y {} -x {} -p {} -q {} -u {} -v {} -l {} -j {}",
                      conv.n, conv.c, conv.h.input, conv.w.input, conv.k, conv.h.filter, conv.w.filter,
                      conv.h.pad, conv.w.pad, conv.h.stride, conv.w.stride, conv.h.dilation, conv.w.dilation);
  if (conv.is_3d) {
    line += fmt::format(" --spatial_dim 3 --in_d {} --fil_d {} --pad_d {} --conv_stride_d {} --dilation_d {}",
                        conv.d.input, conv.d.filter, conv.d.pad, conv.d.stride, conv.d.dilation);
  }
  for (const auto& [letter, axis] : {std::pair{'d', conv.d}, {'h', conv.h}, {'w', conv.w}}) {
    if (axis.output_pad != 0) line += fmt::format(" --trans_output_pad_{} {}", letter, axis.output_pad);
  }
  line += fmt::format(" -m {} -g {} -t {}", conv.transposed ? "trans" : "conv", conv.groups,
                      omit.verb && !omit.type ? name(conv.type) : "1");
  line += epilogue_flags(conv.epilogue, conv.out_type(), conv.direction == Direction::fwd);
  for (const std::string& extra : conv.extras) line += " --extra " + encode_extra(extra);
  return std::string(trim(line));
}

std::string Conv::line() const { return write_line(canonical(*this), {}, static_cast<int>(direction)); }

}  // namespace warpsmith
