#include <random>

#include "base/gpu/kernel_name.hpp"
#include "core/address_space.hpp"
#include "reproducer/kernel_pattern.hpp"
#include "reproducer/pages.hpp"
#include "support/made_reproducer.hpp"

namespace warpsmith {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::HasSubstr;

const Reproducer sample{.runtime = "cuda",
                        .arch = "sm_90",
                        .symbol = "_Z1kPf",
                        .shape = {.grid = {7, 2, 1}, .cluster = {1, 2, 1}, .cooperative = true},
                        .arguments = {{.value = std::string("\0\xff\n\"4567", 8)}},
                        .pointers = {{.region = 1, .offset = 3}},
                        .program_ns = 1234.5,
                        .binary = std::string("\x7f\0cubin", 7)};

Path small_reproducer() { return test::write_made(sample, {"first", "second"}, {"first", "SECOND"}); }

TEST(Reproducer, ReadsBackAndStoresOnlyTheChunksThatChanged) {
  std::string large(5 * chunk_bytes / 2, 'a');
  std::string changed = large;
  changed.back() = 'b';
  const Path folder = test::write_made(sample, {"small", large}, {"small", changed});
  const Reproducer read = read_reproducer(folder);
  EXPECT_EQ(read.shape, sample.shape);
  EXPECT_EQ(read.arguments.at(0).value, sample.arguments[0].value);
  EXPECT_EQ(std::tie(read.binary, read.program_ns, read.pointers.at(0).offset),
            std::tuple(sample.binary, 1234.5, 3));

  const Snapshot before(before_path(folder), read.regions);
  const Snapshot after(after_path(folder), read.regions);
  EXPECT_EQ(before.chunks().size(), 4);
  ASSERT_EQ(after.chunks().size(), 1);
  EXPECT_EQ(after.read({1, 2 * chunk_bytes}), changed.substr(2 * chunk_bytes));
  EXPECT_LT(fs::file_size(before_path(folder)), 4096);
}

TEST(Reproducer, NamesTheFileThatIsMissingTruncatedOrAltered) {
  std::mt19937 random(1);
  const Path folder = small_reproducer();
  const auto complaint = [&] {
    return test::error_of(ErrorKind::bad_input, [&] { read_reproducer(folder); });
  };
  for (const char* name : {"manifest.json", "kernel.bin", "before.chunks", "after.chunks"}) {
    const Path path = capture_folder(folder) / name;
    const std::string whole = read_file(path);
    for (int i = 0; i < 40; ++i) {
      std::string altered = whole;
      const std::size_t at = random() % whole.size();
      altered[at] = static_cast<char>(altered[at] ^ 1);
      write_file_atomically(path, altered);
      EXPECT_THAT(complaint(), HasSubstr(folder.string())) << name << " at " << at;
    }
    write_file_atomically(path, whole.substr(0, whole.size() / 2));
    EXPECT_THAT(complaint(), HasSubstr(name + std::string(" is truncated")));
    fs::remove(path);
    EXPECT_THAT(complaint(), HasSubstr(name));
    write_file_atomically(path, whole);
  }
  EXPECT_EQ(read_reproducer(folder).symbol, sample.symbol);
}

TEST(Reproducer, RefusesANewerFormatByName) {
  const Path folder = small_reproducer();
  write_file_atomically(capture_folder(folder) / "manifest.json", R"({"schema_version": 9})");
  EXPECT_THAT(test::error_of(ErrorKind::bad_input, [&] { read_reproducer(folder); }), HasSubstr("format 9"));
}

TEST(Reproducer, RefusesAGeometryThatNoLaunchHas) {
  const Path folder = small_reproducer();
  Reproducer forged = read_reproducer(folder);
  for (const LaunchShape& shape :
       {LaunchShape{.grid = {INT64_MAX, 1, 1}}, LaunchShape{.block = {1, -1, 1}},
        LaunchShape{.shared_bytes = -1}, LaunchShape{.dimensions = -1}, LaunchShape{.dimensions = 4}}) {
    forged.shape = shape;
    write_reproducer(folder, forged);
    EXPECT_THAT(test::error_of(ErrorKind::bad_input, [&] { read_reproducer(folder); }),
                HasSubstr("geometry"));
  }
}

TEST(Reproducer, StoresNoDroppedPageAndIsOnlyThenOfTheNewerFormat) {
  const std::string memory(3 * chunk_bytes + 10, 'a');
  const Path whole = test::write_made(sample, {"small", memory}, {"SMALL", memory});
  Reproducer trimmed = read_reproducer(whole);
  drop_pages(trimmed.regions,
             {{1, {2 * chunk_bytes, 3 * chunk_bytes + 10}}, {1, {trim_page_bytes, 2 * chunk_bytes}}});
  const Path folder = test::scratch_folder();
  write_trimmed(whole, folder, trimmed);

  const Reproducer read = read_reproducer(folder);
  EXPECT_EQ(read.regions[1].dropped.size(), 1);
  EXPECT_EQ(memory_bytes(read) - dropped_bytes(read), 5 + trim_page_bytes);
  const Snapshot before(before_path(folder), read.regions);
  EXPECT_EQ(before.chunks().size(), 2);
  EXPECT_TRUE(before.read({1, 0}) ==
              memory.substr(0, trim_page_bytes) + std::string(chunk_bytes - trim_page_bytes, 0));
  EXPECT_EQ(Snapshot(after_path(folder), read.regions).read({0, 0}), "SMALL");
  EXPECT_THAT(read_file(whole / "capture/manifest.json"), HasSubstr(R"("schema_version": 1)"));
  EXPECT_THAT(read_file(folder / "capture/manifest.json"), HasSubstr(R"("schema_version": 2)"));

  trimmed.regions[1].dropped[0].end += trim_page_bytes;
  write_reproducer(folder, trimmed);
  EXPECT_THAT(test::error_of(ErrorKind::bad_input, [&] { read_reproducer(folder); }),
              HasSubstr("do not fit"));
}

TEST(SnapshotWriter, RefusesWhatTheDiskHasNoRoomForBeforeWritingIt) {
  const Path folder = test::scratch_folder();
  const Reproducer reproducer{
      .regions = {{.bytes = static_cast<std::int64_t>(2 * fs::space(folder).available)}}};
  std::mt19937 random(1);
  std::string memory(chunk_bytes, 0);
  const auto complaint = [&](ErrorKind kind) {
    const auto read = [&](int, std::int64_t, void* to, std::int64_t bytes) {
      std::memcpy(to, memory.data(), bytes);
    };
    return test::error_of(kind, [&] {
      SnapshotWriter(folder, reproducer, read, memory_bytes(reproducer)).write_before([](std::string_view) {
        fail(ErrorKind::failed, "it began to write");
      });
    });
  };
  EXPECT_EQ(complaint(ErrorKind::failed), "it began to write") << "zeros take no room";
  std::ranges::generate(memory, [&] { return static_cast<char>(random()); });
  EXPECT_THAT(complaint(ErrorKind::missing), HasSubstr("make room"));
}

TEST(Collectives, AreKnownByTheirLibraryOrAmongRanksByTheirOperation) {
  for (const char* name :
       {"ncclDevKernel_AllReduce_Sum_f32_RING_LL", "void vllm::cross_device_reduce_1stage<half, 2>(int)"})
    EXPECT_TRUE(is_collective(name, false)) << name;
  EXPECT_TRUE(is_collective("oneShotAllReduceKernel", true));
  EXPECT_FALSE(is_collective("oneShotAllReduceKernel", false));
  for (const char* name : {"FuncClamp", "void softmax<BlockAllReduce>(float*)", "void copy(ncclComm*)"})
    EXPECT_FALSE(is_collective(name, true)) << name;
}

TEST(SnapshotWriter, ReportsAFullDiskAndALimit) {
  const Path folder = test::scratch_folder();
  const Reproducer reproducer{.regions = {{.bytes = 2048}}};
  const auto zeros = [](int, std::int64_t, void* to, std::int64_t bytes) { std::memset(to, 0, bytes); };
  EXPECT_THAT(test::error_of(ErrorKind::bad_input,
                             [&] { SnapshotWriter(folder, reproducer, zeros, 1024).write_before(); }),
              HasSubstr("2.0 KiB, and --max-size allows 1.0 KiB"));
  fs::remove(before_path(folder));
  fs::create_symlink("/dev/full", before_path(folder));
  EXPECT_THAT(test::error_of(ErrorKind::failed,
                             [&] { SnapshotWriter(folder, reproducer, zeros, 4096).write_before(); }),
              HasSubstr("No space left"));
}

TEST(KernelPattern, PrefersALiteralNameToAPartAndAPartToAnExpression) {
  const auto match = [](const char* text) { return KernelPattern(text).match("_ZN2ns5scaleIfEEvPT_i"); };
  for (const char* name :
       {"void ns::scale<float>(float*, int)", "ns::scale<float>", "scale<float>", "_ZN2ns5scaleIfEEvPT_i"}) {
    EXPECT_EQ(match(name), Match::exact) << name;
  }
  EXPECT_EQ(match("<float>(float*"), Match::substring);
  EXPECT_EQ(match(R"(^sc\w+<(half|float)>$)"), Match::regex);
  EXPECT_EQ(match("shift("), Match::none);
}

using agent::Allocations;
using agent::Reach;

std::vector<std::pair<std::uint64_t, std::int64_t>> extents(const Reproducer& reproducer) {
  std::vector<std::pair<std::uint64_t, std::int64_t>> found;
  found.reserve(reproducer.regions.size());
  for (const MemoryRegion& region : reproducer.regions) found.emplace_back(region.address, region.bytes);
  return found;
}

TEST(Reach, KeepsWhatPointersLeadToAndNothingElse) {
  const Allocations live{{0x10000, {256}}, {0x10100, {256}}, {0x20000, {256}}, {0x30000, {256}}};
  const std::string packed = "tag!" + test::bytes_of<std::uint64_t>({0x10010, 0x20100});
  Reproducer reproducer{.arguments = {{.value = "1234"}, {.value = packed}}};
  Reach reach(live, reproducer, [](std::uint64_t address) { return address != 0x30000; });
  reach.follow_arguments();
  ASSERT_EQ(reproducer.pointers.size(), 1) << "one past the end is no pointer";
  EXPECT_EQ(
      std::tie(reproducer.pointers[0].argument, reproducer.pointers[0].at, reproducer.pointers[0].offset),
      std::tuple(1, 4, 16));
  reach.follow(test::bytes_of<std::uint64_t>({7, 0x200ff, 0x30000, 0x10000}));
  EXPECT_THAT(extents(reproducer), ElementsAre(std::pair(0x10000, 256), std::pair(0x20000, 256)));
  reach.add_everything();
  EXPECT_EQ(reproducer.regions.size(), 3);
}

TEST(Reach, FollowsATensorAcrossPiecesOfVirtualMemory) {
  const Allocations live{
      {0x1000, {0x1000, true}}, {0x2000, {0x1000, true}}, {0x3000, {0x1000, true}}, {0x5000, {0x1000, true}}};
  Reproducer reproducer{.arguments = {{.value = test::bytes_of<std::uint64_t>({0x3008, 0x2800})}}};
  Reach(live, reproducer, [](std::uint64_t) { return true; }).follow_arguments();
  EXPECT_THAT(extents(reproducer), ElementsAre(std::pair(0x2000, 0x2000)));
}

}  // namespace
}  // namespace warpsmith
