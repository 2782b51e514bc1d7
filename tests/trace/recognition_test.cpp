// Files that only another tool can read, and files that are taken for traces.
#include "base/files/sqlite.hpp"
#include "support/scoped_variable.hpp"
#include "trace/fixtures.hpp"

namespace warpsmith {
namespace {

using namespace test;
using testing::AllOf;
using testing::HasSubstr;

const std::string systems_report = "NVIDIA Tegra Profiler Report 2025";
const std::string compute_report("NVR\0\0\0\0x", 8);

/// Puts a shell script first on the PATH, as the tool of that name.
ScopedVariable with_tool(const std::string& name, const std::string& script) {
  const Path file = scratch_file(name, "#!/bin/sh\n" + script + "\n");
  permissions(file, std::filesystem::perms::owner_all);
  return {"PATH", file.parent_path().string() + ":" + environment("PATH")};
}

TEST(NvidiaReports, AreExportedByNsysAndLeftAsTheyWere) {
  const Path exported = scratch_folder() / "export";
  Database::open_for_writing(exported).execute(R"sql(
CREATE TABLE StringIds (id, value);
CREATE TABLE CUPTI_ACTIVITY_KIND_KERNEL (start, "end", deviceId, streamId);
INSERT INTO CUPTI_ACTIVITY_KIND_KERNEL VALUES (30, 42, 0, 7);)sql");
  const ScopedVariable path = with_tool(
      "nsys", R"([ "$1 $2 $3 $4" = "export --type sqlite --output" ] && grep -q Tegra "$6" && cp )" +
                  exported.string() + R"( "$5")");
  const Path folder = folder_of({{"run.nsys-rep", systems_report}});
  EXPECT_EQ(read_traces({folder}).launches.at(0).work.span.duration_ns(), 12);
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(folder), {}), 1);
  EXPECT_EQ(read_sample(gzipped(systems_report)).launches.size(), 1);

  copy_file(exported, folder / "run.sqlite");
  EXPECT_THAT(read_traces({folder}).warnings, testing::IsEmpty());
}

TEST(NvidiaReports, AreExportedByNcu) {
  const ScopedVariable path = with_tool("ncu", R"(while [ "$1" != --log-file ]; do shift; done
printf 'ID,Kernel Name,gpu__time_duration.sum\n,,ns\n0,k,2500\n' >"$2")");
  EXPECT_EQ(read_sample(compute_report).launches.at(0).work.span.duration_ns(), 2500);
}

TEST(NvidiaReports, ThatCannotBeExportedAreRefusedWithTheCommand) {
  const ScopedVariable with_nsys = with_tool("nsys", "echo too new >&2; exit 1");
  const ScopedVariable with_ncu = with_tool("ncu", "exit 1");
  EXPECT_THAT(
      refusal_of(systems_report, "it's"),
      AllOf(HasSubstr("too new"), testing::ContainsRegex(R"(nsys export --type sqlite '.*it'\\''s')")));
  EXPECT_THAT(refusal_of(compute_report), HasSubstr("--csv --page raw"));
  EXPECT_THAT(error_of(ErrorKind::bad_input, [] { read_traces({folder_of({{"r.nsys-rep", "x"}})}); }),
              HasSubstr("nsys export"));
}

TEST(Recognition, NamesOtherFormatsAndWhatToGiveInstead) {
  const std::pair<std::string, const char*> cases[] = {
      {"", "empty"},
      {"a,b\n1,2\n", "not a trace"},
      {R"({"traceEvents":[{"args":{"name":"CPU HIP API"},"ph":"M","pid":2,"name":"process_name"}]})",
       "results.db"},
      {R"({"traceEvents":[{"ph":"M","pid":1,"name":"process_name","args":{"name":"/device:GPU:0"}}]})",
       ".xplane.pb"},
      {R"({"schema": "1.1.1-chakra.0.0.4", "nodes": []})", "execution trace"},
      {R"([{"name": "aten::mm", "ph": "X", "pid": "CPU functions"}])", "built without Kineto"},
      {R"([{"name": "paint", "ph": "B"}])", "Chrome's trace format"},
      {"Time (%),Total Time (ns),Instances,Name\n100,5,1,k\n", "'nsys stats'"},
      {"  k (1, 1, 1)x(32, 1, 1), Context 1, Stream 7, Device 0\n", "ncu --csv"},
      {"Name  Self CPU %  Self CPU  CPU total %\n", "export_chrome_trace"},
      {"==7== NVPROF is profiling process 7\n", "nvprof"},
      {std::string("\x28\xB5\x2F\xFD\0\1", 6), "zstd -d"}};
  for (const auto& [content, words] : cases) EXPECT_THAT(refusal_of(content), HasSubstr(words)) << content;
  EXPECT_THAT(
      error_of(ErrorKind::bad_input, [] { read_traces({folder_of({{"7_results.pftrace", "\nx"}})}); }),
      HasSubstr("--output-format csv"));
}

}  // namespace
}  // namespace warpsmith
