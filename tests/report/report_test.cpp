#include "base/process/subprocess.hpp"
#include "report/sweep/progress.hpp"
#include "report/sweep/results_report.hpp"
#include "report/table.hpp"
#include "results/read.hpp"
#include "support/support.hpp"

namespace warpsmith {
namespace {

using testing::HasSubstr;

Results sample_run() {
  const Result ours{.problem = "gemm -t f16 -transA false -transB true -g 1 -m 10 -n 20 -k 30",
                    .label = "f16 NT 10x20x30",
                    .family = "gemm f16",
                    .flops = 12'000'000,
                    .floor_ns = 1500,
                    .provider = "ours",
                    .status = Status::ok,
                    .max_error = 0.002,
                    .samples_ns = std::vector<double>(6, 2000)};
  Result vendor = ours;
  vendor.provider = "theirs";
  vendor.is_baseline = true;
  vendor.samples_ns.assign(6, 3000);
  return {{.build = "1.0",
           .device = {.name = "Card", .arch = "sm_90"},
           .versions = {{"Lib", "2"}},
           .cache_mode = "cold",
           .timing_method = "in-program"},
          {ours, vendor}};
}

TEST(ResultsReport, TextIsPinned) {
  EXPECT_EQ(render_results(sample_run(), Format::text, false), R"(Card, sm_90
Lib 2
cold caches, in-program times, Warpsmith 1.0

Case                ours  TFLOP/s  Roofline   theirs        Speed-up (99%)    Error
---------------  -------  -------  --------  -------  --------------------  -------
f16 NT 10x20x30  2.00 us     6.00       75%  3.00 us  1.500x (1.500-1.500)  2.0e-03

ours, geometric means  Timed  TFLOP/s  Compared  Speed-up  Wins  Ties  Losses   Worst
---------------------  -----  -------  --------  --------  ----  ----  ------  ------
gemm f16                   1     6.00         1    1.500x     1     0       0  1.500x

ours: 1 ok; worst case f16 NT 10x20x30 at 1.500x (1.500-1.500)
theirs: 1 ok
)");
}

TEST(ResultsReport, JsonReadsBack) {
  const std::string json = render_results(sample_run(), Format::json, false);
  EXPECT_THAT(json, HasSubstr(R"("geomean_speedup": 1.5)"));
  EXPECT_EQ(render_results(read_results(test::scratch_file("r.json", json)), Format::json, false), json);
}

TEST(ResultsReport, AWrongResultHasNoSpeed) {
  Results run = sample_run();
  run.results[0].status = Status::wrong;
  EXPECT_THAT(render_results(run, Format::json, false), HasSubstr(R"("median_ns": null)"));
  EXPECT_THAT(render_results(run, Format::csv, false), HasSubstr("ours,wrong,,,,,0.002"));
  EXPECT_THAT(render_results(run, Format::text, false), testing::Not(HasSubstr("2.00 us")));
  EXPECT_THAT(render_results(run, Format::perfrunner, false), testing::EndsWith(",,4,\n"));
}

TEST(ResultsReport, PerfRunnerHasItsColumns) {
  Results run = sample_run();
  EXPECT_EQ(render_results(run, Format::perfrunner, false),
            "DataType,Chip,TransA,TransB,G,M,K,N,ours TFlops,theirs TFlops,ours/theirs\n"
            "f16,sm_90,False,True,1,10,30,20,6,4,1.5\n");
  run.results.resize(1);
  run.results[0].problem = "conv -F 4 -f NHWC -I NHWC -O NHWC";
  EXPECT_EQ(
      render_results(run, Format::perfrunner, false),
      ",Direction,DataType,Chip,FilterLayout,InputLayout,OutputLayout,N,C,H,W,K,Y,X,DilationH,DilationW,"
      "StrideH,StrideW,PaddingH,PaddingW,TFlops\n0,wrw,f32,sm_90,kyxc,nhwc,nhwk,100,3,32,32,32,3,3,1,1,1,1,0,"
      "0,6\n");
  for (const char* line :
       {"conv -F 1 -b 1", "gemm -t f16 -transA false -transB true -m 8 -n 8 -k 8 -bias true"}) {
    run.results[0].problem = line;
    EXPECT_THAT(render_results(run, Format::perfrunner, false), testing::HasSubstr(",Problem\n")) << line;
  }
}

TEST(ResultsReport, AnEmptyRunRendersInEveryFormat) {
  for (const Format format : results_formats())
    EXPECT_THAT(render_results({}, format, true), testing::EndsWith("\n"));
}

TEST(Table, CellsStayText) {
  const Table table{{{"a"}, {"b", Align::right}}, {{{"=1,\"x\""}, {"-2.5"}}, {{"<b>|\x1b"}}}};
  EXPECT_EQ(render_table(table, Format::csv), "a,b\n\"'=1,\"\"x\"\"\",-2.5\n<b>|\\x1b,\n");
  EXPECT_THAT(render_table(table, Format::markdown), HasSubstr(R"(| &lt;b\>\|\\x1b |)"));
  EXPECT_EQ(render_table(table, Format::text),
            "a            b\n--------  ----\n=1,\"x\"    -2.5\n<b>|\\x1b\n");
}

TEST(Format, FollowsTheOptionThenTheExtension) {
  const std::vector<Format> allowed = results_formats();
  EXPECT_EQ(choose_format("json", "a.csv", allowed, Format::text), Format::json);
  EXPECT_EQ(choose_format("", "a.MD", allowed, Format::text), Format::markdown);
  EXPECT_EQ(choose_format("", "perf.0101", allowed, Format::text), Format::text);
  EXPECT_EQ(choose_format("", "a.csv", allowed, Format::perfrunner), Format::perfrunner);
  EXPECT_THAT(
      test::error_of(ErrorKind::bad_input, [&] { choose_format("pdf", "a.html", allowed, Format::text); }),
      HasSubstr("text, json, csv, markdown, html, perfrunner"));
  EXPECT_EQ(format_duration(999.7), "1.00 us");
  EXPECT_EQ(format_duration(12'345'678), "12.3 ms");
}

TEST(Progress, WritesPlainLinesToAFile) {
  const Descriptor file = memory_file();
  Progress progress(2, file.get());
  progress.update(0, "a");
  progress.note("b\x1b");
  progress.update(2, "");
  EXPECT_EQ(read_memory_file(file), "[1/2] a\nb\\x1b\n");
}

}  // namespace
}  // namespace warpsmith
