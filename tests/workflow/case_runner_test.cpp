#include "workflow/sweep/case_runner.hpp"

#include <sys/resource.h>

#include <atomic>
#include <csignal>
#include <latch>
#include <nlohmann/json.hpp>
#include <thread>

#include "base/process/interrupt.hpp"
#include "base/text/strings.hpp"
#include "results/read.hpp"
#include "support/support.hpp"

namespace warpsmith {
namespace {

using testing::HasSubstr;

/// Forty cases in two rounds, on lanes that need no device.
class CaseRunning : public testing::Test {
 protected:
  class MadeUpLane : public Lane {
   public:
    MadeUpLane(CaseRunning& test, std::size_t index) : test_(test), index_(index) {}

    RunInfo run_info() const override {
      return {.device = {.id = fmt::format("cuda:{}", index_), .name = test_.models.at(index_)}};
    }

    CaseOutcome run_case(std::size_t place, int round) override {
      CaseOutcome outcome;
      outcome.failed = !test_.work(index_);
      for (const char* provider : {"ours", "theirs"}) {
        const Result result{.problem = std::to_string(place),
                            .round = round,
                            .provider = provider,
                            .status = test_.status(place, provider)};
        outcome.records.push_back(case_record(result));
      }
      ++test_.cases_run;
      return outcome;
    }

   private:
    CaseRunning& test_;
    std::size_t index_;
  };

  StoredSweep run() {
    SweepPlan plan{.command = "bench", .rounds = 2};
    for (int i = 0; i < 40; ++i) plan.cases.push_back({std::to_string(i)});
    CaseRunner runner{.lanes = models.size()};
    runner.open = [this](std::size_t lane, const Warn& /*warn*/) {
      opening(lane);
      return std::make_unique<MadeUpLane>(*this, lane);
    };
    return run_cases(plan, {.store = store, .resume = true, .reruns = reruns}, runner);
  }

  int cases_stored() const { return static_cast<int>(read_sweep(store).records.size() / 2); }

  /// Resumes, and expects that only the rest runs and that the store then has everything once.
  void expect_to_finish() {
    cases_run = cases_stored();
    work = [](std::size_t) { return true; };
    const StoredSweep sweep = run();
    EXPECT_EQ(cases_run, 80);
    ASSERT_EQ(sweep.records.size(), 160);
    for (int i = 0; i < 160; ++i) {
      EXPECT_EQ(sweep.records[i].problem, std::to_string(i / 2 % 40));
      EXPECT_EQ(sweep.records[i].round, i / 80 + 1);
    }
    EXPECT_EQ(cases_stored(), 80);
  }

  [[noreturn]] static void wait_until_stopped() {
    for (;; std::this_thread::sleep_for(std::chrono::milliseconds(5))) check_interrupt();
  }

  Path store = test::scratch_folder() / "run.sqlite";
  std::vector<std::string> models{"Card"};
  std::function<void(std::size_t lane)> opening = [](std::size_t) {};
  /// Whether the case went well.
  std::function<bool(std::size_t lane)> work = [](std::size_t) { return true; };
  std::function<Status(std::size_t place, std::string_view provider)> status = [](auto...) {
    return Status::ok;
  };
  bool reruns = false;
  std::atomic<int> cases_run = 0;
};

TEST_F(CaseRunning, EveryDeviceWorksAtOnceOnOneCaseAtATime) {
  models.assign(3, "Card");
  std::latch all_busy(3);
  std::array<std::atomic<int>, 3> running{};
  std::array<std::atomic<bool>, 3> has_run{};
  work = [&](std::size_t lane) {
    EXPECT_EQ(++running[lane], 1);
    if (!has_run[lane].exchange(true)) all_busy.arrive_and_wait();
    --running[lane];
    return true;
  };
  EXPECT_THAT(run().run.device.id, testing::MatchesRegex("cuda:.,cuda:.,cuda:."));
  EXPECT_EQ(cases_run, 80);
  expect_to_finish();
}

TEST_F(CaseRunning, ADeviceThatIsNeverFreeHoldsNothingUp) {
  models.assign(2, "Card");
  opening = [](std::size_t lane) {
    if (lane == 0) wait_until_stopped();
  };
  EXPECT_EQ(run().run.device.id, "cuda:1");
  EXPECT_EQ(cases_stored(), 80);
}

TEST_F(CaseRunning, UnlikeDevicesAreRefused) {
  models = {"Card", "Other"};
  work = [](std::size_t) -> bool { wait_until_stopped(); };
  EXPECT_THAT(test::error_of(ErrorKind::bad_input, [&] { run(); }), HasSubstr("are not alike"));
}

TEST_F(CaseRunning, CtrlCStopsEveryDeviceAndFewerCanGoOn) {
  models.assign(3, "Card");
  const InterruptScope interrupts;
  std::atomic<int> started = 0;
  work = [&](std::size_t) {
    const int number = ++started;
    if (number == 12) std::raise(SIGINT);
    if (number >= 10) wait_until_stopped();
    return true;
  };
  test::error_of(ErrorKind::interrupted, [&] { run(); });
  EXPECT_EQ(cases_stored(), 9);
  models.resize(1);
  expect_to_finish();
}

TEST_F(CaseRunning, AFailureThatComesWithOurOwnSignalIsNotStored) {
  const InterruptScope interrupts;
  work = [&](std::size_t) {
    if (cases_run == 5) std::raise(SIGTERM);
    return cases_run != 2 && cases_run != 5;
  };
  test::error_of(ErrorKind::interrupted, [&] { run(); });
  EXPECT_EQ(cases_stored(), 5);
  expect_to_finish();
}

TEST_F(CaseRunning, AStoreThatCannotGrowKeepsWholeCases) {
  const auto run_in_32_kib = [&] {
    const rlimit limit{32 << 10, 32 << 10};
    setrlimit(RLIMIT_FSIZE, &limit);
    std::signal(SIGXFSZ, SIG_IGN);
    _exit(test::error_of(ErrorKind::failed, [&] { run(); }).empty() ? 0 : 1);
  };
  EXPECT_EXIT(run_in_32_kib(), testing::ExitedWithCode(1), "");
  EXPECT_GT(cases_stored(), 0);
  EXPECT_LT(cases_stored(), 80);
  expect_to_finish();
}

TEST_F(CaseRunning, ARerunReplacesWhatWasUnsettledButHidesNoWrongResult) {
  status = [](std::size_t place, std::string_view provider) {
    constexpr std::array ours{Status::failed, Status::timeout, Status::disturbed, Status::unsupported,
                              Status::wrong};
    if (place == 4 && provider == "theirs") return Status::failed;
    return place < ours.size() && provider == "ours" ? ours.at(place) : Status::ok;
  };
  run();
  status = [](auto...) { return Status::ok; };
  reruns = true;
  cases_run = 0;
  const StoredSweep sweep = run();
  EXPECT_EQ(cases_run, 6);
  for (const StoredSweep& each : {sweep, read_sweep(store)}) {
    EXPECT_EQ(each.records.size(), 160);
    EXPECT_EQ(std::ranges::count(each.records, "ok", &CaseRecord::status), 154);
    EXPECT_EQ(std::ranges::count(each.records, "wrong", &CaseRecord::status), 2);
  }
}

TEST_F(CaseRunning, AFailureUnderALimitOnFilesIsNotStored) {
  work = [](std::size_t) { return false; };
  const auto run_in_256_kib = [&] {
    const rlimit limit{256 << 10, 256 << 10};
    setrlimit(RLIMIT_FSIZE, &limit);
    _exit(contains(test::error_of(ErrorKind::failed, [&] { run(); }), "ulimit -f") ? 0 : 1);
  };
  EXPECT_EXIT(run_in_256_kib(), testing::ExitedWithCode(0), "");
  EXPECT_EQ(cases_stored(), 0);
}

}  // namespace
}  // namespace warpsmith
