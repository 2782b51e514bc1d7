#include "problem/suites.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/error.hpp"
#include "base/text/printable.hpp"
#include "base/text/strings.hpp"
#include "problem/conv/conv.hpp"

namespace warpsmith {
namespace {

constexpr std::string_view demo_lines = R"(
-m 512 -n 512 -k 512
-m 1024 -n 1024 -k 1024
-transB true -m 1024 -n 768 -k 384               # A linear layer.
-transA true -m 768 -n 384 -k 1024 -beta 1       # Its weights' gradient, accumulated.
-transB true -g 12 -m 256 -n 256 -k 64           # Attention scores.
-transB true -m 16 -n 2048 -k 1024               # Decoding, bound by memory.
-m 333 -n 555 -k 777                             # No size fills a tile.
)";

Sweep with_gemm_defaults(Sweep sweep, InputType default_type) {
  sweep.operation = "gemm";
  if (sweep.types.empty()) sweep.types = {default_type};
  std::erase_if(sweep.layouts, [](const std::string& layout) { return parse_layout(layout).has_value(); });
  if (sweep.layouts.empty()) sweep.layouts = {"NN"};
  return sweep;
}

/// ResNet-50 v1.5 on 224 x 224 images: a stem, then four stages of bottleneck blocks. The first block of a
/// stage has a projection on its shortcut and, after the first stage, halves the image in its 3x3 layer.
std::string resnet50_lines() {
  std::string lines;
  const auto layer = [&lines](int channels, int size, int filters, int window, int stride) {
    lines += fmt::format("-n 256 -c {0} -H {1} -W {1} -k {2} -y {3} -x {3} -p {4} -q {4} -u {5} -v {5}\n",
                         channels, size, filters, window, window / 2, stride);
  };
  layer(3, 224, 64, 7, 2);
  int channels = 64;
  int size = 56;
  for (const auto& [width, blocks] : {std::pair{64, 3}, {128, 4}, {256, 6}, {512, 3}}) {
    for (int block = 0; block < blocks; ++block) {
      const int stride = block == 0 && width > 64 ? 2 : 1;
      layer(channels, size, width, 1, 1);
      layer(width, size, width, 3, stride);
      layer(width, size / stride, 4 * width, 1, 1);
      if (block == 0) layer(channels, size, 4 * width, 1, stride);
      channels = 4 * width;
      size /= stride;
    }
  }
  return lines;
}

/// Forward attention as models call it.
std::string attention_lines() {
  struct Layer {
    int batch, query_heads, key_heads, queries, keys, depth;
    bool is_causal = false;
  };
  constexpr auto layers = std::to_array<Layer>({
      {16, 12, 12, 1024, 1024, 64, true},  // GPT-2.
      {32, 12, 12, 384, 384, 64},          // BERT.
      {128, 12, 12, 197, 197, 64},         // ViT.
      {32, 16, 16, 1024, 1024, 72},        // DiT.
      {2, 8, 8, 4096, 4096, 40},           // Stable Diffusion.
      {2, 10, 10, 4096, 77, 64},           // SDXL's cross-attention.
      {4096, 3, 3, 49, 49, 32},            // Swin.
      {256, 8, 8, 77, 77, 64, true},       // CLIP's text.
      {2, 16, 16, 8192, 8192, 128},        // Long sequences.
      {2, 16, 16, 8192, 8192, 128, true},
      {4, 32, 8, 2048, 2048, 128, true},
      {2, 16, 8, 4096, 4096, 256, true},
      {1, 32, 8, 1, 8192, 128},  // Decoding.
      {32, 32, 8, 1, 2048, 128},
      {8, 32, 8, 4, 8192, 128},
  });
  std::string lines;
  for (const Layer& layer : layers) {
    lines += fmt::format(
        "attention -layout bshd -g {0} -num_heads_q {1} -num_heads_kv {2} -seq_len_q {3} -seq_len_k {4} "
        "-head_dim_qk {5} -head_dim_v {5} -causal {6} -scale {7}\n",
        layer.batch, layer.query_heads, layer.key_heads, layer.queries, layer.keys, layer.depth,
        layer.is_causal, 1 / std::sqrt(layer.depth));
  }
  return lines;
}

}  // namespace

std::vector<std::string> suite_names() { return {"default", "demo", "resnet50", "attention"}; }

ProblemList builtin_suite(std::string_view name, const Sweep& sweep, InputType default_type) {
  if (name == "default") {
    return sized_gemms({"512", "1024", "2048", "4096", "1024x2048x512", "2048x1024x2048"}, sweep,
                       default_type);
  }
  if (name == "demo") return parse_problem_list(demo_lines, "demo", with_gemm_defaults(sweep, default_type));
  if (name == "resnet50") {
    Sweep convolutions = sweep;
    convolutions.operation = "conv";
    return parse_problem_list(resnet50_lines(), "resnet50", convolutions);
  }
  if (name == "attention") {
    return parse_problem_list(attention_lines(), "attention",
                              {.types = sweep.types.empty() ? std::vector{default_type} : sweep.types,
                               .directions = sweep.directions});
  }
  fail(ErrorKind::bad_input, "there is no suite '{}'; choose from {}", excerpt(name),
       join(suite_names(), ", "));
}

ProblemList sized_gemms(const std::vector<std::string>& sizes, const Sweep& sweep, InputType default_type) {
  ProblemList list;
  for (const std::string& size : sizes) {
    const std::string lower = to_lower(trim(size));
    std::vector<std::string_view> parts = split(lower, 'x');
    if (parts.size() == 1) parts.assign(3, lower);
    if (parts.size() != 3 || !std::ranges::all_of(parts, [](auto part) { return parse_integer(part) > 0; })) {
      fail(ErrorKind::bad_input, "--size takes N or MxNxK, such as 1024x2048x512, not '{}'", excerpt(size));
    }
    append(list, parse_problem_list(fmt::format("-m {} -n {} -k {}", parts[0], parts[1], parts[2]), "--size",
                                    with_gemm_defaults(sweep, default_type)));
    if (!list.skipped.empty())
      fail(ErrorKind::bad_input, "--size {}: {}", lower, list.skipped.front().reason);
  }
  return list;
}

}  // namespace warpsmith
