// The public API, as a program that owns its context, memory and queues uses it.
#include <set>

#include "dispatch/context.hpp"
#include "fixture.hpp"
#include "generate/generator.hpp"
#include "generate/tuned_plan.hpp"
#include "support/checks.hpp"
#include "support/gemm_cases.hpp"

namespace warpsmith {
namespace {

using enum ElementType;
using test::as_request;
using test::error_of;
using testing::HasSubstr;

class Dispatch : public test::DispatchTest {};

TEST_P(Dispatch, IsRightForAwkwardSizesPitchesAndScalars) {
  const Dispatcher dispatcher(options());
  std::mt19937 random(5);
  // On a GPU these sizes call for many different kernels, and each takes a compile.
  for (int i = 0; i < (on_cpu() ? 12 : 2); ++i) {
    const Gemm gemm = test::random_gemm(make_gemm(bf16, 1, 1, 1, false, true), random);
    EXPECT_EQ(fault_of(dispatcher, gemm), "") << test::describe(gemm);
  }
}

TEST_P(Dispatch, RunsAConvolutionLineInEveryDirection) {
  for (const char* direction : {"1", "2", "4"}) {
    const std::string line =
        fmt::format("convfp16 -F {} -n 4 -c 16 -H 30 -W 30 -k 24 -y 3 -x 3 -p 1 -q 1 -u 2 -v 2", direction);
    const Operation operation = Dispatcher(options()).prepare(line);
    const Workspace workspace = workspace_for(operation);
    test::Calls calls([&](const BufferSet& set) { operation.run(operands(set), workspace, queue()); });
    EXPECT_EQ(test::check_problem(device(), parse_problem(line), calls).fault, "") << line;
  }
}

TEST_P(Dispatch, RunsEachKernelOfAShortlistWithAnEpiloguesTensors) {
  const std::string line =
      "gemm -t bf16 -transA false -transB true -m 200 -n 136 -k 72 "
      "-epilogue b=per_column:f32,s=add:x:b,store:s:bf16,y=gelu:s,column_sums:y";
  const Dispatcher dispatcher(options());
  const std::vector<std::string> configs = dispatcher.shortlist(line, 2);
  ASSERT_EQ(configs.size(), on_cpu() ? 1U : 2U) << "a CPU's kernels have no cost model";
  EXPECT_EQ(configs.front(), dispatcher.prepare(line).config());
  for (const std::string& config : configs) {
    const Operation operation = dispatcher.prepare_config(line, config);
    EXPECT_EQ(operation.config(), config);
    const Workspace workspace = workspace_for(operation);
    test::Calls calls([&](const BufferSet& set) {
      Tensors tensors;
      for (const auto& buffer : set) tensors.push_back(handle(buffer));
      operation.run_tensors(tensors, workspace, queue());
    });
    EXPECT_EQ(test::check_problem(device(), parse_problem(line), calls).fault, "") << config;
  }
}

TEST_P(Dispatch, EveryFamilyCanUpdateCInPlace) {
  for (const ElementType type : {bf16, f32}) {
    Gemm gemm = make_gemm(type, 200, 136, 520, false, false, 2);
    gemm.epilogue.beta = -2;
    std::set<std::string> families;
    for (const std::string& config : ranked_configs({gemm}, device().info())) {
      if (!families.insert(config.substr(0, config.find('_'))).second) continue;
      const Operation operation = Dispatcher(options())
                                      .with_config({.dtype_a = std::string(name(type)), .name = config})
                                      .prepare(as_request(gemm));
      const Workspace workspace = workspace_for(operation);
      test::Calls in_place([&](const BufferSet& set) {
        device().copy(*set[operand_d], *set[operand_c]);
        Operands same = operands(set);
        same.c = same.d;
        operation.run(same, workspace, queue());
      });
      EXPECT_EQ(test::check_problem(device(), gemm, in_place).fault, "") << config;
    }
    EXPECT_GE(families.size(), 2U);
  }
}

TEST_P(Dispatch, LaunchesShareAWorkspaceAtOffsets) {
  KernelSource source = embedded_source("portable/dialect.h");
  source.text += R"(
    KERNEL put(GLOBAL int* to, int value) { to[0] = value; }
    KERNEL join(GLOBAL const int* tens, GLOBAL const int* units, GLOBAL int* to) {
      to[0] = 10 * tens[0] + units[0];
    })";
  const Place later{.offset_bytes = slice_alignment_bytes};
  const KernelPlan plan{.source = source,
                        .launches = {{"put", {}, {Place{}, by_value(4)}},
                                     {"put", {}, {later, by_value(2)}},
                                     {"join", {}, {Place{}, later, Place{operand_d}}}},
                        .workspace_bytes = 2 * slice_alignment_bytes};
  const auto context =
      on_cpu() ? join_opencl_context("opencl", options().opencl_context) : join_cuda_context("cuda");
  const auto loaded = context->load(plan);
  const auto result = device().allocate(4);
  const auto workspace =
      device().allocate(4 * slice_alignment_bytes)->slice(slice_alignment_bytes, plan.workspace_bytes);
  loaded->launch({{nullptr, nullptr, nullptr, handle(result)}, handle(workspace)}, queue());
  int value = 0;
  device().read(&value, *result, 0, sizeof(value));
  EXPECT_EQ(value, 42);
}

ON_CPU(Dispatch);
ON_GPU(Dispatch);

class DispatchRules : public test::DispatchTest {
 protected:
  cl_command_queue new_queue(cl_command_queue_properties properties) {
    auto* handle = opencl::query<cl_device_id>("the queue's device", opencl::api().clGetCommandQueueInfo,
                                               static_cast<cl_command_queue>(queue()), CL_QUEUE_DEVICE);
    return queues
        .emplace_back(opencl::create("a queue", opencl::api().clCreateCommandQueue,
                                     static_cast<cl_context>(options().opencl_context), handle, properties))
        .get();
  }

  std::vector<opencl::Owned<cl_command_queue>> queues;
  const GemmProblem small{.dtype_a = "fp32", .m = 40, .n = 24, .k = 56};
  const Problem small_problem{make_gemm(f32, 40, 24, 56)};
};

TEST_P(DispatchRules, ALineAndItsFieldsAreOneProblem) {
  const Dispatcher dispatcher(options());
  const Operation operation = dispatcher.prepare("-t f32 -transA false -transB false -m 40 -n 24 -k 56");
  EXPECT_EQ(operation.problem(), small_problem.line());
  EXPECT_EQ(dispatcher.prepare(small).problem(), operation.problem());
  EXPECT_EQ(&dispatcher.prepare(small).config(), &dispatcher.prepare(small).config()) << "it is remembered";
  GemmProblem padded = small;
  padded.ldd = 32;
  EXPECT_THAT(dispatcher.prepare(padded).problem(), HasSubstr("-ldd 32"));
}

TEST_P(DispatchRules, ThreadsShareOneDispatcher) {
  EXPECT_EQ(fault_of_threads(std::vector(4, new_queue(0)), opencl::api().clFinish), "") << "on one queue";
  EXPECT_EQ(fault_of_threads(std::vector{new_queue(0), new_queue(0), new_queue(0)}, opencl::api().clFinish),
            "");
}

TEST_P(DispatchRules, AnOutOfOrderQueueIsRefused) {
  const Operation operation = Dispatcher(options()).prepare(small);
  const BufferSet set{device().allocate(1 << 14), device().allocate(1 << 14), nullptr,
                      device().allocate(1 << 14)};
  cl_command_queue unordered = new_queue(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
  EXPECT_THAT(error_of(ErrorKind::bad_input,
                       [&] { operation.run(operands(set), workspace_for(operation), unordered); }),
              HasSubstr("in-order"));
}

TEST_P(DispatchRules, UsesATunedWinnerAndPassesOverAStaleOne) {
  const std::vector<std::string> configs = ranked_configs(small_problem, device().info());
  const KernelPlan last = plan_problem(small_problem, device().info(), configs.back());
  ASSERT_NE(configs.front(), last.config);
  DispatcherOptions tuned = options();
  const auto prepare_with = [&](const std::string& version) {
    tuned.tuning_db = test::scratch_folder() / "tuning.sqlite";
    TuningWriter(tuned.tuning_db).store(device().info(), {small_problem.line(), last.config, version, 1});
    return Dispatcher(tuned).prepare(small);
  };
  const Operation stale = prepare_with("older");
  EXPECT_EQ(stale.config(), configs.front());
  EXPECT_FALSE(stale.is_tuned());
  EXPECT_THAT(stale.note(), HasSubstr(last.config));

  const Operation winner = prepare_with(kernel_version(last));
  EXPECT_EQ(winner.config(), last.config);
  EXPECT_TRUE(winner.is_tuned());
  EXPECT_EQ(fault_of(Dispatcher(tuned), test::as<Gemm>(small_problem)), "");
  tuned.use_tuning = false;
  EXPECT_EQ(Dispatcher(tuned).prepare(small).config(), configs.front());
}

TEST_P(DispatchRules, ARegistryBuildsWhatItCanAndSaysWhyNot) {
  Registry registry("mine");
  registry.register_kernel(
      {.dtype_a = "fp32", .tile_m = 128, .tile_n = 128, .tile_k = 32, .gfx_arch = "cpu"});
  registry.register_kernel({.dtype_a = "f32", .name = "fastest"});
  registry.register_kernel({.dtype_a = "f33"});
  registry.register_kernel({.gfx_arch = "gfx942"});
  registry.register_kernel({.tile_m = -1});
  const std::vector<BuildResult> built = registry.build(options());
  ASSERT_EQ(built.size(), 5);
  ASSERT_TRUE(built[0].success) << built[0].error;
  EXPECT_EQ(fault_of(*built[0].dispatcher, make_gemm(f32, 40, 24, 56)), "");
  EXPECT_TRUE(built[0].dispatcher->is_supported(small));
  EXPECT_FALSE(built[0].dispatcher->is_supported({.dtype_a = "f16", .m = 8, .n = 8, .k = 8}));
  for (std::size_t i = 1; const char* words : {"fastest", "f33", "gfx942", "tile"}) {
    EXPECT_FALSE(built[i].success || built[i].dispatcher);
    EXPECT_THAT(built[i].error, HasSubstr(words));
    ++i;
  }
}

TEST_P(DispatchRules, BadCallsAreRefusedBeforeAnythingRuns) {
  const Dispatcher dispatcher(options());
  const BufferSet set{device().allocate(1 << 14), device().allocate(1 << 14), nullptr,
                      device().allocate(1 << 14)};
  const Operands good = operands(set);
  const Workspace enough = workspace_for(dispatcher.prepare(small));
  ASSERT_GT(enough.bytes, 1 << 14);
  const auto refusal = [&](const GemmProblem& problem, const Operands& given, const Workspace& workspace) {
    return error_of(ErrorKind::bad_input, [&] { dispatcher.run(problem, given, workspace, queue()); });
  };
  EXPECT_THAT(refusal(small, good, {}), HasSubstr("needs a workspace"));
  EXPECT_THAT(refusal(small, good, {enough.memory, enough.bytes - 1}), HasSubstr("needs a workspace"));
  EXPECT_THAT(refusal(small, good, {good.d, enough.bytes}), HasSubstr("smaller"));
  EXPECT_THAT(refusal(small, {good.a, nullptr, nullptr, good.d}, enough), HasSubstr("B is null"));
  GemmProblem other = small;
  other.beta = 1;
  EXPECT_THAT(refusal(other, good, enough), HasSubstr("C is null"));
  other.ldc = other.n + 1;
  EXPECT_THAT(refusal(other, {good.a, good.b, good.d, good.d}, enough), HasSubstr("same pitch"));
  other.lda = 3;
  EXPECT_THAT(refusal(other, good, enough), HasSubstr("lda"));
  EXPECT_FALSE(dispatcher.is_supported(other));
  EXPECT_THAT(refusal({}, good, enough), HasSubstr("at least 1"));
  EXPECT_THAT(error_of(ErrorKind::bad_input, [&] { dispatcher.prepare("gemm -m 8 -n 8 -k 8"); }),
              HasSubstr("not one"));
  const GemmProblem doubles{.dtype_a = "f64", .m = 1, .n = 1, .k = 1};
  EXPECT_THAT(error_of(ErrorKind::unsupported, [&] { dispatcher.prepare(doubles); }), HasSubstr("f64"));
}

TEST_P(DispatchRules, BadOptionsAreRefused) {
  const auto refusal = [](const DispatcherOptions& given) {
    return error_of(ErrorKind::bad_input, [&] { const Dispatcher dispatcher(given); });
  };
  EXPECT_THAT(refusal({.device = "opencl"}), HasSubstr("opencl_context"));
  EXPECT_THAT(refusal({.device = "tpu"}), HasSubstr("not a device"));
  EXPECT_THAT(refusal({.opencl_context = options().opencl_context}), HasSubstr("set it to opencl"));
  DispatcherOptions absent = options();
  absent.tuning_db = test::scratch_folder() / "absent.sqlite";
  EXPECT_THAT(refusal(absent), HasSubstr("absent.sqlite"));
}

ON_CPU(DispatchRules);

}  // namespace
}  // namespace warpsmith
