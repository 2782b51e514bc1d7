// Convolutions through bench, tune and compile, and perfRunner's modes.
#include <nlohmann/json.hpp>

#include "base/text/strings.hpp"
#include "support/busy_machine.hpp"
#include "support/support.hpp"

namespace warpsmith {
namespace {

using nlohmann::json;
using testing::HasSubstr;
using testing::MatchesRegex;

constexpr std::string_view layer =
    "conv -F 1 -f NHWC -I NHWC -O NHWC -n 1 -c 16 -H 9 -W 9 -k 24 -y 3 -x 3 -p 1 -q 1\n";

class Convolutions : public testing::Test {
 protected:
  /// Runs `bench` on the CPU, in the scratch folder.
  test::Output bench(const std::vector<std::string>& words, std::string_view list = layer) const {
    std::vector<std::string> command{"/usr/bin/env",
                                     "-C",
                                     folder,
                                     executable_path().parent_path() / "warpsmith",
                                     "bench",
                                     "--device",
                                     "opencl",
                                     "--iterations",
                                     "2",
                                     "--retries",
                                     "0",
                                     "-c",
                                     "-"};
    command.insert(command.end(), words.begin(), words.end());
    return test::run_program(command, list);
  }

  std::vector<std::string> files() const {
    std::vector<std::string> names;
    for (const auto& entry : std::filesystem::directory_iterator(folder))
      names.push_back(entry.path().filename());
    return names;
  }

  Path folder = test::scratch_folder();
};

TEST_F(Convolutions, AreCheckedAndTimedBesideTheVendor) {
  const test::Output output =
      bench({"--format", "json"}, "conv -n 2 -c 8 -H 9 -W 9 -k 6 -g 2 -u 2\nconv -F 1 --spatial_dim 3\n");
  ASSERT_EQ(output.exit_code, 0) << output.err;
  const json results = json::parse(output.out)["results"];
  ASSERT_EQ(results.size(), 8);
  for (int i = 0; i < 6; ++i) {
    EXPECT_EQ(results[i]["provider"], i % 2 == 0 ? "warpsmith" : "onednn");
    EXPECT_EQ(results[i]["samples_ns"].size(), 2) << results[i];
  }
  EXPECT_EQ(results[6]["status"], "unsupported");
  EXPECT_THAT(files(), testing::IsEmpty());
}

TEST_F(Convolutions, BatchBothWritesPerfRunnersFileAndShowsTheTable) {
  const test::Output output = bench({"--op", "conv", "--batch_both", "--mlir-build-dir", "x"});
  ASSERT_EQ(output.exit_code, 0) << output.err;
  EXPECT_THAT(output.err, HasSubstr("--mlir-build-dir has no effect"));
  EXPECT_THAT(output.out, HasSubstr("f32 fwd NHWC"));
  EXPECT_THAT(
      read_file(folder / "cpu_mlir_vs_miopen_perf.csv"),
      testing::StartsWith("Direction,DataType,Chip,FilterLayout,InputLayout,OutputLayout,N,C,H,W,K,Y,X,"
                          "DilationH,DilationW,StrideH,StrideW,PaddingH,PaddingW,warpsmith TFlops,"
                          "onednn TFlops,warpsmith/onednn\nfwd,f32,cpu,kyxc,nhwc,nhwk,1,16,9,9,24,3,3,"));
}

TEST_F(Convolutions, AModeWithOneProviderWritesADatedFileOrTheOneNamed) {
  ASSERT_EQ(bench({"-b"}).exit_code, 0);
  EXPECT_THAT(files(), testing::ElementsAre(MatchesRegex("cpu_perf\\.[0-9]{6}")));
  ASSERT_EQ(bench({"--batch_external", "-o=theirs.csv"}).exit_code, 0);
  EXPECT_THAT(read_file(folder / "theirs.csv"), testing::StartsWith(",Direction,"));
  EXPECT_EQ(files().size(), 2);
}

TEST_F(Convolutions, ModesThatContradictAreRefused) {
  EXPECT_EQ(bench({"-b", "--batch_both"}).exit_code, 2);
  EXPECT_EQ(bench({"-b", "--provider", "vendor"}).exit_code, 2);
  EXPECT_EQ(bench({"--tuning", "--no-tuning"}).exit_code, 2);
  EXPECT_THAT(files(), testing::IsEmpty());
}

TEST_F(Convolutions, TuningStoresAWinnerThatBenchUses) {
  const test::Output tuned = bench({"--tuning", "--tuning-db", "winners.sqlite", "--format", "json"});
  ASSERT_EQ(tuned.exit_code, 0) << tuned.err;
  const json search = json::parse(tuned.out)["results"][0];
  EXPECT_GT(search["candidates"].size(), 1);
  if (search["status"] == "disturbed")
    return test::skip_only_if_busy("every attempt at the search was disturbed");
  const json result =
      json::parse(bench({"--miopen_use_tuned_mlir", "--tuning-db", "winners.sqlite", "--format", "json"})
                      .out)["results"][0];
  EXPECT_EQ(result["tuning"], "tuned");
  EXPECT_EQ(result["config"], search["config"]);
  EXPECT_THAT(files(), testing::Contains("cpu_miopen_tuned_perf.csv"));
}

TEST_F(Convolutions, CompileBuildsAndExportsThem) {
  const test::Output output = test::run_warpsmith(
      {"compile", "--arch", "sm_90", "--export", folder, "-c", "-", "--format", "json"}, layer);
  if (output.exit_code == 3) return test::skip_unless_required("WARPSMITH_REQUIRE_NVRTC", output.err);
  EXPECT_GT(json::parse(output.out)["kernels"].at(0)["registers"], 16);
  EXPECT_THAT(files(), testing::ElementsAre(MatchesRegex("conv_f32_fwd_nhwc.*\\.cu")));
}

}  // namespace
}  // namespace warpsmith
