#include <nlohmann/json.hpp>

#include "base/json.hpp"
#include "base/text/strings.hpp"
#include "support/support.hpp"

namespace warpsmith {
namespace {

using test::run_warpsmith;
using testing::HasSubstr;

/// Ten launches of a kernel whose name would steer a terminal, a page or a shell.
std::string trace_file() {
  Json events = Json::array();
  for (int i = 0; i < 10; ++i) {
    events.push_back(
        {{"ph", "X"}, {"cat", "kernel"}, {"name", "k<b>\x1b[2J$(id)"}, {"ts", 1000 * i}, {"dur", 999}});
  }
  return test::scratch_file("run.json", to_text({{"traceEvents", events}}));
}

TEST(Analyze, WritesIntoAFolderAsPerfxpertDoes) {
  const Path folder = test::scratch_folder() / "new";
  const auto run =
      run_warpsmith({"analyze", "-i", trace_file(), "--format", "json", "-d", folder, "-o", "out"});
  ASSERT_EQ(run.exit_code, 0) << run.err;
  const Json report = Json::parse(read_file(folder / "out.json"));
  EXPECT_EQ(report["recommendations"][0]["id"], "healthy");
  EXPECT_EQ(report["execution_breakdown"]["devices"][0]["kernels_ns"], 9 * 999000);
  EXPECT_EQ(report["hotspots"][0]["by_geometry"][0]["calls"], 10);
}

TEST(Analyze, PutsTheConclusionFirstAndKeepsNamesAsText) {
  for (const char* format : {"text", "markdown"}) {
    const std::string page = run_warpsmith({"analyze", trace_file(), "--format", format, "--delay", "0"}).out;
    EXPECT_THAT(page.substr(0, page.find('\n')), HasSubstr("looks healthy"));
    EXPECT_THAT(page, testing::Not(HasSubstr("\x1b")));
    EXPECT_THAT(page, HasSubstr("warpsmith extract 'k"));
    EXPECT_THAT(page, HasSubstr("--delay 0 -- ./YOUR_PROGRAM"));
  }
}

/// Steps of one slow softmax, as torch.profiler records them with shapes and stacks.
std::string softmax_file() {
  Json events = Json::array();
  for (int step = 0; step < 5; ++step) {
    const auto add = [&](const char* category, const std::string& name, int start, int duration,
                         const Json& arguments) {
      events.push_back({{"ph", "X"},
                        {"cat", category},
                        {"name", name},
                        {"pid", 1},
                        {"tid", 1},
                        {"ts", 1000 + 9000 * step + start},
                        {"dur", duration},
                        {"args", arguments}});
    };
    add("python_function", "nn.Module: Head_0", 0, 40, Json::object());
    add("python_function", "model.py(7): normalise", 1, 38, Json::object());
    add("python_function", "torch/nn/functional.py(2103): softmax", 2, 36, Json::object());
    add("cpu_op", "aten::_softmax", 3, 34,
        Json::parse(R"({"Input Dims": [[1000, 1000], []], "Input type": ["float", "Scalar"]})"));
    add("cuda_runtime", "cudaLaunchKernel", 10, 5, {{"correlation", step + 1}});
    add("kernel", "softmax_" + std::string(200, 'x') + "_end", 20, 8990,
        {{"correlation", step + 1}, {"device", 0}});
  }
  const Json device{{"id", 0}, {"name", "NVIDIA H100"}, {"computeMajor", 9}, {"numSms", 132}};
  return test::scratch_file("softmax.json",
                            to_text({{"deviceProperties", Json::array({device})}, {"traceEvents", events}}));
}

TEST(Analyze, ListsOperatorsWithTheirFloorsAndModules) {
  const Json report = Json::parse(run_warpsmith({"analyze", softmax_file(), "--format", "json"}).out);
  const Json& op = report["operators"].at(0);
  EXPECT_EQ(op["name"], "aten::_softmax");
  EXPECT_EQ(op["shapes"], Json::parse("[[1000, 1000]]"));
  EXPECT_EQ(op["calls"], 5);
  EXPECT_EQ(op["avg_duration_ns"], 8990e3);
  EXPECT_EQ(op["bytes"], 8'000'000);
  EXPECT_EQ(op["flops"], 0);
  EXPECT_NEAR(op["floor_ns"], 8e6 / 3015, 1);
  EXPECT_EQ(op["modules"].at(0), "Head > model.py(7): normalise");
  EXPECT_EQ(report["recommendations"][0]["id"], "below_roofline");
}

TEST(Analyze, FitsAllButCommandsIntoTheTerminal) {
  for (const std::size_t columns : {80, 132}) {
    setenv("COLUMNS", std::to_string(columns).c_str(), 1);
    const std::string page = run_warpsmith({"analyze", softmax_file()}).out;
    unsetenv("COLUMNS");
    EXPECT_THAT(page, HasSubstr("xx_end\n"));
    for (const std::string_view line : split(page, '\n')) {
      if (!contains(line, "./YOUR_PROGRAM")) {
        EXPECT_LE(line.size(), columns) << line;
      }
    }
  }
}

}  // namespace
}  // namespace warpsmith
