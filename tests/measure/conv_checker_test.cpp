// The reference convolution follows the definition, and its checker catches each way of being wrong.
#include "measure/check/checker.hpp"

#include <algorithm>
#include <bit>
#include <numeric>

#include "measure/conv/conv_reference.hpp"
#include "narrow_arithmetic.hpp"
#include "problem/conv/conv_operands.hpp"
#include "support/conv_cases.hpp"
#include "support/devices.hpp"
#include "support/kinds.hpp"

namespace warpsmith {
namespace {

using testing::HasSubstr;
using Values = std::vector<double>;

std::int64_t offset(ConvLayout layout, std::array<std::int64_t, 4> size, std::array<std::int64_t, 4> at) {
  const auto order = layout == ConvLayout::nchw   ? std::array{0, 1, 2, 3}
                     : layout == ConvLayout::nhwc ? std::array{0, 2, 3, 1}
                                                  : std::array{1, 2, 3, 0};
  std::int64_t sum = 0;
  for (const int axis : order) sum = sum * size.at(axis) + at.at(axis);
  return sum;
}

/// The forward pass from its definition. A transposed one scatters each input over a window of the output.
Values host_forward(const Conv& conv, const Values& x, const Values& w) {
  const std::array in{conv.n, conv.c, conv.h.input, conv.w.input};
  const std::array out{conv.n, conv.k, conv.output(conv.h), conv.output(conv.w)};
  const auto& [small, large] = conv.transposed ? std::tie(in, out) : std::tie(out, in);
  const std::array filter{small[1], large[1] / conv.groups, conv.h.filter, conv.w.filter};
  const auto digits = [](std::int64_t index, std::array<std::int64_t, 4> size) {
    for (int axis = 3; axis >= 0; --axis) index /= std::exchange(size.at(axis), index % size.at(axis));
    return size;
  };
  Values y(conv.output_elements());
  for (std::int64_t tap = 0; tap < std::ssize(w); ++tap) {
    const auto [k, c, r, s] = digits(tap, filter);
    const double weight = w[offset(conv.filter_layout, filter, {k, c, r, s})];
    for (std::int64_t pixel = 0; pixel < small[0] * small[2] * small[3]; ++pixel) {
      const auto [n, unused, p, q] = digits(pixel, {small[0], 1, small[2], small[3]});
      const std::array near{n, k, p, q};
      const std::array far{n, k / (small[1] / conv.groups) * filter[1] + c,
                           p * conv.h.stride - conv.h.pad + r * conv.h.dilation,
                           q * conv.w.stride - conv.w.pad + s * conv.w.dilation};
      if (far[2] < 0 || far[2] >= large[2] || far[3] < 0 || far[3] >= large[3]) continue;
      y[offset(conv.out_layout, out, conv.transposed ? far : near)] +=
          weight * x[offset(conv.in_layout, in, conv.transposed ? near : far)];
    }
  }
  return y;
}

class ConvReference : public test::DeviceTest {
 protected:
  std::shared_ptr<Buffer> upload(const Values& values) {
    const std::vector<float> floats(values.begin(), values.end());
    auto buffer = device().allocate(4 * std::ssize(floats));
    device().write(*buffer, 0, floats.data(), buffer->size_bytes());
    return buffer;
  }

  template <typename Number>
  Values download(const Buffer& buffer, std::int64_t count) {
    std::vector<Number> numbers(count);
    device().read(numbers.data(), buffer, 0, count * std::int64_t{sizeof(Number)});
    return {numbers.begin(), numbers.end()};
  }

  Values reference(Conv conv, Direction direction, const Values& a, const Values& b) {
    conv.direction = direction;
    return download<double>(*conv_reference(device(), conv, {upload(a), upload(b)}),
                            conv_operands(conv).d.elements());
  }

  Values integers(std::int64_t count) {
    Values values(count);
    for (double& value : values) value = static_cast<double>(random() % 19) - 9;
    return values;
  }

  /// The fault of an f32 result that is right but for what `spoil` does to its inputs and then its output.
  std::string fault_after(std::string_view line, Pattern pattern, Method method,
                          const std::function<void(Values& a, Values& b)>& spoil_inputs,
                          const std::function<void(Values& d)>& spoil_output = {}) {
    const Conv conv = test::as<Conv>(parse_problem(line));
    Checker checker(device(), conv);
    checker.load(pattern);
    const BufferSet& buffers = checker.sets().front();
    Values a = download<float>(*buffers[operand_a], conv_operands(conv).a.elements());
    Values b = download<float>(*buffers[operand_b], conv_operands(conv).b.elements());
    if (spoil_inputs) spoil_inputs(a, b);
    Values d = reference(conv, conv.direction, a, b);
    if (spoil_output) spoil_output(d);
    const auto result = upload(d);
    return checker.check_all([&] { device().copy(*buffers[operand_d], *result); }, {method}).fault;
  }

  std::mt19937 random{1};
};

TEST_P(ConvReference, FollowsTheDefinitionForward) {
  for (int i = 0; i < 24; ++i) {
    Conv conv = test::random_conv(ElementType::f32, random);
    while (i % 3 == 0 && !conv.transposed) conv = test::random_conv(ElementType::f32, random);
    const Values x = integers(conv.input_elements());
    const Values w = integers(conv.filter_elements());
    EXPECT_TRUE(reference(conv, Direction::fwd, x, w) == host_forward(conv, x, w)) << conv.line();
  }
}

TEST_P(ConvReference, TheBackwardPassesAreTheForwardOnesAdjoints) {
  const auto dot = [](const Values& left, const Values& right) {
    return std::inner_product(left.begin(), left.end(), right.begin(), 0.0);
  };
  for (int i = 0; i < 100; ++i) {
    const Conv conv = test::random_conv(ElementType::f32, random);
    const Values x = integers(conv.input_elements());
    const Values w = integers(conv.filter_elements());
    const Values dy = integers(conv.output_elements());
    const double expected = dot(reference(conv, Direction::fwd, x, w), dy);
    EXPECT_EQ(dot(reference(conv, Direction::bwd, dy, w), x), expected) << conv.line();
    const Values dw =
        conv.transposed ? reference(conv, Direction::wrw, x, dy) : reference(conv, Direction::wrw, dy, x);
    EXPECT_EQ(dot(dw, w), expected) << conv.line();
  }
}

constexpr std::string_view layer = "conv -F 1 -n 2 -c 32 -k 8 -H 9 -W 9 -y 3 -x 3 -p 1 -q 1";
constexpr std::string_view long_sum = "conv -F 4 -n 16 -c 2 -k 2 -H 112 -W 112 -y 3 -x 3 -p 1 -q 1";

TEST_P(ConvReference, TheCheckerNamesOneWrongElement) {
  for (const Pattern pattern : {Pattern::exact, Pattern::random}) {
    EXPECT_EQ(fault_after(layer, pattern, Method::direct, {}), "");
    EXPECT_THAT(
        fault_after(layer, pattern, Method::direct, {}, [](Values& y) { y[9 * 81 + 2 * 9 + 3] += 1; }),
        testing::AllOf(HasSubstr("1 of 1296 elements"), HasSubstr("y[1][1][2][3]")));
  }
}

TEST_P(ConvReference, TheCheckerCatchesTheLastPixelDroppedFromALongSum) {
  EXPECT_EQ(fault_after(long_sum, Pattern::exact, Method::direct, {}), "");
  EXPECT_THAT(
      fault_after(long_sum, Pattern::exact, Method::direct, [](Values& dy, Values&) { dy.back() = 0; }),
      HasSubstr("dw["));
}

TEST_P(ConvReference, ALongSumOfTheExactPatternFitsF32InAnyOrder) {
  const auto magnitudes = [](Values& a, Values& b) {
    for (Values* values : {&a, &b}) {
      for (double& value : *values) value = std::abs(value);
    }
  };
  fault_after(long_sum, Pattern::exact, Method::direct, magnitudes, [](const Values& sums) {
    EXPECT_GT(std::ranges::min(sums), 0);
    EXPECT_LT(std::ranges::max(sums), 0x1p24);
  });
}

TEST_P(ConvReference, TransformsGetRoomButNotEnoughForTf32) {
  const auto nudge = [](Values& y) { y[0] += 1; };
  EXPECT_NE(fault_after(layer, Pattern::exact, Method::direct, {}, nudge), "");
  EXPECT_EQ(fault_after(layer, Pattern::exact, Method::transformed, {}, nudge), "");
  const auto to_tf32 = [](Values& a, Values& b) {
    for (Values* values : {&a, &b}) {
      for (double& value : *values)
        value = std::bit_cast<float>((std::bit_cast<std::uint32_t>(static_cast<float>(value)) + 0x1000) &
                                     ~0x1fffU);
    }
  };
  EXPECT_NE(fault_after(layer, Pattern::exact, Method::direct, to_tf32), "");
  EXPECT_NE(fault_after(layer, Pattern::random, Method::transformed, to_tf32), "");
}

TEST_P(ConvReference, TheCheckerCatchesNarrowerArithmeticInEveryDirection) {
  const auto narrowed = [](double (*narrow)(double, int), int bits) {
    return [=](auto&... tensors) {
      for (Values* values : {&tensors...}) {
        for (double& value : *values) value = narrow(value, bits);
      }
    };
  };
  const auto caught = HasSubstr("wrong on full-precision data");
  for (const char* shape :
       {"-F 1 -c 4 -k 16 -y 1 -x 1", "-F 1 -c 600 -k 16 -y 3 -x 3 -p 1 -q 1",
        "-F 2 -c 16 -k 300 -g 2 -y 3 -x 3 -u 2 -v 2", "-F 4 -c 4 -k 16 -y 3 -x 3 -p 1 -q 1"}) {
    SCOPED_TRACE(shape);
    const std::string strict = fmt::format("conv -n 3 -H 7 -W 7 {}", shape);
    const std::string tf32 = fmt::format("convtf32 -n 3 -H 7 -W 7 {}", shape);
    const auto fault = [&](const std::string& line, const auto&... spoilers) {
      return fault_after(line, Pattern::precise, Method::direct, spoilers...);
    };
    EXPECT_EQ(fault(strict, nullptr), "");
    EXPECT_THAT(fault(strict, narrowed(test::in_two_pieces, 8)), caught);
    EXPECT_THAT(fault(strict, narrowed(test::in_two_pieces, 11)), caught);
    EXPECT_THAT(fault(strict, nullptr, narrowed(test::rounded, 19)), caught);
    EXPECT_EQ(fault(tf32, narrowed(test::truncated, 11)), "");
    EXPECT_THAT(fault(tf32, narrowed(test::rounded, 8)), caught);
    EXPECT_THAT(fault(tf32, nullptr, narrowed(test::rounded, 11)), caught);
  }
}

TEST_P(ConvReference, TheCheckerCatchesANanThatSpreadsInEveryDirection) {
  // As if each sum also read the next one's window, and multiplied that by zero.
  const auto spread = [](Values& d) {
    for (std::size_t i = 1; i < d.size(); ++i) d[i - 1] += 0 * d[i];
  };
  for (const char* direction : {"1", "2", "4"}) {
    const std::string line =
        fmt::format("conv -F {} -n 2 -c 1 -k 1 -H 16 -W 16 -y 3 -x 3 -p 1 -q 1", direction);
    EXPECT_EQ(fault_after(line, Pattern::non_finite, Method::direct, {}), "") << line;
    EXPECT_THAT(fault_after(line, Pattern::non_finite, Method::direct, {}, spread),
                HasSubstr("wrong on partly non-finite data"))
        << line;
  }
}

TEST_P(ConvReference, ANonFiniteWeightMayOrMayNotMeetThePadding) {
  // The last column of the second filter is not finite. In y's last column it lies in the padding.
  const auto set = [](std::int64_t filter, double value) {
    return [=](Values& y) {
      for (std::int64_t row = 0; row < 9; ++row) y[filter * 81 + row * 9 + 8] = value;
    };
  };
  const auto fault = [&](const std::function<void(Values&)>& spoil) {
    return fault_after(layer, Pattern::non_finite, Method::direct, {}, spoil);
  };
  EXPECT_EQ(fault({}), "");
  EXPECT_EQ(fault(set(1, std::nan(""))), "");
  EXPECT_THAT(fault(set(1, 0.5)), HasSubstr("y[0][1]"));
  EXPECT_THAT(fault(set(0, std::nan(""))), HasSubstr("y[0][0]"));
}

ON_CPU(ConvReference);
ON_GPU(ConvReference);

}  // namespace
}  // namespace warpsmith
