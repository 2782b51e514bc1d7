// The AMD kernels. The real hiprtc builds each; then the stand-in runs its source, or a GPU runs it.
#include <regex>
#include <warpsmith/dispatcher.hpp>

#include "base/arithmetic.hpp"
#include "base/gpu/architectures.hpp"
#include "base/process/programs.hpp"
#include "base/process/rocm_programs.hpp"
#include "base/text/strings.hpp"
#include "generate/core/resources.hpp"
#include "generate/generator.hpp"
#include "support/checks.hpp"
#include "support/conv_cases.hpp"
#include "support/devices.hpp"
#include "support/gemm_cases.hpp"
#include "support/miscompile.hpp"
#include "support/sweep.hpp"

namespace warpsmith {
namespace {

using enum ElementType;
using testing::HasSubstr;
using testing::Not;

/// The stand-in comes with Debian's; a machine with a GPU may have only ROCm's, or none.
Path disassembler() {
  const Path debians = find_on_path("llvm-objdump-19");
  return debians.empty() ? find_rocm_program("../llvm/bin/llvm-objdump") : debians;
}

class AmdKernels : public test::DeviceTest {
 protected:
  void SetUp() override {
    DeviceTest::SetUp();
    if (!IsSkipped() && !HasFailure() && !has_mfma_kernels(info().arch))
      GTEST_SKIP() << info().arch << " has no MFMA kernels";
  }

  const DeviceInfo& info() { return device().info(); }
  /// So that the two architectures cover different cases.
  int seed(int index) { return 2 * index + (info().arch == "gfx942" ? 1 : 0); }

  /// Empty if there is no disassembler.
  std::string assembly_of(const KernelPlan& plan) {
    const KernelBinary binary = compile_cached(device().compiler(), plan.source);
    const KernelResources used = resources_of(binary, plan.launches, info());
    EXPECT_EQ(used.spill_bytes + used.stack_bytes, 0) << plan.config;
    // The portable convolutions have more arguments than there are scalar registers.
    EXPECT_TRUE(used.scalar_spills == 0 || !contains(plan.config, "mfma_")) << plan.config;
    if (disassembler().empty()) return {};
    return test::run_program({disassembler(), "-d", test::scratch_file("kernel.co", binary.image)}).out;
  }

  std::string fault_of(const KernelPlan& plan, const Problem& problem) {
    try {
      const auto kernel = bind_plan(plan, device());
      return test::check_problem(device(), problem, *kernel).fault;
    } catch (const Error& error) {
      return error.what();
    }
  }

  void expect_correct(const Problem& problem, const std::string& config,
                      const std::string& instruction = "v_mfma_") {
    const KernelPlan plan = plan_problem(problem, info(), config);
    const std::string assembly = assembly_of(plan);
    EXPECT_TRUE(disassembler().empty() || contains(assembly, instruction))
        << plan.config << " has no " << instruction;
    EXPECT_EQ(fault_of(plan, problem), "") << plan.config << " for " << problem.line();
  }

  /// Any that the model lists, not only one that it would choose.
  std::string some_config(const Problem& problem, std::mt19937& random) {
    std::vector<std::string> names = ranked_configs(problem, info());
    std::erase_if(names, [](const std::string& name) { return !contains(name, "mfma_"); });
    return names.at(random() % names.size());
  }
};

TEST_P(AmdKernels, EachTypeUsesItsInstruction) {
  const bool is_older = info().arch == "gfx90a";
  const std::pair<ElementType, const char*> instructions[] = {
      {f32, is_older ? "v_mfma_f32_16x16x4f32" : "v_mfma_f32_16x16x4_f32"},
      {f16, is_older ? "v_mfma_f32_16x16x16f16" : "v_mfma_f32_16x16x16_f16"},
      {bf16, is_older ? "v_mfma_f32_16x16x16bf16_1k" : "v_mfma_f32_16x16x16_bf16"},
      {i8, is_older ? "v_mfma_i32_16x16x16i8" : "v_mfma_i32_16x16x32_i8"}};
  for (int transposes = seed(0); const auto& [type, instruction] : instructions) {
    const Gemm large = make_gemm(type, 4096, 4096, 4096, (transposes & 1) != 0, (transposes & 2) != 0);
    expect_correct({make_gemm(type, 272, 144, 208, large.trans_a, large.trans_b)},
                   ranked_configs({large}, info()).front(), instruction);
    ++transposes;
  }
}

TEST_P(AmdKernels, AttentionRunsOnThePortableKernel) {
  const Problem problem = parse_problem(fmt::format(
      "attention -t f16 -g 2 -seq_len_q 70 -seq_len_k 40 -head_dim_qk 5 -head_dim_v 8 -causal true "
      "-with-lengths true -backward {}",
      seed(0) == 1));
  EXPECT_EQ(fault_of(plan_problem(problem, info()), problem), "");
}

TEST_P(AmdKernels, PipelinesAndSchedulersDiffer) {
  const Gemm gemm = make_gemm(f16, 72, 80, 456);
  const auto count = [](const std::string& text, const char* word) {
    return std::ranges::count_if(split(text, '\n'),
                                 [&](std::string_view line) { return contains(line, word); });
  };
  std::map<std::string, std::string> assembly;
  std::map<std::string, std::int64_t> lds_bytes;
  for (const char* ending : {"compv3_intrawave", "compv4_intrawave", "mem_intrawave", "compv3_interwave"}) {
    const KernelPlan plan = plan_problem({gemm}, info(), std::string("mfma_64x64x64_w2x2_") + ending);
    assembly[ending] = assembly_of(plan);
    lds_bytes[ending] = plan.launches.front().shape.shared_bytes;
    EXPECT_EQ(fault_of(plan, {gemm}), "") << ending;
  }
  EXPECT_EQ(lds_bytes["compv4_intrawave"], 2 * lds_bytes["compv3_intrawave"]);
  if (disassembler().empty()) return;
  const std::string& plain = assembly["compv3_intrawave"];
  EXPECT_LT(count(assembly["compv4_intrawave"], "s_barrier"), count(plain, "s_barrier"));
  EXPECT_GE(count(assembly["mem_intrawave"], "global_load"), 2 * count(plain, "global_load"));
  EXPECT_EQ(count(plain, "s_setprio"), 0);
  EXPECT_GT(count(assembly["compv3_interwave"], "s_setprio"), 0);
}

TEST_P(AmdKernels, ASweepOfGemmsIsRight) {
  for (int index = 0; index < test::sweep_length(5); ++index) {
    std::mt19937 random(seed(index));
    const InputType type = std::to_array<InputType>({f32, f16, bf16, i8, tf32}).at(index % 5);
    Gemm gemm = make_gemm(type, 1, 1, 1, random() % 2 == 0, random() % 2 == 0);
    if (random() % 3 == 0) gemm.out_type = type == i8 && random() % 2 == 0 ? i8 : f32;
    gemm = test::random_gemm(gemm, random);
    if (const std::int64_t unit = 1 << random() % 5; unit > 1) {
      for (std::int64_t* size : {&gemm.m, &gemm.n, &gemm.k}) *size = round_up(*size, unit);
      gemm = packed(gemm);
    }
    expect_correct({gemm}, some_config({gemm}, random));
  }
}

TEST_P(AmdKernels, ASweepOfConvolutionsIsRight) {
  for (int index = 0; index < test::sweep_length(4); ++index) {
    std::mt19937 random(seed(index));
    const Conv conv = test::random_conv(std::array{f16, f32, bf16, i8}.at(index % 4), random);
    expect_correct({conv}, some_config({conv}, random));
  }
}

/// The sums are long enough for the tables to be renewed.
TEST_P(AmdKernels, EachDirectionIsRightInEachLayout) {
  const std::pair<const char*, const char*> cases[] = {
      {"convfp16 -F 1 -c 72 -k 24", "mfma_32x32x32_w2x2_mem_intrawave"},
      {"conv -F 2 -u 2 -v 2 -c 8 -k 160", "mfma_32x32x16_w2x2_compv4_interwave"},
      {"convbfp16 -F 4 -n 24 -c 8 -k 16", "mfma_64x64x32_w2x2_compv3_intrawave_r3"}};
  for (int turn = seed(0); const auto& [line, config] : cases) {
    const char* const layout = ++turn % 2 == 0 ? "NCHW" : "NHWC";
    expect_correct(parse_problem(fmt::format("{0}{2} -H 9 -W 10 -y 3 -x 3 -p 1 -q 1 -I {1} -f {1} -O {1}",
                                             line, layout, contains(line, "-n ") ? "" : " -n 2")),
                   config);
  }
}

TEST_P(AmdKernels, ThePortableFamiliesRunToo) {
  expect_correct({make_gemm(fp8, 70, 33, 50)}, "", "s_barrier");
  expect_correct(parse_problem("convfp16 -F 1 -n 2 -c 8 -k 8 -g 8 -H 9 -W 9 -y 3 -x 3"), "depthwise_t4",
                 "global_load");
  expect_correct(parse_problem("conv -F 2 -n 1 -c 3 -k 5 -H 20 -W 20 -y 3 -x 3 -u 9 -v 9"), "", "s_barrier");
  expect_correct(parse_problem("convfp16 -F 4 -n 2 -c 16 -k 24 -H 8 -W 8 -y 1 -x 1"),
                 "gemm_mfma_32x32x32_w2x2_compv3_intrawave_r2");
}

TEST_P(AmdKernels, TheDispatcherHonoursComposableKernelsNames) {
  const Dispatcher dispatcher({.device = info().id, .use_tuning = false});
  const GemmProblem problem{.dtype_a = "f16", .m = 72, .n = 80, .k = 456};
  const Dispatcher configured = dispatcher.with_config({.tile_m = 64,
                                                        .tile_n = 64,
                                                        .tile_k = 64,
                                                        .gfx_arch = info().arch,
                                                        .pipeline = "compv3",
                                                        .scheduler = "interwave"});
  struct Call final : Launchable {
    Operation operation;
    void* stream;
    Call(Operation prepared, void* queue) : operation(std::move(prepared)), stream(queue) {}
    void enqueue(const BufferSet& set) override {
      operation.run({set[0]->address(), set[1]->address(), nullptr, set[3]->address()}, {}, stream);
    }
  } call(configured.prepare(problem), device().native_queue());
  EXPECT_EQ(call.operation.config(), "mfma_64x64x64_w2x2_compv3_interwave");
  EXPECT_EQ(test::check_problem(device(), make_gemm(f16, 72, 80, 456), call).fault, "");
}

ON_AMD(AmdKernels);

class AmdEmulation : public AmdKernels {};

TEST_P(AmdEmulation, PlantedFaultsAreFound) {
  const Gemm gemm = make_gemm(f16, 72, 80, 456);
  const auto fault_with = [&](std::string_view right, std::string_view wrong) {
    KernelPlan plan = plan_problem({gemm}, info(), "mfma_64x64x64_w2x2_compv3_intrawave");
    plan.source.text.replace(plan.source.text.rfind(right), right.size(), wrong);
    return fault_of(plan, {gemm});
  };
  EXPECT_NE(fault_with("Config::buffers == 1", "Config::buffers == 1) {} else if (false"), "");
  EXPECT_NE(fault_with("columns.words[n % across] + word", "rows.words[n % across] + word"), "");
  EXPECT_THAT(fault_with("from + byte,", "from + byte + 2,"), HasSubstr("hipErrorLaunchFailure"));
}

TEST_P(AmdEmulation, TheDispatcherChecksAKernelUnaskedAndPassesOverAWrongOne) {
  const test::OwnKernelCache cache;
  const Problem problem{make_gemm(f16, 72, 80, 456)};
  const KernelPlan best = plan_problem(problem, info());
  test::miscompile(device().compiler(), best, "columns.words[n % across] + word",
                   "rows.words[n / across] + word");
  const Operation operation = Dispatcher({.device = info().id, .use_tuning = false}).prepare(problem.line());
  EXPECT_EQ(operation.config(), ranked_configs(problem, info()).at(1));
  EXPECT_THAT(operation.note(), HasSubstr(best.config + " failed its check"));
}

TEST_P(AmdEmulation, TheDispatcherChecksInWhatMemoryIsLeftOrSaysThatItCouldNot) {
  const test::OwnKernelCache cache;
  const Problem problem{make_gemm(f16, 16, 16, 65536)};  // Each input has 2 MiB.
  const auto note_with = [&](const char* free_bytes) {
    const test::ScopedVariable limit("STAND_IN_FREE_BYTES", free_bytes);
    return Dispatcher({.device = info().id, .use_tuning = false}).prepare(problem.line()).note();
  };
  EXPECT_THAT(note_with("1"), HasSubstr("runs unchecked: too large"));
  EXPECT_FALSE(exists(cache_folder() / "verdicts"));
  EXPECT_EQ(note_with("400000"), "");
  EXPECT_TRUE(exists(cache_folder() / "verdicts"));
  EXPECT_EQ(note_with("1"), "");
}

INSTANTIATE_TEST_SUITE_P(StandIn, AmdEmulation, testing::Values("gfx942"));

/// The stand-in runs a kernel's source, so only its machine code can show what the compiler has reordered.
class AmdMachineCode : public AmdKernels {
 protected:
  /// The kernel's reads (r) and writes (w) of LDS and its barriers (|), in order.
  std::string lds_traffic(const KernelPlan& plan) {
    const std::string assembly = assembly_of(plan);
    std::string traffic;
    for (const std::string_view line : split(assembly, '\n')) {
      if (contains(line, "ds_read")) traffic += 'r';
      if (contains(line, "ds_write")) traffic += 'w';
      if (contains(line, "s_barrier")) traffic += '|';
    }
    // The compiler may rotate the loop, so that its last barrier comes first.
    if (const std::size_t second = traffic.find('|') + 1; traffic[second] == '|')
      traffic = traffic.erase(second, 1) + '|';
    return traffic;
  }

  /// The first step's tiles are written, and then every step is alike: it reads its tiles, and writes the
  /// next. With one buffer a barrier follows each of those, and with two, only the writes.
  static bool keeps_to_barriers(const std::string& traffic, const std::string& config) {
    static const std::regex one_buffer(R"(w+\|(r+\|w+\|)\1*)");
    static const std::regex two_buffers(R"(w+\|r+w+\|)");
    return std::regex_match(traffic, contains(config, "compv4") ? two_buffers : one_buffer);
  }
};

TEST_P(AmdMachineCode, NoAccessToLdsCrossesItsBarrier) {
  const auto expect_ordered = [&](const Gemm& gemm, const std::string& config) {
    const KernelPlan plan = plan_problem({gemm}, info(), config);
    const std::string traffic = lds_traffic(plan);
    EXPECT_TRUE(keeps_to_barriers(traffic, plan.config))
        << plan.config << " for " << gemm.line() << " has " << traffic;
  };
  for (const char* config : {"mfma_16x64x128_w1x4_mem_intrawave", "mfma_64x64x64_w2x2_compv3_intrawave",
                             "mfma_128x128x32_w2x2_compv4_intrawave", "mfma_64x64x64_w2x2_compv3_interwave"})
    expect_ordered(make_gemm(f16, 512, 512, 512, false, true), config);
  for (int transposes = seed(0); const ElementType type : {f32, f16, bf16, i8}) {
    for (const std::int64_t size : {256, 4096}) {
      ++transposes;
      expect_ordered(make_gemm(type, size, size, size, (transposes & 1) != 0, (transposes & 2) != 0), "");
    }
    ++transposes;
  }
}

TEST_P(AmdMachineCode, TheCompilerReordersThemWithoutTheFence) {
  const std::string_view fence = "__builtin_amdgcn_sched_barrier(0);";
  for (const char* config : {"mfma_16x64x128_w1x4_mem_intrawave", "mfma_128x128x32_w2x2_compv4_intrawave"}) {
    KernelPlan plan = plan_problem({make_gemm(f16, 512, 512, 512, false, true)}, info(), config);
    std::string& text = plan.source.text;
    text.erase(text.find(fence, text.find("void interleave()")), fence.size());
    const std::string traffic = lds_traffic(plan);
    EXPECT_FALSE(keeps_to_barriers(traffic, config)) << config << " has " << traffic;
    EXPECT_THAT(traffic, testing::ContainsRegex("w\\|r")) << config;
  }
}

INSTANTIATE_TEST_SUITE_P(StandIn, AmdMachineCode, testing::Values("gfx90a", "gfx942"));

TEST(AmdConfigs, AnInvalidOneIsRefusedWithTheReason) {
  const DeviceInfo card{
      .arch = "gfx942", .compute_units = 304, .max_block_threads = 1024, .shared_bytes = 64 << 10};
  const auto reason = [&](const Gemm& gemm, const std::string& config, DeviceInfo device) {
    return test::error_of(ErrorKind::unsupported, [&] { plan_problem({gemm}, device, config); });
  };
  const Gemm gemm = make_gemm(f16, 512, 512, 512);
  const std::string usual = "mfma_128x128x32_w2x2_compv4_intrawave";
  EXPECT_THAT(reason(gemm, "mfma_128x128x64_w2x2_compv4_intrawave", card), HasSubstr("bytes of LDS"));
  EXPECT_THAT(reason(gemm, "mfma_128x128x32_w4x2_mem_intrawave", card), HasSubstr("1, 2 or 4 waves"));
  EXPECT_THAT(reason(gemm, "mfma_96x128x32_w2x2_mem_intrawave", card), HasSubstr("16, 32, 64 or 128"));
  EXPECT_THAT(reason(gemm, "mfma_128x128x32_w2x2_compv5_intrawave", card), HasSubstr("not a name"));
  EXPECT_THAT(reason(make_gemm(f16, 511, 511, 511), "mfma_128x128x64_w2x2_compv3_intrawave", card),
              HasSubstr("64 copies"));
  EXPECT_THAT(reason(make_gemm(fp8, 64, 64, 64), usual, card), HasSubstr("8-bit floats"));
  DeviceInfo other = card;
  other.arch = "gfx1100";
  EXPECT_THAT(reason(gemm, usual, other), HasSubstr("gfx90a, gfx942 or gfx950"));
  EXPECT_THAT(ranked_configs({gemm}, other), testing::Each(Not(HasSubstr("mfma"))));
  other.arch = "gfx950";
  other.shared_bytes = 160 << 10;
  EXPECT_THAT(ranked_configs({gemm}, other).front(), testing::StartsWith("mfma_"));
  EXPECT_GT(plan_problem({gemm}, other, "mfma_128x128x64_w2x2_compv4_intrawave")
                .launches.front()
                .shape.shared_bytes,
            64 << 10);
}

}  // namespace
}  // namespace warpsmith
