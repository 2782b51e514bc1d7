// Every writer stores through the epilogue, and gives it the element's true coordinates.
#include <cmath>
#include <set>

#include "base/numbers.hpp"
#include "conv_configs.hpp"
#include "emulator/emulator.hpp"
#include "support/devices.hpp"

namespace warpsmith {
namespace {

using enum ElementType;

const DeviceInfo few_hoppers{
    .arch = "sm_90", .compute_units = 4, .max_block_threads = 1024, .shared_bytes = 227 << 10};
const DeviceInfo few_mi300s{.arch = "gfx942",
                            .compute_units = 4,
                            .max_clock_mhz = 2100,
                            .max_block_threads = 1024,
                            .shared_bytes = 64 << 10};

/// Never zero, and exact in bf16.
double term(std::int64_t batch, std::int64_t row, std::int64_t column) {
  return static_cast<double>(1 + (101 * batch + 31 * row + 7 * column) % 251);
}

/// Adds the term to the sums in each copy of the epilogue, or only in that of the plan's last pass.
KernelPlan with_term(KernelPlan plan, bool only_last_pass = false) {
  constexpr std::string_view signature_end = "sum, Word c, Coordinates at) {";
  constexpr std::string_view addition = R"(
    Word term = (int)((101 * at.batch + 31 * at.row + 7 * at.column) % 251);
#ifdef LANES
    const int lanes[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    term = (term + 7 * VECTOR_OF(vload)(0, lanes)) % 251;
#endif
    sum += )";
  std::string& text = plan.source.text;
  // Backwards, so that each copy's function for integers comes before its function for floats.
  std::size_t at = text.size();
  for (int done = 0; !only_last_pass || done < 2; ++done) {
    at = text.rfind(signature_end, at - 1);
    if (at == std::string::npos) break;
    text.insert(at + signature_end.size(),
                fmt::format("{}{}(term + 1);", addition, done % 2 == 0 ? "" : "TO_REAL"));
  }
  return plan;
}

/// The term of each element of the output, by its offset.
std::vector<double> terms_of(const Gemm& gemm) {
  std::vector<double> terms(gemm.batch * gemm.m * gemm.n);
  for (std::int64_t i = 0; i < std::ssize(terms); ++i)
    terms[i] = term(i / gemm.n / gemm.m, i / gemm.n % gemm.m, i % gemm.n);
  return terms;
}

std::vector<double> terms_of(const Conv& conv) {
  const ConvTensor d = conv_operands(conv).d;
  std::vector<double> terms(d.elements());
  for (std::int64_t i = 0; i < d.elements(); ++i) {
    const std::int64_t pixel = i / d.c, channel = i % d.c;
    const std::int64_t offset = pixel / d.w / d.h * d.stride_n + pixel / d.w % d.h * d.stride_h +
                                pixel % d.w * d.stride_w + channel * d.stride_c;
    terms.at(offset) = conv.direction == Direction::wrw ? term(0, 0, offset) : term(0, pixel, channel);
  }
  return terms;
}

class EpilogueCoordinates : public test::DeviceTest {
 protected:
  /// All the inputs are zeros, but for the first element of A. A target of another runtime is emulated.
  std::vector<double> output_of(const Problem& problem, const KernelPlan& plan, const DeviceInfo& target,
                                double first_input = 0) {
    const std::vector<TensorSpec> tensors = problem.signature().tensors;
    BufferSet buffers;
    for (const TensorSpec& tensor : tensors) {
      buffers.push_back(tensor.is_used() ? device().allocate(tensor.span_bytes()) : nullptr);
      if (tensor.is_used()) device().fill(*buffers.back(), 0);
    }
    device().synchronize();
    store_numbers(tensors[operand_a].type, &first_input, buffers[operand_a]->address(), 1);
    (target.is_cpu ? bind_plan(plan, device()) : emulator::bind_plan(plan, target, device()))
        ->enqueue(buffers);
    device().synchronize();
    const TensorSpec& d = tensors[operand_d];
    std::vector<double> output(d.span_bytes() / size_bytes(d.type));
    load_numbers(d.type, buffers[operand_d]->address(), 1, output.data(), std::ssize(output));
    return output;
  }

  template <typename Kind>
  void expect_terms(const Kind& problem, const std::string& config, const DeviceInfo& target) {
    const KernelPlan plan = with_term(plan_problem({problem}, target, config));
    EXPECT_EQ(output_of({problem}, plan, target), terms_of(problem)) << config << " for " << problem.line();
  }
};

const std::string nhwc = " -I NHWC -f NHWC -O NHWC";
const std::string window = " -n 3 -c 24 -k 72 -H 9 -W 12 -y 3 -x 3 -p 1 -q 1";

TEST_P(EpilogueCoordinates, EachCudaGemmGivesThem) {
  const auto gemm = [](InputType type, int n, bool trans_a = false) {
    return make_gemm(type, 144, n, 256, trans_a, true, 2);
  };
  Gemm with_c = gemm(f16, 80);
  with_c.epilogue.beta = 2;
  // Rows of 80 elements are stored by TMA or four at a time, and rows of 77 one element at a time.
  const std::pair<Gemm, const char*> cases[] = {
      {gemm(f16, 80), "wgmma_128x64_coop_s3_c2x1"}, {gemm(f16, 77), "wgmma_128x64_ping_s3_c1x1"},
      {with_c, "wgmma_64x64_solo_s3_c1x1_k2_swap"}, {gemm(tf32, 80, true), "wgmma_64x64_solo_s3_c1x1"},
      {gemm(i8, 80), "wgmma_64x64_solo_s3_c1x1"},   {gemm(f16, 80), "mma_64x64x32_w2x2_s4_k2"},
      {gemm(i8, 77), "mma_64x64x64_w2x2_s4"},       {gemm(f32, 77), "fma_64x64x16_w2x2_s4"}};
  for (const auto& [problem, config] : cases) expect_terms(problem, config, few_hoppers);
}

TEST_P(EpilogueCoordinates, EachArrangementOfAConvolutionGivesThem) {
  for (const auto& [line, config] : test::arrangement_cases())
    expect_terms(test::conv_of(line), config, few_hoppers);
  for (const std::string& line : {"convfp16 -F 1" + nhwc, "convfp16 -F 2 -u 2 -v 3" + nhwc})
    expect_terms(test::conv_of(line + window), "im2col_64x64_solo_s4_c1x1", few_hoppers);
  expect_terms(test::conv_of("convfp16 -F 1 -n 2 -c 8 -k 16 -g 8 -H 9 -W 7 -y 3 -x 3"), "depthwise_t4",
               few_hoppers);
}

TEST_P(EpilogueCoordinates, APointwiseConvolutionGivesThoseOfItsGemm) {
  const std::string layer = " -n 2 -c 16 -k 24 -H 4 -W 6 -y 1 -x 1", config = "gemm_mma_64x64x32_w2x2_s4";
  expect_terms(test::conv_of("convfp16 -F 1" + layer + nhwc), config, few_hoppers);
  const auto output = [&](const Conv& conv, const std::string& name) {
    return output_of({conv}, with_term(plan_problem({conv}, few_hoppers, name), true), few_hoppers);
  };
  EXPECT_EQ(output(test::conv_of("convfp16 -F 1" + layer), config),
            terms_of(make_gemm(f16, 24, 24, 16, false, false, 2)));
  // Here the GEMM's output is partial sums, and the convolution's epilogue is the one in the last pass.
  const Conv weights = test::conv_of("convfp16 -F 4" + layer);
  EXPECT_EQ(output(weights, config + "_r2"), terms_of(weights));
}

TEST_P(EpilogueCoordinates, TheRepairingPassGivesThem) {
  const Conv conv = test::conv_of("convfp16 -F 1" + window);
  const KernelPlan plan =
      with_term(plan_problem({conv}, few_hoppers, "im2col_64x64_solo_s4_c1x1_b1x3"), true);
  const std::vector<double> output = output_of({conv}, plan, few_hoppers, INFINITY);
  const std::vector<double> terms = terms_of(conv);
  int repaired = 0;
  for (std::size_t i = 0; i < output.size(); ++i) {
    if (output[i] == 0 || std::isnan(output[i])) continue;
    ++repaired;
    ASSERT_EQ(output[i], terms[i]) << i;
  }
  // The infinity lies in two blocks' windows, and outside the window of each one's last output.
  EXPECT_EQ(repaired, 2 * conv.k);
}

TEST_P(EpilogueCoordinates, EachMfmaKernelGivesThem) {
  const std::string config = "mfma_64x64x32_w2x2_compv3_intrawave";
  for (const int n : {80, 77})
    expect_terms(make_gemm(f16, 100, n, 64, false, n == 77, 2), config, few_mi300s);
  for (const std::string& pass : {"-F 1 -g 2" + nhwc, std::string("-F 2 -u 2 -v 2"), "-F 4" + nhwc})
    expect_terms(test::conv_of(fmt::format("convfp16 {}{}", pass, window)), config, few_mi300s);
}

TEST_P(EpilogueCoordinates, EachPortableKernelGivesThem) {
  std::set<std::string> kernels;
  const auto expect_in_each_family = [&](const auto& problem) {
    std::set<std::string> families;
    for (const std::string& config : ranked_configs({problem}, device().info())) {
      if (!families.insert(config.substr(0, config.find('_'))).second) continue;
      expect_terms(problem, config, device().info());
      for (const PlannedLaunch& launch : plan_problem({problem}, device().info(), config).launches)
        kernels.insert(launch.kernel);
    }
  };
  for (const ElementType type : {f32, i8})
    expect_in_each_family(make_gemm(type, 1100, 150, 20, false, false, 2));
  const std::string depthwise = " -n 2 -c 8 -k 8 -g 8 -H 9 -W 7 -y 3 -x 3 -u 2 -v 2";
  const std::string lines[] = {"-F 1 -g 2" + nhwc + window,
                               "-F 2 -u 2 -v 3 -I CHWN" + window,
                               "-F 4" + window,
                               "-F 1" + depthwise + nhwc,
                               "-F 2" + depthwise,
                               "-F 4" + depthwise};
  for (const std::string& line : lines) expect_in_each_family(test::conv_of("conv " + line));
  EXPECT_THAT(kernels, testing::ElementsAre("cpu_conv", "cpu_gemm", "depthwise", "sum_splits", "tiled_conv",
                                            "tiled_gemm"));
}

ON_CPU(EpilogueCoordinates);

}  // namespace
}  // namespace warpsmith
