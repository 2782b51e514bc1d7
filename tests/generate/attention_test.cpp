// Attention's portable kernel and its checker hold each other to account.
#include <cmath>
#include <random>

#include "device/runtimes.hpp"
#include "generate/generator.hpp"
#include "problem/attention/attention.hpp"
#include "support/checks.hpp"
#include "support/devices.hpp"
#include "support/offline_hopper.hpp"

namespace warpsmith {
namespace {

using enum ElementType;
using testing::HasSubstr;

constexpr const char* portable = "tiled_64x16";

/// One pair of head sizes serves every test, since each has kernels of its own to compile.
Attention sized(ElementType type, std::int64_t queries, std::int64_t keys) {
  return {.type = type, .queries = queries, .keys = keys, .key_depth = 5, .value_depth = 8};
}

class PortableAttention : public test::DeviceTest {
 protected:
  /// With `right` in the kernel's source replaced by `wrong`.
  std::string fault_of(const Attention& attention, std::string_view right = "", std::string_view wrong = "") {
    KernelPlan plan = plan_problem(attention, device().info(), portable);
    plan.source.text.replace(plan.source.text.find(right), right.size(), wrong);
    return test::check_problem(device(), attention, *bind_plan(plan, device())).fault;
  }
};

TEST_P(PortableAttention, GivesTheValuesWorkedOutByHand) {
  Attention attention = sized(f32, 2, 2);
  attention.scale = std::log(3.0F);
  attention.is_causal = attention.returns_lse = true;
  // The second query's scores are 0 and log 3, so its weights are a quarter and three quarters.
  std::map<std::size_t, std::vector<float>> tensors{
      {Attention::q, {9, 9, 9, 9, 9, 0, 0, 2, 0, 0}},
      {Attention::k, {1, 0, 0, 0, 0, 7, 0, 0.5, 0, 0}},
      {Attention::v, {4, 0, 0, 0, 0, 0, 0, 1, 8, 0, 0, 0, 0, 0, 0, -1}},
      {Attention::o, std::vector<float>(16)},
      {Attention::lse, {0, 0}}};
  BufferSet buffers(Attention::d_v + 1);
  for (const auto& [place, values] : tensors) {
    buffers[place] = device().allocate(4 * std::ssize(values));
    device().write(*buffers[place], 0, values.data(), 4 * std::ssize(values));
  }
  const auto kernel = bind_plan(plan_problem(attention, device().info(), portable), device());
  kernel->enqueue(buffers);
  for (auto& [place, values] : tensors)
    device().read(values.data(), *buffers[place], 0, 4 * std::ssize(values));
  const auto near = [](const std::vector<float>& right) {
    return testing::Pointwise(testing::FloatNear(1e-5F), right);
  };
  EXPECT_THAT(tensors[Attention::o], near({4, 0, 0, 0, 0, 0, 0, 1, 7, 0, 0, 0, 0, 0, 0, -0.5}));
  EXPECT_THAT(tensors[Attention::lse], near({9 * std::log(3.0F), std::log(4.0F)}));
}

TEST_P(PortableAttention, IsRightInASeededSweep) {
  std::mt19937 random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp): every run tests the same problems.
  const auto up_to = [&](std::uint32_t most) { return static_cast<std::int64_t>(1 + random() % most); };
  const auto toss = [&] { return up_to(2) == 1; };
  for (int i = 0; i < 120; ++i) {
    Attention attention = sized(std::array{f32, f16, bf16}.at(i % 3), up_to(150), up_to(150));
    attention.batch = up_to(4);
    attention.key_heads = up_to(2);
    attention.query_heads = attention.key_heads * up_to(3);
    attention.heads_inside = toss();
    for (bool& each : attention.by_channel) each = !attention.heads_inside && toss();
    attention.scale = toss() ? 1 : 0.03F;
    attention.window = toss() ? up_to(70) : 0;
    for (bool* each : {&attention.is_causal, &attention.has_bias, &attention.has_lengths,
                       &attention.returns_lse, &attention.is_backward})
      *each = toss();
    EXPECT_EQ(fault_of(canonical(attention)), "") << attention.line();
  }
}

TEST_P(PortableAttention, TheCheckerFindsOneKeyOfThousandsAndEachEdgeOfAMask) {
  Attention attention = sized(bf16, 2, 8192);
  EXPECT_THAT(fault_of(attention, "key >= keys ||", "key >= keys || key == 5000 ||"),
              HasSubstr("integer data"));
  attention = sized(bf16, 300, 300);
  attention.is_causal = attention.has_lengths = true;
  attention.window = 200;
  EXPECT_THAT(fault_of(attention, "back < 0", "back < (key == 290 ? -1 : 0)"), HasSubstr("O[0][0][289]"));
  EXPECT_THAT(fault_of(attention, ">= sizes->window)", "> sizes->window)"), HasSubstr("O["));
  EXPECT_THAT(fault_of(attention, "total == 0 ? 0 : 1 / total", "1.01f / total"), HasSubstr("O["));
  EXPECT_THAT(fault_of(attention, "v, sizes.v, staged, keys", "v, sizes.v, staged, sizes.keys"),
              HasSubstr("non-finite"));
  attention.is_backward = true;
  EXPECT_THAT(fault_of(attention, "(slopes[t] - delta)", "(slopes[t] - 0.95f * delta)"),
              HasSubstr("grad_Q["));
}

TEST_P(PortableAttention, TheCheckerAllowsWeightsInTheInputsTypeAndNoNarrower) {
  const std::string_view exact = "sum += weights[t] *";
  for (const bool is_backward : {false, true}) {
    for (const ElementType type : {f16, f32}) {
      Attention attention = sized(type, 70, 900);
      attention.is_backward = is_backward;
      const std::string fault =
          fault_of(attention, exact, "sum += decode(TYPE_f16, encode(TYPE_f16, weights[t])) *");
      EXPECT_EQ(fault.empty(), type == f16) << fault;
    }
  }
}

ON_CPU(PortableAttention);
ON_GPU(PortableAttention);

TEST(AttentionCompile, TheKernelsAndTheReferenceBuildForCuda) {
  const std::optional<Target> target = test::offline_hopper();
  if (!target) return;
  Attention attention = sized(bf16, 100, 100);
  std::vector<KernelSource> sources = checker_sources(target->device, attention);
  for (const bool is_backward : {false, true}) {
    attention.is_backward = is_backward;
    sources.push_back(plan_problem(attention, target->device, portable).source);
  }
  for (const KernelSource& source : sources)
    EXPECT_NO_THROW(compile_cached(*target->compiler, source)) << source.name;
}

}  // namespace
}  // namespace warpsmith
