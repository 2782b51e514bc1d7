#include "report/reproducer/replay_report.hpp"
#include "support/support.hpp"

namespace warpsmith {
namespace {

using testing::HasSubstr;

TEST(ReplayPage, KeepsNamesAsTextAndGivesAWrongVariantNoTime) {
  const std::string hostile = "<img src=x>";
  Replay replay{.device = {.name = hostile}, .has_variant = true, .warnings = {hostile}};
  replay.reproducer.symbol = hostile;
  replay.validation.details = {hostile};
  replay.results.results = {{.provider = "variant", .status = Status::wrong, .samples_ns = {1}}};
  const std::string page = render_replay(replay, Format::html, false);
  EXPECT_THAT(page, HasSubstr("<h1>The variant is wrong"));
  EXPECT_THAT(page, HasSubstr("Warning: &lt;img src=x&gt;"));
  EXPECT_THAT(page, testing::Not(testing::AnyOf(HasSubstr("<img"), HasSubstr("<figure"))));
}

}  // namespace
}  // namespace warpsmith
