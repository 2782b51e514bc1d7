// A newcomer's mistakes each say what to do next.
#include "cli/loop.hpp"
#include "support/tests_folder.hpp"

namespace warpsmith {
namespace {

using test::Ends;
using test::run_warpsmith;

std::string stored(const char* name) { return test::tests_folder() / "stored" / name; }

TEST(Mistakes, AFileOfTheWrongKindNamesWhatReadsIt) {
  EXPECT_THAT(run_warpsmith({"report", stored("trace-1.sqlite")}), Ends(2, "for 'warpsmith analyze'"));
  for (const char* results : {"results-1.sqlite", "results-1.json"})
    EXPECT_THAT(run_warpsmith({"analyze", stored(results)}), Ends(2, "for 'warpsmith report'"));
  for (const char* command : {"analyze", "report"})
    EXPECT_THAT(run_warpsmith({command, stored("tuning-1.sqlite")}), Ends(2, "for --tuning-db"));
  EXPECT_THAT(run_warpsmith({"report", "-"}, "a table"), Ends(2, "'warpsmith bench -o FILE.json'"));
}

TEST(Mistakes, WhatIsEmptyOrAbsentIsCalledThat) {
  const Path folder = test::scratch_folder();
  EXPECT_THAT(run_warpsmith({"report", "-"}), Ends(2, "is empty"));
  EXPECT_THAT(run_warpsmith({"analyze", folder}), Ends(2, "record one"));
  EXPECT_THAT(run_warpsmith({"merge", stored("tuning-1.sqlite"), folder / "absent", "-o", folder / "all.db"}),
              Ends(2, "No such file"));
  EXPECT_THAT(run_warpsmith({"report", stored("results-1.json"), "-o", folder / "absent/a.md"}),
              Ends(2, "choose another path"));
  EXPECT_THAT(run_warpsmith({"analyze", stored("trace-1.sqlite"), "--delay", "1000"}),
              Ends(0, "the window holds none"));
}

TEST(Mistakes, OtherToolsCommandsRunOrSayWhatToUse) {
  const std::string trace = stored("trace-1.sqlite");
  EXPECT_EQ(run_warpsmith({"ci", trace, trace, "--threshold", "3"}).out,
            run_warpsmith({"compare", trace, trace, "--threshold", "3"}).out);
  EXPECT_THAT(run_warpsmith({"doctor"}), Ends(0, "opencl:0"));
  EXPECT_THAT(run_warpsmith({"analyze", "-i", trace, "--verbose", "--no-progress"}),
              Ends(0, run_warpsmith({"analyze", trace}).out));
  EXPECT_THAT(run_warpsmith({"diff", trace, trace}), Ends(2, "'warpsmith compare OLD NEW'"));
  EXPECT_THAT(run_warpsmith({"analyze", trace, "--baseline=" + trace}),
              Ends(2, "'warpsmith compare OLD NEW'"));
  EXPECT_THAT(run_warpsmith({"analyze", trace, "--llm", "any"}), Ends(2, "'warpsmith mcp'"));
  EXPECT_THAT(run_warpsmith({"bench", "--op", "gemm_gemm"}), Ends(2, "a line of its own"));
  EXPECT_THAT(run_warpsmith({"bench", "--data-type", "i8_i8"}), Ends(2, "-out_datatype"));
}

TEST(Mistakes, ForgottenDashesAreNamed) {
  EXPECT_THAT(run_warpsmith({"profile", "./app", "input"}),
              Ends(2, "'./app input' was not expected; the program goes after --"));
  EXPECT_THAT(run_warpsmith({"bench", "list.txt"}), Ends(2, "a list goes after -c"));
  EXPECT_THAT(run_warpsmith({"bench", "--frob"}),
              Ends(2, "'--frob' was not expected; see 'warpsmith bench --help'"));
}

TEST(Mistakes, OptionsAfterTheProblemAreNotSwallowed) {
  for (const char* option : {"-o", "--device", "--iterations"}) {
    EXPECT_THAT(run_warpsmith({"bench", "--", "conv", "-n", "1", "-c", "8", "-H", "8", "-W", "8", "-k", "8",
                               option, "x"}),
                Ends(2, "options go before --"));
  }
  EXPECT_THAT(run_warpsmith({"problems", "--", "MIOpenDriver", "conv", "-n", "1", "-c", "8", "-H", "8", "-W",
                             "8", "-k", "8", "-o", "0"}),
              Ends(0, "-c 8"));
  EXPECT_THAT(run_warpsmith({"problems", "--", "rocblas-bench -f gemm -m 8 -n 8 -k 8", "--device", "0"}),
              Ends(0, "-k 8"));
  EXPECT_THAT(run_warpsmith({"bench", "--", "rocblas-bench -f gemm -m 8 -n 8 -k 8", "--store", "x"}),
              Ends(2, "options go before --"));
  EXPECT_THAT(run_warpsmith({"bench", "--size", "8", "--layout", "NHWC"}), Ends(2, "--size makes GEMMs"));
  EXPECT_THAT(run_warpsmith({"bench", "-c", stored("results-1.json")}), Ends(2, "not a list of problems"));
  EXPECT_THAT(run_warpsmith({"validate", "folder", "fast.cl"}), Ends(2, "goes after --variant"));
  EXPECT_THAT(run_warpsmith({"help", "bench"}), Ends(0, "--provider NAME,..."));
}

Path copy_of(const char* name) {
  Path copy = test::scratch_folder() / name;
  std::filesystem::copy(stored(name), copy, std::filesystem::copy_options::recursive);
  return copy;
}

TEST(Mistakes, NoReportReplacesADatabase) {
  for (const char* name : {"tuning-1.sqlite", "results-1.sqlite", "trace-1.sqlite"}) {
    const Path database = test::scratch_file("data", read_file(stored(name)));
    EXPECT_THAT(run_warpsmith({"tune", "--size", "8", "-o", database}),
                Ends(2, "would replace the database"));
    EXPECT_THAT(run_warpsmith({"profile", "--report", database, "--", "true"}),
                Ends(2, "would replace the database"));
    EXPECT_THAT(run_warpsmith({"tune", "--size", "8", "--log", database}),
                Ends(2, "would replace the database"));
    EXPECT_EQ(read_file(database), read_file(stored(name)));
    EXPECT_THAT(
        run_warpsmith({"devices", "-o", test::scratch_file("packed", test::gzipped(read_file(database)))}),
        Ends(2, "would replace the database"));
  }
  EXPECT_THAT(run_warpsmith({"profile", "-o", copy_of("results-1.sqlite"), "--", "true"}),
              Ends(2, "a run's results"));
  EXPECT_THAT(run_warpsmith({"merge", stored("results-1.sqlite"), "-o", copy_of("trace-1.sqlite")}),
              Ends(2, "holds a trace"));
  const Path folder = test::scratch_folder();
  EXPECT_THAT(run_warpsmith({"bench", "--size", "8", "-o", folder / "new.sqlite"}), Ends(2, "--store"));
  EXPECT_THAT(run_warpsmith({"merge", stored("tuning-1.sqlite"), "-o", folder / "new.json"}),
              Ends(2, "into a database"));
  EXPECT_THAT(run_warpsmith({"profile", "-o", folder / "new.html", "--", "true"}), Ends(2, "use --report"));
  EXPECT_TRUE(is_empty(folder));
  EXPECT_THAT(run_warpsmith({"report", stored("results-1.json"), "-o", folder / "a.jsn"}).err,
              testing::HasSubstr("names no format"));
}

TEST(Mistakes, NoOutputReplacesAnInput) {
  const Path script = test::scratch_file("run.sh", "true");
  for (const char* option : {"-o", "--report"})
    EXPECT_THAT(run_warpsmith({"profile", option, script, "--", "sh", script}),
                Ends(2, "would replace the input"));

  const Path table = test::scratch_file("kernels.txt", "Name,Calls,TotalDurationNs\nk,2,100\n");
  const Path folder = table.parent_path();
  EXPECT_THAT(run_warpsmith({"analyze", folder, "-o", table}), Ends(2, "would replace a trace"));
  for (int time = 0; time < 2; ++time)
    EXPECT_THAT(run_warpsmith({"analyze", folder, "-o", folder / "a.json"}), Ends(0, ""));

  EXPECT_THAT(test::run_program({"env", "PATH=" + script.parent_path().string(),
                                 executable_path().parent_path() / "warpsmith", "profile", "--report", script,
                                 "--", "run.sh"}),
              Ends(2, "would replace the input"));

  const Path reproducer = copy_of("reproducer-1");
  EXPECT_THAT(run_warpsmith({"recompile", reproducer, "--variant", "a.cl", "-o", copy_of("tuning-1.sqlite")}),
              Ends(2, "would replace the database"));
  for (const char* command : {"validate", "replay"}) {
    EXPECT_THAT(run_warpsmith({command, reproducer, "-o", reproducer / "capture/manifest.json"}),
                Ends(2, "would replace the input"));
  }
}

TEST(Mistakes, AReproducerReachesNoFileOutsideItsFolder) {
  const Path reproducer = copy_of("reproducer-1");
  const Path link = reproducer / "capture/before.chunks";
  remove(link);
  create_symlink(stored("reproducer-1/capture/before.chunks"), link);
  EXPECT_THAT(run_warpsmith({"validate", reproducer}), Ends(2, "a link that leaves the reproducer"));
}

TEST(Mistakes, AFolderThatCannotBeWrittenIsNotAWrongKernel) {
  const Path reproducer = copy_of("reproducer-1");
  for (const char* name : {"output", "build"}) write_file_atomically(reproducer / name, "");
  EXPECT_THAT(run_warpsmith({"validate", reproducer, "--dump-output"}),
              Ends(2, "cannot write in the folder"));
  EXPECT_THAT(run_warpsmith({"recompile", reproducer, "--variant", "a.cl"}),
              Ends(2, "cannot write in the folder"));
}

TEST(Mistakes, AProfileOfNothingSaysWhy) {
  const Path trace = test::scratch_folder() / "a.wstrace";
  EXPECT_THAT(run_warpsmith({"profile", "--delay", "100", "-o", trace, "--", "true"}),
              Ends(0, "the window (--delay 100) holds no work"));
  const Path warpsmith = executable_path().parent_path() / "warpsmith";
  EXPECT_THAT(run_warpsmith({"profile", "-o", trace, "--", warpsmith, "profile", "--", "true"}),
              Ends(0, "cannot be nested"));
}

TEST(Mistakes, AFindingThatWentToAFileIsNamed) {
  const auto table = [](int total_ns) {
    return test::scratch_file("a.csv", fmt::format("Name,Calls,TotalDurationNs\nk,2,{}\n", total_ns));
  };
  const test::Output compared =
      run_warpsmith({"compare", table(100'000), table(900'000), "-o", test::scratch_folder() / "a.md"});
  EXPECT_THAT(compared, Ends(1, "the comparison fails for"));
}

TEST(Mistakes, WhatATracesReaderLeavesOutIsNamed) {
  const Path table = test::scratch_file("kernels.csv", "Name,Calls,TotalDurationNs\nk,2,100\n");
  EXPECT_THAT(run_warpsmith({"export", table}), Ends(2, "no timeline"));
  EXPECT_THAT(run_warpsmith({"analyze", table, "--delay", "1"}), Ends(0, "does not apply to totals"));
  EXPECT_THAT(run_warpsmith({"export", stored("trace-1.sqlite"), "--delay", "1000"}).err,
              testing::HasSubstr("the window holds none"));
  EXPECT_THAT(run_warpsmith({"analyze", "-"}, run_warpsmith({"export", stored("trace-1.sqlite")}).out),
              Ends(2, "an export for Perfetto"));
  const Path folder = table.parent_path();
  write_file_atomically(folder / "rank1.json.gz", test::gzipped(R"({"traceEvents": []})").substr(0, 12));
  write_file_atomically(folder / "rank2.json", "");
  for (const char* name : {"rank1.json.gz is left out", "rank2.json is left out"})
    EXPECT_THAT(run_warpsmith({"analyze", folder, "--format", "json"}), Ends(0, name));
}

}  // namespace
}  // namespace warpsmith
