// Operators' floors, the modules that they are found in, and the advice that rests on them.
#include "analyze/scene.hpp"
#include "support/support.hpp"
#include "trace/operator_ranges.hpp"

namespace warpsmith {
namespace {

using test::Described;
using test::Scene;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;

constexpr double h100_bytes_per_ns = 3015;
constexpr Described long_rows{"[[1024,393216],[],[]]", R"(["float","Scalar","Scalar"])"};

OperatorTotal total_of(std::string_view name, const Described& inputs, std::string_view kernel = "k") {
  Scene scene;
  scene.run_operator(name, inputs, kernel, 100);
  return rank_kernels(scene.trace).operators.at(0);
}

double least_bytes(std::string_view name, const Described& inputs, std::string_view kernel = "k") {
  return total_of(name, inputs, kernel).cost.value_or(OperatorCost{}).bytes;
}

TEST(OperatorFloors, CountEachTensorOnce) {
  EXPECT_EQ(least_bytes("aten::relu_", {"[[10,100]]", R"(["c10::Half"])"}), 4000);
  EXPECT_EQ(least_bytes("aten::add", {"[[10,1],[100],[]]", R"(["float","float","Scalar"])"}),
            40 + 400 + 4000);
  EXPECT_EQ(least_bytes("aten::mul", {"[[10,100],[10,100]]", R"(["float","float"])", "[[100,1],[0,1]]"}),
            8400)
      << "an expanded tensor is read once";
  EXPECT_EQ(least_bytes("aten::where", {"[[1000],[1000],[]]", R"(["bool","float","float"])"}), 9000);
  EXPECT_EQ(least_bytes("aten::gt", {"[[1000],[]]", R"(["long int","Scalar"])"}), 9000);
  EXPECT_EQ(least_bytes("aten::copy_", {"[[1000],[1000],[]]", R"(["c10::BFloat16","float","Scalar"])"}),
            6000);
  EXPECT_EQ(least_bytes("aten::zero_", {"[[1000]]", R"(["double"])"}), 8000);
  EXPECT_EQ(least_bytes("aten::sum", {"[[10,100],[]]", R"(["float","ScalarList"])", "", R"(["","[-1]"])"}),
            4040);
  EXPECT_EQ(
      least_bytes("aten::avg_pool2d", {"[[1,2,8,8],[],[]]", R"(["float"])", "", R"(["","[2, 2]","[]"])"}),
      640);
  EXPECT_EQ(
      least_bytes("aten::upsample_nearest2d", {"[[1,2,8,8],[]]", R"(["float"])", "", R"(["","[16, 16]"])"}),
      2560);
  EXPECT_EQ(least_bytes("aten::embedding", {"[[5000,16],[10]]", R"(["float","long int"])"}), 80 + 2 * 640);
  EXPECT_EQ(least_bytes("aten::cat", {"[[[10,4],[10,6]],[]]", R"(["TensorList","Scalar"])"},
                        "Cat<OpaqueType<2u> >"),
            400);
  EXPECT_NEAR(total_of("aten::_softmax", long_rows).floor.value().ns, 8.0 * 1024 * 393216 / h100_bytes_per_ns,
              1);
}

TEST(OperatorFloors, OfProductsFollowTheUnitsThatTheirTypeUses) {
  const Described halves{"[[4096,4096],[4096,4096]]", R"(["c10::Half","c10::Half"])"};
  const Described singles{halves.shapes, R"(["float","float"])"};
  const OperatorTotal fast = total_of("aten::mm", halves);
  EXPECT_EQ(fast.cost.value().flops, 0x1p37);
  EXPECT_TRUE(fast.floor.value().is_compute_bound);
  EXPECT_NEAR(fast.floor.value().ns, 171e3, 1e3);
  EXPECT_NEAR(total_of("aten::mm", singles, "sm90_xmma_gemm_f32f32_tf32f32").floor.value().ns, 342e3, 2e3);
  EXPECT_NEAR(total_of("aten::mm", singles, "ampere_sgemm_128x64_nn").floor.value().ns, 2739e3, 5e3);
  EXPECT_FALSE(total_of("aten::mm", {"[[1,4096],[4096,4096]]", halves.types}).floor.value().is_compute_bound);
}

TEST(OperatorFloors, AreAbsentWhereTheTraceSaysTooLittle) {
  EXPECT_FALSE(total_of("mine::custom", long_rows).floor);
  EXPECT_FALSE(total_of("aten::relu", {}).floor);
  EXPECT_FALSE(total_of("aten::relu", {"[[1000]]"}).floor) << "neither it nor its kernel has a type";
  EXPECT_FALSE(total_of("aten::mm", {"[[8,4],[5,2]]", R"(["float","float"])"}).floor);
  EXPECT_FALSE(total_of("aten::relu", {"[[9000000000000000000,9000000000000000000]]", R"(["float"])"}).floor);
}

TEST(Operators, AreTheInnerCallUnderAutocastAndOtherwiseTheOuter) {
  Scene scene;
  const Described singles{"[[1000]]", R"(["float"])"};
  const Described halves{"[[1000]]", R"(["c10::Half"])"};
  scene.in_operator("aten::relu", singles,
                    [&] { scene.run_operator("aten::clamp_min", singles, "clamp", 30); });
  scene.in_operator("aten::exp", halves, [&] {
    scene.run_operator("aten::copy_", {"[[1000],[1000]]", R"(["float","c10::Half"])"}, "cast", 10);
    scene.run_operator("aten::exp", singles, "exp", 20);
  });
  std::vector<std::pair<std::string, double>> found;
  for (const OperatorTotal& op : rank_kernels(scene.trace).operators)
    found.emplace_back(op.name, op.cost.value().bytes);
  EXPECT_THAT(found, ElementsAre(testing::Pair("aten::relu", 8000), testing::Pair("aten::exp", 8000),
                                 testing::Pair("aten::copy_", 6000)));
}

TEST(Operators, CountEachReplayOfAGraphAsACall) {
  Scene scene;
  scene.in_operator("aten::relu", long_rows, [] {});
  scene.repeat(4, [&] {
    DeviceWork& work = scene.launch("k", 50).work;
    work.op = 0;
    work.graph = 1;
  });
  const OperatorTotal op = rank_kernels(scene.trace).operators.at(0);
  EXPECT_EQ(op.calls, 4);
  EXPECT_EQ(op.mean_ns(), 50e3);
}

TEST(Operators, ComeFromNvtxRangesWithTheirModulesAndTheirKernelsTypes) {
  Scene scene;
  const auto emitted = [&](std::string_view range, std::string_view kernel, double us) {
    scene.range(range, [&] { scene.launch(kernel, us); });
  };
  scene.range("nn.Module: Block, op_id = 1", [&] {
    scene.range("nn.Module: Conv2d_3", [&] {
      emitted(
          "aten::convolution, seq = 7, op_id = 2, sizes = [[2, 8, 32, 32], [16, 8, 3, 3], [], []], "
          "input_op_ids = [(0,-1), (0,-1)]",
          "xmma_fprop_bf16", 30);
    });
    emitted("aten::relu, seq = 8, op_id = 3, sizes = [[2, 16, 16, 16]]", "relu<c10::BFloat16, float>", 20);
  });
  scene.range("autograd::engine::evaluate_function: ReluBackward0, op_id = 4", [&] {
    scene.range("ReluBackward0, seq = 8, op_id = 5, sizes = [[2, 16, 16, 16]]", [] {});
    emitted("aten::add_, op_id = 6, sizes = [[100], [100], []]", "add<float>", 10);
  });
  read_operator_ranges(scene.trace);
  const std::vector<OperatorTotal> found = rank_kernels(scene.trace).operators;
  ASSERT_EQ(found.size(), 3);
  EXPECT_EQ(found[0].text + found[0].scope_text(),
            "aten::convolution [[2,8,32,32],[16,8,3,3]] in Block > Conv2d");
  EXPECT_EQ(found[0].cost.value().flops, 2 * (2 * 16 * 16 * 16) * (8 * 3 * 3)) << "its stride is 2";
  EXPECT_EQ(found[1].cost.value().bytes, 2 * 2 * (2 * 16 * 16 * 16));
  EXPECT_THAT(found[2].scopes, ElementsAre("the backward pass of Block"));
}

Scene softmax_scene(double us) {
  Scene scene;
  scene.repeat(6, [&] {
    scene.range("nn.Module: Head", [&] { scene.run_operator("aten::_softmax", long_rows, "softmax", us); });
  });
  return scene;
}

TEST(BelowRoofline, NamesTheOperatorAndReachesItsFloor) {
  EXPECT_EQ(softmax_scene(1200).first_id(), "healthy");
  EXPECT_EQ(softmax_scene(2180).first_id(), "below_roofline");
  const Recommendation found = softmax_scene(47000).advice("below_roofline");
  EXPECT_EQ(found.issue, "aten::_softmax in Head takes 44.0 times its floor.");
  EXPECT_EQ(found.priority, Priority::high);
  EXPECT_NEAR(found.speedup_high, 44, 0.5);
  EXPECT_THAT(found.commands.at(0).full_command, HasSubstr("extract softmax --dispatch 1"));
}

TEST(BelowRoofline, SparesShortLaunchesAndWhatAnotherRuleExplains) {
  Scene scene;
  scene.repeat(6, [&] {
    for (int i = 0; i < 100; ++i) scene.run_operator("aten::relu", {"[[64]]", R"(["float"])"}, "relu", 15);
    scene.run_operator(
        "aten::mm", {"[[8192,768],[768,50257]]", R"(["c10::BFloat16","c10::BFloat16"])", "[[768,1],[1,768]]"},
        "cutlass_75_tensorop_bf16_s1688gemm_bf16_128x128_tn_align1", 6700);
  });
  EXPECT_EQ(scene.advice("below_roofline").id, "");
  EXPECT_EQ(scene.advice("unaligned_gemm").commands.at(0).full_command,
            "warpsmith bench -- gemm -t bf16 -transA false -transB true -g 1 -m 8192 -n 50304 -k 768");
}

TEST(UnalignedGemm, PadsWhicheverSizeIsContiguous) {
  Scene scene;
  scene.repeat(6, [&] {
    scene.run_operator("aten::bmm", {"[[4,1001,512],[4,512,256]]", "", "[[512512,1,1001],[131072,256,1]]"},
                       "cutlass_80_tensorop_f16_s16816gemm_f16_128x128_nt_align1", 900);
  });
  EXPECT_THAT(scene.advice("unaligned_gemm").commands.at(0).full_command,
              testing::EndsWith("-transA true -transB false -g 4 -m 1024 -n 256 -k 512"));
}

TEST(UnfusedAttention, IsFoundOnlyWhereProductsWriteAndReadTheSoftmax) {
  const auto play = [](std::string_view last_shapes) {
    constexpr std::string_view types = R"(["c10::Half","c10::Half"])";
    Scene scene;
    scene.repeat(6, [&] {
      scene.run_operator("aten::bmm", {"[[16,2048,64],[16,64,2048]]", types}, "gemm_qk", 80);
      scene.run_operator("aten::div", {"[[2,8,2048,2048],[]]", types}, "scale", 100);
      scene.run_operator("aten::_softmax", {"[[2,8,2048,2048],[]]", types, "", R"(["","-1"])"}, "softmax",
                         300);
      scene.run_operator("aten::bmm", {last_shapes, types}, "gemm_pv", 80);
    });
    return scene;
  };
  const Scene attention = play("[[16,2048,2048],[16,2048,64]]");
  EXPECT_EQ(attention.first_id(), "unfused_attention");
  const Recommendation found = attention.advice("unfused_attention");
  EXPECT_THAT(found.suggestion, HasSubstr("scaled_dot_product_attention"));
  EXPECT_THAT(found.evidence, HasSubstr("The 20 launches"));
  EXPECT_EQ(attention.advice("below_roofline").id, "");
  EXPECT_EQ(play("[[16,2048,512],[16,512,64]]").advice("unfused_attention").id, "");
}

TEST(UnfusedElementwise, NamesTheChainsOperatorsModuleAndFunction) {
  Scene scene;
  scene.repeat(6, [&] {
    scene.range("nn.Module: Activation_0", [&] {
      for (const char* name : {"aten::pow", "aten::mul", "aten::tanh", "aten::add"})
        scene.run_operator(name, {"[[8192,3072]]", R"(["float"])"}, "elementwise_kernel", 70);
    });
  });
  const Recommendation found = scene.advice("unfused_elementwise");
  EXPECT_THAT(found.evidence, AllOf(HasSubstr("aten::pow [[8192,3072]] in Activation"),
                                    HasSubstr("pow, mul, tanh, add"), HasSubstr("gelu_new")));
  EXPECT_THAT(found.actions.at(0), HasSubstr("F.gelu"));
}

}  // namespace
}  // namespace warpsmith
