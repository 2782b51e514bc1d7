#include "trace/trace.hpp"

#include "base/files/sqlite.hpp"
#include "base/gpu/kernel_name.hpp"
#include "support/support.hpp"
#include "trace/builder.hpp"
#include "trace/cut.hpp"
#include "trace/read.hpp"
#include "trace/store.hpp"

namespace warpsmith {
namespace {

using testing::HasSubstr;

/// Launch i is called at 100 i, runs 1000 later, and has a counter of i + 0.5.
Trace sample(int launches, const std::string& kernel = "_Z1kPf") {
  Trace trace;
  TraceBuilder builder(trace);
  trace.hosts.emplace_back();
  trace.devices.push_back({.name = trace.strings.intern("GPU"), .memory_bytes = 80LL << 30});
  const Index process = builder.process(0, 42);
  for (int i = 0; i < launches; ++i) {
    const Index call = builder.add_call({100 * i, 100 * i + 5}, builder.thread(process, 1),
                                        trace.strings.intern("cudaLaunchKernel_ptsz_v7000"));
    trace.launches.push_back({{{100 * i + 1000, 100 * i + 1010}, builder.stream(process, 0, 7), call},
                              builder.shape(trace.strings.intern(kernel), {.grid = {2, 3, 4}})});
    trace.counters.push_back({.launch = static_cast<Index>(i), .value = i + 0.5});
  }
  return trace;
}

Path stored(const Trace& trace) {
  Path path = test::scratch_folder() / "a.wstrace";
  write_trace(trace, path);
  return path;
}

std::string refusal(const Path& path) {
  return test::error_of(ErrorKind::bad_input, [&] { read_traces({path}); });
}

TEST(TraceStore, GivesBackWhatWasStored) {
  Trace trace = sample(70'000);
  trace.launches[1].work.span = {};
  trace.launches[2].work.span = {-5, (1LL << 60) + 1};
  trace.command = {"a b", ""};
  trace.warnings = {"\xff"};
  const Path path = stored(trace);
  const Trace back = read_traces({path});
  ASSERT_EQ(back.launches.size(), 70'000);
  EXPECT_FALSE(back.launches[1].work.span.timed());
  EXPECT_EQ(back.launches[2].work.span.duration_ns(), (1LL << 60) + 6);
  EXPECT_EQ(back.launches.back().work.call, 69'999);
  EXPECT_EQ(back.counters.back().value, 69'999.5);
  EXPECT_EQ(back.shapes, trace.shapes);
  EXPECT_EQ(back.strings[back.shapes.at(0).name], "k(float*)");
  EXPECT_EQ(back.strings[back.calls[0].name], "cudaLaunchKernel");
  EXPECT_EQ(back.devices.at(0).memory_bytes, 80LL << 30);
  EXPECT_EQ(back.command, trace.command);
  EXPECT_EQ(back.warnings, trace.warnings);
  EXPECT_TRUE(read_file(stored(back)) == read_file(path));
}

TEST(TraceStore, RefusesDamageAndNewerVersions) {
  const auto altered = [](const std::string& sql) {
    Path path = stored(sample(3));
    Database::open_for_writing(path).execute(sql);
    return path;
  };
  EXPECT_THAT(refusal(altered("UPDATE chunks SET data = x'00' WHERE name = 'calls'")),
              HasSubstr("damaged in its calls"));
  EXPECT_THAT(refusal(altered("UPDATE chunks SET rows = 1e15")), HasSubstr("damaged"));
  EXPECT_THAT(refusal(altered("DELETE FROM chunks WHERE name = 'shapes'")), HasSubstr("damaged"));
  EXPECT_THAT(refusal(altered("PRAGMA user_version = 99")), HasSubstr("version 99"));
  const std::string whole = read_file(stored(sample(3)));
  EXPECT_THAT(refusal(test::scratch_file("cut", whole.substr(0, whole.size() - 1))), HasSubstr("truncated"));
  EXPECT_THAT(refusal(test::scratch_file("empty", "")), HasSubstr("not a trace"));
}

TEST(Trace, AppendingKeepsReferencesAndClocksApart) {
  Trace trace = sample(2);
  append_trace(trace, sample(1, "other"));
  const TraceLaunch& launch = trace.launches.at(2);
  EXPECT_EQ(trace.strings[trace.shapes.at(launch.shape).name], "other");
  EXPECT_EQ(launch.work.call, 2);
  EXPECT_EQ(launch.work.op, no_index);
  EXPECT_EQ(trace.devices.at(trace.streams.at(launch.work.stream).device).host, 1);
  EXPECT_EQ(trace.counters.at(2).launch, 2);
}

TEST(Trace, CuttingGoesByTheCallAndKeepsReferences) {
  Trace trace = sample(6);
  cut_trace(trace, {{{400, 401}, {100, 150}, {120, 200}}});
  ASSERT_EQ(trace.launches.size(), 2);
  EXPECT_EQ(trace.calls.at(trace.launches[1].work.call).span.start_ns, 400);
  ASSERT_EQ(trace.counters.size(), 2);
  EXPECT_EQ(trace.counters[1].launch, 1);
  EXPECT_EQ(trace.counters[1].value, 4.5);
}

TEST(KernelName, HasReadableForms) {
  EXPECT_EQ(demangle("f"), "f");
  EXPECT_EQ(demangle("_Z1kPf.kd"), "k(float*)");
  const std::string full = "void at::(anonymous namespace)::map<4, at::Add<c10::Half> >(int, void (*)(int))";
  EXPECT_EQ(qualified_kernel_name(full), "at::(anonymous namespace)::map<4, at::Add<c10::Half> >");
  EXPECT_EQ(short_kernel_name(full), "map<4, Add<Half> >");
  EXPECT_EQ(short_kernel_name("std::enable_if<!(false), void>::type ns::gemv<int>(P)"), "gemv<int>");
  EXPECT_TRUE(is_name_of_kernel("scale<float>", "_ZN2ns5scaleIfEEvPT_"));
  EXPECT_FALSE(is_name_of_kernel("scale", "_ZN2ns5scaleIfEEvPT_"));
}

}  // namespace
}  // namespace warpsmith
