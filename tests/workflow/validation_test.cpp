// What a variant must do to pass, on reproducers whose memory is chosen to hide its faults.
#include "workflow/validating.hpp"

namespace warpsmith::test {
namespace {

using testing::HasSubstr;
using testing::Not;

TEST_F(Validating, AnOutputThatAlreadyHeldTheAnswerHidesNothing) {
  capture("out[i] = 2 * in[i];", {floats(1), floats(2)}, floats(2));
  const Validation right = run("out[i] = in[i] + in[i];").validation;
  EXPECT_TRUE(right.passed && right.bit_exact && right.conclusive);
  const BufferRules lax{.tolerances = {"1e30"}};
  EXPECT_THAT(verdict(";", lax), HasSubstr("fail: argument 1 (out): 256 f32 elements never written"));
  EXPECT_THAT(verdict("if (i < 255) out[i] = 2 * in[i];", lax),
              HasSubstr("1 f32 element never written; the worst is [255]"));
  EXPECT_THAT(verdict("out[i] = 2 * in[i]; if (i == 9) in[i] = 10.000001f;", lax),
              HasSubstr("fail: argument 0 (in): 1 f32 element changed"));
}

TEST_F(Validating, AnIntegerThatIsOffByOneIsNotTakenForPoison) {
  out_type = "int";
  const std::string zeros(count * sizeof(int), 0);
  capture("out[i] = 0;", {floats(1), zeros}, zeros);
  const BufferRules within_one{.tolerances = {"out=1"}};
  EXPECT_THAT(verdict("out[i] = -(i & 1);", within_one), HasSubstr("pass: argument 1 (out): 128 i32"));
  EXPECT_THAT(verdict("if (i > 0) out[i] = 0;", within_one), HasSubstr("1 i32 element never written"));
}

TEST_F(Validating, ACarryInABufferOfUnknownTypeIsNotTakenForPoison) {
  out_type = "void";
  const std::string store = "((global uint*)out)[i] = as_uint(in[i])";
  capture(store + ";", {floats(1), floats(0)}, floats(1));
  EXPECT_THAT(verdict(store + " - (i == 0 ? 1 : -1);"),
              testing::AllOf(HasSubstr("258 bytes different"), HasSubstr("give --dtype")));
  EXPECT_THAT(verdict("if (i > 0) " + store + ";"), HasSubstr("4 bytes never written"));
}

TEST_F(Validating, WhatTheOriginalSkipsMustStay) {
  capture("if (i < 200) out[i] = in[i];", {floats(1), floats(3)},
          floats(1).substr(0, 800) + floats(3).substr(800));
  EXPECT_THAT(verdict("out[i] = in[i];", {.tolerances = {"1e30"}}),
              HasSubstr("56 f32 elements changed that the original does not write"));
}

TEST_F(Validating, TolerancesApplyPerBufferAndTheWorstIsNamed) {
  capture("out[i] = 2 * in[i];", {floats(1), floats(0)}, floats(2));
  EXPECT_THAT(verdict("out[i] = 2.000001f * in[i];"), HasSubstr("pass: argument 1 (out)"));
  const std::string off = "out[i] = 2 * in[i] + (i == 77 ? 0.5f : i == 5 ? 0.25f : 0);";
  EXPECT_THAT(verdict(off), testing::AllOf(HasSubstr("fail: argument 1 (out): 2 f32"),
                                           HasSubstr("[77]: 156.5, where the program has 156")));
  EXPECT_THAT(verdict(off, {.tolerances = {"in=1"}}), HasSubstr("fail"));
  const Validation allowed = run(off, {.tolerances = {"out=0.5"}}).validation;
  EXPECT_TRUE(allowed.passed);
  EXPECT_EQ(allowed.max_error, 0.5);
  EXPECT_THAT(verdict("out[i] = i == 3 ? NAN : 2 * in[i];", {.tolerances = {"1e30"}}), HasSubstr("[3]: nan"));
}

TEST_F(Validating, AMaskDoesNotWidenTheTolerance) {
  capture("out[i] = i < 200 ? -1e9f : in[i];", {floats(1), floats(0)},
          floats(0, -1e9F).substr(0, 800) + floats(1).substr(800));
  EXPECT_THAT(verdict("out[i] = i < 200 ? -1e9f : in[i] + 1;"),
              HasSubstr("fail: argument 1 (out): 56 f32 elements off"));
}

TEST_F(Validating, AWriteBesideABufferFails) {
  capture("out[i] = in[i];", {floats(1), floats(0)}, floats(1));
  EXPECT_THAT(verdict("out[i] = in[i]; out[256] = in[256];"),
              HasSubstr("fail: argument 1 (out): written past the end"));
  EXPECT_THAT(verdict("out[i] = in[i]; in[-1] = 0;"),
              HasSubstr("fail: argument 0 (in): written before the start"));
}

TEST_F(Validating, BeingRightOnlyOverPoisonFails) {
  capture("out[i] = in[i];", {floats(1), floats(0, 7)}, floats(1));
  EXPECT_THAT(verdict("out[i] = fmax(out[i], in[i]);"),
              HasSubstr("fail: argument 1 (out): 6 f32 elements off"));
}

TEST_F(Validating, ADroppedAccumulationOverZerosFails) {
  capture("out[i] += in[i];", {floats(1), floats(0)}, floats(1));
  EXPECT_THAT(verdict("out[i] = in[i];"), HasSubstr("fail: argument 1 (out): on fresh data"));
  EXPECT_THAT(verdict("out[i] = in[i];", {.kept = {"out"}}),
              HasSubstr("fail: inconclusive: argument 1 (out) is read by the original and not"));
  EXPECT_THAT(verdict("out[i] = in[i] + out[i];"), HasSubstr("pass"));
}

TEST_F(Validating, TheTwoZerosAreAlike) {
  capture("out[i] = out[i] > 0 ? out[i] : 0;", {floats(1), floats(-0.0F, -0.0F)}, floats(0));
  EXPECT_THAT(verdict("if (out[i] < 0) out[i] = 0;"), HasSubstr("pass"));
}

TEST_F(Validating, AnUnknownTypeIsNeverGuessed) {
  out_type = "char";
  capture("((global ushort*)out)[i] = 0x4000;", {floats(1), std::string(std::size_t{2} * count, 0)},
          bytes_of(std::vector<std::uint16_t>(count, 0x4000)));
  const std::string one_place_off = "((global ushort*)out)[i] = 0x4001;";
  EXPECT_THAT(verdict(one_place_off, {.tolerances = {"1e30"}}),
              testing::AllOf(HasSubstr("fail"), HasSubstr("--dtype 1=TYPE")));
  const Validation as_bf16 = run(one_place_off, {.types = {"bf16"}}).validation;
  EXPECT_TRUE(as_bf16.passed);
  EXPECT_EQ(as_bf16.max_error, 0.015625);
}

TEST_F(Validating, AnUpdateInPlaceCannotBeSkippedHoweverSmall) {
  capture("out[i] += 0.25f;", {floats(1), floats(0, 1e6F)}, floats(0, 1e6F + 0.25F));
  EXPECT_THAT(verdict("out[i] -= -0.25f;"),
              testing::AllOf(HasSubstr("pass"), Not(HasSubstr("inconclusive"))));
  EXPECT_THAT(verdict(";"), HasSubstr("fail: argument 1 (out): 256 f32 elements left unchanged"));
  EXPECT_THAT(verdict("out[i] -= 0.25f;"),
              HasSubstr("fail: argument 1 (out): the errors are 2 times as large"));
  EXPECT_THAT(verdict("if (i < 240) out[i] += 0.25f;"),
              HasSubstr("fail: argument 1 (out): 16 f32 elements left unchanged"));
  EXPECT_THAT(verdict("if (i < 255) out[i] += 0.25f;"),
              HasSubstr("fail: argument 1 (out): 1 f32 element left unchanged"));
}

TEST_F(Validating, AnUpdateThatChangesNothingIsInconclusiveButMustBeMade) {
  capture("out[i] = fmax(out[i], 0);", {floats(1), floats(1)}, floats(1));
  const std::string rewrite = "if (out[i] < 0) out[i] = 0;";
  const Replay refused = run(rewrite, {}, TimingSettings{});
  EXPECT_FALSE(refused.validation.passed || refused.validation.conclusive);
  EXPECT_THAT(refused.results.results.at(0).reason, HasSubstr("inconclusive: the original changes nothing"));
  EXPECT_TRUE(refused.results.results.at(0).samples_ns.empty());
  accepts_inconclusive = true;
  EXPECT_THAT(verdict(rewrite), HasSubstr("pass: inconclusive"));
  EXPECT_THAT(verdict(";"), HasSubstr("fail: argument 1 (out): never written"));
}

TEST_F(Validating, PoisonThatMakesTheOriginalFaultCostsOnlyThatProbe) {
  in_type = "long";
  accepts_inconclusive = true;
  capture("if (in[i] != 0) out[(ulong)in[i] >> 20] = 0; out[i] = 5;",
          {std::string(std::size_t{8} * count, 0), floats(0, 5)}, floats(0, 5));
  EXPECT_THAT(
      verdict("out[i] = 5;"),
      testing::AllOf(HasSubstr("pass"), HasSubstr("could not be run with poison in argument 0 (in)")));
  EXPECT_THAT(verdict(";"), HasSubstr("never written"));
}

TEST_F(Validating, AVariantThatFaultsOrHangsFailsAndGetsNoTime) {
  capture("out[i] = in[i];", {floats(1), floats(0)}, floats(1));
  const Replay faulted = run("out[1L << 44] = 0;", {}, TimingSettings{});
  EXPECT_THAT(faulted.validation.details.at(0), HasSubstr("the variant did not run to its end"));
  EXPECT_EQ(faulted.results.results.at(0).status, Status::wrong);
  EXPECT_TRUE(faulted.results.results.at(0).samples_ns.empty());
  timeout_s = 6;
  EXPECT_THAT(verdict("while (*(volatile global float*)in > 0) {}"), HasSubstr("did not finish in 6 s"));
}

TEST_F(Validating, AReplayThatAgreesWithItselfMustBeBitExact) {
  capture("out[i] = 2 * in[i];", {floats(1), floats(0)}, floats(2.0000002F));
  EXPECT_THAT(verdict("", {.tolerances = {"1"}}), HasSubstr("fail: argument 1 (out)"));
  EXPECT_THAT(verdict("out[i] = in[i] + in[i];"), HasSubstr("fail: the original itself does not replay"));
}

TEST_F(Validating, EveryTimedLaunchStartsFromTheCapturedMemory) {
  // It faults if it ever sees its own result.
  const std::string once = "if (out[i] != 0) out[1L << 44] = 0; out[i] = 1;";
  capture(once, {floats(1), floats(0)}, floats(0, 1));
  const Replay timed = run(once, {}, TimingSettings{.stop = {.samples = 7}, .retries = 0});
  ASSERT_EQ(timed.results.results.size(), 2);
  for (const Result& result : timed.results.results) EXPECT_EQ(result.samples_ns.size(), 7);
}

TEST_F(Validating, AnotherArchitectureIsRefusedByName) {
  capture("out[i] = in[i];", {floats(1), floats(0)}, floats(1), "gfx1");
  EXPECT_THAT(error_of(ErrorKind::missing, [&] { run(""); }),
              testing::AllOf(HasSubstr("(gfx1)"), HasSubstr("extract it again")));
}

TEST(VariantShape, ANewBlockKeepsTheThreads) {
  const LaunchShape captured{.grid = {10, 1, 1}, .block = {256, 1, 1}, .dimensions = 1};
  EXPECT_EQ(variant_shape(captured, {.block = Dim3{100, 1, 1}}).grid, (Dim3{26, 1, 1}));
  EXPECT_EQ(variant_shape(captured, {.grid = Dim3{5, 2, 1}}).dimensions, 2);
  EXPECT_EQ(variant_shape(captured, {}), captured);
}

}  // namespace
}  // namespace warpsmith::test
