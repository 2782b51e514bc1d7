// What only CUDA has: graphs, addresses, and limits on the host's time.
#include <algorithm>
#include <iostream>

#include "../fixture.hpp"
#include "base/refusal.hpp"
#include "base/stopwatch.hpp"
#include "device/cuda/driver.hpp"
#include "support/checks.hpp"
#include "support/miscompile.hpp"

namespace warpsmith {
namespace {

using test::as_request;

class CudaDispatch : public test::DispatchTest {
 protected:
  /// The median over bursts that are too short to fill the driver's queue, which would make calls wait.
  template <typename Call>
  double host_us(Call call) {
    constexpr int burst = 100;
    std::array<double, 31> times_us{};
    for (double& time_us : times_us) {
      const Stopwatch stopwatch;
      for (int i = 0; i < burst; ++i) call();
      time_us = stopwatch.nanoseconds() / 1e3 / burst;
      device().synchronize();
    }
    std::ranges::sort(times_us);
    return times_us[times_us.size() / 2];
  }

  const Gemm gemm = make_gemm(ElementType::bf16, 1024, 1024, 1024, false, true);
  const GemmProblem problem = as_request(gemm);
};

TEST_P(CudaDispatch, CompilesLoadsAndCallsWithinItsLimits) {
  const test::OwnKernelCache cache;
  const test::ScopedVariable unchecked("WARPSMITH_CHECK_KERNELS", "never");
  const Dispatcher first;
  const Dispatcher second;
  const Stopwatch cold;
  first.prepare(problem);
  const double cold_s = cold.seconds();
  const Stopwatch cached;
  const Operation operation = second.prepare(problem);
  const double cached_ms = cached.seconds() * 1e3;

  const BufferSet set{device().allocate(gemm.a().span_bytes()), device().allocate(gemm.b().span_bytes()),
                      nullptr, device().allocate(gemm.d().span_bytes())};
  const Operands given = operands(set);
  const Workspace workspace = workspace_for(operation);
  void* stream = queue();
  const double with_lookup_us = host_us([&] { second.run(problem, given, workspace, stream); });
  const double prepared_us = host_us([&] { operation.run(given, workspace, stream); });
  std::cout << fmt::format(
      "{}: cold compile {:.2f} s, cached load {:.2f} ms, Dispatcher::run {:.2f} us, Operation::run {:.2f} "
      "us\n",
      operation.config(), cold_s, cached_ms, with_lookup_us, prepared_us);
  EXPECT_LT(cold_s, 3);
  EXPECT_LT(cached_ms, 20);
  EXPECT_LT(with_lookup_us, 5);
  EXPECT_LT(prepared_us, 5);
}

TEST_P(CudaDispatch, IsCapturedInAGraphEvenOnAFirstCallThatChecksTheKernel) {
  using cuda::check;
  using cuda::driver;
  const Workspace workspace = workspace_for(Dispatcher().prepare(problem));
  const test::OwnKernelCache cache;
  const test::ScopedVariable always("WARPSMITH_CHECK_KERNELS", "always");
  const Dispatcher dispatcher;
  Checker checker(device(), gemm, 2);
  device().synchronize();

  // The strictest mode, in which an allocation or a wait would end the capture with an error.
  auto* stream = static_cast<CUstream>(queue());
  check(driver().cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL), "starting the capture");
  for (const BufferSet& set : checker.sets()) dispatcher.run(problem, operands(set), workspace, stream);
  CUgraph graph = nullptr;
  check(driver().cuStreamEndCapture(stream, &graph), "ending the capture");
  EXPECT_TRUE(exists(cache_folder() / "verdicts"));
  CUgraphExec executable = nullptr;
  check(driver().cuGraphInstantiateWithFlags(&executable, graph, 0), "instantiating the graph");
  const auto replay = [&] { check(driver().cuGraphLaunch(executable, stream), "replaying the graph"); };
  for (const Pattern pattern : {Pattern::exact, Pattern::random}) {
    checker.load(pattern);
    EXPECT_EQ(checker.check_all(replay).fault, "");
  }
  driver().cuGraphExecDestroy(executable);
  driver().cuGraphDestroy(graph);
}

TEST_P(CudaDispatch, AKernelIsCheckedInWhatMemoryTheCallerLeaves) {
  const test::OwnKernelCache cache;
  const test::ScopedVariable always("WARPSMITH_CHECK_KERNELS", "always");
  const Dispatcher dispatcher;
  const GemmProblem large = as_request(make_gemm(ElementType::bf16, 16384, 16384, 512, false, true));
  std::shared_ptr<Buffer> spare = device().allocate(96 << 20);
  BufferSet hoard;
  for (std::int64_t bytes = std::int64_t{1} << 34; bytes >= 2 << 20;) {
    if (refusal([&] { hoard.push_back(device().allocate(bytes)); })) bytes /= 2;
  }
  spare.reset();
  EXPECT_EQ(dispatcher.prepare(large).note(), "");
  EXPECT_TRUE(exists(cache_folder() / "verdicts"));
}

TEST_P(CudaDispatch, ThreadsShareOneDispatcher) {
  std::vector<CUstream> streams(4);
  for (CUstream& stream : streams)
    cuda::check(cuda::driver().cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING), "creating a stream");
  EXPECT_EQ(fault_of_threads(streams, cuda::driver().cuStreamSynchronize), "");
  for (CUstream stream : streams) cuda::driver().cuStreamDestroy(stream);
}

TEST_P(CudaDispatch, FallsBackForAnOperandThatIsNotAligned) {
  const Dispatcher dispatcher;
  const Operation usual = dispatcher.prepare(problem);
  const std::int64_t bytes = gemm.a().span_bytes();
  const auto shifted = device().allocate(bytes + 2)->slice(2, bytes);
  const Operation fallback = dispatcher.prepare(problem, {.a = shifted->address()});
  EXPECT_LE(fallback.alignment_bytes(), 2);
  EXPECT_EQ(dispatcher.prepare(problem).config(), usual.config());

  const Workspace workspace = workspace_for(fallback);
  test::Calls calls([&](BufferSet set) {
    device().copy(*shifted, *set[operand_a]);
    set[operand_a] = shifted;
    if (usual.alignment_bytes() > 2)
      test::error_of(ErrorKind::bad_input, [&] { usual.run(operands(set), workspace, queue()); });
    dispatcher.run(problem, operands(set), workspace, queue());
  });
  EXPECT_EQ(test::check_problem(device(), gemm, calls).fault, "");
}

ON_GPU(CudaDispatch);

}  // namespace
}  // namespace warpsmith
