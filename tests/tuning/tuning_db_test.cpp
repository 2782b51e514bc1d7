#include "tuning/tuning_db.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <random>
#include <thread>

#include "support/support.hpp"

namespace warpsmith {
namespace {

using testing::ElementsAre;
using testing::Field;
using testing::HasSubstr;

const DeviceInfo gpu{.name = "Some GPU", .arch = "sm_90", .compute_units = 132};

Path new_path() { return test::scratch_folder() / "new folder" / "tuning.sqlite"; }

std::vector<TuningEntry> stored(const Path& path, const std::string& problem,
                                const DeviceInfo& device = gpu) {
  const TuningTable table(path, device);
  return {table.entries(problem).begin(), table.entries(problem).end()};
}

auto has_config(const std::string& config) { return Field(&TuningEntry::config, config); }

pid_t in_child(const std::function<void()>& work) {
  const pid_t child = fork();
  if (child < 0) fail(ErrorKind::failed, "cannot fork: {}", errno_text());
  if (child > 0) return child;
  try {
    work();
  } catch (const std::exception& error) {
    fmt::print(stderr, "{}\n", error.what());
    _exit(1);
  }
  _exit(0);
}

int status_of(pid_t child) {
  int status = -1;
  waitpid(child, &status, 0);
  return status;
}

TEST(TuningDb, KeepsEveryFieldAsText) {
  const Path path = new_path();
  const std::string problem = "gemm'); DROP TABLE winners; --";
  TuningWriter(path).store(gpu, {problem,
                                 "a \"config\"",
                                 "v1",
                                 12.5,
                                 "cold",
                                 "build",
                                 "today",
                                 {"library", 25, 2, false},
                                 {"library", 50, 4, true},
                                 "theirs",
                                 "method",
                                 "compiler"});
  using testing::FieldsAre;
  EXPECT_THAT(stored(path, problem),
              ElementsAre(FieldsAre(problem, "a \"config\"", "v1", 12.5, "cold", "build", "today",
                                    FieldsAre("library", 25, 2, false), FieldsAre("library", 50, 4, true),
                                    "theirs", "method", "compiler")));
}

TEST(TuningDb, ListsTheProblemsThatBeatTheVendor) {
  const Path path = new_path();
  TuningWriter writer(path);
  writer.store(gpu, {.problem = "won", .heuristic = {"library", 2, 2, true}});
  writer.store(gpu, {.problem = "lost", .heuristic = {"library", 2, 0.5, false}});
  writer.store(gpu, {.problem = "alone"});
  writer.store(gpu,
               {.problem = "chain", .heuristic = {"library", 2, 2, true}, .timing_method = "back-to-back"});
  writer.store(gpu, {.problem = "elsewhere", .heuristic = {"library", 2, 2, true}, .compiler = "old"});
  EXPECT_THAT(TuningTable(path, gpu, {.compiler = "new"}).won_problems(), ElementsAre("won"));
}

TEST(TuningDb, IsKeyedOnDeviceProblemAndKernelVersion) {
  const Path path = new_path();
  TuningWriter writer(path);
  writer.store(gpu, {"p", "first", "v1"});
  writer.store(gpu, {"p", "second", "v2"});
  writer.store(gpu, {"q", "other", "v1"});
  EXPECT_THAT(stored(path, "p"), ElementsAre(has_config("second"), has_config("first")));
  writer.store(gpu, {"p", "third", "v1"});
  EXPECT_THAT(stored(path, "p"), ElementsAre(has_config("third"), has_config("second")));

  DeviceInfo other = gpu;
  other.id = other.uuid = "another card of the model";
  EXPECT_THAT(stored(path, "q", other), ElementsAre(has_config("other")));
  other.compute_units = 16;
  EXPECT_TRUE(TuningTable(path, other).empty());
}

TEST(TuningDb, AnAbsentOrBlankFileHasNoEntries) {
  const Path path = new_path();
  EXPECT_TRUE(TuningTable(path, gpu).empty());
  EXPECT_FALSE(exists(path));
  EXPECT_TRUE(TuningTable(test::scratch_file("blank", ""), gpu).empty());
}

TEST(TuningDb, RefusesOtherFilesAndLeavesThemAlone) {
  const Path foreign = test::scratch_folder() / "foreign.sqlite";
  Database::open_for_writing(foreign).execute("CREATE TABLE mine (x)");
  const Path newer = new_path();
  TuningWriter(newer).store(gpu, {"p"});
  Database::open_for_writing(newer).execute("PRAGMA user_version = 99");
  const Path text = test::scratch_file("notes.txt", "These are a user's notes, and must be kept.\n");

  for (const auto& refused : std::map<Path, std::string>{
           {foreign, "not of Warpsmith's tuning"}, {newer, "format version 99"}, {text, "not a database"}}) {
    const Path& path = refused.first;
    const std::string before = read_file(path);
    EXPECT_THAT(test::error_of(ErrorKind::bad_input, [&] { stored(path, "p"); }), HasSubstr(refused.second));
    EXPECT_THAT(test::error_of(ErrorKind::bad_input, [&] { const TuningWriter writer(path); }),
                HasSubstr(refused.second));
    EXPECT_EQ(read_file(path), before);
  }
}

TEST(TuningDb, ConcurrentWritersLoseNothing) {
  constexpr int writers = 6;
  constexpr int entries = 15;
  const Path path = new_path();
  std::vector<pid_t> children(writers);
  for (int id = 0; id < writers; ++id) {
    children[id] = in_child([&] {
      stored(path, "shared");
      TuningWriter writer(path);
      for (int i = 0; i < entries; ++i) {
        writer.store(gpu, {fmt::format("{} {}", id, i), "own"});
        writer.store(gpu, {"shared", std::to_string(id)});
        if (stored(path, "shared").size() != 1) fail(ErrorKind::failed, "a reader saw half of a replacement");
      }
    });
  }
  for (const pid_t child : children) EXPECT_EQ(status_of(child), 0);
  for (int i = 0; i < writers * entries; ++i)
    EXPECT_THAT(stored(path, fmt::format("{} {}", i / entries, i % entries)), ElementsAre(has_config("own")));
}

/// Kills a writer `delay` after its first entry, and returns how many it had said were stored.
int stored_before_kill(const Path& path, const std::function<TuningEntry(int)>& entry,
                       std::chrono::microseconds delay) {
  std::array<int, 2> ends{};
  EXPECT_EQ(pipe(ends.data()), 0);
  const Descriptor receipts(ends[0]);
  const pid_t child = in_child([&] {
    TuningWriter writer(path);
    for (int i = 0;; ++i) {
      writer.store(gpu, entry(i));
      write_all(ends[1], "+");
    }
  });
  close(ends[1]);
  int count = 0;
  for (char receipt = 0; read(receipts.get(), &receipt, 1) == 1;) {
    if (++count > 1) continue;
    std::this_thread::sleep_for(delay);
    kill(child, SIGKILL);
  }
  EXPECT_EQ(status_of(child), SIGKILL);
  return count;
}

TEST(TuningDb, AKilledWriterLosesNothingThatItStored) {
  const Path path = new_path();
  const std::string pages(20'000, 'x');
  std::mt19937 random(1);
  for (int round = 0; round < 15; ++round) {
    const auto entry = [&](int i) { return TuningEntry{fmt::format("{} {}", round, i), pages}; };
    const int count = stored_before_kill(path, entry, std::chrono::microseconds(random() % 5000));
    const TuningTable table(path, gpu);
    for (int i = 0; i < count; ++i) {
      const auto entries = table.entries(entry(i).problem);
      ASSERT_TRUE(entries.size() == 1 && entries.front().config == pages) << round << " " << i;
    }
  }
  Database database = Database::open_for_writing(path);
  Statement integrity = database.prepare("PRAGMA integrity_check");
  ASSERT_TRUE(integrity.step());
  EXPECT_EQ(integrity.text(0), "ok");
}

TEST(TuningDb, ListsItsDevices) {
  const Path path = new_path();
  EXPECT_TRUE(tuned_devices(path).empty());
  TuningWriter writer(path);
  for (const char* problem : {"one", "two"})
    writer.store({.name = "A GPU, rev. 2", .arch = "sm_80", .compute_units = 108}, {problem, "c", "v", 1});
  writer.store({.name = "No units", .arch = "sm_80"}, {"one", "c", "v", 1});
  EXPECT_THAT(tuned_devices(path), ElementsAre(testing::AllOf(Field(&DeviceInfo::name, "A GPU, rev. 2"),
                                                              Field(&DeviceInfo::arch, "sm_80"),
                                                              Field(&DeviceInfo::compute_units, 108))));
}

TEST(TuningDb, AFileThatCannotBeWrittenIsRefusedBeforeAnySearch) {
  const Path path = new_path();
  TuningWriter(path).store(gpu, {"problem", "config", "version", 1});
  // A write version above 2 makes SQLite treat the file as read-only, which permissions do not for root.
  constexpr std::size_t write_version_byte = 18;
  std::string bytes = read_file(path);
  bytes.at(write_version_byte) = 3;
  write_file_atomically(path, bytes);
  EXPECT_THAT(test::error_of(ErrorKind::bad_input, [&] { const TuningWriter writer(path); }),
              HasSubstr("readonly"));
  EXPECT_THAT(stored(path, "problem"), ElementsAre(has_config("config")));
}

}  // namespace
}  // namespace warpsmith
