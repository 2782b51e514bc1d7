// A provider that misbehaves costs its own result for one case, and nothing else.
#include "bench/supervisor.hpp"
#include "support/busy_machine.hpp"

#include "stats/stats.hpp"
#include "support/devices.hpp"
#include "support/kinds.hpp"

namespace warpsmith {
namespace {

using testing::HasSubstr;

const Problem unlucky{make_gemm(ElementType::f32, 13, 16, 16)};
const Problem ordinary{make_gemm(ElementType::f32, 16, 16, 16)};

/// Tests share the machine, and this process has the device open too.
MATCHER(is_timed, "") {
  return (arg.status == Status::ok || arg.status == Status::disturbed) && !arg.samples_ns.empty();
}

MATCHER_P2(is_untimed, status, words, "") {
  *result_listener << name(arg.status) << ": " << arg.reason;
  return arg.status == status && arg.samples_ns.empty() && arg.reason.find(words) != std::string::npos;
}

class Supervisor : public test::DeviceTest {
 protected:
  BenchSettings settings(std::vector<std::string> providers) {
    return {.worker_command = {executable_path().parent_path() / "faulty_worker"},
            .device = device().info().id,
            .providers = std::move(providers),
            .timing = {.warm = true, .stop = {.warmup_turns = 1, .samples = 3}, .retries = 0}};
  }
};

TEST_P(Supervisor, AFaultCostsOneResult) {
  BenchSupervisor supervisor(settings({"crash", "right"}));
  EXPECT_THAT(supervisor.run_case(unlucky), testing::ElementsAre(is_untimed(Status::failed, ""), is_timed()));
  EXPECT_THAT(supervisor.run_case(ordinary), testing::ElementsAre(is_timed(), is_timed()));
}

TEST_P(Supervisor, AFaultAmidTheTimingIsTracedToItsProvider) {
  if (!device().info().is_cpu) GTEST_SKIP() << "a graph repeats the launches that it recorded";
  BenchSettings long_run = settings({"right", "late"});
  long_run.timing.stop.samples = 400;
  EXPECT_THAT(BenchSupervisor(long_run).run_case(unlucky),
              testing::ElementsAre(is_timed(), is_untimed(Status::failed, "signal")));
}

TEST_P(Supervisor, AHangCostsOneResult) {
  // With the cache filled, nothing but the hang comes near the limit.
  BenchSupervisor(settings({"idle", "right"})).run_case(unlucky);
  BenchSettings impatient = settings({"right", "hang"});
  impatient.timeout_s = 8;
  BenchSupervisor supervisor(impatient);
  EXPECT_THAT(supervisor.run_case(unlucky),
              testing::ElementsAre(is_timed(), is_untimed(Status::timeout, "8 s")));
  EXPECT_THAT(supervisor.run_case(ordinary), testing::ElementsAre(is_timed(), is_timed()));
}

TEST_P(Supervisor, AWrongResultHasNoSpeed) {
  BenchSupervisor supervisor(settings({"idle", "lazy", "refuse", "mixed"}));
  const std::vector<Result> results = supervisor.run_case(unlucky);
  ASSERT_THAT(results, testing::ElementsAre(is_untimed(Status::wrong, "never written"),
                                            is_untimed(Status::wrong, "repeatedly"),
                                            is_untimed(Status::unsupported, "unlucky"), is_timed()));
  EXPECT_NE(results[3].config, "idle") << "a fast wrong candidate must not win";
  EXPECT_TRUE(results[3].is_baseline);
  EXPECT_EQ(results[0].flops, 2 * 13 * 16 * 16);
}

TEST_P(Supervisor, RefusesWhatCannotFitOrCannotRun) {
  BenchSupervisor supervisor(settings({"right"}));
  EXPECT_THAT(supervisor.run_case({make_gemm(ElementType::f32, 1 << 20, 1 << 20, 64)}),
              testing::ElementsAre(is_untimed(Status::unsupported, "too large")));
  EXPECT_THAT(supervisor.run_case(parse_problem("hipblaslt-bench -m 8 -n 8 -k 8 --bias_vector --gradient")),
              testing::ElementsAre(is_untimed(Status::unsupported, "bias")));
}

TEST_P(Supervisor, AContenderTiesWithItself) {
  BenchSettings twins = settings({"right", "right again"});
  const bool is_cpu = device().info().is_cpu;
  twins.timing = {.warm = is_cpu, .stop = {.warmup_s = 0.01, .budget_s = 0.3}, .retries = 0};
  BenchSupervisor supervisor(twins);
  int ties = 0;
  for (int compared = 0, attempts = 0; compared < 100; ++attempts) {
    if (attempts - compared > 100) return test::skip_only_if_busy("most comparisons were disturbed");
    const std::int64_t size = is_cpu ? 128 + 32 * (compared % 4) : 512 << (compared % 4);
    const auto results =
        supervisor.run_case({make_gemm(is_cpu ? ElementType::f32 : ElementType::bf16, size, size, size)});
    // A disturbed case gets no verdict. On a GPU, this process is itself the other process, and is idle.
    if (is_cpu && results[0].status == Status::disturbed) continue;
    ++compared;
    ties += outcome(paired_speedup(results[0].samples_ns, results[1].samples_ns)) == Outcome::tie ? 1 : 0;
  }
  fmt::print("{} ties in 100 comparisons\n", ties);
  EXPECT_GE(ties, 95);
}

ON_CPU(Supervisor);
ON_GPU(Supervisor);

TEST(Worker, QuotesTheLastWordsOfOneThatDies) {
  const BenchSettings settings{.worker_command = {"sh", "-c", "echo first; echo out of luck >&2; exit 7"}};
  EXPECT_THAT(test::error_of(ErrorKind::failed, [&] { const BenchSupervisor supervisor(settings); }),
              HasSubstr("exited with code 7, after printing: out of luck"));
}

}  // namespace
}  // namespace warpsmith
