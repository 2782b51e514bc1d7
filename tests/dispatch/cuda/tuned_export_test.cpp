// `compile --export` after tuning, on a machine that need not have the card.
#include <nlohmann/json.hpp>

#include "device/runtimes.hpp"
#include "generate/generator.hpp"
#include "generate/tuned_plan.hpp"
#include "support/offline_hopper.hpp"
#include "support/support.hpp"

namespace warpsmith {
namespace {

using nlohmann::json;
using testing::HasSubstr;

constexpr const char* line = "gemm -t bf16 -transA false -transB true -m 2048 -n 2048 -k 2048";
constexpr const char* winner = "wgmma_64x16_solo_s3_c1x1";

class TunedExport : public testing::Test {
 protected:
  void SetUp() override {
    if (const std::optional<Target> target = test::offline_hopper()) hopper_ = target->device;
  }

  void store(const std::string& card, int units, const std::string& config, bool stale = false) {
    DeviceInfo device = hopper_;
    device.name = card;
    device.compute_units = units;
    const Problem problem = parse_problem(line);
    const std::string version = stale ? "older" : kernel_version(plan_problem(problem, device, config));
    TuningWriter(database).store(device, {problem.line(), config, version, 1});
  }

  test::Output run(std::vector<std::string> words) const {
    words.insert(words.begin(),
                 {"compile", "--arch", "sm_90", "-c", "-", "--export", folder, "--format", "json"});
    return test::run_warpsmith(words, line);
  }

  static json kernel_of(const test::Output& output) {
    EXPECT_EQ(output.exit_code, 0) << output.err;
    return json::parse(output.out)["kernels"].at(0);
  }

  const Path database = test::scratch_folder() / "tuning.sqlite";
  const Path folder = test::scratch_folder() / "kernels";

 private:
  DeviceInfo hopper_;
};

TEST_F(TunedExport, WritesTheWinnerPlannedForItsCard) {
  store("H100, PCIe", 114, winner);
  const json kernel = kernel_of(run({"--tuning-db", database}));
  EXPECT_EQ(kernel["config"], winner);
  EXPECT_EQ(kernel["tuning"], "tuned");
  EXPECT_THAT(read_file(kernel["file"].get<std::string>()),
              HasSubstr(fmt::format("{}, planned for sm_90 with 114 SMs", winner)));
  EXPECT_EQ(kernel_of(run({"--no-tuning"}))["tuning"], "untuned");
}

TEST_F(TunedExport, AsksWhichOfSeveralCards) {
  store("H100 PCIe", 114, "mma_64x64x32_w2x2_s4");
  store("H200", 132, winner);
  for (const char* card : {" ", "H", "A100"}) {
    const test::Output output = run({"--tuning-db", database, "--card", card});
    EXPECT_EQ(output.exit_code, 2);
    EXPECT_THAT(output.err, HasSubstr("\n  H100 PCIe, sm_90, 114 units\n  H200, sm_90, 132 units"));
  }
  EXPECT_FALSE(exists(folder));
  EXPECT_EQ(kernel_of(run({"--tuning-db", database, "--card", "h200"}))["config"], winner);
}

TEST_F(TunedExport, PassesOverAStaleWinnerWithANote) {
  store("H200", 132, winner, true);
  const test::Output output = run({"--tuning-db", database});
  EXPECT_NE(kernel_of(output)["config"], winner);
  EXPECT_EQ(kernel_of(output)["tuning"], "stale");
  EXPECT_THAT(output.err, HasSubstr("run 'warpsmith tune' again"));
}

TEST_F(TunedExport, BadUsageWritesNothing) {
  store("H200", 132, winner);
  const std::string before = read_file(database);
  for (const std::vector<std::string>& words :
       std::vector<std::vector<std::string>>{{"--tuning-db", database, "--config", winner},
                                             {"--tuning-db", database, "-o", database},
                                             {"--tuning-db", test::scratch_file("notes", "Not a database.")},
                                             {"--no-tuning", "--card", "H200"},
                                             {"--config", "fastest"},
                                             {"--config", "wgmma_64x16_solo_s1_c1x1"}}) {
    EXPECT_EQ(run(words).exit_code, 2) << words.back();
  }
  EXPECT_FALSE(exists(folder));
  EXPECT_EQ(read_file(database), before);
}

}  // namespace
}  // namespace warpsmith
