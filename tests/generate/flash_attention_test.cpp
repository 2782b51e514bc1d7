// Attention on the tensor cores, judged by the checker, and by the portable kernel on data that the checker
// does not use.
#include <cmath>

#include "attention_cases.hpp"
#include "emulator/numbers.hpp"
#include "hopper_kernels.hpp"
#include "support/checks.hpp"
#include "support/sweep.hpp"

namespace warpsmith {
namespace {

using enum ElementType;
using enum Attention::Operand;

/// The elements of each tensor that has any, in the order of memory.
using Values = std::map<std::size_t, std::vector<float>>;

class FlashAttention : public test::HopperKernels {
 protected:
  /// Seeded numbers between -1 and 1 in every input.
  static Values random_inputs(const Attention& attention) {
    std::mt19937 random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp): every run tests the same data.
    Values inputs;
    for (std::size_t place = 0; const TensorSpec& tensor : attention.signature().tensors) {
      if (tensor.role == Role::input) {
        inputs[place].resize(tensor.span_bytes() / size_bytes(tensor.type));
        for (float& value : inputs[place]) value = static_cast<float>(random() % 65) / 32 - 1;
      }
      ++place;
    }
    return inputs;
  }

  Values outputs_of(const Attention& attention, Launchable& kernel, const Values& inputs) {
    const std::vector<TensorSpec> tensors = attention.signature().tensors;
    BufferSet buffers(tensors.size());
    for (std::size_t place = 0; place < tensors.size(); ++place) {
      if (tensors[place].is_used()) buffers[place] = device().allocate(tensors[place].span_bytes());
    }
    for (const auto& [place, values] : inputs) {
      const ElementType type = tensors[place].type;
      std::string bytes;
      for (const float value : values) {
        const std::uint32_t bits =
            type == f32 ? emulator::as_bits(value) : emulator::nearest_code(type, value);
        bytes.append(std::bit_cast<std::array<char, 4>>(bits).data(), size_bytes(type));
      }
      device().write(*buffers[place], 0, bytes.data(), std::ssize(bytes));
    }
    kernel.enqueue(buffers);
    Values outputs;
    for (std::size_t place = 0; place < tensors.size(); ++place) {
      if (tensors[place].role != Role::output) continue;
      const ElementType type = tensors[place].type;
      std::vector<char> bytes(tensors[place].span_bytes());
      device().read(bytes.data(), *buffers[place], 0, std::ssize(bytes));
      for (std::size_t at = 0; at < bytes.size(); at += size_bytes(type)) {
        std::uint32_t bits = 0;
        std::memcpy(&bits, &bytes[at], size_bytes(type));
        outputs[place].push_back(type == f32 ? emulator::as_float(bits) : emulator::value_of(type, bits));
      }
    }
    return outputs;
  }

  Values portable_outputs(const Attention& attention, const Values& inputs) {
    return outputs_of(attention,
                      *bind_plan(plan_problem(attention, device().info(), "tiled_64x16"), device()), inputs);
  }

  /// Within a few roundings of each tensor's largest element.
  static void expect_near(const Values& found, const Values& right, InputType type) {
    for (const auto& [place, values] : right) {
      float largest = 1;
      for (const float value : values)
        largest = std::isinf(value) ? largest : std::max(largest, std::abs(value));
      const float share = type == f32 || place == lse ? 2e-5F : 1.6e-2F;
      EXPECT_THAT(found.at(place), testing::Pointwise(testing::FloatNear(share * largest), values))
          << "tensor " << place;
    }
  }

  std::string fault_of(const Attention& attention, const KernelPlan& plan) {
    try {
      return test::check_problem(device(), attention, *bind(plan)).fault;
    } catch (const Error& error) {
      return error.what();
    }
  }
};

TEST_P(FlashAttention, IsRightInASeededSweep) {
  const bool is_emulated = device().info().is_cpu;
  const auto [part, parts] = test::sweep_part();
  for (int index = part; index < test::sweep_length(is_emulated ? 10 : 125); index += parts) {
    test::AttentionDraws draws(index);
    const Attention variant = draws.variant();
    const std::string config = name(draws.config(variant, test::hopper, index % 4 == 3));
    for (int size = 0; size < (is_emulated ? 1 : 8); ++size) {
      const Attention attention = draws.sized(variant, is_emulated ? 300 : 900);
      EXPECT_EQ(fault_of(attention, plan_of({attention}, config)), "")
          << index << ": " << config << " for " << attention.line();
    }
  }
}

/// A row guesses its shift from its first few keys, so these make every guess wrong.
TEST_P(FlashAttention, FollowsScoresThatRiseFarAboveTheFirst) {
  for (const auto& [type, config] : {std::pair{bf16, "flash_128x32_s2x1_turns"},
                                     {f16, "flash_128x32_s2x1_turns"},
                                     {bf16, "flashmma_64x32_s2x1_r2"}}) {
    const Attention attention{
        .type = type, .queries = 70, .keys = 200, .key_depth = 16, .value_depth = 16, .returns_lse = true};
    Values inputs = random_inputs(attention);
    // The rows' slopes go from falling to rising, and one late key stands far out.
    for (std::size_t query = 0; query < 70; ++query)
      inputs[q][16 * query] = static_cast<float>(query) / 16 - 1;
    for (std::size_t key = 0; key < 200; ++key)
      inputs[k][16 * key] = key == 150 ? 1024 : static_cast<float>(key);
    SCOPED_TRACE(config);
    expect_near(outputs_of(attention, *bind(plan_of({attention}, config)), inputs),
                portable_outputs(attention, inputs), type);
  }
}

/// Libraries mask with the type's lowest number, and pad a batch on the left.
TEST_P(FlashAttention, TakesAMaskOfTheLowestNumber) {
  for (const auto& [type, lowest] :
       {std::pair{bf16, -0x1.fep127F}, {f16, -65504.0F}, {f32, -0x1.fffffep127F}}) {
    Attention attention{.type = type,
                        .queries = 40,
                        .keys = 96,
                        .key_depth = 16,
                        .value_depth = 16,
                        .has_bias = true,
                        .returns_lse = true};
    Values inputs = random_inputs(attention);
    for (std::size_t i = 0; i < inputs[bias].size(); ++i)
      inputs[bias][i] = i % 96 < 2 * (i / 96) ? lowest : 0;
    const Values forward = portable_outputs(attention, inputs);
    expect_near(outputs_of(attention, *bind(plan_of({attention}, "flash_64x32_s2x1")), inputs), forward,
                type);

    attention.is_backward = true;
    inputs.insert(forward.begin(), forward.end());
    inputs[d_o] = inputs[q];
    expect_near(outputs_of(attention, *bind(plan_of({attention}, "flash_64x32_s2x1_and_64x32_s2x1")), inputs),
                portable_outputs(attention, inputs), type);
  }
}

TEST_P(FlashAttention, NeverReadsTheTilesThatASharedMaskHides) {
  Attention attention{.type = bf16,
                      .query_heads = 2,
                      .queries = 70,
                      .keys = 160,
                      .key_depth = 16,
                      .value_depth = 16,
                      .strides = {{bias, {0, 0, 160}}},
                      .has_bias = true};
  attention = canonical(attention);
  const auto is_hidden = [](std::size_t key) { return key < 32 || key >= 96; };
  Values inputs = random_inputs(attention);
  for (std::size_t i = 0; i < inputs[bias].size(); ++i) inputs[bias][i] = is_hidden(i % 160) ? -INFINITY : 0;
  const Values right = portable_outputs(attention, inputs);
  // A weight of zero would not hide these.
  for (std::size_t i = 0; i < inputs[v].size(); ++i) inputs[v][i] = is_hidden(i / 16) ? NAN : inputs[v][i];
  expect_near(outputs_of(attention, *bind(plan_of({attention}, "flash_64x32_s2x1")), inputs), right, bf16);
}

TEST_P(FlashAttention, GivesTheSameGradientsInEveryRun) {
  const bool is_emulated = device().info().is_cpu;
  Attention attention{.type = bf16,
                      .batch = is_emulated ? 1 : 16,
                      .query_heads = 4,
                      .key_heads = 2,
                      .queries = is_emulated ? 70 : 700,
                      .keys = is_emulated ? 70 : 700,
                      .key_depth = 16,
                      .value_depth = 16,
                      .is_causal = true,
                      .returns_lse = true};
  Values inputs = random_inputs(attention);
  inputs.merge(portable_outputs(attention, inputs));
  inputs[d_o] = inputs[q];
  attention.is_backward = true;
  const auto kernel = bind(is_emulated ? plan_of({attention}, "flash_64x32_s2x1_and_64x32_s2x1")
                                       : plan_problem(attention, device().info()));
  const Values first = outputs_of(attention, *kernel, inputs);
  expect_near(first, portable_outputs(attention, inputs), bf16);
  for (int run = 0; run < (is_emulated ? 1 : 10); ++run)
    EXPECT_TRUE(outputs_of(attention, *kernel, inputs) == first);
}

ON_CPU(FlashAttention);
ON_GPU(FlashAttention);

}  // namespace
}  // namespace warpsmith
