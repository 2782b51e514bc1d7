#include <fcntl.h>
#include <sys/file.h>

#include <csignal>
#include <set>
#include <thread>

#include "base/process/subprocess.hpp"
#include "base/stopwatch.hpp"
#include "cli/rocm_stand_ins.hpp"

namespace warpsmith {
namespace {

using nlohmann::json;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

const std::string small_gemm = "gemm -t f16 -transA false -transB true -g 1 -m 64 -n 32 -k 16\n";

std::string conv(int direction = 1, const std::string& verb = "convfp16") {
  return fmt::format(
      "{} -F {} -f NHWC -I NHWC -O NHWC -n 2 -c 8 -H 9 -W 11 -k 6 -y 3 -x 5 -p 1 -q 2 -u 2 -v 3 -l 1 -j 1 -m "
      "conv "
      "-g 2 -t 1\n",
      verb, direction);
}

class AmdDrivers : public test::RocmStandIns {
 protected:
  test::Output bench(std::vector<std::string> words, const std::string& list) const {
    words.insert(words.begin(), {"bench", "-c", "-"});
    return test::run_program(command(words), list);
  }

  json results(std::vector<std::string> words, const std::string& list, int exit_code = 0) const {
    words.insert(words.end(), {"--format", "json"});
    const test::Output output = bench(words, list);
    EXPECT_EQ(output.exit_code, exit_code) << output.err;
    return json::parse(output.out)["results"];
  }

  /// One provider's result, when `program` has this fault.
  json with_fault(const std::string& provider, const std::string& program, const std::string& fault,
                  int exit_code, const char* timeout_s = "60") {
    variables = {fmt::format("STAND_IN={}:{}", program, fault)};
    return results({"--provider", provider, "--mlir-build-dir", mlir, "--timeout", timeout_s},
                   provider.starts_with("miopen") ? conv() : small_gemm, exit_code)
        .at(0);
  }

  bool child_has_ended() const {
    const Descriptor lock(open((log.string() + ".lock").c_str(), O_RDONLY));
    for (const Stopwatch watch; watch.seconds() < 20;
         std::this_thread::sleep_for(std::chrono::milliseconds(5))) {
      if (flock(lock.get(), LOCK_EX | LOCK_NB) == 0) return true;
    }
    return false;
  }
};

struct DriverCase {
  std::string provider;
  std::string program;  ///< The one that does the work.
  std::string timer;
  std::string checker;
  double time_ns;
};

void PrintTo(const DriverCase& driver, std::ostream* out) { *out << driver.provider; }

class EachAmdDriver : public AmdDrivers, public testing::WithParamInterface<DriverCase> {
 protected:
  json when(const std::string& fault, int exit_code, const char* timeout_s = "60") {
    return with_fault(GetParam().provider, GetParam().program, fault, exit_code, timeout_s);
  }
};

INSTANTIATE_TEST_SUITE_P(
    , EachAmdDriver,
    testing::Values(DriverCase{"miopen", "MIOpenDriver", "MIOpenDriver", "MIOpenDriver", 250'000},
                    DriverCase{"rocblas", "rocblas-bench", "rocblas-bench", "rocblas-bench", 30'500},
                    DriverCase{"hipblaslt", "hipblaslt-bench", "hipblaslt-bench", "hipblaslt-bench", 10'400},
                    DriverCase{"ck", "ckProfiler", "ckProfiler", "ckProfiler", 20'000},
                    DriverCase{"rocmlir", "mlir-runner", "rocprofv3", "rocmlir-gen", 125'000}));

TEST_P(EachAmdDriver, ReportsItsOwnTimeThoughItWarns) {
  const json result = when("warn", 0);
  EXPECT_EQ(result["status"], "ok");
  EXPECT_DOUBLE_EQ(result["median_ns"], GetParam().time_ns);
  EXPECT_EQ(result["timed_by"], GetParam().timer);
  EXPECT_EQ(result["checked_by"], GetParam().checker);
  EXPECT_THAT(result["note"], HasSubstr("a database is unreadable"));
  const std::string call = calls(GetParam().program).back();
  const Path scratch = call.substr(call.rfind("| ") + 2);
  EXPECT_FALSE(exists(scratch)) << "it has a folder of its own, which is removed";
}

TEST_P(EachAmdDriver, SaysWhenItDidNotVerify) {
  const json result = results({"--provider", GetParam().provider, "--mlir-build-dir", mlir, "--no-verify"},
                              GetParam().provider == "miopen" ? conv() : small_gemm)[0];
  EXPECT_EQ(result["status"], "ok");
  EXPECT_EQ(result["checked_by"], "nobody");
}

TEST_P(EachAmdDriver, HasNoTimeWhenItFails) {
  for (const auto& [fault, status, reason] : {std::array{"crash", "failed", "signal 11"},
                                              {"error", "failed", "code 7: error: out of memory"},
                                              {"silent", "failed", "reported no time"},
                                              {"wrong", "wrong", ""}}) {
    const json result = when(fault, 1);
    EXPECT_EQ(result["status"], status) << fault;
    EXPECT_THAT(result["reason"], HasSubstr(reason));
    EXPECT_EQ(result["median_ns"], nullptr);
  }
}

TEST_P(EachAmdDriver, IsEndedWithItsChildrenWhenItHangs) {
  // On a busy machine, the stand-in may need more than a second to start its child.
  for (const char* timeout_s : {"1", "5", "25"}) {
    EXPECT_EQ(when("hang", 1, timeout_s)["status"], "timeout");
    if (!calls("child").empty()) break;
  }
  ASSERT_FALSE(calls("child").empty());
  EXPECT_TRUE(child_has_ended());
}

TEST_F(AmdDrivers, RunF16x3AsStrictF32) {
  for (const json& result : results({"--provider", "miopen,ck"}, conv(1, "convf16x3")))
    EXPECT_EQ(result["status"], "ok") << result;
  EXPECT_THAT(calls("MIOpenDriver").at(0), testing::StartsWith("MIOpenDriver conv -F"));
  EXPECT_EQ(results({"--provider", "ck"},
                    "gemm -t f16x3 -transA false -transB true -m 64 -n 32 -k 16")[0]["status"],
            "ok");
}

TEST_F(AmdDrivers, NoProcessOutlivesItsCaseOrTheRun) {
  EXPECT_EQ(with_fault("rocblas", "rocblas-bench", "orphan", 0)["status"], "ok");
  EXPECT_TRUE(child_has_ended());
  variables = {"STAND_IN=rocblas-bench:hang"};
  for (const int signal : {SIGINT, SIGKILL}) {
    Process process({.command = command({"bench", "--provider", "rocblas", "--size", "8"})});
    while (calls("child").empty() && !process.wait_for(0.02)) {
    }
    process.signal(signal);
    EXPECT_EQ(process.wait().shell_code(), 128 + signal);
    EXPECT_TRUE(child_has_ended());
  }
}

TEST_F(AmdDrivers, AFailureCostsOnlyItsOwnResult) {
  variables = {"STAND_IN=MIOpenDriver:crash"};
  const json all = results({"--provider", "miopen,ck"}, conv() + small_gemm, 1);
  ASSERT_EQ(all.size(), 3);
  EXPECT_EQ(all[0]["status"], "failed");
  EXPECT_EQ(all[1]["status"], "ok");
  EXPECT_EQ(all[2]["status"], "ok");
}

TEST_F(AmdDrivers, TheirCommandsReadBackAsTheProblemsThatWereAsked) {
  const std::string list = small_gemm + conv(4) +
                           "gemm -t bf16 -out_datatype f32 -transA true -transB false -g 3 -m 5 -n 7 -k 9 "
                           "-alpha 2 -beta -0.5 -lda 8 -ldb 16 -ldc 10 -ldd 12 -stride_a 100\n"
                           "gemm -t tf32 -transA true -transB true -m 5 -n 7 -k 9\n"
                           "gemm -t i8 -transA false -transB false -m 5 -n 7 -k 9\n";
  const auto canonical = [](const std::string& lines) {
    std::set<std::string> problems;
    const json report = json::parse(test::run_warpsmith({"problems", "-", "--format", "json"}, lines).out);
    for (const json& entry : report["entries"]) problems.insert(entry["line"].get<std::string>());
    return problems;
  };
  ASSERT_EQ(canonical(list).size(), 5);
  for (const std::string library : {"rocblas", "hipblaslt"}) {
    bench({"--provider", "miopen," + library}, list);
    std::string commands;
    for (const std::string& program : {library + "-bench", std::string("MIOpenDriver")}) {
      for (const std::string& call : calls(program)) commands += call.substr(0, call.find('|')) + '\n';
    }
    EXPECT_EQ(canonical(commands), canonical(list)) << commands;
  }
}

TEST_F(AmdDrivers, WhatADriverWouldNotRunAsAskedIsUnsupported) {
  const json all =
      results({"--provider", "hipblaslt,rocblas,ck,rocmlir,miopen-mlir", "--mlir-build-dir", mlir},
              "hipblaslt-bench -m 8 -n 8 -k 8 --bias_vector --gradient\n"
              "gemm -t fp8 -transA false -transB true -m 8 -n 8 -k 8\n"
              "gemm -t f16 -transA false -transB true -g 2 -m 8 -n 8 -k 8 -stride_a 0 -beta 1\n",
              1);
  ASSERT_EQ(all.size(), 15);
  for (const json& result : all) EXPECT_EQ(result["status"], "unsupported") << result;
  EXPECT_EQ(with_fault("miopen", "MIOpenDriver", "decline", 1)["status"], "unsupported");
  EXPECT_EQ(with_fault("ck", "ckProfiler", "decline", 1)["status"], "unsupported");
}

TEST_F(AmdDrivers, OnlyHipblasltIsGivenABiasAndAnActivation) {
  const std::string gemm = "gemm -t f16 -transA false -transB true -m 5 -n 7 -k 9 ";
  const json all = results({"--provider", "hipblaslt,rocblas,ck,rocmlir,miopen", "--mlir-build-dir", mlir},
                           gemm + "-bias true -activation gelu_tanh\n" + gemm + "-activation gelu\n" + gemm +
                               "-epilogue mul:x:x\nconv -F 1 -b 1\n");
  ASSERT_EQ(all.size(), 15);
  for (const json& result : all) {
    const bool is_fused = result["provider"] == "hipblaslt" && result["problem"] == all[0]["problem"];
    EXPECT_EQ(result["status"], is_fused ? "ok" : "unsupported") << result;
  }
  EXPECT_THAT(
      calls("hipblaslt-bench"),
      ElementsAre(HasSubstr("--bias_vector --bias_type f16_r --bias_source d --activation_type gelu ")));
}

TEST_F(AmdDrivers, CkProfilerGetsTheArgumentsOfItsRelease) {
  const std::string shape = "1 2 0 1 2 2 2 3 4 3 5 9 11 2 3 1 1 1 2 1 2";
  const std::string list = conv(1) + conv(2) + conv(4, "convbfp16") + small_gemm;
  results({"--provider", "ck"}, list);
  EXPECT_THAT(read_file(log), AllOf(HasSubstr("grouped_conv_fwd 1 1 0 " + shape + " |"),
                                    HasSubstr("grouped_conv_bwd_data 1 1 " + shape + " 0 |"),
                                    HasSubstr("grouped_conv_bwd_weight 5 2 " + shape + " all |"),
                                    HasSubstr("gemm 1 1 1 2 0 1 64 32 16 16 16 32 |")));
  variables = {"STAND_IN=ckProfiler:old"};
  results({"--provider", "ck"}, list);
  EXPECT_THAT(read_file(log), AllOf(HasSubstr("grouped_conv_fwd 1 1 " + shape + " |"),
                                    HasSubstr("grouped_conv_bwd_data 1 1 " + shape + " |"),
                                    HasSubstr("grouped_conv_bwd_weight 5 2 " + shape + " -1 |"),
                                    Not(HasSubstr("gemm_universal 1"))));
}

TEST_F(AmdDrivers, CkProfilersUniversalGemmRacesTheOtherWhereItKeepsTheSizes) {
  const json result = with_fault("ck", "ckProfiler", "universal", 0);
  EXPECT_EQ(result["config"], "Universal<128, 128>, KBatch 2");
  EXPECT_THAT(calls("ckProfiler").back(), HasSubstr("gemm_universal 1 1 1 2 0 1 64 32 16 16 16 32 0 |"));
  EXPECT_EQ(results({"--provider", "ck"},
                    "gemm -t f16 -transA false -transB true -m 64 -n 30 -k 16")[0]["median_ns"],
            20'000);
}

TEST_F(AmdDrivers, TheBlasDriversSearchAndHaveOurCaches) {
  EXPECT_THAT(bench({"--provider", "hipblaslt,rocblas"}, small_gemm).err, Not(HasSubstr("warm")));
  EXPECT_THAT(read_file(log), AllOf(HasSubstr("--requested_solution 32 --rotating 512 "),
                                    HasSubstr("--flush_memory_size 536870912 ")));
  EXPECT_THAT(bench({"--provider", "hipblaslt,ck"}, small_gemm).err,
              HasSubstr(" ck can be timed only on warm caches"));
  EXPECT_THAT(bench({"--provider", "hipblaslt,rocblas,ck", "--warm"}, small_gemm).err,
              Not(HasSubstr("warm")));
  EXPECT_THAT(read_file(log), Not(testing::ContainsRegex("--rotating|--flush")));
}

TEST_F(AmdDrivers, HipblasltRunsEightBitFloatsWhereTheyAreTheStandardOnes) {
  variables = {"STAND_IN_ARCH=gfx950"};
  EXPECT_EQ(results({"--provider", "hipblaslt"},
                    "gemm -t fp8 -transA false -transB true -m 8 -n 8 -k 8")[0]["status"],
            "ok");
  EXPECT_THAT(calls("hipblaslt-bench"), ElementsAre(HasSubstr("--a_type f8_r ")));
}

TEST_F(AmdDrivers, CkProfilersWinnerMustBeCorrectAndItsRunComplete) {
  const json result = with_fault("ck", "ckProfiler", "fastest_wrong", 0);
  EXPECT_EQ(result["config"], "DeviceXdl<128, 64>");
  EXPECT_EQ(result["median_ns"], 40'000);
  EXPECT_EQ(result["note"], "left out 1 instance with incorrect results");
  EXPECT_EQ(with_fault("ck", "ckProfiler", "cut", 1)["status"], "failed");
}

TEST_F(AmdDrivers, TheVendorIsMiopenAndHipblasltOrElseRocblas) {
  const auto providers = [&] {
    std::vector<std::string> names;
    for (const json& result : results({"--device", "hip", "--provider", "vendor"}, conv() + small_gemm))
      names.push_back(result["provider"]);
    return names;
  };
  EXPECT_THAT(providers(), ElementsAre("miopen", "hipblaslt"));
  variables = {"STAND_IN=hipblaslt-bench:decline"};
  EXPECT_THAT(providers(), ElementsAre("miopen", "hipblaslt", "rocblas"));
  remove(rocm / "bin/hipblaslt-bench");
  EXPECT_THAT(providers(), ElementsAre("miopen", "rocblas"));
}

TEST_F(AmdDrivers, RunOnTheGpuThatHipWouldNumberSo) {
  const auto device = [&](const char* id) {
    return json::parse(bench({"--provider", "rocblas", "--device", id, "--format", "json"}, small_gemm)
                           .out)["run"]["device"];
  };
  EXPECT_EQ(device("hip:1")["name"], "gfx1030");
  EXPECT_THAT(calls("rocblas-bench"), ElementsAre(HasSubstr("HIP_VISIBLE_DEVICES=1 ")));
  variables = {"HIP_VISIBLE_DEVICES=1,0"};
  const json second = device("hip:1");
  EXPECT_EQ(second["name"], "AMD Instinct MI210");
  EXPECT_EQ(second["arch"], "gfx90a");
  EXPECT_EQ(second["compute_units"], 104);
  EXPECT_THAT(calls("rocblas-bench"), ElementsAre(HasSubstr("HIP_VISIBLE_DEVICES=0 ")));
}

TEST_F(AmdDrivers, WhatIsMissingIsToldBeforeAnyCase) {
  const auto error = [&](const std::vector<std::string>& words) {
    const test::Output output = bench(words, conv());
    EXPECT_EQ(output.exit_code, 3) << output.err;
    return output.err;
  };
  EXPECT_THAT(error({"--provider", "ck", "--device", "hip:2"}), HasSubstr("no GPU that would be hip:2"));
  EXPECT_THAT(error({"--provider", "ck", "--device", "opencl"}), HasSubstr("--device hip"));
  EXPECT_THAT(error({"--provider", "rocmlir"}), HasSubstr("--mlir-build-dir"));
  EXPECT_THAT(error({"-b", "--mlir-build-dir", folder}), HasSubstr("bin/rocmlir-gen"));
  EXPECT_THAT(error({"--provider", "miopen", "--miopen-build-dir", folder}), HasSubstr("bin/MIOpenDriver"));
  remove(rocm / "bin/rocprofv3");
  EXPECT_THAT(error({"--mlir-build-dir", mlir}), HasSubstr("rocprofv3 was not found"));
  remove(rocm / "bin/ckProfiler");
  EXPECT_THAT(error({"--provider", "ck"}), HasSubstr("ckProfiler was not found"));
  variables = {"STAND_IN=rocminfo:error"};
  EXPECT_THAT(error({"--provider", "miopen"}), HasSubstr("rocminfo exited with code 7"));
}

TEST_F(AmdDrivers, BatchBothPutsRocmlirBesideMiopen) {
  const test::Output output =
      bench({"--batch_both", "--mlir-build-dir", mlir, "--rocmlir_gen_flags", "-mfma=off  $(x)"}, conv(2));
  ASSERT_EQ(output.exit_code, 0) << output.err;
  EXPECT_THAT(output.out,
              AllOf(HasSubstr("2.000x (external timer)"), HasSubstr("warm caches"),
                    HasSubstr("rocprofv3 (verified), MIOpenDriver (verified)"), Not(HasSubstr("Wins"))));
  EXPECT_THAT(read_file(folder / "gfx90a_mlir_vs_miopen_perf.csv"),
              HasSubstr("rocmlir TFlops,miopen TFlops,rocmlir/miopen"));
  EXPECT_THAT(
      calls("rocmlir-gen").back(),
      HasSubstr("--fil_layout gkyxc --in_layout nhwgc --out_layout nhwgk --batchsize 2 --in_channels 8 "
                "--out_channels 6 --groupsize 2 --in_h 9 --fil_h 3 --padding_h 1 --conv_stride_h 2 "
                "--dilation_h 1 --in_w 11 --fil_w 5 --padding_w 2 --conv_stride_w 3 --dilation_w 1 "
                "--operation conv_bwd_data -t f16 --arch gfx90a --num_cu 104 -ph --kernel-repeats 100 "
                "-mfma=off $(x) |"));
  variables = {"STAND_IN=rocmlir-gen:old"};
  results({"-b", "--mlir-build-dir", mlir}, conv(4));
  EXPECT_THAT(calls("rocmlir-gen").back(), HasSubstr("--operation conv2d_bwd_weight"));
}

TEST_F(AmdDrivers, RocmlirRunsTheAttentionThatItsFlagsCanDescribe) {
  const std::string line =
      "attention -t f16 -g 2 -num_heads_q 4 -num_heads_kv 2 -seq_len_q 5 -seq_len_k 7 -head_dim_qk 16 "
      "-head_dim_v 8 "
      "-transK true -transO true -causal true -with-attn-bias true";
  const json all = results({"--batch_both", "--mlir-build-dir", mlir},
                           fmt::format("{0}\n{0} -scale 0.5\n{0} -backward true\n", line));
  ASSERT_EQ(all.size(), 3);
  EXPECT_EQ(all[0]["status"], "ok");
  EXPECT_EQ(all[0]["checked_by"], "rocmlir-gen");
  EXPECT_THAT(all[1]["reason"], HasSubstr("-scale"));
  EXPECT_THAT(all[2]["reason"], HasSubstr("forward only"));
  const std::string flags =
      "--operation attention -g 2 -seq_len_q 5 -seq_len_k 7 -head_dim_qk 16 -head_dim_v 8 -num_heads_q 4 "
      "-num_heads_kv 2 -transK=true -transO=true -with-attn-bias=true -causal=true -t f16 --arch gfx90a "
      "--num_cu 104 ";
  EXPECT_THAT(calls("rocmlir-gen"), testing::ElementsAre(HasSubstr(flags + "-pv -relDiff_threshold=0.02 "),
                                                         HasSubstr(flags + "-ph --kernel-repeats 100")));
  variables = {"STAND_IN=mlir-runner:wrong"};
  EXPECT_EQ(results({"-b", "--mlir-build-dir", mlir}, line, 1)[0]["status"], "wrong");
}

TEST_F(AmdDrivers, RocmlirGetsTheConfigurationThatALineNames) {
  const std::string line = small_gemm.substr(0, small_gemm.size() - 1) + " -perf_config ";
  EXPECT_EQ(results({"-b", "--mlir-build-dir", mlir}, line + "v3:64,32,4")[0]["config"], "v3:64,32,4");
  EXPECT_THAT(calls("rocmlir-gen"),
              ElementsAre(HasSubstr(" --perf_config=v3:64,32,4 "), HasSubstr(" --perf_config=v3:64,32,4 ")));
  EXPECT_THAT(results({"-b", "--mlir-build-dir", mlir}, line + "v3:1\n" + line + "v3:2\n", 1)[0]["reason"],
              HasSubstr("several -perf_config"));
  EXPECT_THAT(bench({"--provider", "ck"}, line + "v3:1").err, HasSubstr("-perf_config has no effect"));
  const std::string layer = std::string(trim(conv())) + " -perf_config v3:8,8";
  EXPECT_EQ(results({"-b", "--mlir-build-dir", mlir}, layer)[0]["config"], "v3:8,8");
}

TEST_F(AmdDrivers, RocmlirsTuningDatabasesOfEachGenerationAreRead) {
  const std::string gemm = "-t f16 -out_datatype f16 -transA false -transB true -g 1 -m 64 -n 32 -k 16";
  const std::string layer(trim(conv()));
  const Path full = test::scratch_file(
      "full.tsv", fmt::format("# arch\tnumCUs\ttestVector\tperfConfig\n"
                              "gfx90a:sramecc+:xnack-\t104\t{0}\tv2:old\t1.5\n"
                              "gfx90a\t104\t1\t{0}\tv4:1,2\t2.5\tfull\tabc\t2026-01-01\t9\n"
                              "gfx942\t304\t{0}\tv4:elsewhere\n"
                              "amdgcn-amd-amdhsa:gfx90a\t{1}\t8,8\n",
                              gemm, layer));
  const Path quick = test::scratch_file("quick.tsv", "gfx90a\t104\t" + gemm + "\tv4:3\n");
  const auto timed = [&](std::vector<std::string> words) {
    words.insert(words.end(), {"--mlir-build-dir", mlir, "-t=" + full.string()});
    std::vector<std::string> all;
    for (const json& result : results(words, small_gemm + conv()))
      all.push_back(fmt::format("{} {}", result["provider"].get<std::string>(),
                                (result["status"] == "ok" ? result["config"] : result["status"]).dump()));
    return join(all, "; ");
  };
  EXPECT_EQ(timed({"-b"}), R"(rocmlir-tuned "v4:1,2"; rocmlir-tuned "8,8")");
  EXPECT_THAT(
      timed({"--batch_all", "-qt", quick, "--use-rocprof", "--flush-last-level-cache"}),
      testing::MatchesRegex("rocmlir .*; rocmlir-tuned .v4:1,2.; rocmlir-quick .v4:3.; hipblaslt .*; "
                            "rocmlir .*; rocmlir-tuned .8,8.; rocmlir-quick .unsupported.; miopen .*"));
  for (const std::string& text :
       {std::string("gfx90a\t104\n"), std::string("gfx90a\t-t f16 -m 8\tv4:1\n"), gemm}) {
    const test::Output output = bench({"-b", "-t", test::scratch_file("bad.tsv", text)}, small_gemm);
    EXPECT_EQ(output.exit_code, 2);
    EXPECT_THAT(output.err, HasSubstr("bad.tsv:1: "));
  }
}

TEST_F(AmdDrivers, PerfRunnersFlagsChooseTheGemmLibraryAndTheTypes) {
  const test::Output output = bench({"--batch_all", "--mlir-build-dir", mlir, "--data-type", "f16", "i8_i32",
                                     "--external-gemm-library", "CK"},
                                    "-transA false -transB true -g 1 -m 64 -n 32 -k 16");
  ASSERT_EQ(output.exit_code, 0) << output.err;
  EXPECT_THAT(read_file(folder / "gfx90a_mlir_vs_ck_perf.csv"),
              testing::MatchesRegex("[^\n]*rocmlir/ck\nf16,[^\n]*\ni8,[^\n]*\n"));
  EXPECT_EQ(bench({"--external-gemm-library", "cuBLAS"}, small_gemm).exit_code, 2);
}

TEST_F(AmdDrivers, AModeSearchesForTheBuildFolders) {
  create_directories(folder / "rocMLIR");
  rename(mlir, folder / "rocMLIR/build");
  stand_in(root / "MIOpen/build/bin/MIOpenDriver");
  remove(rocm / "bin/MIOpenDriver");
  const json both = results({"--batch_both"}, conv());
  EXPECT_EQ(both[0]["provider"], "rocmlir");
  EXPECT_EQ(both[1]["status"], "ok");
  stand_in(folder / "other/bin/rocmlir-gen");
  EXPECT_EQ(bench({"-b"}, conv()).exit_code, 2);
}

TEST_F(AmdDrivers, TheMlirSolversAreTunedAndRunAsPerfRunnerDoes) {
  const auto call = [&](const char* mode, int direction, const char* device) {
    results({mode, "--mlir-build-dir", mlir, "--device", device}, conv(direction));
    return calls("MIOpenDriver").at(0);
  };
  EXPECT_THAT(call("--tuning", 1, "hip"),
              AllOf(HasSubstr("SOLVER=ConvMlirIgemmFwdXdlops "), HasSubstr("MIOPEN_FIND_ENFORCE=4 ")));
  EXPECT_TRUE(is_empty(folder));
  EXPECT_THAT(call("--miopen_use_tuned_mlir", 2, "hip"),
              AllOf(HasSubstr("SOLVER=ConvMlirIgemmBwdXdlops "), HasSubstr("MIOPEN_FIND_MODE=1 "),
                    Not(HasSubstr("USER_DB"))));
  EXPECT_THAT(
      call("--miopen_use_untuned_mlir", 4, "hip:1"),
      AllOf(HasSubstr("SOLVER=ConvMlirIgemmWrW "), HasSubstr("MIOPEN_FIND_MODE=1 "), HasSubstr("USER_DB")));
  EXPECT_TRUE(exists(folder / "gfx90a_miopen_tuned_perf.csv"));
  EXPECT_TRUE(exists(folder / "gfx1030_miopen_untuned_perf.csv"));
  EXPECT_THAT(with_fault("miopen-mlir", "MIOpenDriver", "other", 1)["reason"], HasSubstr("in place of"));
}

TEST_F(AmdDrivers, OurSamplesBesideAReportedTimeGiveARatioAndNoVerdict) {
  json document = json::parse(bench({"--provider", "ck", "--no-verify", "--format", "json"}, small_gemm).out);
  document["results"].push_back({{"problem", document["results"][0]["problem"]},
                                 {"provider", "warpsmith"},
                                 {"status", "ok"},
                                 {"samples_ns", {1e3, 1e4, 1e4, 1e4, 1e4, 1e4, 1e4}}});
  const json report =
      json::parse(test::run_warpsmith({"report", "-", "--format", "json"}, document.dump()).out);
  EXPECT_EQ(report["results"][1]["timed_by"], "warpsmith");
  EXPECT_EQ(report["results"][1]["speedup"], 2);
  EXPECT_EQ(report["summary"][1]["overall"]["wins"], 0);
  EXPECT_THAT(test::run_warpsmith({"report", "-"}, document.dump()).out,
              HasSubstr("ckProfiler (not verified)"));
}

}  // namespace
}  // namespace warpsmith
