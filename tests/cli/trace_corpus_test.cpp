#include <nlohmann/json.hpp>

#include "base/json.hpp"
#include "base/text/strings.hpp"
#include "support/support.hpp"

namespace warpsmith {
namespace {

TEST(TraceCorpus, EveryFileGivesItsManifestsTotals) {
  if (test::corpus_folder().empty()) GTEST_SKIP() << "WARPSMITH_CORPUS is not set";
  const Path folder = test::corpus_folder() / "traces";
  const std::string manifest = read_file(folder / "MANIFEST.tsv");
  const std::vector<std::string_view> lines = split(trim(manifest), '\n');
  ASSERT_GT(lines.size(), 1);
  for (std::size_t i = 1; i < lines.size(); ++i) {
    const std::vector<std::string_view> cells = split(lines[i], '\t');
    SCOPED_TRACE(cells.at(0));
    const auto run = test::run_warpsmith({"analyze", folder / cells[0], "--format", "json"});
    ASSERT_EQ(run.exit_code, 0) << run.err;
    const Json summary = Json::parse(run.out)["summary"];
    EXPECT_EQ(summary["kernel_launches"], parse_integer(cells.at(1)).value_or(0));
    EXPECT_EQ(summary["kernel_time_ns"], parse_integer(cells.at(2)).value_or(0));
  }
}

}  // namespace
}  // namespace warpsmith
