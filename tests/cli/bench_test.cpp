#include <csignal>
#include <nlohmann/json.hpp>

#include "base/process/subprocess.hpp"
#include "base/text/strings.hpp"
#include "support/support.hpp"

namespace warpsmith {
namespace {

using nlohmann::json;
using test::run_warpsmith;
using testing::AnyOf;
using testing::HasSubstr;

TEST(BenchCommand, RunsAListBesideTheVendorAndStoresIt) {
  const Path store = test::scratch_folder() / "run.sqlite";
  const std::string list =
      "gemm -t f32 -transA false -transB true -m 70 -n 33 -k 129\n"
      "gemm -t f32 -transA false -transB true -m 70 -n 33 -k 129\n"
      "gemm -m 1 -n x\n"
      "hipblaslt-bench -m 8 -n 8 -k 8 --bias_vector --gradient\n";
  const test::Output output =
      run_warpsmith({"bench", "-c", "-", "--device", "opencl", "--iterations", "7", "--retries", "0",
                     "--rounds", "2", "--skip-damaged", "--store", store, "--format", "json"},
                    list);
  ASSERT_EQ(output.exit_code, 0) << output.err;
  EXPECT_THAT(output.err, HasSubstr("standard input:3"));
  const json report = json::parse(output.out);
  const json& ours = report["results"][0];
  EXPECT_EQ(ours["provider"], "warpsmith");
  EXPECT_THAT(ours["status"].get<std::string>(), AnyOf("ok", "disturbed"));
  EXPECT_EQ(ours["count"], 2);
  EXPECT_EQ(ours["samples_ns"].size(), 7);
  EXPECT_LT(ours["max_error"], 1e-5);
  EXPECT_NEAR(ours["tflops"].get<double>(), 2e-3 * 70 * 33 * 129 / ours["median_ns"].get<double>(), 1e-6);
  EXPECT_EQ(report["results"].back()["status"], "unsupported");
  EXPECT_EQ(report["results"].back()["round"], 2);
  EXPECT_EQ(json::parse(run_warpsmith({"report", store, "--format", "json"}).out), report);
  EXPECT_EQ(run_warpsmith({"bench", "--size", "8", "--store", store}).exit_code, 2)
      << "a stored run is never replaced";
}

TEST(BenchCommand, RecordsItsMethodWhichCompareDoesNotMix) {
  const Path folder = test::scratch_folder();
  const std::vector<std::string> bench{"bench",     "--size",       "8", "--provider",
                                       "warpsmith", "--iterations", "2", "-o"};
  for (const std::string method : {"in-program", "back-to-back"}) {
    std::vector<std::string> words = bench;
    words.push_back(folder / (method + ".json"));
    if (method == "back-to-back") words.emplace_back("--back-to-back");
    ASSERT_EQ(run_warpsmith(words).exit_code, 0);
    EXPECT_EQ(json::parse(read_file(folder / (method + ".json")))["run"]["timing_method"], method);
  }
  const test::Output mixed =
      run_warpsmith({"compare", folder / "back-to-back.json", folder / "in-program.json"});
  EXPECT_EQ(mixed.exit_code, 2);
  EXPECT_THAT(mixed.err, HasSubstr("measure both with --back-to-back"));
}

/// The vendor's time for a large product, from a `bench` that has `setting` in its environment.
double vendor_ns(const std::string& setting, const std::string& type) {
  const test::Output output = test::run_program(
      {"env", setting, executable_path().parent_path() / "warpsmith", "bench", "--provider", "vendor",
       "--dtype", type, "--size", "2048", "--iterations", "5", "--format", "json"});
  EXPECT_EQ(output.exit_code, 0) << output.err;
  return json::parse(output.out)["results"].at(0).at("median_ns");
}

TEST(GpuBenchCommand, TheEnvironmentDoesNotChangeTheVendorsPrecision) {
  if (!contains(run_warpsmith({"devices"}).out, "cuda:0"))
    return test::skip_unless_required("WARPSMITH_REQUIRE_GPU", "there is no CUDA device");
  EXPECT_NEAR(vendor_ns("NVIDIA_TF32_OVERRIDE=0", "tf32") / vendor_ns("UNRELATED=0", "tf32"), 1, 0.2);
  EXPECT_NEAR(vendor_ns("NVIDIA_TF32_OVERRIDE=1", "f32") / vendor_ns("UNRELATED=0", "f32"), 1, 0.2);
}

TEST(BenchCommand, AVariableThatChangesPrecisionReachesNoLibrary) {
  // oneDNN prints the mode of each product that is not strict.
  const test::Output output =
      test::run_program({"env", "ONEDNN_DEFAULT_FPMATH_MODE=BF16", "ONEDNN_VERBOSE=1",
                         executable_path().parent_path() / "warpsmith", "bench", "--device", "cpu", "--dtype",
                         "f32", "--size", "64", "--iterations", "2", "--provider", "vendor"});
  EXPECT_EQ(output.exit_code, 0) << output.err;
  EXPECT_THAT(output.err, HasSubstr("ONEDNN_DEFAULT_FPMATH_MODE is ignored"));
  EXPECT_THAT(output.out + output.err, testing::Not(HasSubstr("fpmath:bf16")));
}

TEST(BenchCommand, ATimeoutIsAFinding) {
  const test::Output output = run_warpsmith(
      {"bench", "--size", "512", "--provider", "warpsmith", "--timeout", "0.001", "--format", "json"});
  EXPECT_EQ(output.exit_code, 1);
  EXPECT_EQ(json::parse(output.out)["results"][0]["status"], "timeout");
}

TEST(BenchCommand, BadUsageAndMissingThingsHaveTheirOwnCodes) {
  const Path old = test::scratch_file("old.json", "kept");
  const auto code = [&](std::vector<std::string> words) {
    words.insert(words.begin(), {"bench", "-o", old});
    return run_warpsmith(words).exit_code;
  };
  EXPECT_EQ(code({"--provider", "fastest"}), 2);
  EXPECT_EQ(code({"--rounds", "0"}), 2);
  EXPECT_EQ(code({"--", "gemm", "-m", "-4"}), 2);
  EXPECT_EQ(code({"--device", "cuda:99"}), 3);
  EXPECT_EQ(code({"--arch", "gfx1"}), 3);
  EXPECT_EQ(read_file(old), "kept");
}

TEST(BenchCommand, CtrlCKeepsTheCasesThatFinished) {
  const Path store = test::scratch_folder() / "run.sqlite";
  const Descriptor log = memory_file();
  Process bench({.command = {executable_path().parent_path() / "warpsmith", "bench", "--size", "16,24",
                             "--rounds", "10000", "--provider", "warpsmith", "--iterations", "2", "--retries",
                             "0", "--store", store},
                 .descriptors = {{1, log.get()}, {2, log.get()}}});
  while (read_memory_file(log).find("[2/") == std::string::npos && !bench.wait_for(0.05)) {
  }
  bench.signal(SIGINT);
  EXPECT_EQ(bench.wait().shell_code(), 130);
  EXPECT_THAT(read_memory_file(log), HasSubstr(store.string()));
  EXPECT_THAT(run_warpsmith({"report", store}).out, HasSubstr("16x16x16"));
}

TEST(DevicesCommand, NamesEachDevice) {
  const json report = json::parse(run_warpsmith({"devices", "--format", "json"}).out);
  EXPECT_EQ(report["schema_version"], 1);
  for (const char* key : {"id", "name", "arch"}) EXPECT_NE(report["devices"].at(0).at(key), "");
}

TEST(CompileCommand, ReportsResourcesWithNoGpu) {
  const test::Output output =
      run_warpsmith({"compile", "--arch", "sm_90", "--size", "1024", "--format", "json"});
  if (output.exit_code == 3) return test::skip_unless_required("WARPSMITH_REQUIRE_NVRTC", output.err);
  const json kernel = json::parse(output.out)["kernels"].at(0);
  EXPECT_THAT(kernel["config"].get<std::string>(), testing::StartsWith("wgmma"));
  EXPECT_GT(kernel["registers"], 32);
  EXPECT_GT(kernel["shared_bytes"], 48 << 10);
  EXPECT_EQ(kernel["spill_bytes"], 0);
  for (const char* arch : {"sm_87", "sm_103a", "sm_121"}) {
    const test::Output other = run_warpsmith({"compile", "--arch", arch, "--size", "256"});
    // An NVRTC before 12.9 lacks the last two.
    EXPECT_TRUE(contains(other.out, "mma_") || contains(other.err, "which has no sm_1")) << other.err;
  }
  EXPECT_EQ(run_warpsmith({"compile", "--arch", "z80"}).exit_code, 2);
}

}  // namespace
}  // namespace warpsmith
