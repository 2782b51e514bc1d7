#include "compare/runs.hpp"

namespace warpsmith {
namespace {

using test::compare_texts;
using test::error_of;
using test::read_run;
using testing::ElementsAre;
using testing::HasSubstr;

TEST(CkProfiler, ReadsExponentsSplitsAndStatusesAmongBanners) {
  const auto run = read_run(
      "ckProfiler version two\nfound 5 instances\n"
      "\x1b[32mPerf:   0.5 ms, 9.5e-05 TFlops, 3 GB/s, A<1, 2> Stage: 1, SplitK -1\x1b[0m\n"
      "Perf: 1\u00A0ms, 2 TFlops, 3 GB/s, B, KBatch 4\nError: Incorrect results! out[0]\n"
      "C<3> does not support this problem\n"
      "Perf: 0 ms, inf TFlops, inf GB/s, D\n"
      "Perf: 2 ms, 7 GB/s, Copy<8>, SplitK 12 (best occupancy)\n");
  ASSERT_EQ(run.records.size(), 5);
  EXPECT_EQ(run.records[0].instance, "A<1, 2> Stage: 1");
  EXPECT_EQ(run.records[0].split, "SplitK -1");
  EXPECT_EQ(run.records[0].tflops, 9.5e-05);
  EXPECT_EQ(run.records[1].split, "KBatch 4");
  EXPECT_EQ(run.records[1].status, Status::wrong);
  EXPECT_EQ(run.records[2].status, Status::unsupported);
  EXPECT_EQ(run.records[3].reason, "no time was measured");
  EXPECT_EQ(run.records[4].split, "SplitK (best occupancy)");
  EXPECT_THAT(run.records[4].times_ns, ElementsAre(2e6));
  EXPECT_THAT(error_of(ErrorKind::bad_input, [] { read_run("x\nPerf: 1 ms, 2 TFl"); }), HasSubstr("log:2"));
}

TEST(CkProfiler, NamesProblemsByCommandWinnerOrTensors) {
  const std::string line = "Perf: 1 ms, 2 TFlops, 3 GB/s, A\n";
  const auto run =
      read_run("+ ./bin/ckProfiler gemm 1 1 0\n" + line + "Best Perf: 1 ms, 2 TFlops, 3 GB/s\n" + line +
               "Best Perf for M = 8 KBatch = 2 : 1 ms, 2 TFlops, 3 GB/s, A\n"
               "in: dim 2, lengths {4, 5}, strides {5, 1}\n" +
               line);
  ASSERT_EQ(run.records.size(), 3);
  EXPECT_EQ(run.records[0].problem, "gemm 1 1 0");
  EXPECT_EQ(run.records[1].problem, "M = 8");
  EXPECT_EQ(run.records[2].problem, "in 4x5 strides {5, 1}");
}

TEST(CkProfiler, PairsByOrderOnlyInEqualCounts) {
  const std::string slow = "Perf: 1 ms, 2 TFlops, 3 GB/s, A<1>, SplitK 1\n";
  const std::string fast = "Perf: 1 ms, 4 TFlops, 3 GB/s, A<1>, SplitK 1\n";
  const std::string other = "Perf: 1 ms, 8 TFlops, 3 GB/s, A<1>, SplitK 2\n";
  const Comparison comparison = compare_texts(slow + fast + other, other + fast + fast);
  EXPECT_THAT(comparison.spread->percents, ElementsAre(100, 100, 200));
  EXPECT_THAT(comparison.notes[0], HasSubstr("2 cases are paired by order"));
  EXPECT_THAT(error_of(ErrorKind::bad_input, [&] { compare_texts(slow + fast, slow); }),
              HasSubstr("2 times in log and 1 time in log"));
  const Comparison lost = compare_texts(slow + other, "A<1> does not support this problem\n" + other);
  EXPECT_EQ(lost.failures().at(0)->reason, "now unsupported");
}

TEST(MiopenDriver, KeysEachDirectionByItsProblem) {
  const std::string timings =
      "MIOpen Forward Conv. Algorithm: 1, Solution: 85/Direct\n"
      "Wall-clock Time Forward Conv. Elapsed: 9.0 ms\n"
      "GPU Kernel Time Forward Conv. Elapsed: 0.25 ms (average)\n"
      "GPU Kernel Time Backward Data Conv. Elapsed: 0.5 ms (average)\n";
  const Comparison comparison =
      compare_texts("MIOpenDriver convfp16 -n 8 -c 16 -k 32 -t 1\n" + timings,
                    "MIOpenDriver: convfp16 --batchsize 8 -k 32 -c 16 -F 3 -t 1 -i 50 -b 1\n" + timings +
                        "Backward Convolution Data FAILED: 0.3 > 0.001\n");
  ASSERT_EQ(comparison.pairs.size(), 2);
  EXPECT_EQ(comparison.pairs[0].candidate->time_ns, 250'000);
  EXPECT_EQ(comparison.pairs[0].candidate->config, "85/Direct");
  EXPECT_THAT(comparison.pairs[1].reason, HasSubstr("now wrong"));
}

TEST(BlasBench, PairsAcrossNewColumnsAndKeepsOnlyTheWinner) {
  const std::string header = "m,transA,n,k,aux_type,hipblaslt-Gflops,us\n";
  const Comparison comparison =
      compare_texts("transA,m,n,k,hipblaslt-Gflops,us\n  N,1,2,3, 100, 8\n",
                    "[0]:" + header + "1,N,2,3,f32_r,50,16\n[1]:" + header +
                        "1,N,2,3,f32_r,200,4\nWinner:\n[1]:" + header + "1,N,2,3,f32_r,200,4\n");
  ASSERT_EQ(comparison.pairs.size(), 1);
  EXPECT_EQ(comparison.pairs[0].speedup, 2);
  EXPECT_THAT(comparison.notes[0], HasSubstr("auxtype"));
  EXPECT_THAT(error_of(ErrorKind::bad_input, [&] { read_run(header + "1,N,2,3,f32_r\n"); }),
              HasSubstr("log:2"));
  EXPECT_THAT(error_of(ErrorKind::bad_input, [&] { read_run(header + "1,N,2,3,f,1,soon\n"); }),
              HasSubstr("'soon'"));
}

TEST(BlasBench, KeysOnNoMeasurement) {
  const std::string header =
      "m,n,k,hipblaslt-Gflops,efficiency,total_gran,tiles_per_cu,num_cu's,mem_read_bytes,us\n";
  const Comparison comparison = compare_texts(header + "1,2,3,100,60.5,0.9,2,304,4096,8\n",
                                              header + "1,2,3,50,30.2,0.5,1,228,512,16\n");
  ASSERT_EQ(comparison.pairs.size(), 1);
  EXPECT_EQ(comparison.pairs[0].speedup, 0.5);
}

TEST(CutlassProfiler, GivesAnIncorrectRowNoTime) {
  const auto run = read_run(
      "tag,Problem,Provider,Operation,Disposition,Status,m,split_k_slices,cta_m,Runtime,GFLOPs\n"
      "v1,1,CUTLASS,a,passed,success,64,2,128,0.5,1000\nv1,1,CUTLASS,b,incorrect,success,64,1,128,0.1,"
      "5000\n");
  EXPECT_EQ(run.records.at(0).fields, (std::map<std::string, std::string>{{"m", "64"}}));
  EXPECT_EQ(run.records[0].split, "SplitK 2");
  EXPECT_THAT(run.records[0].times_ns, ElementsAre(500'000));
  EXPECT_EQ(run.records.at(1).status, Status::wrong);
  EXPECT_FALSE(run.records[1].tflops);
}

TEST(PerfRunner, ReadsEachProviderAsSpreadsheetsSaveIt) {
  const char* const baseline =
      "DataType,Chip,TransA,M,PerfConfig,MLIR TFlops,rocBLAS TFlops (no MLIR Kernels),MLIR/rocBLAS\n"
      "f16,gfx90a,False,1024,\"v2:1,2\",10.5,20,0.525\nf32,gfx90a,False,8,,1,2,0.5\n";
  const char* const candidate =
      "Chip;DataType;TransA;M;PerfConfig;MLIR TFlops;rocBLAS TFlops (no MLIR Kernels);MLIR/rocBLAS\n"
      "gfx942;f16;FALSE;1024.0;v2:3;21,0;40;0,525\ngfx942;f32;FALSE;8;;NaN;2;\n";
  const Comparison comparison = compare_texts(baseline, candidate);
  ASSERT_EQ(comparison.pairs.size(), 4);
  EXPECT_EQ(comparison.pairs[0].instance, "MLIR");
  EXPECT_EQ(comparison.pairs[0].speedup, 2);
  EXPECT_TRUE(comparison.pairs[2].fails);
  EXPECT_EQ(comparison.differences.at(0).candidate, "gfx942");
  EXPECT_EQ(compare_texts(baseline, candidate, {.relative_to_vendor = true}).pairs.at(0).speedup, 1);
}

TEST(GoogleBenchmark, PrefersRepetitionsToAggregatesAndTakesBareNaN) {
  const auto run = read_run(R"({"benchmarks": [
      {"name": "a \"NaN", "real_time": 1, "time_unit": "us", "rate": NaN},
      {"name": "a \"NaN", "real_time": 3000, "time_unit": "ns", "rate": -Infinity},
      {"name": "a \"NaN_mean", "aggregate_name": "mean", "real_time": 9},
      {"name": "b_mean", "aggregate_name": "mean", "real_time": 9},
      {"name": "b_median", "aggregate_name": "median", "real_time": 8},
      {"name": "b_cv", "aggregate_name": "cv", "real_time": 0.1},
      {"name": "c", "error_occurred": true, "error_message": "no memory", "real_time": 0}]})");
  ASSERT_EQ(run.records.size(), 3);
  EXPECT_EQ(run.records[0].problem, "a \"NaN");
  EXPECT_THAT(run.records[0].times_ns, ElementsAre(1000, 3000));
  EXPECT_THAT(run.records[1].times_ns, ElementsAre(8));
  EXPECT_EQ(run.records[2].reason, "no memory");
  EXPECT_THAT(error_of(ErrorKind::bad_input, [] { read_run(R"({"benchmarks": [{)"); }), HasSubstr("damaged"));
}

TEST(PytestBenchmark, GivesTheMeanInSecondsAndOtherToolsListsAreNotTaken) {
  const auto run = read_run(R"({"benchmarks": [
      {"name": "test_a", "fullname": "t.py::test_a", "stats": {"mean": 0.002, "stddev": 0.0001, "rounds": 4}}]})");
  EXPECT_EQ(run.records.at(0).problem, "t.py::test_a");
  EXPECT_THAT(run.records[0].times_ns, ElementsAre(2e6));
  EXPECT_FALSE(read_foreign_run(R"({"benchmarks": [{"runs": [{"values": [0.1]}]}]})", "pyperf"));
}

TEST(Nvbench, TakesNoiseFromTheSummaries) {
  const auto run = read_run(R"({"benchmarks": [{"name": "copy", "states": [
      {"device": 1, "axis_values": [{"name": "N", "value": "8"}], "summaries": [
        {"tag": "nv/cold/time/gpu/mean", "data": [{"name": "value", "value": "2e-06"}]},
        {"tag": "nv/cold/time/gpu/stdev/relative", "data": [{"name": "value", "value": "0.1"}]},
        {"tag": "nv/cold/sample_size", "data": [{"name": "value", "value": "100"}]}]},
      {"device": 1, "is_skipped": true, "summaries": null}]}]})");
  EXPECT_EQ(run.records.at(0).problem, "copy Device=1 N=8");
  EXPECT_DOUBLE_EQ(run.records[0].times_ns.at(0), 2000);
  EXPECT_DOUBLE_EQ(run.records[0].noise.value().error, 0.01);
  EXPECT_EQ(run.records.at(1).status, Status::unsupported);
}

TEST(CkProfiler, AnErrorBeforeItsLineGoesToThatInstance) {
  const auto statuses = [](const std::string& log) {
    std::vector<Status> found;
    for (const Record& record : read_run(log).records) found.push_back(record.status);
    return found;
  };
  const std::string error = "Error: Incorrect results! out[0]\n";
  const std::string a = "Perf: 1 ms, 2 TFlops, 3 GB/s, A, KBatch 1\n";
  const std::string b = "Perf: 1 ms, 2 TFlops, 3 GB/s, B, KBatch 1\n";
  EXPECT_THAT(statuses(error + error + a + b), ElementsAre(Status::wrong, Status::ok));
  EXPECT_THAT(statuses("ckProfiler gemm_universal 1 0\n" + a + error + b),
              ElementsAre(Status::ok, Status::wrong));
  EXPECT_THAT(statuses("C does not support this problem\n" + error + b),
              ElementsAre(Status::unsupported, Status::wrong));
  EXPECT_THAT(statuses(a + error + b), ElementsAre(Status::wrong, Status::ok));
  EXPECT_THAT(read_run(a + error + error + b).warnings, ElementsAre(HasSubstr("line 2 is blamed")));
}

TEST(BlasBench, ALargeErrorIsWrongAndAnOpenLastLineIsNoted) {
  const std::string table = "M,N,K,rocblas-Gflops,us,norm_error_1\n8,8,8,1,5,";
  EXPECT_EQ(read_run(table + "0.97\n").records.at(0).status, Status::wrong);
  EXPECT_EQ(read_run(table + "0.01\n").records.at(0).status, Status::ok);
  EXPECT_THAT(read_run(table + "0.01\n").warnings, testing::IsEmpty());
  EXPECT_THAT(read_run(table + "0.0").warnings, ElementsAre(HasSubstr("may be cut short")));
}

}  // namespace
}  // namespace warpsmith
