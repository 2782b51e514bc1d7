// Every writer of every family runs an epilogue program, on each element in its true place.
#include <cmath>
#include <set>

#include "base/numbers.hpp"
#include "base/refusal.hpp"
#include "conv_configs.hpp"
#include "device/runtimes.hpp"
#include "generate/core/resources.hpp"
#include "hopper_kernels.hpp"
#include "support/checks.hpp"
#include "support/offline_hopper.hpp"

namespace warpsmith {
namespace {

using enum ElementType;

/// Every kind of tensor, in every size of element. Each output depends on each input.
constexpr std::string_view everything =
    "s=scalar:f32,r=per_row:bf16,c=per_column:f32,t=tensor:f16,mask=tensor:i8,a=mul:x:s,b=add:a:r,d=add:b:c,"
    "e=add:d:t,kept=where:mask:e:-1,store:kept:f32,store:e:bf16,row_sums:kept,column_sums:kept,column_sums:e,"
    "row_logsumexp:e,sign=less:0:e,store:sign:i8,relu:kept";
/// All that a filter's gradient can have.
constexpr std::string_view no_vectors = "s=scalar:f32,t=tensor:f32,a=mul:x:s,b=add:a:t,store:b:f32,copy:a";
/// What layers end in, forward and backward.
constexpr auto usual_programs = std::to_array<std::string_view>(
    {"b=per_column:f32,pre=add:x:b,store:pre:bf16,gelu:pre",
     "b=per_column:bf16,t=tensor:bf16,a=add:x:b,c=add:a:t,relu:c",
     "pre=tensor:bf16,d=gelu_tanh_derivative:pre,y=mul:x:d,column_sums:y",
     "square=mul:x:x,column_sums:square,column_sums:x", "r=round:x:bf16,row_max:r,row_logsumexp:r,copy:x"});

Gemm with_program(Gemm gemm, std::string_view text = everything) {
  gemm.epilogue.program = parse_epilogue(text);
  return gemm;
}

Conv with_program(const std::string& line) {
  Conv conv = test::conv_of(line);
  conv.epilogue = parse_epilogue(conv.direction == Direction::wrw ? no_vectors : everything);
  return conv;
}

bool is_staged(const KernelPlan& plan) { return plan.epilogue.column_parts > 0; }

const std::string nhwc = " -I NHWC -f NHWC -O NHWC";
const std::string window = " -n 3 -c 24 -k 80 -H 9 -W 12 -y 3 -x 3 -p 1 -q 1";

class Epilogues : public test::HopperKernels {
 protected:
  KernelPlan expect_correct(const Problem& problem, const std::string& config) {
    KernelPlan plan = plan_of(problem, config);
    EXPECT_EQ(test::check_problem(device(), problem, *bind(plan)).fault, "")
        << config << " for " << problem.line();
    return plan;
  }

  /// A program's results for these sums, through a product with K of 1 and four equal columns. If it
  /// reduces the rows, they are that reduction's.
  std::vector<float> results_of(const std::string& program, InputType type, const std::vector<double>& sums) {
    Gemm gemm = with_program(make_gemm(type, std::ssize(sums), 4, 1), program);
    gemm.out_type = f32;
    const std::vector<double> ones(4, 1);
    BufferSet buffers(4);
    for (const auto& [place, values] : {std::pair{operand_a, sums}, {operand_b, ones}}) {
      std::string bytes(values.size() * size_bytes(type), '\0');
      store_numbers(type.stored, values.data(), bytes.data(), std::ssize(values));
      buffers[place] = device().allocate(std::ssize(bytes));
      device().write(*buffers[place], 0, bytes.data(), std::ssize(bytes));
    }
    buffers[operand_d] = device().allocate(16 * gemm.m);
    const bool reduces = !gemm.epilogue.program.tensor_steps().empty();
    if (reduces) buffers.push_back(device().allocate(4 * gemm.m));
    const auto kernel =
        bind(plan_of(gemm, type == f32 ? "fma_64x64x16_w2x2_s4" : "wgmma_64x16_solo_s2_c1x1"));
    kernel->enqueue(buffers);
    std::vector<float> d(buffers.back()->size_bytes() / 4), firsts;
    device().read(d.data(), *buffers.back(), 0, buffers.back()->size_bytes());
    for (std::size_t i = 0; i < d.size(); i += reduces ? 1 : 4) firsts.push_back(d[i]);
    return firsts;
  }
};

TEST_P(Epilogues, AreStagedWhereTheirRowsAreAligned) {
  Gemm with_c = make_gemm(f16, 300, 80, 64, false, true, 2);
  with_c.epilogue = {2, -1};
  Conv strided = test::conv_of("convbfp16 -F 2 -u 2 -v 2" + nhwc + window);
  strided.epilogue =
      parse_epilogue("t=tensor:bf16,c=per_column:f32,a=add:x:t,b=add:a:c,column_sums:b,store:a:f32");
  const std::pair<Problem, const char*> cases[] = {
      {strided, "im2col_128x32_ping_s3_c2x1_up"},
      {with_program(make_gemm(bf16, 300, 272, 128)), "wgmma_128x64_ping_s2_c1x1"},
      {with_program(with_c), "wgmma_128x96_coop_s2_c2x1"},
      {with_program(make_gemm(tf32, 140, 48, 64, true, true)), "wgmma_64x16_solo_s3_c1x1"},
      {with_program(make_gemm(f32, 140, 112, 96)), "wgmma_128x64_coop_s2_c1x2"},
      {with_program(make_gemm(bf16, 600, 264, 64), usual_programs[0]), "wgmma_128x128_ping_s4_c1x1"},
      {with_program(make_gemm(bf16, 100, 200, 256), usual_programs[1]), "wgmma_128x128_coop_s3_c1x1_k2"},
      {with_program(make_gemm(bf16, 600, 520, 64), usual_programs[2]), "wgmma_64x256_ping_s4_c1x1_up"},
      {with_program(make_gemm(bf16, 132000, 16, 16), usual_programs[3]), "wgmma_64x16_solo_s4_c1x1"},
      {with_program(make_gemm(bf16, 200, 2200, 32), usual_programs[4]), "wgmma_128x64_ping_s4_c1x1"},
      {with_program("convfp16 -F 1" + nhwc + window), "im2col_128x64_coop_s3_c1x1"},
      {with_program("convbfp16 -F 2 -n 3 -c 48 -k 8 -H 9 -W 7 -y 1 -x 1" + nhwc),
       "gemm_wgmma_64x32_solo_s3_c1x1"}};
  for (const auto& [problem, config] : cases)
    EXPECT_TRUE(is_staged(expect_correct(problem, config))) << config;
}

TEST_P(Epilogues, RunInEveryOtherGemm) {
  const auto gemm = [](InputType type, int n) {
    return with_program(make_gemm(type, 144, n, 256, false, true, 2));
  };
  const std::pair<Gemm, const char*> cases[] = {
      {gemm(f16, 77), "wgmma_128x64_ping_s3_c1x1"}, {gemm(f16, 80), "wgmma_64x64_solo_s3_c1x1_k2_swap"},
      {gemm(i8, 80), "wgmma_64x64_solo_s3_c1x1"},   {gemm(f16, 80), "mma_64x64x32_w2x2_s4_k2"},
      {gemm(f32, 77), "fma_64x64x16_w2x2_s4"},      {gemm(f16x3, 80), "f32_mma_64x64x32_w2x2_s3"}};
  for (const auto& [problem, config] : cases)
    EXPECT_FALSE(is_staged(expect_correct(problem, config))) << config;
}

TEST_P(Epilogues, RunInEachArrangementOfAConvolution) {
  for (const auto& [line, config] : test::arrangement_cases()) {
    const Conv conv = with_program(line);
    if (config.starts_with("planes") && conv.direction == Direction::bwd && conv.h.stride == 2) {
      EXPECT_THAT(warpsmith::refusal([&] { plan_of(conv, config); }),
                  testing::Optional(testing::HasSubstr("no epilogue")));
    } else {
      expect_correct(conv, config);
    }
  }
}

TEST_P(Epilogues, RunInTheOtherConvolutions) {
  const std::string pointwise = " -n 2 -c 16 -k 24 -H 4 -W 6 -y 1 -x 1", gemm = "gemm_mma_64x64x32_w2x2_s4";
  expect_correct(with_program("convfp16 -F 1" + pointwise), gemm);
  expect_correct(with_program("convfp16 -F 4" + pointwise), gemm + "_r2");
  expect_correct(with_program("convfp16 -F 2 -u 2 -v 2" + nhwc + window), "im2col_64x64_solo_s4_c1x1");
  for (const char* direction : {"1", "4"}) {
    expect_correct(
        with_program(fmt::format("convbfp16 -F {} -n 2 -c 3 -k 32 -H 48 -W 32 -y 16 -x 16 -u 16 -v 16{}",
                                 direction, nhwc)),
        "im2col_64x32_solo_s3_c1x1_fold");
  }
  expect_correct(with_program("convfp16 -F 1 -m trans -u 2 -v 2" + window), "gather_mma_64x64x32_w2x2_s4");
  expect_correct(with_program("convfp16 -F 1 -n 2 -c 8 -k 16 -g 8 -H 9 -W 7 -y 3 -x 3"), "depthwise_t4");
}

TEST_P(Epilogues, EachActivationAndDerivativeHasItsTrueValues) {
  const auto cdf = [](double x) { return std::erfc(-x / std::sqrt(2.0)) / 2; };
  const std::map<std::string, std::function<double(double)>> functions{
      {"relu", [](double x) { return std::max(x, 0.0); }},
      {"gelu", [&](double x) { return x * cdf(x); }},
      {"gelu_tanh",
       [](double x) { return x / 2 * (1 + std::tanh(std::sqrt(2 / M_PI) * (x + 0.044715 * x * x * x))); }},
      {"silu", [](double x) { return x / (1 + std::exp(-x)); }}};
  const std::vector<double> sums{-40, -3, -0.75, -0x1p-9, 0x1p-14, 0.5, 1.25, 6, 2048};
  for (const auto& [name, function] : functions) {
    for (const InputType type : {f32, bf16}) {
      const std::vector<float> values = results_of(name + ":x", type, sums);
      const std::vector<float> slopes = results_of(name + "_derivative:x", type, sums);
      for (std::size_t i = 0; i < sums.size(); ++i) {
        const double x = sums[i];
        EXPECT_NEAR(values[i], function(x), 1e-6 * std::abs(x)) << name << " of " << x;
        EXPECT_NEAR(slopes[i], (function(x + 1e-5) - function(x - 1e-5)) / 2e-5, 5e-6) << name << " at " << x;
      }
    }
  }
}

TEST_P(Epilogues, KeepANaN) {
  for (const char* program : {"relu:x", "min:x:6", "gelu:x", "tanh:x", "silu:x"})
    EXPECT_TRUE(std::isnan(results_of(program, bf16, {NAN}).front())) << program;
}

TEST_P(Epilogues, TheOtherStepsAreRight) {
  expect_correct(
      with_program(make_gemm(bf16, 70, 32, 16),
                   "a=abs:x,b=add:a:1,c=log:b,d=sqrt:b,e=div:c:d,f=neg:e,g=exp:f,h=tanh:x,i=min:g:h,"
                   "half=round:i:f16,store:half:f32,j=round:i:fp8,k=less_equal:x:1,l=equal:x:2,m=sub:k:l,n="
                   "add:j:m,store:n:f32"),
      "wgmma_64x32_solo_s2_c1x1");
}

TEST_P(Epilogues, ALogSumExpTakesAnyMagnitudeAndInfinities) {
  const std::vector<double> sums{-INFINITY, -0x1p100, -200, 0, 200, 0x1p100, INFINITY, NAN};
  for (const InputType type : {f32, bf16}) {
    for (const auto& [step, more] : {std::pair{"row_max:x", 0.0}, {"row_logsumexp:x", std::log(4.0)}}) {
      std::vector<float> right(sums.size());
      for (std::size_t i = 0; i < sums.size(); ++i) right[i] = static_cast<float>(sums[i] + more);
      EXPECT_THAT(results_of(step, type, sums), testing::Pointwise(testing::NanSensitiveFloatEq(), right));
    }
  }
}

TEST_P(Epilogues, TheCheckerFindsAWrongStepOrADroppedPart) {
  const auto fault_with = [&](std::string_view program, std::string_view right, std::string_view wrong) {
    const Gemm gemm = with_program(make_gemm(bf16, 200, 64, 64), program);
    KernelPlan plan = plan_of(gemm, "wgmma_64x64_solo_s2_c1x1");
    plan.source.text.replace(plan.source.text.find(right), right.size(), wrong);
    return test::check_problem(device(), gemm, *bind(plan)).fault;
  };
  using testing::HasSubstr;
  EXPECT_THAT(fault_with(usual_programs[0], "- 1.62789881f", "- 1.626f"), HasSubstr("D["));
  EXPECT_THAT(fault_with(usual_programs[0], "values[1] = v2", "values[1] = v0"), HasSubstr("e2["));
  EXPECT_THAT(fault_with(usual_programs[3], "(parts - first +", "(parts - 1 - first +"), HasSubstr("e1["));
  EXPECT_THAT(fault_with(usual_programs[4], "row.weight += ", "row.weight += 1.001f * "), HasSubstr("e2["));
}

ON_CPU(Epilogues);
ON_GPU(Epilogues);

using PortableEpilogues = test::DeviceTest;

TEST_P(PortableEpilogues, RunInEachKernel) {
  std::set<std::string> kernels;
  const auto expect_in_each_family = [&](const Problem& problem) {
    std::set<std::string> families;
    for (const std::string& config : ranked_configs(problem, device().info())) {
      if (!families.insert(config.substr(0, config.find('_'))).second) continue;
      const KernelPlan plan = plan_problem(problem, device().info(), config);
      EXPECT_EQ(test::check_problem(device(), problem, *bind_plan(plan, device())).fault, "")
          << config << " for " << problem.line();
      for (const PlannedLaunch& launch : plan.launches) kernels.insert(launch.kernel);
    }
  };
  expect_in_each_family(with_program(make_gemm(f32, 300, 150, 20, false, false, 2)));
  const std::string depthwise = " -n 2 -c 8 -k 8 -g 8 -H 9 -W 7 -y 3 -x 3 -u 2 -v 2";
  const std::string grouped = "-F 1 -g 2" + nhwc + window;
  for (const std::string& line : {grouped, "-F 2 -I CHWN" + depthwise, "-F 4" + depthwise})
    expect_in_each_family(with_program("conv " + line));
  EXPECT_THAT(kernels, testing::ElementsAre("combine_parts", "cpu_conv", "cpu_gemm", "depthwise",
                                            "sum_splits", "tiled_conv", "tiled_gemm"));
}

TEST_P(PortableEpilogues, RunInEachMfmaKernel) {
  const DeviceInfo mi300{.arch = "gfx942",
                         .compute_units = 4,
                         .max_clock_mhz = 2100,
                         .max_block_threads = 1024,
                         .shared_bytes = 64 << 10};
  const Problem problems[] = {with_program(make_gemm(f16, 100, 80, 64, false, false, 2)),
                              with_program(make_gemm(f16, 100, 77, 64, false, true)),
                              with_program("convfp16 -F 1 -g 2" + nhwc + window),
                              with_program("convfp16 -F 4" + window)};
  for (const Problem& problem : problems) {
    const auto kernel = emulator::bind_plan(
        plan_problem(problem, mi300, "mfma_64x64x32_w2x2_compv3_intrawave"), mi300, device());
    EXPECT_EQ(test::check_problem(device(), problem, *kernel).fault, "") << problem.line();
  }
}

ON_CPU(PortableEpilogues);

TEST(UpwardConfig, MarksOnlyWhatCanGoEitherWay) {
  EXPECT_EQ(upward_config("wgmma_128x128_ping_s4_c1x1_p2_any"), "wgmma_128x128_ping_s4_c1x1_p2_up_any");
  EXPECT_EQ(upward_config("im2col_128x128_ping_s4_c1x1_b2x1"), "im2col_128x128_ping_s4_c1x1_up_b2x1");
  EXPECT_EQ(upward_config("gemm_wgmma_128x128_ping_s4_c1x1"), "gemm_wgmma_128x128_ping_s4_c1x1_up");
  EXPECT_EQ(upward_config("stem_s2_b4"), "stem_s2_b4");
}

TEST(EpilogueCompile, TheBestChoicesForUsualProgramsAreStagedAndFreeOfSpills) {
  const std::optional<Target> target = test::offline_hopper();
  if (!target) return;
  for (const std::string_view program : usual_programs) {
    Conv conv = test::conv_of("convbfp16 -F 1 -n 64 -c 128 -k 128 -H 28 -W 28 -y 3 -x 3" + nhwc);
    conv.epilogue = parse_epilogue(program);
    for (const Problem& problem :
         {Problem{with_program(make_gemm(bf16, 16384, 3072, 768), program)},
          Problem{with_program(make_gemm(f32, 16384, 3072, 768), program)}, Problem{conv}}) {
      const KernelPlan plan = plan_problem(problem, target->device);
      const KernelBinary binary = compile_cached(*target->compiler, plan.source);
      const KernelResources used = parse_resources(binary.log);
      EXPECT_TRUE(is_staged(plan)) << plan.config << " for " << problem.line();
      EXPECT_EQ(used.spill_bytes + used.stack_bytes, 0) << plan.config << " for " << problem.line();
      EXPECT_THAT(binary.log, testing::Not(testing::HasSubstr("(C75"))) << plan.config;
    }
  }
}

}  // namespace
}  // namespace warpsmith
