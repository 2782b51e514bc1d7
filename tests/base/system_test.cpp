#include <csignal>

#include "base/files/sqlite.hpp"
#include "base/gpu/opencl_build.hpp"
#include "base/process/library.hpp"
#include "base/process/ranks.hpp"
#include "base/process/subprocess.hpp"
#include "support/support.hpp"

namespace warpsmith {
namespace {

using test::error_of;
using testing::HasSubstr;

TEST(OpenClBuild, IsRepeatedOnlyIfItFailedForNoGivenReason) {
  const auto last_of = [](const std::vector<int>& statuses, const std::string& log) {
    std::size_t builds = 0;
    const int status = build_opencl_program([&] { return statuses.at(builds++); }, [&] { return log; });
    EXPECT_EQ(builds, statuses.size());
    return status;
  };
  const std::string no_reason = "Device pthread failed to build the program";
  EXPECT_EQ(last_of({0}, ""), 0);
  EXPECT_EQ(last_of({-11, -11, 0}, no_reason), 0);
  EXPECT_EQ(last_of({-11, -11, -11, -11}, no_reason), -11);
  EXPECT_EQ(last_of({-11}, "a.cl:1:1: error: unknown type name"), -11);
  EXPECT_EQ(last_of({-43}, ""), -43);
}

TEST(Ranks, ComeFromTheInnermostLauncherAndKeepFilesApart) {
  const std::map<const char*, const char*> batch_script{
      {"SLURM_PROCID", "0"}, {"SLURM_NTASKS", "8"}, {"RANK", "first"}, {"WORLD_SIZE", "8"}};
  for (const auto& [variable, value] : batch_script) setenv(variable, value, 1);
  EXPECT_FALSE(job_rank());
  EXPECT_EQ(path_for_rank("100%/a.b"), "100%/a.b");
  setenv("SLURM_STEP_NUM_TASKS", "2", 1);
  EXPECT_EQ(job_rank(), (JobRank{0, 2}));
  setenv("RANK", "5", 1);
  EXPECT_EQ(parse_rank("python, " + describe(*job_rank())), (JobRank{5, 8}));
  EXPECT_EQ(path_for_rank("out.d/a.b"), "out.d/a-rank5.b");
  EXPECT_EQ(path_for_rank("%r/%p"), "5/" + std::to_string(getpid()));
  for (const char* kept : {"", "-", "/dev/null"}) EXPECT_EQ(path_for_rank(kept), kept);
  for (const auto& [variable, value] : batch_script) unsetenv(variable);
  unsetenv("SLURM_STEP_NUM_TASKS");
}

TEST(Files, AnAtomicWriteFollowsALinkAndLeavesNothingElse) {
  const Path file = test::scratch_file("a", "old");
  const Path link = file.parent_path() / "link";
  create_symlink(file, link);
  write_file_atomically(link, "new");
  EXPECT_EQ(read_file(file), "new");
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(file.parent_path()), {}), 2);
}

TEST(Files, FailuresNameTheirCause) {
  const Path folder = test::scratch_folder();
  EXPECT_THAT(error_of(ErrorKind::bad_input, [&] { require_writable(folder); }), HasSubstr("folder"));
  EXPECT_THAT(error_of(ErrorKind::bad_input, [&] { require_writable(folder / "a/b"); }),
              HasSubstr("No such"));
  EXPECT_THAT(error_of(ErrorKind::bad_input, [&] { read_file(folder / "a"); }), HasSubstr("No such"));
}

TEST(Subprocess, CapturesStreamsAndStatus) {
  const Captured run =
      run_captured({{"sh", "-c", "cat; echo $WORD >&2; exit 3"}, {{"WORD", "a;b"}}}, "in", 60);
  EXPECT_EQ(run.out, "in");
  EXPECT_EQ(run.err, "a;b\n");
  EXPECT_EQ(run.exit.describe(), "exited with code 3");
  const Captured slow = run_captured({{"sleep", "60"}}, "", 0.05);
  EXPECT_TRUE(slow.timed_out);
  EXPECT_EQ(slow.exit.signal, SIGKILL);
}

TEST(Library, AMissingOneSaysWhatToInstall) {
  EXPECT_NE(Library({"libm.so.6"}, "").find("cos"), nullptr);
  EXPECT_THAT(error_of(ErrorKind::missing, [] { Library({"libabsent.so.0"}, "install it"); }),
              HasSubstr("install it"));
}

TEST(Library, IsFoundInTheWheelsOfAnEnvironmentOnThePath) {
  const Path root = test::scratch_folder();
  const Path wheel = root / "lib/python3.12/site-packages/nvidia/some/lib";
  std::filesystem::create_directories(wheel);
  std::filesystem::create_directory(root / "bin");
  std::filesystem::create_symlink(Library({"libm.so.6"}, "").path(), wheel / "libsome.so.1");
  const std::string path = environment("PATH");
  setenv("PATH", (path + ":" + (root / "bin").string()).c_str(), 1);
  EXPECT_NE(Library({"libsome.so.1"}, "").find("cos"), nullptr);
  setenv("PATH", path.c_str(), 1);
}

TEST(Sqlite, BindsValuesAndRollsBack) {
  Database database = Database::open_for_writing(test::scratch_folder() / "a.db");
  database.execute("CREATE TABLE t (a, b, c)");
  Statement insert = database.prepare("INSERT INTO t VALUES (?, ?, ?)");
  insert.bind(1, 2.5, "'); DROP TABLE t; --").step();
  error_of(ErrorKind::failed, [&] {
    database.transaction([&] {
      insert.bind(2, 0.0, "").step();
      database.execute("nonsense");
    });
  });
  Statement rows = database.prepare("SELECT * FROM t");
  ASSERT_TRUE(rows.step());
  EXPECT_EQ(rows.integer(0), 1);
  EXPECT_EQ(rows.real(1), 2.5);
  EXPECT_EQ(rows.text(2), "'); DROP TABLE t; --");
  EXPECT_FALSE(rows.step());
}

TEST(Sqlite, AnUntrustedFileIsOnlyRead) {
  const Path path = test::scratch_folder() / "a.db";
  Database writer = Database::open_for_writing(path);
  writer.execute("CREATE TABLE t (a); CREATE VIEW v AS SELECT * FROM t");
  writer.set_format({"things", 7, 2});
  Database reader = Database::open_untrusted(path);
  EXPECT_THAT(error_of(ErrorKind::bad_input, [&] { reader.execute("DROP TABLE t"); }), HasSubstr("readonly"));
  EXPECT_THAT(error_of(ErrorKind::bad_input, [&] { reader.prepare("SELECT * FROM v"); }), HasSubstr("view"));
  EXPECT_THAT(error_of(ErrorKind::bad_input, [&] { reader.require_format({"things", 7, 1}); }),
              HasSubstr("version 2"));
  EXPECT_THAT(error_of(ErrorKind::bad_input, [&] { reader.require_format({"others", 8, 2}); }),
              HasSubstr("others"));
}

TEST(Sqlite, AWriterRunsNoTriggerOrCheckOfTheFile) {
  const Path path = test::scratch_folder() / "a.db";
  Database::open_for_writing(path).execute(
      "CREATE TABLE t (a CHECK (a < 0)); CREATE TRIGGER wipe AFTER INSERT ON t BEGIN DELETE FROM t; END");
  Database writer = Database::open_for_writing(path);
  writer.execute("INSERT INTO t VALUES (1)");
  EXPECT_TRUE(writer.prepare("SELECT a FROM t").step());
}

TEST(Sqlite, AFileThatWouldComputeValuesIsRefused) {
  for (const auto& [schema, is_readable] :
       {std::pair{"CREATE TABLE t (a, b AS (a || a))", false},
        {"CREATE TABLE t (a, b AS (a || a) STORED)", true},
        {"CREATE TABLE t (a DEFAULT (hex(1)))", true},
        {"CREATE TABLE t (a); CREATE INDEX i ON t (hex(a))", true},
        {"CREATE TABLE t (a); CREATE INDEX i ON t (a) WHERE hex(a)", true}}) {
    const Path path = test::scratch_folder() / "a.db";
    Database::open_for_writing(path).execute(schema);
    EXPECT_THAT(error_of(ErrorKind::bad_input, [&] { Database::open_for_writing(path); }),
                HasSubstr("table 't'"))
        << schema;
    if (is_readable) {
      EXPECT_FALSE(Database::open_untrusted(path).prepare("SELECT * FROM t").step());
    } else {
      error_of(ErrorKind::bad_input, [&] { Database::open_untrusted(path); });
      error_of(ErrorKind::bad_input, [&] { Database::from_bytes(read_file(path), "a"); });
    }
  }
}

TEST(Sqlite, APlainIndexOfTheUsersOwnIsNoObstacle) {
  const Path path = test::scratch_folder() / "a.db";
  Database::open_for_writing(path).execute("CREATE TABLE t (a UNIQUE, b); CREATE INDEX i ON t (b DESC)");
  Database writer = Database::open_for_writing(path);
  writer.execute("INSERT INTO t VALUES (1, 2)");
  EXPECT_TRUE(writer.prepare("SELECT a FROM t WHERE b = 2").step());
}

}  // namespace
}  // namespace warpsmith
