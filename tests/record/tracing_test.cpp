#include <csignal>
#include <nlohmann/json.hpp>

#include <CL/cl_icd.h>

#include "base/files/installation.hpp"
#include "base/process/library.hpp"
#include "base/text/command_words.hpp"
#include "record/raw_trace.hpp"
#include "record/runner.hpp"
#include "support/support.hpp"

namespace warpsmith {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

Path built(const std::string& name) { return executable_path().parent_path() / name; }

struct Traced {
  AgentOutcome outcome;
  Trace trace;
  Path folder;

  /// The names of the launches, run together.
  std::string kernels() const {
    std::string names;
    for (const TraceLaunch& launch : trace.launches) names += trace.strings[trace.shapes[launch.shape].name];
    return names;
  }
};

Traced trace_of(const std::string& line, const Window& window = {}) {
  std::vector<std::string> command = split_command(line);
  if (exists(built(command[0]))) command[0] = built(command[0]);
  const Path folder = test::scratch_folder();
  AgentOutcome outcome =
      run_under_agents({command, Json{{"mode", "trace"}, {"graph_nodes", true}}, folder, window, 60});
  return {std::move(outcome), read_raw_trace(folder), folder};
}

class OpenClTracing : public testing::TestWithParam<const char*> {
  void SetUp() override { setenv("WARPSMITH_OPENCL_HOOK", GetParam(), 1); }
  void TearDown() override { unsetenv("WARPSMITH_OPENCL_HOOK"); }
};
INSTANTIATE_TEST_SUITE_P(Hooks, OpenClTracing, testing::Values("layer", "preload"));

TEST_P(OpenClTracing, PlacesEachLaunchBetweenItsCallAndTheWaitForIt) {
  const Traced run = trace_of("traced_opencl a b a");
  ASSERT_EQ(run.kernels(), "aba");
  EXPECT_THAT(run.trace.warnings, IsEmpty());
  for (const TraceLaunch& launch : run.trace.launches) {
    const TraceCall& call = run.trace.calls.at(launch.work.call);
    const TraceCall& wait = run.trace.calls.at(launch.work.call + 1);
    EXPECT_EQ(call.kind, CallKind::launch);
    EXPECT_EQ(wait.kind, CallKind::synchronize);
    EXPECT_GE(launch.work.span.start_ns, call.span.start_ns);
    EXPECT_LE(launch.work.span.end_ns, wait.span.end_ns);
    EXPECT_THAT(run.trace.shapes[launch.shape].grid, ElementsAre(4, 1, 1));
    EXPECT_THAT(run.trace.shapes[launch.shape].block, ElementsAre(64, 1, 1));
  }
}

TEST_P(OpenClTracing, SeesAProgramThatOpensTheLoaderItself) {
  EXPECT_EQ(trace_of("traced_opencl_dlopen a b").kernels(), "ab");
}

TEST_P(OpenClTracing, HidesThatProfilingIsOn) {
  const Traced run = trace_of("traced_opencl unchanged");
  EXPECT_TRUE(run.outcome.exit.succeeded());
  EXPECT_TRUE(run.trace.launches.at(0).work.span.timed());
}

TEST_P(OpenClTracing, RecordsTransfersAndAllocations) {
  const Traced run = trace_of("traced_opencl transfer");
  std::vector<std::string> seen;
  seen.reserve(run.trace.transfers.size());
  for (const TraceTransfer& copy : run.trace.transfers) {
    seen.push_back(fmt::format("{} {}{}", name(copy.kind), copy.bytes,
                               run.trace.calls.at(copy.work.call).blocking ? "!" : ""));
  }
  EXPECT_THAT(seen, ElementsAre("host to device 512", "device to device 256", "fill 128",
                                "device to host 64!", "host to device 64", "device to host 32!"));
  EXPECT_EQ(run.trace.allocations.at(0).bytes, 1024);
}

TEST_P(OpenClTracing, KeepsTheRecordsOfAKilledProgram) {
  const Traced run = trace_of("traced_opencl a b kill");
  EXPECT_EQ(run.outcome.exit.signal, SIGKILL);
  EXPECT_EQ(run.kernels(), "ab");
}

TEST_P(OpenClTracing, FollowsForksAndCountsNothingTwice) {
  const Traced run = trace_of("traced_opencl fork a child b");
  EXPECT_EQ(run.kernels(), "abab");
  EXPECT_EQ(run.trace.processes.size(), 2);
  EXPECT_EQ(run.trace.devices.size(), 1);
}

TEST(Tracing, ReadsAFileThatIsCutAnywhere) {
  const Traced run = trace_of("traced_opencl a b");
  std::size_t cuts_that_keep_one = 0;
  for (const auto& entry : std::filesystem::directory_iterator(run.folder)) {
    for (int bytes = 1024; entry.path().extension() == ".records" && bytes >= 0; bytes -= 13) {
      resize_file(entry.path(), bytes);
      cuts_that_keep_one += read_raw_trace(run.folder).launches.size() == 1 ? 1 : 0;
    }
  }
  EXPECT_GT(cuts_that_keep_one, 0);
}

TEST(Tracing, ReportsRecordsThatCannotBeWritten) {
  const Traced run = trace_of("sh -c 'ulimit -f 1500; exec " + built("traced_opencl").string() + " a'");
  EXPECT_THAT(run.outcome.messages.errors, ElementsAre(HasSubstr("records were dropped")));
}

TEST(Tracing, PassesOnAnInterruptAndCarriesOn) {
  const Traced run = trace_of("traced_opencl a interrupt sleep b");
  EXPECT_TRUE(run.outcome.interrupted);
  EXPECT_EQ(run.outcome.exit.signal, SIGINT);
  EXPECT_EQ(run.kernels(), "a");
}

TEST(Tracing, LeavesOutTheDelay) { EXPECT_EQ(trace_of("traced_opencl a", {.delay_s = 1e30}).kernels(), ""); }

#ifdef WARPSMITH_WITH_NVTX
TEST_P(OpenClTracing, KeepsToAnNvtxRange) {
  const std::string line = "traced_opencl a push b mark pop a start b b end a";
  const Traced run = trace_of(line, {.nvtx_range = "step"});
  EXPECT_EQ(run.kernels(), "bbb");
  ASSERT_EQ(run.trace.ranges.size(), 3);
  EXPECT_EQ(run.trace.strings[run.trace.ranges[1].name], "caf\u00e9");
  EXPECT_EQ(trace_of(line, {.nvtx_range = "step@library"}).kernels(), "bb");
  EXPECT_EQ(trace_of("traced_opencl push fork b pop a", {.nvtx_range = "step"}).kernels(), "bb");
  EXPECT_THAT(trace_of(line, {.nvtx_range = "other"}).trace.warnings, Contains(HasSubstr("never opened")));
}
#endif

class MockCudaTracing : public testing::Test {
  void SetUp() override {
    if (!exists(built("traced_mock_cuda")))
      return test::skip_unless_required("WARPSMITH_REQUIRE_NVRTC", "the build has no CUPTI");
    setenv("WARPSMITH_LIBRARY_PATH", built("../lib/mock").c_str(), 1);
  }
  void TearDown() override { unsetenv("WARPSMITH_LIBRARY_PATH"); }
};

TEST_F(MockCudaTracing, ConvertsActivityRecords) {
  const Traced run = trace_of("traced_mock_cuda init launch memory hang");
  const Trace& trace = run.trace;
  EXPECT_THAT(run.outcome.messages.errors, IsEmpty());
  EXPECT_THAT(trace.warnings, IsEmpty());
  ASSERT_EQ(trace.launches.size(), 2);
  const DeviceWork& work = trace.launches[0].work;
  EXPECT_EQ(work.span.duration_ns(), 1500);
  EXPECT_EQ(work.graph, 3);
  EXPECT_EQ(trace.streams[work.stream].id, 7);
  EXPECT_FALSE(trace.launches[1].work.span.timed());
  EXPECT_EQ(trace.calls.size(), 2);
  EXPECT_EQ(trace.strings[trace.calls.at(work.call).name], "cudaLaunchKernel");

  const KernelShape& shape = trace.shapes.at(0);
  EXPECT_EQ(trace.strings[shape.name], "void ns::scale<float>(float*)");
  EXPECT_THAT(shape.grid, ElementsAre(4, 2, 1));
  EXPECT_THAT(shape.cluster, ElementsAre(2, 1, 1));
  EXPECT_EQ(std::tie(shape.registers, shape.shared_bytes, shape.local_bytes), std::tuple(40, 1024, 16));
  EXPECT_EQ(trace.strings[trace.devices.at(0).arch], "sm_90");
  EXPECT_EQ(trace.devices[0].clock_mhz, 1980);
  EXPECT_EQ(trace.transfers.at(0).source, MemoryKind::pageable);
  EXPECT_EQ(trace.transfers[0].bytes, 4096);
  EXPECT_EQ(trace.allocations.at(0).bytes, 8192);
}

TEST_F(MockCudaTracing, TellsTheRanksGpusApartByUuid) {
  const Traced run =
      trace_of("sh -c 'for gpu in 4 7 4; do CUDA_VISIBLE_DEVICES=$gpu \"$0\" init launch; done' " +
               shell_quote(built("traced_mock_cuda").string()));
  EXPECT_EQ(run.trace.processes.size(), 3);
  ASSERT_EQ(run.trace.devices.size(), 2);
  EXPECT_NE(run.trace.devices[0].ordinal, run.trace.devices[1].ordinal);
}

TEST_F(MockCudaTracing, GivesALaunchToTheWindowOfItsCall) {
  const Traced run =
      trace_of("traced_mock_cuda init launch start launch launch stop launch", {.profiler_api = true});
  EXPECT_EQ(run.trace.launches.size(), 2);
}

#ifdef WARPSMITH_WITH_NVTX
TEST_F(MockCudaTracing, GivesAGraphsKernelsTheOperatorOfTheirCaptureEvenBeforeTheWindow) {
  const Trace trace = trace_of("traced_mock_cuda init capture instantiate start replay replay launch stop",
                               {.profiler_api = true})
                          .trace;
  ASSERT_EQ(trace.launches.size(), 3);
  ASSERT_EQ(trace.operators.size(), 1);
  EXPECT_EQ(trace.strings[trace.operators[0].name], "aten::relu");
  EXPECT_EQ(trace.strings[trace.operators[0].shapes], "[[64,32]]");
  EXPECT_EQ(trace.launches[0].work.op, 0);
  EXPECT_EQ(trace.launches[1].work.op, 0);
  EXPECT_EQ(trace.launches[2].work.op, no_index);
  ASSERT_EQ(trace.ranges.size(), 1);
  EXPECT_EQ(trace.strings[trace.ranges[0].name], "nn.Module: Gate");
}
#endif

TEST_F(MockCudaTracing, FlushesAsTheProgramRuns) {
  const Traced run = trace_of("traced_mock_cuda init launch sleep kill");
  EXPECT_EQ(run.trace.launches.size(), 1);
  EXPECT_THAT(run.trace.warnings, ElementsAre(HasSubstr("last moments")));
}

TEST_F(MockCudaTracing, ReportsDroppedRecordsAndRivals) {
  const auto messages = [](const char* steps) {
    return trace_of(std::string("traced_mock_cuda ") + steps).outcome.messages;
  };
  EXPECT_THAT(messages("init drop launch").warnings, ElementsAre(HasSubstr("dropped 5 records")));
  EXPECT_THAT(messages("subscribe init").errors, ElementsAre(HasSubstr("another profiler")));
  EXPECT_THAT(messages("init steal launch").errors, ElementsAre(HasSubstr("another profiler")));
  EXPECT_THAT(messages("init launch sleep sleep").errors, IsEmpty());
}

TEST(GpuTracing, RecordsThePipeline) {
  const bool can_run =
      exists(built("pipeline_cuda")) && test::run_program({built("pipeline_cuda"), "1"}).exit_code == 0;
  if (!can_run && environment("WARPSMITH_REQUIRE_GPU") != "1")
    GTEST_SKIP() << "pipeline_cuda needs nvcc and a GPU";
  const Traced run = trace_of("pipeline_cuda 5");
  const Trace& trace = run.trace;
  EXPECT_THAT(run.outcome.messages.errors, IsEmpty());
  EXPECT_THAT(run.outcome.messages.warnings, IsEmpty());
  EXPECT_THAT(trace.warnings, IsEmpty());
  ASSERT_EQ(trace.launches.size(), 20);
  EXPECT_THAT(run.kernels(), HasSubstr("blur_rows(float const*, float*, int, int)"));
  for (const TraceLaunch& launch : trace.launches) {
    ASSERT_NE(launch.work.call, no_index);
    EXPECT_EQ(trace.calls[launch.work.call].kind, CallKind::launch);
    EXPECT_NEAR(launch.work.span.start_ns, trace.calls[launch.work.call].span.end_ns, 1e8);
    EXPECT_GT(launch.work.span.duration_ns(), 0);
    EXPECT_GT(trace.shapes[launch.shape].registers, 0);
    EXPECT_THAT(trace.shapes[launch.shape].block, ElementsAre(256, 1, 1));
  }
  EXPECT_EQ(trace.transfers.size(), 13);
  EXPECT_EQ(trace.transfers.at(0).source, MemoryKind::pageable);
  EXPECT_GE(trace.allocations.size(), 6);
  EXPECT_GT(trace.devices.at(0).compute_units, 0);
}

TEST(Runner, StopsEveryProcessOfTheProgram) {
  const Path folder = test::scratch_folder();
  const char* script =
      R"(cd "$0"; ( (while [ -d "$0" ]; do sleep 0.02; [ -e stopped ] && touch survived; done) & ); sleep 30)";
  const AgentOutcome outcome = run_under_agents({.command = {"sh", "-c", script, folder},
                                                 .settings = Json{{"mode", "trace"}},
                                                 .folder = test::scratch_folder(),
                                                 .timeout_s = 0.1});
  EXPECT_TRUE(outcome.timed_out);
  write_file_atomically(folder / "stopped", "");
  sleep(1);
  EXPECT_FALSE(exists(folder / "survived"));
}

TEST(OpenClLayer, StartsUnderALoaderThatGivesProperties) {
  const Library agent({installation_folder() / "lib/warpsmith/libwarpsmith_opencl.so"}, "");
  using Start = cl_int(cl_uint, const cl_icd_dispatch*, cl_uint*, const cl_icd_dispatch**, const cl_ulong*);
  auto* start = reinterpret_cast<Start*>(agent.require("clInitLayerWithProperties"));
  const cl_icd_dispatch loaders{.clFinish = [](cl_command_queue) -> cl_int { return 42; }};
  const cl_icd_dispatch* ours = nullptr;
  cl_uint count = 0;
  ASSERT_EQ(start(sizeof loaders / sizeof(void*), &loaders, &count, &ours, nullptr), CL_SUCCESS);
  EXPECT_EQ(count, sizeof loaders / sizeof(void*));
  EXPECT_EQ(ours->clFinish(nullptr), 42);
}

TEST(Runner, KeepsTheUsersLayers) {
  setenv("WARPSMITH_OPENCL_HOOK", "layer", 1);
  setenv("OPENCL_LAYERS", "theirs.so", 1);
  EXPECT_TRUE(
      trace_of("sh -c 'case $OPENCL_LAYERS in theirs.so:?*) ;; *) exit 1; esac'").outcome.exit.succeeded());
  unsetenv("OPENCL_LAYERS");
  unsetenv("WARPSMITH_OPENCL_HOOK");
}

TEST(CommandWords, SplitsAsAShellDoes) {
  EXPECT_THAT(split_command(R"( a 'b  $c' "d\"\e" f\ g '' )"),
              ElementsAre("a", "b  $c", "d\"\\e", "f g", ""));
  EXPECT_THAT(split_command("N=/1 ./a=b"), ElementsAre("env", "N=/1", "./a=b"));
  EXPECT_THAT(test::error_of(ErrorKind::bad_input, [] { split_command("a | b"); }),
              HasSubstr("needs a shell"));
  EXPECT_THAT(test::error_of(ErrorKind::bad_input, [] { split_command("a 'b"); }), HasSubstr("never closed"));
}

}  // namespace
}  // namespace warpsmith
