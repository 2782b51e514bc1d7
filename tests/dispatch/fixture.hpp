// Calls the public API on a test device's context, memory and queue, under the project's checker.
#pragma once

#include <future>
#include <warpsmith/registry.hpp>

#include "device/opencl/memory.hpp"
#include "support/checks.hpp"
#include "support/devices.hpp"

namespace warpsmith::test {

inline GemmProblem as_request(const Gemm& g) {
  GemmProblem problem{.trans_a = g.trans_a,
                      .trans_b = g.trans_b,
                      .m = g.m,
                      .n = g.n,
                      .k = g.k,
                      .batch = g.batch,
                      .alpha = g.epilogue.alpha,
                      .beta = g.epilogue.beta};
  std::tie(problem.dtype_a, problem.dtype_b, problem.dtype_c) =
      std::tuple(name(g.a_type), name(g.b_type), name(g.out_type));
  std::tie(problem.lda, problem.ldb, problem.ldc, problem.ldd) = std::tie(g.lda, g.ldb, g.ldc, g.ldd);
  std::tie(problem.stride_a, problem.stride_b, problem.stride_c, problem.stride_d) =
      std::tie(g.stride_a, g.stride_b, g.stride_c, g.stride_d);
  return problem;
}

class Calls final : public Launchable {
 public:
  explicit Calls(std::function<void(const BufferSet&)> work) : work_(std::move(work)) {}
  void enqueue(const BufferSet& buffers) override { work_(buffers); }

 private:
  std::function<void(const BufferSet&)> work_;
};

class DispatchTest : public DeviceTest {
 protected:
  bool on_cpu() { return device().info().is_cpu; }
  void* queue() { return device().native_queue(); }

  DispatcherOptions options() {
    if (!on_cpu()) return {};
    return {.device = "opencl",
            .opencl_context =
                opencl::query<cl_context>("the queue's context", opencl::api().clGetCommandQueueInfo,
                                          static_cast<cl_command_queue>(queue()), CL_QUEUE_CONTEXT)};
  }

  void* handle(const std::shared_ptr<Buffer>& buffer) {
    if (!buffer) return nullptr;
    return on_cpu() ? opencl::handle_of(buffer.get()) : buffer->address();
  }

  Operands operands(const BufferSet& set) {
    return {handle(set[operand_a]), handle(set[operand_b]), handle(set[operand_c]), handle(set[operand_d])};
  }

  /// Filled with rubbish, and kept until the test ends.
  Workspace workspace_for(const Operation& operation) {
    const auto& buffer = workspaces_.emplace_back(device().allocate(operation.workspace_bytes() + 1));
    device().fill(*buffer, 0xfe);
    return {handle(buffer), operation.workspace_bytes()};
  }

  /// What the checker finds wrong with the dispatcher's answer to `gemm`.
  std::string fault_of(const Dispatcher& dispatcher, const Gemm& gemm) {
    const Workspace workspace = workspace_for(dispatcher.prepare(as_request(gemm)));
    Calls calls(
        [&](const BufferSet& set) { dispatcher.run(as_request(gemm), operands(set), workspace, queue()); });
    return test::check_problem(device(), gemm, calls).fault;
  }

  /// The same for a thread on each stream. They race for the first call, and have no current context.
  template <typename Stream, typename Finish>
  std::string fault_of_threads(const std::vector<Stream>& streams, Finish finish) {
    const Gemm gemm = make_gemm(ElementType::bf16, 256, 256, 250, false, true);
    const Operation sized = Dispatcher(options()).prepare(as_request(gemm));
    std::vector<Workspace> own(streams.size());
    for (Workspace& workspace : own) workspace = workspace_for(sized);

    const Dispatcher dispatcher(options());
    Checker checker(device(), gemm, static_cast<int>(streams.size()));
    checker.load(Pattern::random);
    const auto calls = [&](std::size_t i) {
      for (int call = 0; call < 50; ++call)
        dispatcher.run(as_request(gemm), operands(checker.sets()[i]), own[i], streams[i]);
    };
    const auto race = [&] {
      device().synchronize();
      std::vector<std::future<void>> threads(streams.size());
      for (std::size_t i = 0; i < streams.size(); ++i) threads[i] = std::async(std::launch::async, calls, i);
      for (std::future<void>& thread : threads) thread.get();
      for (Stream stream : streams) EXPECT_EQ(finish(stream), 0);
    };
    return checker.check_all(race).fault;
  }

 private:
  BufferSet workspaces_;
};

}  // namespace warpsmith::test
