// The checker tells a GEMM's type from cheaper arithmetic at any K, and follows infinities and NaNs.

#include <algorithm>

#include "device/vendor_call.hpp"
#include "narrow_arithmetic.hpp"
#include "support/checks.hpp"
#include "support/devices.hpp"
#include "support/gemm_cases.hpp"
#include "support/host_gemm.hpp"

namespace warpsmith {
namespace {

using enum ElementType;
using test::HostGemm, test::in_two_pieces, test::rounded, test::truncated;
using testing::HasSubstr;

/// Adds one product to a sum, which is then rounded to f32.
struct Scheme {
  std::string_view name;
  double (*step)(double sum, double a, double b);
};

/// The products of three bf16 pieces of each factor, where the pieces' places add up to `order` at most.
double bf16_products(double a, double b, int order) {
  const auto pieces = [](double value) {
    const double high = rounded(value, 8);
    const double both = in_two_pieces(value, 8);
    return std::array{high, both - high, value - both};
  };
  const std::array left = pieces(a);
  const std::array right = pieces(b);
  double total = 0;
  for (int i = 0; i <= order; ++i) {
    for (int j = 0; i + j <= order; ++j) total += left.at(i) * right.at(j);
  }
  return total;
}

/// Stands for a library, which may declare that it rounds its parts.
class Library final : public VendorCall {
 public:
  Library(Launchable& inner, int parts) : inner_(inner), parts_(parts) {}
  void enqueue(const BufferSet& buffers) override { inner_.enqueue(buffers); }
  int rounded_parts() const override { return parts_; }

 private:
  Launchable& inner_;
  int parts_;
};

class CheckerArithmetic : public test::DeviceTest {
 protected:
  /// Expects `fault` of each scheme on the precise pattern, for short and long sums, wide and tall.
  void expect_faults(InputType type, const std::vector<Scheme>& schemes,
                     const testing::Matcher<std::string>& fault, std::int64_t least_k = 1) {
    for (const auto& [m, n, k] : {std::array{12, 16, 1}, {16, 12, 64}, {3, 16, 4096}, {16, 1, 20000}}) {
      if (k < least_k) continue;
      const Gemm gemm = make_gemm(type, m, n, k);
      Checker checker(device(), gemm);
      ASSERT_THAT(checker.patterns(), testing::Contains(Pattern::precise));
      checker.load(Pattern::precise);
      for (const Scheme& scheme : schemes) {
        HostGemm host(device(), gemm);
        host.step = [&](float sum, float a, float b) { return static_cast<float>(scheme.step(sum, a, b)); };
        EXPECT_THAT(checker.check(host).fault, fault) << scheme.name << " on " << test::describe(gemm);
      }
    }
  }

  std::string fault_of(const Gemm& gemm, Launchable& launchable) {
    return test::check_problem(device(), gemm, launchable).fault;
  }

  const testing::Matcher<std::string> caught = HasSubstr("wrong on full-precision data");
};

TEST_P(CheckerArithmetic, NarrowerProductsAreNotF32) {
  expect_faults(f32,
                {{"bf16x2", [](double sum, double a,
                               double b) { return sum + in_two_pieces(a, 8) * in_two_pieces(b, 8); }},
                 {"bf16x3", [](double sum, double a, double b) { return sum + bf16_products(a, b, 1); }},
                 {"tf32x2", [](double sum, double a,
                               double b) { return sum + in_two_pieces(a, 11) * in_two_pieces(b, 11); }},
                 {"19-bit products", [](double sum, double a, double b) { return sum + rounded(a * b, 19); }},
                 {"23-bit sums", [](double sum, double a, double b) { return rounded(sum + a * b, 23); }}},
                caught);
}

TEST_P(CheckerArithmetic, OneNarrowerInputIsNotF32) {
  expect_faults(f32,
                {{"19 bits of A", [](double sum, double a, double b) { return sum + rounded(a, 19) * b; }},
                 {"19 bits of B", [](double sum, double a, double b) { return sum + a * rounded(b, 19); }}},
                caught, 64);
}

TEST_P(CheckerArithmetic, TruncatedSumsAreNotF32) {
  expect_faults(f32,
                {{"truncation", [](double sum, double a, double b) { return truncated(sum + a * b, 24); }}},
                caught, 64);
}

TEST_P(CheckerArithmetic, EveryWayToAllOfF32sBitsPasses) {
  expect_faults(f32,
                {{"fused", [](double sum, double a, double b) { return sum + a * b; }},
                 {"not fused", [](double sum, double a, double b) { return sum + rounded(a * b, 24); }},
                 {"bf16x6", [](double sum, double a, double b) { return sum + bf16_products(a, b, 2); }}},
                "");
}

TEST_P(CheckerArithmetic, SixteenBitsAreNotTf32) {
  expect_faults(
      tf32,
      {{"bf16 inputs", [](double sum, double a, double b) { return sum + rounded(a, 8) * rounded(b, 8); }},
       {"f16's bits in sums", [](double sum, double a, double b) { return rounded(sum + a * b, 11); }}},
      caught);
  expect_faults(tf32,
                {{"f16's range", [](double sum, double a,
                                    double b) { return sum + std::min(a, 65504.0) * std::min(b, 65504.0); }}},
                caught, 64);
}

TEST_P(CheckerArithmetic, TensorCoresPassAsTf32) {
  expect_faults(
      tf32,
      {{"rounded inputs",
        [](double sum, double a, double b) { return truncated(sum + rounded(a, 11) * rounded(b, 11), 24); }},
       {"truncated inputs",
        [](double sum, double a, double b) {
          return truncated(sum + truncated(a, 11) * truncated(b, 11), 24);
        }}},
      "");
}

TEST_P(CheckerArithmetic, OnlyTheTypesThatNeedAPatternGetIt) {
  using testing::ElementsAre;
  const auto patterns = [](InputType type) {
    return reference_models()(make_gemm(type, 8, 8, 8))->untimed_patterns();
  };
  EXPECT_THAT(patterns(tf32), ElementsAre(Pattern::exact, Pattern::precise, Pattern::non_finite));
  EXPECT_THAT(patterns(f16), ElementsAre(Pattern::exact, Pattern::non_finite));
  EXPECT_THAT(patterns(i8), ElementsAre(Pattern::exact));
}

TEST_P(CheckerArithmetic, OnlyALibraryMaySpreadANan) {
  const Gemm gemm = make_gemm(bf16, 20, 20, 32);
  HostGemm spreading(device(), gemm);
  // As if each sum also read the one before it, and multiplied that by zero.
  spreading.edit = [before = 0.0F](std::int64_t, std::int64_t, float& value) mutable {
    value += 0 * std::exchange(before, value);
    return true;
  };
  EXPECT_THAT(fault_of(gemm, spreading), HasSubstr("wrong on partly non-finite data"));
  Library library(spreading, 0);
  EXPECT_EQ(fault_of(gemm, library), "");
}

TEST_P(CheckerArithmetic, AnInfinityOrANanMustNotVanish) {
  const Gemm gemm = make_gemm(f32, 20, 20, 32);
  HostGemm hiding(device(), gemm);
  hiding.edit = [](std::int64_t, std::int64_t, float& value) {
    if (!std::isfinite(value)) value = 0;
    return true;
  };
  EXPECT_THAT(fault_of(gemm, hiding), HasSubstr("wrong on partly non-finite data"));
}

TEST_P(CheckerArithmetic, ALibraryMayRoundThePartsThatItDeclares) {
  constexpr int parts = 8;
  for (const double alpha : {1.0, 0.3}) {
    Gemm gemm = make_gemm(bf16, 16, 16, 1024);
    gemm.epilogue.alpha = alpha;
    HostGemm split(device(), gemm);
    split.step = [&gemm, done = 0](float sum, float a, float b) mutable {
      sum += a * b;
      return ++done % (gemm.k / parts) == 0 ? static_cast<float>(rounded(sum, 8)) : sum;
    };
    Library silent(split, 0);
    Library declared(split, parts);
    EXPECT_THAT(fault_of(gemm, split), HasSubstr("wrong on random data"));
    EXPECT_THAT(fault_of(gemm, silent), HasSubstr("wrong on random data"));
    EXPECT_EQ(fault_of(gemm, declared), "");
    split.depth = gemm.k - 1;
    EXPECT_THAT(fault_of(gemm, declared), HasSubstr("wrong on integer data"));
  }
}

ON_CPU(CheckerArithmetic);
ON_GPU(CheckerArithmetic);

}  // namespace
}  // namespace warpsmith
