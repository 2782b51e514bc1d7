// Input that is past a limit is refused, and a lack of memory is reported.
#include "base/arithmetic.hpp"
#include "cli/loop.hpp"
#include "support/tests_folder.hpp"

namespace warpsmith {
namespace {

using test::Ends;

class Limits : public test::Loop {
 protected:
  /// Runs a shell's `script`, in which $0 is Warpsmith and $1 is `file`.
  static test::Output capped(const std::string& script, const Path& file = {}) {
    return test::run_program({"sh", "-c", "ulimit -v 200000; " + script, built("warpsmith"), file});
  }

  static Path sparse(const char* start, std::int64_t bytes) {
    Path file = test::scratch_file("sparse", start);
    resize_file(file, bytes);
    return file;
  }

  /// Unpacks to `start`, and so many mebibytes of `filler` among letters, which unpack faster than a run.
  static Path bomb(const char* start, char filler, int mebibytes) {
    std::string bytes = test::gzipped(start);
    std::string text;
    while (std::ssize(text) < mebibyte) text += std::string("abcdefghijklmnopqrstuvwxyzABCDE") + filler;
    const std::string member = test::gzipped(text);
    for (int i = 0; i < mebibytes; ++i) bytes += member;
    return test::scratch_file("bomb", bytes);
  }
};

TEST_F(Limits, APlainFileIsRefusedByItsSize) {
  const Path file = sparse("{", 9 * gibibyte);
  for (const char* script :
       {"$0 problems $1", "$0 problems - <$1", "$0 report $1", "$0 merge $1", "$0 compare $1 $1"})
    EXPECT_THAT(capped(script, file), Ends(2, "more than the limit of 1")) << script;
  EXPECT_THAT(capped("$0 analyze $1", sparse("Name,Calls\n", 9 * gibibyte)),
              Ends(2, "more than the limit of 8"));

  create_directories(folder / "capture");
  rename(file, folder / "capture/manifest.json");
  EXPECT_THAT(capped("$0 validate $1", folder), Ends(2, "more than the limit of 1"));
}

TEST_F(Limits, SoIsAReproducersCode) {
  for (const char* name : {"kernel.bin", "program.txt"}) {
    const Path copy = test::scratch_folder();
    std::filesystem::copy(test::tests_folder() / "stored/reproducer-1", copy,
                          std::filesystem::copy_options::recursive);
    resize_file(copy / "capture" / name, 17 * gibibyte);
    EXPECT_THAT(capped("$0 validate $1", copy), Ends(2, "more than the limit of 16")) << name;
  }
}

TEST_F(Limits, AGzipBombIsRefusedAtTheLimit) {
  EXPECT_THAT(run({"problems", bomb("", '\n', 1025)}, {}), Ends(2, "more than the limit of 1"));
}

TEST_F(Limits, DeepOrEndlessJsonIsRefused) {
  for (const char* script : {"$0 report $1", "$0 merge $1"})
    EXPECT_THAT(capped(script, bomb("[[", '[', 1)), Ends(2, "nested too deeply")) << script;
  EXPECT_THAT(capped("$0 analyze $1", bomb(R"({"traceEvents":[{"name":")", 'x', 512)),
              Ends(2, "a value of more than 16"));
}

TEST_F(Limits, ALackOfMemoryOrOfAFolderSaysWhatToDo) {
  EXPECT_THAT(capped("$0 report $1", sparse("{", 256 * mebibyte)), Ends(3, "out of memory"));
  std::string arrays = R"({"schema_version":1,"results":[],"x":[[])";
  while (std::ssize(arrays) < 30 * mebibyte) arrays += ",[]";
  EXPECT_THAT(capped("$0 report $1", test::scratch_file("arrays", arrays + "]}")), Ends(3, "out of memory"));
  EXPECT_THAT(capped("TMPDIR=/nonexistent $0 profile -o $1 -- true", test::scratch_folder() / "trace"),
              Ends(1, "point TMPDIR"));
}

TEST_F(Limits, ASuitesLogMayHaveALineOfAnyLength) {
  const Path root = test::scratch_folder();
  create_directories(root / "level1/a");
  write_file_atomically(root / "level1/a/run.sh", "head -c 300M /dev/zero; echo; echo median_ns: 5");
  write_file_atomically(root / "level1/a/rocprof.db", "Name,Calls,TotalDurationNs\nk,2,100\n");
  EXPECT_THAT(capped("$0 suite --suite-root $1 --format json", root), Ends(0, R"("baseline_ns": 5)"));
}

}  // namespace
}  // namespace warpsmith
