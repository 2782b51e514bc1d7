// The checker passes a right GEMM, and catches each way of being wrong.

#include <cmath>

#include "support/checks.hpp"
#include "support/devices.hpp"
#include "support/gemm_cases.hpp"
#include "support/host_gemm.hpp"

namespace warpsmith {
namespace {

using enum ElementType;
using test::HostGemm;
using testing::HasSubstr;

class GemmChecks : public test::DeviceTest {
 protected:
  std::string fault_on(Pattern pattern, const Gemm& gemm, Launchable& launchable) {
    Checker checker(device(), gemm);
    checker.load(pattern);
    return checker.check(launchable).fault;
  }

  /// Each pattern must catch it by itself.
  void expect_caught(const Gemm& gemm, Launchable& launchable, const std::string& words) {
    EXPECT_THAT(fault_on(Pattern::exact, gemm, launchable), HasSubstr(words)) << name(gemm.a_type);
    EXPECT_THAT(fault_on(Pattern::random, gemm, launchable), HasSubstr(words)) << name(gemm.a_type);
  }

  /// A right GEMM, followed by a kernel that writes one byte at `offset` from an operand's start.
  std::string fault_of_stray_write(const Gemm& gemm, GemmOperand operand, std::int64_t offset) {
    KernelSource source = embedded_source("portable/dialect.h");
    source.text += "KERNEL poke(GLOBAL u8* data, s64 offset) { data[offset] = 3; }";
    const auto poke = device().build(source)->kernel("poke");
    Checker checker(device(), gemm);
    checker.load(Pattern::random);
    const BufferSet& buffers = checker.sets().front();
    HostGemm right(device(), gemm);
    const Verdict verdict = checker.check_all([&] {
      right.enqueue(buffers);
      device().launch(*poke, {}, {buffers[operand], offset});
    });
    EXPECT_EQ(checker.check(right).fault, "") << "the next contender must not be blamed";
    return verdict.fault;
  }
};

TEST_P(GemmChecks, PassesPlainLoopsInEveryLayout) {
  std::mt19937 random(7);
  for (int i = 0; i < 12; ++i) {
    Gemm gemm =
        test::random_gemm(make_gemm(i % 3 == 0 ? bf16 : f32, 1, 1, 1, (i & 1) != 0, (i & 2) != 0), random);
    gemm.m = std::min<std::int64_t>(gemm.m, 19);
    HostGemm right(device(), gemm);
    const Verdict verdict = test::check_problem(device(), gemm, right);
    EXPECT_EQ(verdict.fault, "") << test::describe(gemm);
    EXPECT_LT(verdict.max_error, gemm.a_type == f32 ? 1e-5 : 4e-3);
  }
}

TEST_P(GemmChecks, CatchesOneWrongElement) {
  for (const ElementType type : {f32, bf16}) {
    const Gemm gemm = make_gemm(type, 40, 24, 300);
    HostGemm faulty(device(), gemm);
    faulty.edit = [](std::int64_t row, std::int64_t column, float& value) {
      if (row == 37 && column == 5) value += 1;
      return true;
    };
    expect_caught(gemm, faulty, "1 of 960 elements wrong");
    expect_caught(gemm, faulty, "D[0][37][5]");
  }
}

TEST_P(GemmChecks, CatchesAnErrorOfOneUnitInTheLastPlace) {
  const Gemm gemm = make_gemm(bf16, 16, 16, 64);
  HostGemm truncating(device(), gemm);
  truncating.edit = [](std::int64_t, std::int64_t, float& value) {
    value = std::bit_cast<float>(std::bit_cast<std::uint32_t>(value) & 0xffff0000);
    return true;
  };
  EXPECT_THAT(fault_on(Pattern::random, gemm, truncating), HasSubstr("elements wrong"));
}

TEST_P(GemmChecks, CatchesAnUnwrittenTileEvenAfterARightRun) {
  const Gemm gemm = make_gemm(bf16, 32, 32, 16);
  Checker checker(device(), gemm);
  checker.load(Pattern::random);
  HostGemm launchable(device(), gemm);
  ASSERT_EQ(checker.check(launchable).fault, "");
  launchable.edit = [](std::int64_t row, std::int64_t column, float&) { return row < 16 || column < 16; };
  EXPECT_THAT(checker.check(launchable).fault,
              testing::AllOf(HasSubstr("256 of 1024"), HasSubstr("never written")));
}

TEST_P(GemmChecks, CatchesANan) {
  const Gemm gemm = make_gemm(f32, 9, 9, 9);
  HostGemm faulty(device(), gemm);
  faulty.edit = [](std::int64_t row, std::int64_t column, float& value) {
    if (row == 8 && column == 8) value = std::nanf("");
    return true;
  };
  expect_caught(gemm, faulty, "D[0][8][8] is nan");
}

TEST_P(GemmChecks, CatchesWritesOutsideTheOutput) {
  Gemm gemm = make_gemm(f32, 5, 7, 3);
  gemm.ldd = 12;
  EXPECT_THAT(fault_of_stray_write(gemm, operand_d, gemm.d().span_bytes()), HasSubstr("past its end"));
  EXPECT_THAT(fault_of_stray_write(gemm, operand_d, gemm.d().span_bytes() + 4000), HasSubstr("past its end"));
  EXPECT_THAT(fault_of_stray_write(gemm, operand_d, -1), HasSubstr("before its start"));
  EXPECT_THAT(fault_of_stray_write(gemm, operand_d, 40), HasSubstr("between its rows"));
  EXPECT_THAT(fault_of_stray_write(gemm, operand_b, 3), HasSubstr("changed an input"));
}

TEST_P(GemmChecks, CatchesADroppedLastStepOfALongSum) {
  for (const ElementType type : {f32, bf16}) {
    const Gemm gemm = make_gemm(type, 8, 8, 4096);
    HostGemm faulty(device(), gemm);
    ASSERT_EQ(test::check_problem(device(), gemm, faulty).fault, "");
    for (const int dropped : {1, 16, 64}) {
      faulty.depth = gemm.k - dropped;
      expect_caught(gemm, faulty, "elements wrong");
    }
  }
}

TEST_P(GemmChecks, CatchesTf32PassedOffAsF32) {
  for (const std::int64_t k : {1, 64, 4096}) {
    HostGemm tf32_gemm(device(), make_gemm(f32, 16, 16, k));
    tf32_gemm.input_mask = 0xffffe000;
    expect_caught(make_gemm(f32, 16, 16, k), tf32_gemm, "elements wrong");
    EXPECT_EQ(test::check_problem(device(), make_gemm(tf32, 16, 16, k), tf32_gemm).fault, "");
  }
  const Gemm very_long = make_gemm(f32, 2, 2, 1 << 20);
  HostGemm tf32_gemm(device(), very_long);
  tf32_gemm.input_mask = 0xffffe000;
  EXPECT_THAT(fault_on(Pattern::exact, very_long, tf32_gemm), HasSubstr("elements wrong"));
}

TEST_P(GemmChecks, CatchesZerosAtAnyDepth) {
  const Gemm gemm = make_gemm(bf16, 4, 4, 1 << 18);
  HostGemm zeros(device(), gemm);
  zeros.depth = 0;
  expect_caught(gemm, zeros, "elements wrong");
}

TEST_P(GemmChecks, JudgesEverySet) {
  const Gemm gemm = make_gemm(f32, 4, 4, 4);
  Checker checker(device(), gemm, 3);
  checker.load(Pattern::random);
  HostGemm right(device(), gemm);
  const auto first_sets = [&](int count) {
    return checker.check_all([&] {
      for (int set = 0; set < count; ++set) right.enqueue(checker.sets()[set]);
    });
  };
  EXPECT_EQ(first_sets(3).fault, "");
  EXPECT_THAT(first_sets(2).fault, HasSubstr("never written"));
}

TEST_P(GemmChecks, RefusesWhatCannotFit) {
  const Gemm gemm = make_gemm(f32, 1 << 20, 1 << 20, 8);
  EXPECT_THAT(test::error_of(ErrorKind::unsupported, [&] { const Checker checker(device(), gemm); }),
              HasSubstr("too large"));
}

ON_CPU(GemmChecks);
ON_GPU(GemmChecks);

}  // namespace
}  // namespace warpsmith
