// Traces in which the profiler lost kernels or their times, or which a script merged.
#include "base/text/strings.hpp"
#include "trace/fixtures.hpp"

namespace warpsmith {
namespace {

using namespace test;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

constexpr std::int64_t epoch_us = 1'750'000'000'000'000;

class RecordedEvents : public testing::Test {
 protected:
  void call(int correlation, std::int64_t start_us, std::string_view name = "cudaLaunchKernel",
            std::int64_t duration_us = 4) {
    add("cuda_runtime", name, host_pid, epoch_us + start_us, duration_us, correlation);
  }
  void kernel(int correlation, std::int64_t start_us, std::int64_t duration_us, std::string_view name = "k") {
    add("kernel", name, device_pid, epoch_us + start_us, duration_us, correlation);
  }
  /// A kernel of 40 us in every 50, with its call.
  void launches(int first, int last) {
    for (int i = first; i <= last; ++i) {
      call(i, 50 * i);
      kernel(i, 50 * i + 5, 40);
    }
  }
  void add(std::string_view category, std::string_view name, std::string_view pid, std::int64_t start_us,
           std::int64_t duration_us, int correlation) {
    events.push_back(fmt::format(
        R"({{"ph":"X","cat":"{}","name":"{}","pid":{},"tid":1,"ts":{},"dur":{},"args":{{"stream":{},"correlation":{}}}}})",
        category, name, pid, start_us, duration_us, stream, correlation));
  }

  Trace read() const { return read_sample("[" + join(events, ",\n") + "]"); }

  /// Each launch's duration in us, or -1 if it has none.
  static std::vector<std::int64_t> durations_us(const Trace& trace) {
    std::vector<std::int64_t> durations;
    durations.reserve(trace.launches.size());
    for (const auto& [work, shape] : trace.launches)
      durations.push_back(work.span.timed() ? work.span.duration_ns() / 1000 : -1);
    return durations;
  }

  /// Two ranks with the same correlations, whose kernels take 10 and 20 us.
  void ranks(const std::array<const char*, 4>& pids) {
    for (int rank = 0; rank < 2; ++rank) {
      host_pid = pids.at(2 * rank);
      device_pid = pids.at(2 * rank + 1);
      for (int i = 1; i <= 2; ++i) {
        call(i, 50 * i, rank == 0 ? "cudaLaunchKernel" : "cuLaunchKernel");
        kernel(i, 50 * i + 5, 10 + 10 * rank);
      }
    }
  }

  static void expect_own_calls(const Trace& trace) {
    EXPECT_THAT(trace.warnings, IsEmpty());
    EXPECT_EQ(trace.devices.size(), 2);
    ASSERT_EQ(trace.launches.size(), 4);
    for (const auto& [work, shape] : trace.launches) {
      const TraceCall& own = trace.calls.at(work.call);
      EXPECT_EQ(trace.strings[own.name],
                work.span.duration_ns() == 10'000 ? "cudaLaunchKernel" : "cuLaunchKernel");
      EXPECT_EQ(trace.threads[own.thread].process, trace.streams[work.stream].process);
    }
  }

  std::vector<std::string> events;
  std::string host_pid = "70";
  std::string device_pid = "0";
  int stream = 7;
};

TEST_F(RecordedEvents, LaunchCallsWithNoKernelAreCountedAndPlaced) {
  launches(7, 8);
  for (int i = 1; i <= 6; ++i) call(i, 50 * i);
  EXPECT_THAT(read().warnings,
              ElementsAre(AllOf(HasSubstr("6 of the 8 launch calls, the first ones,"), HasSubstr("25.0%"))));
  call(9, 900, "cudaGraphLaunch");
  EXPECT_THAT(read().warnings, ElementsAre(HasSubstr("7 of the 9 launch calls have no kernel")));
}

TEST_F(RecordedEvents, ATraceIsIncompleteOnceItLacksMoreThanAHundredthOfItsKernels) {
  launches(3, 101);
  call(1, 50);
  EXPECT_THAT(read().warnings, ElementsAre(HasSubstr("1 of the 100 launch calls")));
  EXPECT_FALSE(has_lost_kernels(read()));
  call(2, 100);
  EXPECT_TRUE(has_lost_kernels(read()));
}

TEST_F(RecordedEvents, AStretchOfARunMayEndWithKernelsStillQueued) {
  kernel(1, 0, 40);
  launches(2, 3);
  call(4, 160);
  call(5, 170);
  EXPECT_THAT(read().warnings, IsEmpty());
  call(6, 900);
  EXPECT_THAT(read().warnings, ElementsAre(HasSubstr("3 of the 5 launch calls, the last ones,")));
}

TEST_F(RecordedEvents, CapturedAndNestedCallsNeedNoKernel) {
  launches(1, 2);
  call(3, 200, "cudaStreamBeginCapture");
  call(4, 210);
  call(5, 220, "cudaStreamEndCapture");
  call(6, 300, "cudaLaunchKernel", 10);
  call(7, 302, "cuLaunchKernel");
  kernel(7, 320, 5);
  EXPECT_THAT(read().warnings, IsEmpty());
  call(8, 400);
  EXPECT_THAT(read().warnings, ElementsAre(HasSubstr("1 of the 4 launch calls has no kernel")));
}

TEST_F(RecordedEvents, AKernelThatHoldsLaterOnesOfItsStreamLosesItsTime) {
  call(1, 50);
  kernel(1, 55, 3'000'000, "fill");
  launches(2, 5);
  const Trace trace = read();
  EXPECT_THAT(durations_us(trace), ElementsAre(-1, 40, 40, 40, 40));
  EXPECT_THAT(trace.warnings, ElementsAre(AllOf(HasSubstr("fill cannot have taken 3.00 s: 4 other kernels"),
                                                HasSubstr("at most 50.0 us"))));
}

TEST_F(RecordedEvents, AStartThatIsTooEarlyGivesNoBound) {
  launches(1, 3);
  call(4, 200);
  kernel(4, -9000, 9245);
  const Trace trace = read();
  EXPECT_THAT(durations_us(trace), ElementsAre(40, 40, 40, -1));
  EXPECT_THAT(trace.warnings, ElementsAre(testing::Not(HasSubstr("at most"))));
}

TEST_F(RecordedEvents, KernelsMayOverlapInGraphsInChainsAndAcrossStreams) {
  call(1, 0, "cudaGraphLaunch");
  kernel(1, 10, 100);
  for (int i = 0; i < 5; ++i) kernel(1, 20 + 10 * i, 5);
  for (int i = 2; i < 8; ++i) {  // Dependent launches start early, and end in order.
    call(i, 200 + 5 * i);
    kernel(i, 250 + i, 100 * i);
  }
  stream = 8;
  call(9, 5);
  kernel(9, 9, 5000);
  const Trace trace = read();
  EXPECT_THAT(trace.warnings, IsEmpty());
  EXPECT_THAT(durations_us(trace), testing::Each(testing::Gt(0)));
}

TEST_F(RecordedEvents, ZerosStandForTimesThatWereNotRecorded) {
  launches(1, 2);
  add("kernel", "k", "0", 0, 0, 3);
  add("kernel", "k", "0", 0, epoch_us + 300, 4);
  kernel(5, 400, 0);
  add("gpu_memcpy", "Memcpy HtoD", "0", 0, 0, 6);
  const Trace trace = read();
  EXPECT_THAT(durations_us(trace), ElementsAre(40, 40, -1, -1, -1));
  EXPECT_EQ(trace.launches[0].work.span.start_ns, 5000);
  EXPECT_THAT(trace.transfers, IsEmpty());
}

TEST_F(RecordedEvents, AClockMayStartAtTheFirstKernel) {
  kernel(1, -epoch_us, 9);
  kernel(2, 20 - epoch_us, 8);
  EXPECT_THAT(durations_us(read()), ElementsAre(9, 8));
}

TEST_F(RecordedEvents, MergedRanksAreToldApartByTheirLabelsInAnyOrder) {
  for (const auto& pids : {std::array{R"("[TP00] 70")", R"("[TP00] 0")", R"("[TP01] 70")", R"("[TP01] 1")"},
                           std::array{R"("70_rank0")", R"("0_rank0")", R"("71_rank1")", R"("0_rank1")"},
                           std::array{R"("rank 0")", R"("rank 0")", R"("rank 1")", R"("rank 1")"}}) {
    SCOPED_TRACE(pids[0]);
    events.clear();
    ranks(pids);
    std::ranges::sort(events);
    expect_own_calls(read());
  }
}

TEST_F(RecordedEvents, MergedRanksWithPlainPidsAreToldApartByTheirOrderOrNotAtAll) {
  ranks({"70", "0", "71", "1"});
  expect_own_calls(read());
  std::ranges::sort(events);
  const Trace sorted = read();
  EXPECT_THAT(sorted.warnings, ElementsAre(HasSubstr("joins several processes")));
  for (const TraceLaunch& launch : sorted.launches) EXPECT_EQ(launch.work.call, no_index);
}

TEST_F(RecordedEvents, CounterRangesAreNamedAndNotTakenForAProfileWithoutCuda) {
  call(1, 0);
  add("cuda_profiler_range", "k", "0", epoch_us, 9, 0);
  EXPECT_THAT(read().warnings, ElementsAre(HasSubstr("counter ranges in place of kernels"),
                                           HasSubstr("it has their launch calls")));
}

TEST(RecordedQueues, OfOneStreamMayOverlap) {
  std::string table = "Kernel_Name,Stream_Id,Queue_Id,Start_Timestamp,End_Timestamp\nlong,0,1,100,9000\n";
  for (int i = 1; i < 6; ++i) table += fmt::format("short,0,2,{}000,{}500\n", i, i);
  EXPECT_THAT(read_sample(table).warnings, IsEmpty());
  EXPECT_THAT(read_sample(replaced(table, ",0,2,", ",0,1,")).warnings,
              ElementsAre(HasSubstr("long cannot have")));
}

}  // namespace
}  // namespace warpsmith
