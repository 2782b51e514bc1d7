#include "base/files/sqlite.hpp"
#include "cli/rocm_stand_ins.hpp"

namespace warpsmith {
namespace {

using nlohmann::json;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

/// Kernels and a range, with their starts and ends in microseconds.
constexpr const char* work =
    "early 0 100\n@step 500 900\nstepped 600 630\nstepped 700 730\nlate 100000000 100000020\n";

class HipProfile : public test::RocmStandIns {
 protected:
  HipProfile() { variables = {"WARPSMITH_ROCPROF=always"}; }

  /// Profiles a script, in which $0 is the stand-in HIP program.
  test::Output profile(std::vector<std::string> words, const std::string& script = "\"$0\"") const {
    words.insert(words.begin(), {"profile", "-o", "t.wstrace", "--report", "r.json"});
    words.insert(words.end(), {"--", "sh", "-c", script, rocm / "bin/hip_program"});
    return test::run_program(command(words), work);
  }

  json report() const { return json::parse(read_file(folder / "r.json")); }

  std::vector<std::string> kernels() const {
    std::vector<std::string> names;
    for (const json& hotspot : json(report()["hotspots"])) names.push_back(hotspot["name"]);
    return names;
  }
};

TEST_F(HipProfile, KeepsTheProgramsStreamsAndStatusAndTracesItsChildren) {
  const test::Output output = profile({}, R"("$0"; echo other 0 7 | "$0"; echo out; echo err >&2; exit 5)");
  EXPECT_EQ(output.exit_code, 5);
  EXPECT_EQ(output.out, "out\n");
  EXPECT_THAT(output.err, testing::StartsWith("err\n"));
  EXPECT_THAT(kernels(), ElementsAre("early", "stepped", "late", "other"));
  EXPECT_EQ(report()["summary"]["kernel_time_ns"], 187'000);
  EXPECT_THAT(calls("rocprofv3"),
              ElementsAre(AllOf(HasSubstr("--kernel-trace"), HasSubstr("--hip-runtime-trace"))));
  EXPECT_THAT(test::run_warpsmith({"analyze", folder / "t.wstrace"}).out, HasSubstr("AMD Instinct MI210"));
}

TEST_F(HipProfile, CutsTheTraceToTheWindow) {
  profile({"--nvtx", "step", "--no-calls"});
  EXPECT_THAT(kernels(), ElementsAre("stepped"));
  EXPECT_THAT(calls("rocprofv3"), ElementsAre(Not(HasSubstr("--hip-runtime-trace"))));
  profile({"--delay", "50"});
  EXPECT_THAT(kernels(), ElementsAre("late"));
  profile({"--duration", "50"});
  EXPECT_THAT(kernels(), ElementsAre("early", "stepped"));
  profile({"--delay", "0.1"}, R"(sleep 0.2; "$0")");
  EXPECT_THAT(kernels(), testing::Contains("early")) << "a delay counts from the start, not the first event";
}

TEST_F(HipProfile, RecordsThatCannotBeUsedAreAFinding) {
  EXPECT_EQ(profile({"--nvtx", "absent"}).exit_code, 1);
  EXPECT_THAT(report()["warnings"].dump(), HasSubstr("no range named 'absent'"));
  variables.emplace_back("STAND_IN=hip_program:damage");
  EXPECT_EQ(profile({}).exit_code, 1);
  EXPECT_THAT(report()["warnings"].dump(), HasSubstr("kernel_trace.csv, line 6"));
  EXPECT_EQ(profile({}, "kill -9 $$").exit_code, 137);
  EXPECT_THAT(report()["warnings"].dump(), HasSubstr("a signal can prevent that"));
}

TEST_F(HipProfile, RefusesWhatRocprofCannotDoBeforeItRuns) {
  for (const std::vector<std::string>& words :
       {std::vector<std::string>{"--profiler-api"}, {"--keep-running", "--duration", "1"}}) {
    const test::Output output = profile(words);
    EXPECT_EQ(output.exit_code, 2);
    EXPECT_THAT(output.err, AllOf(HasSubstr("rocprofv3"), HasSubstr(words.front())));
    EXPECT_THAT(calls("rocprofv3"), IsEmpty());
  }
  EXPECT_EQ(test::run_program(command({"profile", "--", "no-such-program"})).exit_code, 2);
  variables = {"WARPSMITH_ROCPROF=maybe"};
  EXPECT_EQ(profile({}).exit_code, 2);
}

TEST_F(HipProfile, AProgramLinkedWithHipNeedsRocprof) {
  // The name of a weak symbol that nothing defines gives way to the library's, so the copy still runs.
  std::string image = read_file("/bin/true");
  const std::size_t at = image.find("_ITM_deregisterTMCloneTable");
  if (at == std::string::npos) GTEST_SKIP() << "/bin/true has no such symbol";
  const Path program = test::scratch_file("linked", image.replace(at, 14, "libamdhip64.so"));
  permissions(program, std::filesystem::perms::owner_all);
  const auto runs_rocprof = [&](const Path& which) {
    EXPECT_EQ(test::run_program(command({"profile", "--", which})).exit_code, 0);
    return !calls("rocprofv3").empty();
  };
  variables = {"WARPSMITH_ROCPROF=never"};
  EXPECT_FALSE(runs_rocprof(program));
  variables.clear();
  EXPECT_TRUE(runs_rocprof(program));
  EXPECT_FALSE(runs_rocprof("/bin/true"));
  remove(rocm / "bin/rocprofv3");
  const test::Output output = test::run_program(command({"profile", "--", program}));
  EXPECT_EQ(output.exit_code, 3);
  EXPECT_THAT(output.err, HasSubstr("install rocprofiler-sdk"));
}

TEST_F(HipProfile, ReadsRocpdWhereRocmHasIt) {
  const Path database = root / "given.db";
  Database::open_for_writing(database).execute(R"sql(
CREATE TABLE rocpd_string (id, string);
CREATE TABLE rocpd_event (id);
CREATE TABLE rocpd_region (start, "end", name_id);
CREATE TABLE rocpd_memory_copy (start, "end");
CREATE TABLE rocpd_info_agent AS SELECT 2 id, 'GPU' type, 'gfx950' name, 'MI355X' product_name;
CREATE TABLE rocpd_info_kernel_symbol AS SELECT 1 id, 'stored' kernel_name, 'stored' display_name;
CREATE TABLE rocpd_kernel_dispatch AS SELECT 5 pid, 2 agent_id, 1 kernel_id, 1000 start, 4000 "end";)sql");
  stand_in(rocm / "bin/rocpd");
  variables.push_back("STAND_IN_ROCPD=" + database.string());
  const test::Output output = profile({}, "true");
  ASSERT_EQ(output.exit_code, 0) << output.err;
  EXPECT_THAT(kernels(), ElementsAre("stored"));
  EXPECT_EQ(report()["summary"]["kernel_time_ns"], 3000);
}

TEST_F(HipProfile, AProgramWithARocmFromPipGetsThatOnesProfiler) {
  const Path prefix = root / "environment";
  create_directories(prefix / "lib/python3.12/site-packages/_rocm_sdk_core");
  stand_in(prefix / "bin/rocprofv3");
  stand_in(prefix / "bin/hip_program");
  remove(rocm / "bin/rocprofv3");
  create_symlink("/bin/false", rocm / "bin/rocprofv3");
  const test::Output output = test::run_program(command({"profile", "--", prefix / "bin/hip_program"}), work);
  EXPECT_EQ(output.exit_code, 0) << output.err;
  EXPECT_THAT(calls("rocprofv3"), testing::SizeIs(1));
}

TEST_F(HipProfile, TheAgentsWorkIsKeptBesideIt) {
  variables.push_back("OPENCL_PROGRAM=" + (executable_path().parent_path() / "pipeline_opencl").string());
  ASSERT_EQ(profile({}, R"("$0"; "$OPENCL_PROGRAM")").exit_code, 0);
  EXPECT_EQ(report()["summary"]["kernel_launches"], 44);
}

TEST_F(HipProfile, ASuiteAnalysesAScriptThatWritesNoTrace) {
  const Path problem = folder / "level1/a";
  create_directories(problem);
  write_file_atomically(problem / "run.sh",
                        R"(echo k 0 9 | "$ROCM_PATH/bin/hip_program"; echo median_ns: 5)");
  EXPECT_EQ(test::run_program(command({"suite", "--suite-root", folder})).exit_code, 0);
  EXPECT_EQ(json::parse(read_file(problem / ".perfxpert/analysis.json"))["hotspots"][0]["name"], "k");
}

}  // namespace
}  // namespace warpsmith
