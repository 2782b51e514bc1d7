#include "problem/canonical.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <limits>

#include "base/error.hpp"
#include "base/text/strings.hpp"

namespace warpsmith {
namespace {

/// Leaves room to add a problem's operands together in 64 bits.
constexpr double max_bytes = 0x1p60;
constexpr double max_flops = 0x1p62;

template <typename... Factors>
double product(Factors... factors) {
  return (static_cast<double>(factors) * ...);
}

void require_below(double limit, double value, std::string_view what) {
  if (value >= limit) fail(ErrorKind::bad_input, "the sizes are too large: {:.3g} {} overflow", value, what);
}

void require_range(std::string_view what, std::int64_t value, std::int64_t least,
                   std::int64_t most = std::numeric_limits<std::int64_t>::max()) {
  if (value < least) fail(ErrorKind::bad_input, "{} must be at least {}, not {}", what, least, value);
  if (value > most) fail(ErrorKind::bad_input, "{} is too large: {} is above {}", what, value, most);
}

void settle(std::vector<std::string>& extras) {
  std::erase(extras, "");
  std::ranges::sort(extras);
  extras.erase(std::unique(extras.begin(), extras.end()), extras.end());
}

void settle(char operand, Matrix matrix, std::int64_t& pitch, std::int64_t& stride) {
  if (matrix.rows == 1 && pitch > 0) matrix.pitch = pitch = matrix.columns;
  require_range(fmt::format("ld{}", operand), pitch, matrix.columns);
  const std::int64_t dense = dense_stride(matrix);
  if (matrix.batch == 1) stride = dense;
  require_range(fmt::format("stride_{}", operand), stride, 0);
  const double elements =
      product(matrix.batch, std::max(stride, matrix.rows * matrix.columns)) + product(dense);
  require_below(max_bytes, elements * size_bytes(matrix.type), "bytes");
}

void settle(std::string_view axis_name, ConvAxis& axis, const Conv& conv) {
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

std::string_view verb(ElementType type) {
  constexpr std::pair<ElementType, std::string_view> verbs[] = {
      {ElementType::f64, "convfp64"},   {ElementType::tf32, "convtf32"}, {ElementType::f16, "convfp16"},
      {ElementType::bf16, "convbfp16"}, {ElementType::fp8, "convfp8"},   {ElementType::bf8, "convbfp8"},
      {ElementType::i8, "convint8"},    {ElementType::i32, "convint32"}};
  for (const auto& [candidate, text] : verbs) {
    if (candidate == type) return text;
  }
  return "conv";
}

}  // namespace

std::int64_t dense_stride(const Matrix& matrix) {
  require_below(max_bytes, std::abs(product(matrix.rows, matrix.pitch)), "elements");
  return matrix.rows * matrix.pitch;
}

Gemm canonical(Gemm gemm) {
  require_range("the batch", gemm.batch, 1);
  require_range("m", gemm.m, 1);
  require_range("n", gemm.n, 1);
  require_range("k", gemm.k, 1);
  require_below(max_flops, product(2, gemm.batch, gemm.m, gemm.n, gemm.k), "FLOPs");
  for (double* scalar : {&gemm.alpha, &gemm.beta}) {
    if (std::isnan(*scalar) || std::abs(*scalar) > std::numeric_limits<float>::max()) {
      fail(ErrorKind::bad_input, "alpha and beta must be finite in f32, not {}", *scalar);
    }
    if (*scalar == 0) *scalar = 0;  // Not -0.
  }
  if (gemm.out_type == ElementType::tf32) gemm.out_type = ElementType::f32;
  if (!gemm.reads_c()) {
    gemm.ldc = gemm.n;
    gemm.stride_c = gemm.m * gemm.n;
  }
  settle('a', gemm.a(), gemm.lda, gemm.stride_a);
  settle('b', gemm.b(), gemm.ldb, gemm.stride_b);
  settle('c', gemm.c(), gemm.ldc, gemm.stride_c);
  settle('d', gemm.d(), gemm.ldd, gemm.stride_d);
  settle(gemm.extras);
  return gemm;
}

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
  settle("depth", conv.d, conv);
  settle("height", conv.h, conv);
  settle("width", conv.w, conv);
  const double inputs = product(conv.n, conv.d.input, conv.h.input, conv.w.input);
  const double outputs = product(conv.n, conv.output(conv.d), conv.output(conv.h), conv.output(conv.w));
  const double weights = product(conv.k, conv.c / conv.groups, conv.d.filter, conv.h.filter, conv.w.filter);
  require_below(max_flops, product(2, weights, conv.transposed ? inputs : outputs), "FLOPs");
  const double elements = product(inputs, conv.c) + product(outputs, conv.k) + weights;
  require_below(max_bytes, elements * size_bytes(conv.type), "bytes");
  settle(conv.extras);
  return conv;
}

std::string write_line(const Gemm& gemm, const GemmOmissions& omit) {
  std::string line = "gemm";
  const auto add = [&line](std::string_view flag, const auto& value) {
    line += fmt::format(" -{} {}", flag, value);
  };
  if (!omit.type) add("t", name(gemm.a_type));
  if (gemm.b_type != gemm.a_type) line += fmt::format("_{}", name(gemm.b_type));
  if (!omit.out_type && (omit.type || gemm.out_type != default_out_type(gemm.a_type))) {
    add("out_datatype", name(gemm.out_type));
  }
  if (!omit.trans_a) add("transA", gemm.trans_a);
  if (!omit.trans_b) add("transB", gemm.trans_b);
  line += fmt::format(" -g {} -m {} -n {} -k {}", gemm.batch, gemm.m, gemm.n, gemm.k);
  if (gemm.alpha != 1) add("alpha", gemm.alpha);
  if (gemm.beta != 0) add("beta", gemm.beta);
  const std::pair<char, Matrix> operands[] = {
      {'a', gemm.a()}, {'b', gemm.b()}, {'c', gemm.c()}, {'d', gemm.d()}};
  for (const auto& [letter, matrix] : operands) {
    if (matrix.pitch != matrix.columns) add(fmt::format("ld{}", letter), matrix.pitch);
    if (matrix.batch_stride != dense_stride(matrix))
      add(fmt::format("stride_{}", letter), matrix.batch_stride);
  }
  for (const std::string& extra : gemm.extras) add("extra", encode_extra(extra));
  return line;
}

std::string write_line(const Conv& conv, const ConvOmissions& omit, int direction_mask) {
  std::string line(omit.verb ? "" : verb(conv.type));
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
  for (const std::string& extra : conv.extras) line += " --extra " + encode_extra(extra);
  return std::string(trim(line));
}

std::string encode_extra(std::string_view extra) {
  std::string word;
  for (const char c : extra) {
    const bool plain = (c >= 'a' && c <= 'z') || (c >= '0' && c <= '9') || contains("_=.,:+/", {&c, 1}) ||
                       (c == '-' && !word.empty());
    word += plain ? std::string(1, c) : fmt::format("%{:02x}", static_cast<unsigned char>(c));
  }
  return word;
}

std::string decode_extra(std::string_view word) {
  std::string extra;
  for (; !word.empty(); word.remove_prefix(1)) {
    unsigned char code = 0;
    if (word.front() == '%' && word.size() >= 3 &&
        std::from_chars(word.data() + 1, word.data() + 3, code, 16).ptr == word.data() + 3) {
      extra += static_cast<char>(code);
      word.remove_prefix(2);
    } else {
      extra += word.front();
    }
  }
  return extra;
}

}  // namespace warpsmith
