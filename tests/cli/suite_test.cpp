#include <fcntl.h>
#include <sys/file.h>

#include <nlohmann/json.hpp>

#include "base/json.hpp"
#include "support/support.hpp"

namespace warpsmith {
namespace {

using testing::HasSubstr;

const std::string totals = "Name,Calls,TotalDurationNs\nk,2,100\n";

class Suite : public testing::Test {
 protected:
  Path add(const std::string& name, const std::string& script, const std::string& trace = totals) const {
    const Path folder = root / "level1" / name;
    create_directories(folder);
    write_file_atomically(folder / "run.sh", script);
    if (!trace.empty()) write_file_atomically(folder / "rocprof.db", trace);
    return folder;
  }

  int run(std::vector<std::string> options = {}) const {
    options.insert(options.begin(), {"suite", "--suite-root", root});
    return test::run_warpsmith(options).exit_code;
  }

  Json summary() const { return Json::parse(read_file(root / "analysis_summary.json")); }
  std::string error_of(int problem) const { return summary()["results"][problem]["error"]; }

  Path root = test::scratch_folder();
};

TEST_F(Suite, GivesABaselineAndTheReportThatAnalyzeGives) {
  const Path folder =
      add("a $(b)", "test -f run.sh && echo 'median_ns: 7'; echo 'median_ns: 1250'; echo 'cpu_median_ns: 9'");
  add("other", "exit 1");
  ASSERT_EQ(run({"--filter", "^a"}), 0);
  EXPECT_EQ(summary()["suite"], "kernelbench-rocm:level1");
  EXPECT_EQ(summary()["mode"], "analysis_only");
  ASSERT_EQ(summary()["results"].size(), 1);
  const Json result = summary()["results"][0];
  EXPECT_EQ(result["baseline_ns"], 1250);
  EXPECT_EQ(result["analysis_succeeded"], true);
  EXPECT_EQ(result["trace_is_old"], true);
  EXPECT_EQ(result["report_path"], (folder / ".perfxpert/analysis.json").string());
  const std::string report = test::run_warpsmith({"analyze", folder / "rocprof.db", "--format", "json"}).out;
  EXPECT_EQ(read_file(folder / ".perfxpert/analysis.json"), report);
  EXPECT_EQ(result["recommendation_count"], Json::parse(report)["recommendations"].size());
}

TEST_F(Suite, BadProblemsAreRecordedAndKeepTheirOldReports) {
  for (const char* name : {"1", "2", "3", "4"}) add(name, "echo median_ns: 5");
  ASSERT_EQ(run(), 0);
  const Path failing = add("1", "echo no device >&2; exit 3");
  const Path unreadable = add("2", "echo median_ns: 5", "rubbish");
  const std::string report = read_file(failing / ".perfxpert/analysis.json");
  add("3", "true");
  EXPECT_EQ(run(), 1);
  EXPECT_EQ(error_of(0), "run.sh exited with code 3: no device");
  for (const Path& folder : {failing, unreadable})
    EXPECT_EQ(read_file(folder / ".perfxpert/analysis.json"), report);
  EXPECT_EQ(summary()["results"][0]["report_path"], nullptr);
  EXPECT_THAT(error_of(1), HasSubstr("not a trace"));
  EXPECT_EQ(summary()["results"][1]["report_path"], nullptr);
  EXPECT_THAT(error_of(2), HasSubstr("median_ns"));
  EXPECT_EQ(summary()["results"][3]["error"], nullptr);
}

TEST_F(Suite, ATimeoutEndsEveryProcess) {
  const Path folder = add("slow", "exec 9>lock; flock 9; setsid sleep 60 & env -i sleep 60 & wait");
  EXPECT_EQ(run({"--timeout", "1"}), 1);
  EXPECT_THAT(error_of(0), HasSubstr("timed out"));
  const Descriptor lock(open((folder / "lock").c_str(), O_RDONLY));
  EXPECT_EQ(flock(lock.get(), LOCK_EX | LOCK_NB), 0) << "a process still holds the lock";
}

TEST_F(Suite, RecordsATraceWhereThereIsNone) {
  const Path program = executable_path().parent_path() / "pipeline_opencl";
  const Path folder = add("busy", "'" + program.string() + "' && echo median_ns: 5", "");
  add("idle", "echo median_ns: 5", "");
  EXPECT_EQ(run(), 1);
  EXPECT_EQ(Json::parse(read_file(folder / ".perfxpert/analysis.json"))["summary"]["kernel_launches"], 40);
  EXPECT_THAT(error_of(1), HasSubstr("no CUDA, HIP or OpenCL kernel"));

  const std::string trace = read_file(folder / ".perfxpert/trace.wstrace");
  add("busy", "echo median_ns: 5", "");
  EXPECT_EQ(run({"--filter", "busy"}), 1);
  EXPECT_TRUE(read_file(folder / ".perfxpert/trace.wstrace") == trace);
  EXPECT_EQ(Json::parse(read_file(folder / ".perfxpert/analysis.json"))["summary"]["kernel_launches"], 40);
}

TEST_F(Suite, ARunThatEndsBeforeItsFirstResultKeepsTheLastSummary) {
  add("a", "echo median_ns: 5");
  ASSERT_EQ(run(), 0);
  const Json before = summary();
  add("a", "kill -INT $PPID; sleep 30");
  EXPECT_EQ(run(), 130);
  EXPECT_EQ(summary(), before);
}

TEST_F(Suite, BadUsageWritesNothing) {
  add("a", "true");
  EXPECT_EQ(run({"--level", "level9"}), 2);
  EXPECT_EQ(run({"--filter", "("}), 2);
  EXPECT_EQ(run({"--filter", "z"}), 2);
  EXPECT_FALSE(exists(root / "analysis_summary.json"));
}

}  // namespace
}  // namespace warpsmith
