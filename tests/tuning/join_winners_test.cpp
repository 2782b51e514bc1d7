#include "tuning/join_winners.hpp"

#include "support/support.hpp"
#include "tuning/tuning_db.hpp"

namespace warpsmith {
namespace {

const DeviceInfo card{.name = "Card, large", .arch = "sm_90", .compute_units = 132};

std::string database_of(const std::vector<TuningEntry>& entries) {
  const Path path = test::scratch_folder() / "tuning.sqlite";
  TuningWriter writer(path);
  for (const TuningEntry& entry : entries) writer.store(card, entry);
  return path;
}

TEST(JoinWinners, AddsToTheOutputAndNamesConflicts) {
  const std::string first = database_of({{"p", "old", "v1"}, {"p", "new", "v2"}, {"q", "mine", "v1"}});
  const std::string second = database_of({{"p", "new", "v2"}, {"q", "theirs", "v1"}, {"r", "only", "v1"}});
  const std::string output = database_of({{"s", "kept", "v1"}});
  const JoinedWinners joined = join_winners({first, second}, output);
  EXPECT_EQ(joined.count, 4);
  EXPECT_THAT(joined.conflicts, testing::ElementsAre(testing::HasSubstr("'q': mine is kept, not theirs")));
  const TuningTable table(output, card);
  ASSERT_EQ(table.entries("p").size(), 2);
  for (const auto& [problem, config] : {std::pair{"p", "new"}, {"q", "mine"}, {"r", "only"}, {"s", "kept"}})
    EXPECT_EQ(table.entries(problem).front().config, config);
}

TEST(JoinWinners, WritesNothingIfAnInputIsDamaged) {
  const std::string sound = database_of({{"p", "c", "v1"}});
  const Path cut = test::scratch_file("cut.sqlite", read_file(sound).substr(0, 200));
  const Path output = test::scratch_folder() / "all.sqlite";
  EXPECT_TRUE(is_tuning_database(cut));
  test::error_of(ErrorKind::bad_input, [&] { join_winners({sound, cut}, output); });
  EXPECT_FALSE(exists(output));
}

TEST(JoinWinners, AnEarlierWinnerReplacesNoLaterOne) {
  const auto won = [](const char* problem, const char* config, const char* year) {
    return TuningEntry{
        .problem = problem, .config = config, .tuned_at = fmt::format("{}-01-01T00:00:00Z", year)};
  };
  const std::string output =
      database_of({won("p", "later", "2026"), won("q", "earlier", "2024"), won("r", "same", "2026")});
  const std::string input =
      database_of({won("p", "new", "2025"), won("q", "new", "2025"), won("r", "same", "2025")});
  const JoinedWinners joined = join_winners({input}, output);
  EXPECT_EQ(joined.count, 2);
  EXPECT_THAT(joined.passed_over, testing::ElementsAre(testing::HasSubstr("'p' keeps later")));
  const TuningTable table(output, card);
  EXPECT_EQ(table.entries("p").front().config, "later");
  EXPECT_EQ(table.entries("q").front().config, "new");
  EXPECT_EQ(table.entries("r").front().tuned_at, "2026-01-01T00:00:00Z");
}

TEST(JoinWinners, TakesAGzippedFileAndADeviceOfAnyName) {
  const Path plain = test::scratch_folder() / "odd.sqlite";
  TuningWriter(plain).add({Winner{"no key", TuningEntry{"p", "c", "v1"}}});
  const Path packed = test::scratch_file("odd.gz", test::gzipped(read_file(plain)));
  const Path output = test::scratch_folder() / "all.sqlite";
  EXPECT_TRUE(is_tuning_database(packed));
  join_winners({packed}, output);
  EXPECT_THAT(read_winners(output), testing::ElementsAre(testing::Field(&Winner::device, "no key")));
}

}  // namespace
}  // namespace warpsmith
