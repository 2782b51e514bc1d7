#include "bench/vendor_search.hpp"

#include "base/stopwatch.hpp"
#include "base/text/strings.hpp"
#include "support/devices.hpp"
#include "support/kinds.hpp"

namespace warpsmith {
namespace {

using testing::ElementsAre;

/// Its configurations are the numbers from 1 to 9, each of which takes as many fifths of a millisecond. It
/// proposes 9 and 7, and a number's neighbours are the next two on each side.
class Ladder final : public SearchableProvider {
 public:
  std::string name() const override { return "ladder"; }
  std::string version() const override { return {}; }
  std::vector<Candidate> candidates(const Problem& problem) override {
    return {candidate(problem, "9"), candidate(problem, "7")};
  }
  std::vector<std::string> neighbours(const Problem& /*problem*/, const std::string& config) override {
    std::vector<std::string> near;
    for (const int step : {-2, -1, 1, 2}) near.push_back(std::to_string(std::stoi(config) + step));
    return near;
  }
  Candidate candidate(const Problem& /*problem*/, const std::string& config) override {
    const std::int64_t number = parse_integer(config).value_or(0);
    if (number < 1 || number > 9) fail(ErrorKind::unsupported, "there is no such configuration");
    return {config, std::make_shared<Spin>(2e5 * static_cast<double>(number))};
  }

 private:
  struct Spin final : Launchable {
    explicit Spin(double ns) : duration_ns(ns) {}
    void enqueue(const BufferSet& /*buffers*/) override {
      for (const Stopwatch watch; watch.nanoseconds() < duration_ns;) {
      }
    }
    double duration_ns;
  };
};

class VendorSearch : public test::DeviceTest {
 protected:
  std::vector<std::string> search(double budget_s) {
    Ladder ladder;
    return search_library(device(), ladder, problem, {.warm = true}, budget_s, [](const std::string&) {});
  }

  const Problem problem{make_gemm(ElementType::f32, 16, 16, 16)};
};

TEST_P(VendorSearch, ClimbsFromTheProposalsToTheFastest) { EXPECT_THAT(search(60), testing::Contains("1")); }

TEST_P(VendorSearch, StaysWithinItsBudget) { EXPECT_THAT(search(0), ElementsAre()); }

TEST_P(VendorSearch, BenchIsOfferedWhatWasStoredIfItStillRuns) {
  const Path path = test::scratch_folder() / "tuning.sqlite";
  for (const char* config : {"2", "7", "gone"}) {
    TuningWriter(path).store(
        device().info(),
        {.problem = problem.line(), .kernel_version = config, .vendor = {"ladder"}, .vendor_config = config});
  }
  const auto library = with_stored_configs(std::make_unique<Ladder>(), TuningTable(path, device().info()));
  std::vector<std::string> names;
  for (const Candidate& candidate : library->candidates(problem)) names.push_back(candidate.config);
  EXPECT_THAT(names, ElementsAre("9", "7", "2"));
}

ON_CPU(VendorSearch);

}  // namespace
}  // namespace warpsmith
