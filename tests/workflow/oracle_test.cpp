// Faults that the captured launch hides, and correct variants that round otherwise than the original.
#include <cmath>

#include "workflow/validating.hpp"

namespace warpsmith::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::StartsWith;

/// Values from -`scale` to `scale`, in no order.
std::string mixed(float scale, float shift = 0) {
  std::vector<float> values(count);
  for (int i = 0; i < count; ++i) values[i] = shift + scale * static_cast<float>(std::sin(1.0 + i * i));
  return bytes_of(values);
}

class JudgedByOracle : public Validating {
 protected:
  /// Takes the program's result from a replay.
  void capture_run(const std::string& body, const std::string& in, const std::string& out = floats(0)) {
    capture(body, {in, out}, std::string(out.size(), 1));
    const Path dump = scratch_folder();
    replay({.settings = {.worker_command = {executable_path().parent_path() / "warpsmith", "replay-worker"},
                         .folder = folder,
                         .dump_folder = dump}},
           {});
    capture(body, {in, out}, read_file(dump / "buffer-1.bin"));
  }
};

TEST_F(JudgedByOracle, ACaptureOfZerosProvesAsMuchAsAnyOther) {
  capture_run("out[i] = in[i] * in[i ^ 1];", floats(0));
  EXPECT_THAT(verdict("out[i] = 0;"), StartsWith("fail: argument 1 (out): on fresh data"));
  EXPECT_THAT(verdict("out[i] = in[i ^ 1] * in[i];"),
              AllOf(StartsWith("pass"), HasSubstr("4 sets of fresh data")));
}

TEST_F(JudgedByOracle, IntegerZerosProveNothing) {
  in_type = "int";
  capture_run("out[i] = 3 * in[i];", floats(0));
  EXPECT_THAT(verdict("out[i] = 2 * in[i];"),
              StartsWith("fail: inconclusive: argument 0 (in) holds only zeros"));
}

TEST_F(JudgedByOracle, FreshDataStaysInTheCapturedDomain) {
  capture_run("out[i] = fabs(in[i]);", mixed(1, 2));
  EXPECT_THAT(verdict("out[i] = in[i];"), StartsWith("pass"));
}

TEST_F(JudgedByOracle, AMaximumThatStartsFromZeroFailsAtTheLowEnd) {
  const auto maximum = [](const char* start) {
    return fmt::format("float m = {}; for (int j = 0; j < 64; ++j) m = fmax(m, in[i ^ j]); out[i] = m;",
                       start);
  };
  capture_run(maximum("-INFINITY"), mixed(1));
  EXPECT_THAT(verdict(maximum("0")), AllOf(StartsWith("fail"), HasSubstr("the low end")));
}

TEST_F(JudgedByOracle, SmallOutputsHaveSmallTolerances) {
  capture_run("out[i] = in[i] * (i < 253 ? 1e4f : 1e-8f);", mixed(1));
  EXPECT_THAT(verdict("out[i] = in[i] * (i < 253 ? 1e4f : 1.01e-8f);"),
              StartsWith("fail: argument 1 (out): on the captured data, 3 f32 elements"));
}

TEST_F(JudgedByOracle, ASmallUpdateMustBeRight) {
  capture_run("out[i] -= 4e-6f * in[i];", mixed(1), mixed(0.2F, 1));
  EXPECT_THAT(verdict("out[i] -= 2.8e-6f * in[i];"), StartsWith("fail"));
  EXPECT_THAT(verdict("out[i] = out[i] - 4e-6 * in[i];"), StartsWith("pass"));
}

TEST_F(JudgedByOracle, ASumMayBeMoreExactButNotLessPrecise) {
  const auto sum = [](const char* type, const char* term) {
    return fmt::format("{} s = 0; for (int j = 0; j < 20000; ++j) s += {}; out[i] = s;", type, term);
  };
  const char* term = "in[(i + j) & 255] * in[j * j & 255]";
  for (const float shift : {0.0F, 2.0F}) {
    capture_run(sum("float", term), mixed(1, shift));
    EXPECT_THAT(verdict(sum("double", term)), StartsWith("pass"));
    EXPECT_THAT(verdict(sum("double", "as_float(as_uint(in[(i + j) & 255]) & ~0x3fffu) * in[j * j & 255]")),
                StartsWith("fail"));
  }
}

TEST_F(JudgedByOracle, AFormThatAvoidsCancellationPasses) {
  capture_run("out[i] = in[i] * (1 + tanh(in[i]));", mixed(12));
  EXPECT_THAT(verdict("out[i] = 2 * in[i] / (1 + exp(-2 * in[i]));"), StartsWith("pass"));
}

TEST_F(JudgedByOracle, AReadBesideABufferIsNamed) {
  capture_run("out[i] = in[i] + (i < 255 ? in[i + 1] : 0);", mixed(1));
  EXPECT_THAT(verdict("out[i] = in[i] + in[i + 1];"),
              StartsWith("fail: the variant reads outside its buffers"));
}

TEST_F(JudgedByOracle, AReadOfUnwrittenLocalMemoryIsNamed) {
  const std::string declare = "local float s[17]; const int t = get_local_id(0); s[t] = in[i];";
  const std::string use = "barrier(CLK_LOCAL_MEM_FENCE); out[i] = s[t] + s[t + 1];";
  capture_run(declare + "if (t == 0) s[16] = 0;" + use, mixed(1));
  EXPECT_THAT(verdict(declare + use),
              StartsWith("fail: the variant reads shared memory that it has not written"));
  // The same where the captured launch already shows a difference.
  EXPECT_THAT(verdict(declare + use + "out[i] += 1;"),
              StartsWith("fail: the variant reads shared memory that it has not written"));
}

TEST_F(JudgedByOracle, DataThatTheOriginalCannotTakeIsNotHeldAgainstTheVariant) {
  const std::string body = "out[in[i] == 0 ? i : 1L << 44] = i;";
  capture_run(body, floats(0));
  accepts_inconclusive = true;
  EXPECT_THAT(verdict(body),
              AllOf(StartsWith("pass"), HasSubstr("the original on fresh data faults or hangs")));
  EXPECT_THAT(error_of(ErrorKind::bad_input, [&] { run(body, {.kept = {"inn"}}); }),
              HasSubstr("--keep-data inn names no buffer"));
}

TEST_F(JudgedByOracle, OnlyARaceThatTheOriginalLacksFails) {
  detects_races = true;
  const std::string store = "local float s[16]; const int t = get_local_id(0); s[t] = in[i];";
  // A CPU runs a group's work-items in order, so each finds the first one's value there.
  const std::string load = "\nout[i] = s[0];";
  capture_run(store + "barrier(CLK_LOCAL_MEM_FENCE);" + load, mixed(1));
  EXPECT_THAT(verdict(store + load),
              HasSubstr("Oclgrind finds a data race in local memory between lines 1 and 2"));
  capture_run(store + load, mixed(1));
  EXPECT_THAT(verdict(store + load + ";"),
              AllOf(StartsWith("pass"), HasSubstr("since the original has one too")));
}

TEST_F(JudgedByOracle, AMissingDetectorIsNamedWithItsRemedy) {
  capture_run("out[i] = in[i];", mixed(1));
  const Output output =
      run_program({"env", "PATH=/nowhere", executable_path().parent_path() / "warpsmith", "validate", folder,
                   "--variant", scratch_file("same.cl", source("out[i] = in[i];"))});
  EXPECT_EQ(output.exit_code, 0) << output.err;
  EXPECT_THAT(output.out, AllOf(HasSubstr("not examined: races"), HasSubstr("apt-get install oclgrind")));
}

TEST_F(JudgedByOracle, AnInconclusiveCheckExitsWithOneUnlessAccepted) {
  capture_run(";", mixed(1));
  const Path variant = scratch_file("idle.cl", source(";"));
  for (const char* command : {"validate", "replay"}) {
    const Output refused = run_warpsmith({command, folder, "--variant", variant});
    EXPECT_EQ(refused.exit_code, 1);
    EXPECT_THAT(refused.out, HasSubstr("INCONCLUSIVE"));
    EXPECT_EQ(
        run_warpsmith({command, folder, "--variant", variant, "--accept-inconclusive", "-n", "1"}).exit_code,
        0);
  }
}

}  // namespace
}  // namespace warpsmith::test
