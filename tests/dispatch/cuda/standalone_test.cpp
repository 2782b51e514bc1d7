// Source that nvcc builds: exported kernels and the CUDA candidate template.
#include <iostream>
#include <nlohmann/json.hpp>

#include "base/text/strings.hpp"
#include "device/nvcc_target.hpp"
#include "support/devices.hpp"
#include "workflow/sweep/candidates.hpp"

namespace warpsmith {
namespace {

using nlohmann::json;
using test::run_warpsmith;
using testing::HasSubstr;

constexpr const char* problems =
    "gemm -t bf16 -transA false -transB true -m 384 -n 512 -k 256 -alpha 2 -beta 1\n"
    "gemm -t bf16 -transA false -transB false -m 1024 -n 512 -k 769\n";
const Path nvcc = WARPSMITH_NVCC;
const Path cuda_template = Path(WARPSMITH_EXAMPLES) / "candidate/my_gemm.cu";
const Path attention_template = Path(WARPSMITH_EXAMPLES) / "candidate/my_attention.cu";
constexpr const char* attention_problems =
    "attention -t bf16 -layout bshd -g 3 -num_heads_q 4 -num_heads_kv 2 -seq_len_q 70 -seq_len_k 90 "
    "-head_dim_qk 40 "
    "-head_dim_v 40 -causal true -window 50 -with-attn-bias true -with-lengths true -return_lse true\n";

test::Output export_to(const Path& folder, const std::string& arch, const std::string& list = problems) {
  return run_warpsmith({"compile", "--arch", arch, "-c", "-", "--export", folder, "--format", "json"}, list);
}

std::vector<std::string> files_of(const test::Output& output) {
  EXPECT_EQ(output.exit_code, 0) << output.err;
  const json report = json::parse(output.out);
  std::vector<std::string> files;
  for (const json& kernel : report["kernels"]) files.push_back(kernel["file"]);
  return files;
}

TEST(Export, FilesLinkIntoOneProgramWithNvccAlone) {
  if (!exists(nvcc)) GTEST_SKIP() << "there is no nvcc";
  const std::vector<std::string> files = files_of(
      export_to(test::scratch_folder() / "new", "sm_90",
                std::string(problems) +
                    "gemm -t bf16 -transA false -transB true -m 4096 -n 4096 -k 4096\n"
                    // Each of these has launches before or after its product.
                    "conv -F 4 -n 8 -c 64 -k 64 -H 28 -W 28\n"
                    "convfp16 -F 1 -n 256 -c 3 -k 64 -H 224 -W 224 -y 7 -x 7 -p 3 -q 3 -u 2 -v 2\n"));
  ASSERT_EQ(files.size(), 5);
  std::string declarations;
  std::string checks;
  for (const std::string& file : files) {
    const std::string name = Path(file).stem();
    declarations += fmt::format(
        "extern \"C\" cudaError_t {}(const void*, const void*, const void*, void*, void*, cudaStream_t);\n",
        name);
    checks += fmt::format("if ({}(0, 0, 0, 0, 0, 0) != cudaErrorInvalidValue) return 1;\n", name);
  }
  const Path main = test::scratch_file("main.cu", declarations + "int main() {\n" + checks + "}\n");
  const Path program = main.parent_path() / "program";
  const std::vector<std::string> target = nvcc_target_flags("sm_90");
  EXPECT_THAT(read_file(files[0]), HasSubstr("nvcc -std=c++20 " + join(target, " ")));
  std::vector<std::string> command{nvcc, "-std=c++20", target[0], target[1], main, "-o", program};
  command.push_back("-L" + (nvcc.parent_path() / "../lib").string());
  command.insert(command.end(), files.begin(), files.end());
  const test::Output built = test::run_program(command);
  ASSERT_EQ(built.exit_code, 0) << built.out << built.err;
  EXPECT_THAT(built.err, testing::Not(HasSubstr("C75"))) << "ptxas remarks that it has slowed a wgmma down";
  EXPECT_EQ(test::run_program({program}).exit_code, 0) << "null operands are refused";
}

TEST(Export, ALauncherForAnyAddressStillRefusesHalfAnElementAndSharedMemory) {
  if (!exists(nvcc)) GTEST_SKIP() << "there is no nvcc";
  const Path file =
      files_of(run_warpsmith({"compile", "--arch", "sm_90", "--size", "64", "--dtype", "f32", "--config",
                              "tiled_64x64x4", "--export", test::scratch_folder(), "--format", "json"}))
          .at(0);
  const Path main = test::scratch_file("main.cu", read_file(file) + fmt::format(R"(
    bool refuses(long a, long b, long d) {{
      return {}((void*)a, (void*)b, nullptr, (void*)d, nullptr, nullptr) == cudaErrorInvalidValue;
    }}
    int main() {{
      return !(refuses(258, 512, 768) && refuses(256, 512, 770) && refuses(256, 512, 256) && refuses(256, 512, 512));
    }})",
                                                                                file.stem().string()));
  const Path program = main.parent_path() / "program";
  const test::Output built = test::run_program({nvcc, "-std=c++20", "-arch=sm_90", main, "-o", program,
                                                "-L" + (nvcc.parent_path() / "../lib").string()});
  ASSERT_EQ(built.exit_code, 0) << built.out << built.err;
  EXPECT_EQ(test::run_program({program}).exit_code, 0);
}

TEST(Export, ALauncherTakesAnEpiloguesTensorsAfterD) {
  if (!exists(nvcc)) GTEST_SKIP() << "there is no nvcc";
  const std::string line =
      "gemm -t bf16 -transA false -transB true -m 4096 -n 4096 -k 512 "
      "-epilogue b=per_column:f32,s=add:x:b,store:s:bf16,y=gelu:s,column_sums:y\n";
  const Path file = files_of(export_to(test::scratch_folder(), "sm_90", line)).at(0);
  EXPECT_THAT(read_file(file), HasSubstr("void* d, const void* e1, void* e2, void* e3, void* workspace"));
  const std::vector<std::string> target = nvcc_target_flags("sm_90");
  const test::Output built =
      test::run_program({nvcc, "-std=c++20", target[0], target[1], "-c", file, "-o", file.string() + ".o"});
  EXPECT_EQ(built.exit_code, 0) << built.out << built.err;
  EXPECT_THAT(built.err, testing::Not(HasSubstr("C75")));
}

TEST(Export, NeverReplacesAnEditedFile) {
  const Path folder = test::scratch_folder();
  const test::Output first = export_to(folder, "sm_90");
  if (first.exit_code == 3) return test::skip_unless_required("WARPSMITH_REQUIRE_NVRTC", first.err);
  const std::vector<std::string> files = files_of(first);
  EXPECT_EQ(files_of(export_to(folder, "sm_90")), files);
  write_file_atomically(files.at(1), "// mine\n");
  const test::Output again = export_to(folder, "sm_90");
  EXPECT_EQ(again.exit_code, 2);
  EXPECT_THAT(again.err, HasSubstr("was edited"));
  EXPECT_EQ(read_file(files[1]), "// mine\n");
}

TEST(CudaCandidate, BuildsAndAnswersAQueryWithNoGpu) {
  if (!exists(nvcc)) GTEST_SKIP() << "there is no nvcc";
  const DeviceInfo hopper{.id = "cuda:0", .arch = "sm_90"};
  const std::string exported = files_of(export_to(test::scratch_folder(), "sm_90")).at(0);
  const BuiltCandidates built = build_candidates({cuda_template, exported}, {"TILE=(2 * 4)"}, hopper);
  const test::Output output =
      run_warpsmith({"bench", "--device", "opencl", "--size", "8", "--provider", "warpsmith", "--iterations",
                     "1", "--candidate", built.kernels.at(0).library, "--candidate",
                     built.kernels.at(1).library, "--format", "json"});
  EXPECT_EQ(output.exit_code, 1);
  EXPECT_THAT(output.err, HasSubstr("supports no case"));
  EXPECT_THAT(output.out, HasSubstr("it needs a CUDA device"));
  EXPECT_THAT(output.out, HasSubstr("exported for another problem"));

  const Path broken = test::scratch_file("it's $(broken).cu", "\nint oops = ;\n");
  EXPECT_THAT(test::error_of(ErrorKind::bad_input, [&] { build_candidates({broken}, {}, hopper); }),
              HasSubstr("it's $(broken).cu(2)"));
}

TEST(CudaCandidate, AttentionsTemplateAndExportAnswerAQueryWithNoGpu) {
  if (!exists(nvcc)) GTEST_SKIP() << "there is no nvcc";
  const std::string exported = files_of(export_to(test::scratch_folder(), "sm_90", attention_problems)).at(0);
  const BuiltCandidates built =
      build_candidates({attention_template, exported}, {}, {.id = "cuda:0", .arch = "sm_90"});
  const test::Output output =
      run_warpsmith({"bench", "-c", "-", "--device", "opencl", "--provider", "warpsmith", "--iterations", "1",
                     "--candidate", built.kernels.at(0).library, "--candidate", built.kernels.at(1).library,
                     "--format", "json"},
                    attention_problems);
  EXPECT_THAT(output.out, HasSubstr("it needs a CUDA device"));
  EXPECT_THAT(output.out, HasSubstr("exported for another problem"));
}

class NvccCandidates : public test::DeviceTest {};

TEST_P(NvccCandidates, TheTemplateAndExportedFilesAreRight) {
  if (!exists(nvcc)) GTEST_SKIP() << "there is no nvcc";
  const std::vector<std::string> files = files_of(export_to(test::scratch_folder(), device().info().arch));
  ASSERT_EQ(files.size(), 2);
  const test::Output output = run_warpsmith(
      {"bench",        "-c",          "-",         "--device",    "cuda",     "--provider",  "warpsmith",
       "--iterations", "5",           "--retries", "0",           "--format", "json",        "-D",
       "TILE=32",      "--candidate", files[0],    "--candidate", files[1],   "--candidate", cuda_template},
      problems);
  ASSERT_EQ(output.exit_code, 0) << output.err;
  const json report = json::parse(output.out);
  std::string timed;
  for (const json& result : report["results"]) {
    timed += result["status"] == "ok" || result["status"] == "disturbed" ? 'y' : 'n';
    std::cout << result["provider"] << ' ' << result["status"] << ' ' << result.value("median_ns", json())
              << '\n';
  }
  EXPECT_EQ(timed, "yynyynyy") << "each exported file takes its own problem and refuses the other";
}

TEST_P(NvccCandidates, TheAttentionTemplateIsRight) {
  if (!exists(nvcc)) GTEST_SKIP() << "there is no nvcc";
  const test::Output output =
      run_warpsmith({"bench", "-c", "-", "--device", "cuda", "--provider", "warpsmith", "--iterations", "5",
                     "--retries", "0", "--format", "json", "--candidate", attention_template},
                    attention_problems);
  ASSERT_EQ(output.exit_code, 0) << output.err << output.out;
  EXPECT_THAT(json::parse(output.out)["results"].at(1)["status"], testing::AnyOf("ok", "disturbed"));
}

ON_GPU(NvccCandidates);

}  // namespace
}  // namespace warpsmith
