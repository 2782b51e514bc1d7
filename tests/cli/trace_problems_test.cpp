#include <nlohmann/json.hpp>

#include "base/json.hpp"
#include "support/support.hpp"

namespace warpsmith {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

struct Kernel {
  std::string name = "k";
  int duration_us = 10;
};

class TraceProblems : public testing::Test {
 protected:
  /// Each of `names` is called by the one before it. A tensor in `inputs` is [sizes, strides, type].
  void add(const std::vector<std::string>& names, const std::string& inputs,
           const std::vector<Kernel>& kernels = {{}}) {
    Json arguments = Json::object();
    for (const Json& input : Json::parse("[" + inputs + "]")) {
      const bool is_tensor = input.is_array();
      arguments["Input Dims"].push_back(is_tensor ? input[0] : Json::array());
      arguments["Input Strides"].push_back(is_tensor ? input[1] : Json::array());
      arguments["Input type"].push_back(is_tensor ? input[2] : Json("Scalar"));
      arguments["Concrete Inputs"].push_back(is_tensor ? Json("") : input);
    }
    const int end_us = now_us + 100;
    for (const std::string& name : names) add_event("cpu_op", "aten::" + name, end_us - now_us, arguments);
    for (const Kernel& kernel : kernels) {
      const Json link{{"correlation", now_us}};
      add_event("cuda_runtime", "cudaLaunchKernel", 1, link);
      add_event("kernel", kernel.name, kernel.duration_us, link);
    }
    now_us = end_us + 1;
  }

  void add_event(const char* category, const std::string& name, int duration_us, const Json& arguments) {
    events.push_back({{"ph", "X"},
                      {"cat", category},
                      {"name", name},
                      {"ts", now_us++},
                      {"dur", duration_us},
                      {"args", arguments}});
  }

  std::string trace() const { return Json{{"traceEvents", events}}.dump(); }
  Json problems() const {
    return Json::parse(test::run_warpsmith({"problems", "-", "--format", "json"}, trace()).out);
  }
  std::string line(int entry) const { return problems()["entries"][entry]["line"]; }

  Json events = Json::array();
  int now_us = 1;
};

TEST_F(TraceProblems, SayHowMuchOfTheProductsTimeHasNoOperator) {
  add({"mm"}, R"([[4, 16], [16, 1], "float"], [[16, 8], [8, 1], "float"])", {{"sgemm", 10}});
  add({"relu"}, R"([[4], [1], "float"])", {{"elementwise_kernel", 500}});
  EXPECT_THAT(test::run_warpsmith({"problems", "-"}, trace()).err, Not(HasSubstr("not listed")));
  add({"my_extension"}, R"([[4], [1], "float"])", {{"cutlass_gemm", 30}});
  const Json link{{"correlation", now_us}};
  add_event("cuda_runtime", "cudaGraphLaunch", 1, link);
  add_event("kernel", "nvjet_tst_128x128", 60, link);
  EXPECT_THAT(
      test::run_warpsmith({"problems", "-"}, trace()).err,
      AllOf(HasSubstr("in graphs (60.0 us, 60.0% of"), HasSubstr("no such operator (30.0 us, 30.0% of")));
}

TEST_F(TraceProblems, AreOrderedByTimeWithTransposesAndPitches) {
  const std::string linear =
      R"([[8], [1], "c10::Half"], [[4, 16], [16, 1], "c10::Half"], [[16, 8], [1, 16], "c10::Half"], "1", "1")";
  add({"linear", "addmm"}, linear);
  add({"addmm"}, linear);
  add({"mm"}, R"([[4, 16], [1, 6], "float"], [[16, 8], [24, 1], "float"])",
      {{"sm90_xmma_gemm_f32f32_tf32f32", 30}});
  const Json entries = problems()["entries"];
  ASSERT_EQ(entries.size(), 2);
  EXPECT_THAT(line(0), AllOf(StartsWith("gemm -t tf32 -transA true -transB false -g 1 -m 4 -n 8 -k 16"),
                             HasSubstr("-lda 6"), HasSubstr("-ldb 24")));
  EXPECT_EQ(line(1), "gemm -t f16 -transA false -transB true -g 1 -m 4 -n 8 -k 16 -bias true");
  EXPECT_EQ(entries[1]["count"], 2);
  EXPECT_EQ(entries[1]["device_time_ns"], 20'000);
  EXPECT_EQ(entries[1]["notes"], Json::array());
  EXPECT_EQ(entries[1]["unsupported"], nullptr);
  const std::string text = test::run_warpsmith({"problems", "-"}, trace()).out;
  EXPECT_THAT(text, HasSubstr("# 20.0 us (40.0%), 2 times\n"));
  EXPECT_THAT(test::run_warpsmith({"problems", "-"}, text).out, StartsWith(line(0) + "\n" + line(1) + "\n"));
}

TEST_F(TraceProblems, HaveTheBiasAndTheActivationThatAProgramCanHold) {
  const std::string vector = R"([[8], [1], "float"], )";
  const std::string matrices = R"([[4, 16], [16, 1], "float"], [[16, 8], [8, 1], "float"], )";
  add({"_addmm_activation"}, vector + matrices + R"("1", "1", "False")", {{"k", 9}});
  add({"_addmm_activation"}, vector + matrices + R"("1", "2", "True")", {{"k", 8}});
  add({"addmm"}, R"([[4, 8], [0, 1], "float"], )" + matrices + R"("1", "1")", {{"k", 7}});
  add({"convolution"},
      R"([[2, 8, 9], [72, 9, 1], "float"], [[3, 8, 5], [40, 5, 1], "float"], [[3], [1], "float"], "[1]", "[0]", "[1]", "False", "[0]", "1")",
      {{"k", 6}});
  add({"addmm"}, vector + matrices + R"("0.5", "1")", {{"k", 2}});
  add({"addmm"}, R"([[4, 1], [1, 1], "float"], )" + matrices + R"("1", "1")", {{"k", 2}});
  const std::string product = "gemm -t f32 -transA false -transB false -g 1 -m 4 -n 8 -k 16";
  EXPECT_EQ(line(0), product + " -bias true -activation relu");
  EXPECT_EQ(line(1), product + " -alpha 2 -bias true -activation gelu_tanh");
  EXPECT_EQ(line(2), product + " -bias true");
  EXPECT_THAT(line(3), AllOf(StartsWith("conv -F 1"), testing::EndsWith(" -bias true")));
  EXPECT_EQ(line(4), product);
  EXPECT_THAT(test::run_warpsmith({"problems", "-"}, trace()).out, HasSubstr("2 times, adds a bias"));
}

TEST_F(TraceProblems, KeepBatchesScalarsAndOutputTypes) {
  add({"baddbmm"},
      R"([[3, 4, 8], [32, 8, 1], "float"], [[3, 4, 2], [8, 2, 1], "float"], [[3, 2, 8], [0, 8, 1], "float"], "0.5", "2")");
  add({"_scaled_mm"},
      R"([[16, 32], [32, 1], "c10::Float8_e4m3fn"], [[32, 16], [1, 32], "c10::Float8_e4m3fn"], "", "", "", "", "15", "False")",
      {{"k", 9}});
  add({"_int_mm"}, R"([[32, 8], [8, 1], "signed char"], [[8, 8], [8, 1], "signed char"])", {{"k", 8}});
  EXPECT_THAT(line(0), AllOf(HasSubstr("-t f32"), HasSubstr("-g 3"), HasSubstr("-alpha 2 -beta 0.5"),
                             HasSubstr("-stride_b 0")));
  EXPECT_THAT(line(1), AllOf(HasSubstr("-t fp8"), HasSubstr("bf16")));
  EXPECT_EQ(line(2), "gemm -t i8 -transA false -transB false -g 1 -m 32 -n 8 -k 8");
}

TEST_F(TraceProblems, CountEachConvolutionOnceInEachDirection) {
  const std::string tensors =
      R"([[2, 8, 9, 7], [504, 1, 56, 8], "c10::Half"], [[6, 4, 3, 1], [12, 3, 1, 1], "c10::Half"], )";
  const std::string settings = R"("", "[2, 1]", "[1, 0]", "[1]", "False", "[0, 0]", "2")";
  add({"conv2d", "convolution", "_convolution", "cudnn_convolution"}, tensors + settings, {{"fprop", 50}});
  add({"convolution_backward"}, R"("", )" + tensors + settings + R"(, "[True, True, False]")",
      {{"dgrad", 20}, {"wgrad", 30}, {"transpose", 2}});
  const Json entries = problems()["entries"];
  ASSERT_EQ(entries.size(), 3);
  EXPECT_EQ(line(0),
            "convfp16 -F 1 -f NHWC -I NHWC -O NHWC -n 2 -c 8 -H 9 -W 7 -k 6 -y 3 -x 1 -p 1 -q 0 -u 2 -v 1 -l "
            "1 -j 1 -m conv -g 2 -t 1");
  EXPECT_EQ(entries[0]["count"], 1);
  EXPECT_THAT(line(1), HasSubstr("-F 4"));
  EXPECT_EQ(entries[1]["device_time_ns"], 31'000);
  EXPECT_EQ(entries[2]["device_time_ns"], 21'000);
}

TEST_F(TraceProblems, ReadTransposedAndOneDimensionalConvolutions) {
  add({"convolution"},
      R"([[2, 8, 9], [72, 9, 1], "float"], [[8, 3, 5], [15, 5, 1], "float"], "", "[2]", "[1]", "[1]", "True", "[1]", "2")");
  EXPECT_THAT(line(0), AllOf(HasSubstr("-I NCHW"), HasSubstr("-c 8 -H 1 -W 9 -k 6 -y 1 -x 5"),
                             HasSubstr("-m trans"), Not(HasSubstr("NHWC"))));
}

TEST_F(TraceProblems, HaveAttentionFromEveryBackEnd) {
  const std::string heads = R"([[2, 4, 9, 16], [576, 16, 64, 1], "c10::Half"], )";
  const std::string qkv = heads + heads + heads;
  const std::string mask = R"([[2, 1, 1, 9], [9, 9, 9, 1], "c10::Half"], )";
  const std::string sizes =
      "attention -t f16 -layout bshd -g 2 -num_heads_q 4 -num_heads_kv 4 -seq_len_q 9 -seq_len_k 9 "
      "-head_dim_qk 16 "
      "-head_dim_v 16 -causal true -scale 0.5 ";
  const std::string biased = "-with-attn-bias true -strides_bias 9,0,0 ";
  const std::string given = heads + qkv;
  const std::vector<std::array<std::string, 3>> calls{
      {"attention_math", qkv + mask + R"("0.", "True", "", "0.5", "False")", biased},
      {"flash_attention", qkv + R"("0.", "True", "False", "0.5")", "-return_lse true"},
      {"flash_attention_for_cpu", qkv + R"("0.", "True", )" + mask + R"("0.5")", biased + "-return_lse true"},
      {"efficient_attention", qkv + mask + R"("False", "0.", "True", "0.5")", biased},
      {"cudnn_attention", qkv + R"("", "True", "0.", "True", "False", "0.5")", "-return_lse true"},
      {"fused_attention_overrideable", qkv + mask + R"("0.", "True", "False", "0.5")",
       biased + "-return_lse true"},
      {"flash_attention_backward", given + heads + R"("", "", "", "9", "9", "0.", "True", "", "", "0.5")",
       "-backward true"},
      {"flash_attention_for_cpu_backward", given + heads + R"("", "0.", "True", )" + mask + R"("0.5")",
       biased + "-backward true"},
      {"efficient_attention_backward", given + mask + heads + R"("", "", "", "0.", "", "True", "0.5")",
       biased + "-backward true"},
      {"cudnn_attention_backward",
       given + heads + R"("", "", "", )" + mask + R"("", "", "9", "9", "0.", "True", "0.5")",
       biased + "-backward true"},
      {"fused_attention_overrideable_backward",
       given + mask + R"("", )" + heads + R"("", "", "", "9", "9", "0.", "True", "", "", "0.5")",
       biased + "-backward true"}};
  for (const auto& [name, inputs, flags] : calls) {
    events.clear();
    add({"scaled_dot_product_attention", "_scaled_dot_product_" + name, "bmm"}, inputs);
    const Json entries = problems()["entries"];
    ASSERT_EQ(entries.size(), 1) << name;
    EXPECT_THAT(test::run_warpsmith({"problems", "-"}, sizes + flags).out,
                StartsWith(entries[0]["line"].get<std::string>() + "\n"))
        << name;
    EXPECT_EQ(entries[0]["device_time_ns"], 10'000) << name;
    EXPECT_EQ(entries[0]["notes"], Json::array()) << name;
  }
}

TEST_F(TraceProblems, KeepAttentionsStridesAndNoteWhatNoLineHolds) {
  const std::string packed = R"([[2, 4, 9, 16], [1728, 16, 192, 1], "float"], )";
  const std::string repeated = R"([[2, 2, 7, 16], [0, 112, 16, 1], "float"], )";
  const std::string values = R"([[2, 2, 7, 8], [112, 56, 8, 1], "float"], )";
  add({"_scaled_dot_product_efficient_attention"},
      packed + repeated + values + R"("", "False", "0.1", "False", "")");
  add({"_scaled_dot_product_flash_attention"}, packed + values + values + R"("0.", "False")");
  EXPECT_THAT(
      line(0),
      AllOf(HasSubstr("-num_heads_q 4 -num_heads_kv 2 -seq_len_q 9 -seq_len_k 7"),
            testing::EndsWith(
                "-head_dim_v 8 -layout bshd -strides_q 1728,16,192 -strides_v 112,56,8 -scale 0.25")));
  EXPECT_EQ(problems()["entries"][0]["notes"], Json({"applies dropout", "its K has other strides"}));
  EXPECT_THAT(problems()["skipped"].dump(), HasSubstr("do not fit together"));
}

TEST_F(TraceProblems, SayHowToRecordShapes) {
  add({"mm"}, "");
  const auto run = test::run_warpsmith({"problems", "-"}, trace());
  EXPECT_EQ(run.exit_code, 2);
  EXPECT_THAT(run.err, HasSubstr("record_shapes=True"));
}

TEST_F(TraceProblems, CanBeBenchmarked) {
  add({"addmm"},
      R"([[8], [1], "float"], [[4, 16], [16, 1], "float"], [[16, 8], [1, 16], "float"], "1", "1")");
  const auto run = test::run_warpsmith(
      {"bench", "-c", "-", "--device", "opencl", "--provider", "warpsmith", "--format", "json"}, trace());
  ASSERT_EQ(run.exit_code, 0) << run.err;
  const Json result = Json::parse(run.out)["results"][0];
  EXPECT_EQ(result["problem"], line(0));
  EXPECT_THAT(result["status"].get<std::string>(), testing::AnyOf("ok", "disturbed"));
}

}  // namespace
}  // namespace warpsmith
