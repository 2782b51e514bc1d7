#include <rapidcheck.h>

#include "trace/fixtures.hpp"
#include "trace/operators.hpp"
#include "trace/readers/kineto.hpp"

namespace warpsmith {
namespace {

using namespace test;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;

const std::string cuda = R"json({"traceEvents": [
{"args": {"device": 1, "stream": 7, "correlation": 5, "External id": 5, "grid": [8, 2, 1], "block": [128, 1, 1],
          "registers per thread": 40, "shared memory": 4096, "more": {"stream": 99}},
 "ph": "X", "cat": "kernel", "name": "gemm", "pid": 1, "tid": 7, "ts": 1695835573000030.001, "dur": 2.503},
{"ph": "X", "cat": "user_annotation", "name": "ProfilerStep#3", "pid": 40, "tid": 41, "ts": 1695835573000000, "dur": 90},
{"ph": "X", "cat": "cpu_op", "name": "aten::mm", "pid": 40, "tid": 41, "ts": 1695835573000002, "dur": 20,
 "args": {"External id": 2, "Input Dims": [[4, 8], [8, 2]], "Input type": ["float", "a\"b"]}},
{"ph": "X", "cat": "cpu_op", "name": "aten::linear", "pid": 40, "tid": 41, "ts": 1695835573000002, "dur": 25, "args": {"External id": 5}},
{"ph": "X", "cat": "cuda_runtime", "name": "cudaLaunchKernel", "pid": 40, "tid": 41, "ts": 1695835573000010, "dur": 4, "args": {"correlation": 5}},
{"ph": "X", "cat": "gpu_user_annotation", "name": "ProfilerStep#3", "pid": 1, "tid": 7, "ts": 1695835573000030, "dur": 3},
{"ph": "X", "cat": "gpu_memcpy", "name": "Memcpy DtoH (Device -> Pageable)", "pid": 1, "tid": 7, "ts": 1695835573000040, "dur": 1,
 "args": {"device": 1, "stream": 7, "bytes": 64}}],
"deviceProperties": [{"id": 0, "name": "Other", "numSms": 1},
  {"id": 1, "name": "H100", "computeMajor": 9, "computeMinor": 0, "numSms": 132, "warpSize": 32, "maxThreadsPerMultiprocessor": 2048}]})json";

TEST(Kineto, ReadsKernelsToTheNanosecond) {
  const Trace trace = read_sample(cuda);
  ASSERT_EQ(trace.launches.size(), 1);
  EXPECT_EQ(trace.launches[0].work.span.start_ns, 30'001);
  EXPECT_EQ(trace.launches[0].work.span.duration_ns(), 2'503);
  EXPECT_THAT(shape_of(trace, 0).grid, ElementsAre(8, 2, 1));
  EXPECT_EQ(shape_of(trace, 0).registers, 40);
  EXPECT_EQ(shape_of(trace, 0).shared_bytes, 4096);
  EXPECT_EQ(trace.streams.at(0).id, 7);
  EXPECT_EQ(trace.strings[trace.devices.at(0).name], "H100");
  EXPECT_EQ(trace.strings[trace.devices.at(0).arch], "sm_90");
  EXPECT_EQ(trace.devices.at(0).max_warps_per_unit, 64);
  EXPECT_EQ(trace.transfers.at(0).kind, TransferKind::device_to_host);
  EXPECT_EQ(trace.transfers.at(0).destination, MemoryKind::pageable);
  EXPECT_EQ(trace.ranges.size(), 1);
  EXPECT_THAT(trace.warnings, testing::IsEmpty());
}

TEST(Kineto, LinksAKernelToTheInnermostOperatorWhateverItsIdSays) {
  const Trace trace = read_sample(gzipped(cuda));
  const DeviceWork& work = trace.launches.at(0).work;
  EXPECT_EQ(trace.calls.at(work.call).kind, CallKind::launch);
  EXPECT_EQ(trace.strings[trace.operators.at(work.op).shapes], "[[4,8],[8,2]]");
  EXPECT_EQ(trace.strings[trace.operators.at(work.op).types], R"(["float","a\"b"])");
  EXPECT_THAT(enclosing_operators(trace), ElementsAre(1, no_index));
}

TEST(Kineto, ReadsWholeNumbersThatHaveAPoint) {
  const Trace trace = read_sample(replaced(replaced(cuda, "[8, 2, 1]", "[8.0, 2.0, 1.0]"), ": 5,", ": 5.0,"));
  EXPECT_THAT(shape_of(trace, 0).grid, ElementsAre(8, 2, 1));
  EXPECT_EQ(trace.launches.at(0).work.call, 0);
}

TEST(Kineto, TakesRocmGeometryAndSizesFromCalls) {
  const Trace trace = read_sample(R"json([
{"ph": "X", "cat": "cuda_runtime", "name": "hipExtModuleLaunchKernel", "pid": 9, "tid": 9, "ts": 1, "dur": 1,
 "args": {"correlation": 1, "grid": [1000, 1, 1], "block": [256, 1, 1]}},
{"ph": "X", "cat": "cuda_runtime", "name": "hipMemcpyWithStream", "pid": 9, "tid": 9, "ts": 3, "dur": 1, "args": {"correlation": 2, "size": "2560"}},
{"ph": "X", "cat": "kernel", "name": "k", "ts": 5, "dur": 1, "args": {"device": 2, "correlation": 1}},
{"ph": "X", "cat": "gpu_memcpy", "name": "Memcpy HtoD (Host -> Device)", "ts": 7, "dur": 1, "args": {"device": 2, "correlation": 2}}])json");
  EXPECT_THAT(shape_of(trace, 0).grid, ElementsAre(4, 1, 1));
  EXPECT_EQ(trace.transfers.at(0).bytes, 2560);
  EXPECT_EQ(trace.transfers.at(0).source, MemoryKind::unknown);
  EXPECT_EQ(trace.strings[trace.devices.at(0).vendor], "AMD");
}

TEST(Kineto, ACutAnywhereKeepsWhatCameBeforeAndSaysSo) {
  for (std::size_t size = cuda.find("2.503}") + 6; size < cuda.size(); size += 7) {
    const Trace trace = read_sample(cuda.substr(0, size));
    EXPECT_EQ(trace.launches.size(), 1) << size;
    EXPECT_THAT(trace.warnings, Contains(HasSubstr("truncated"))) << size;
  }
  const std::string packed = gzipped(cuda);
  EXPECT_THAT(read_sample(packed.substr(0, packed.size() - 30)).warnings, Contains(HasSubstr("truncated")));
  EXPECT_THAT(refusal_of(cuda.substr(0, 40)), HasSubstr("truncated"));
}

TEST(Kineto, RefusesDamageAndOtherJson) {
  EXPECT_THAT(refusal_of(replaced(cuda, "\"dur\": 90", "\"dur\" 90")), HasSubstr("damaged at byte"));
  EXPECT_THAT(refusal_of(replaced(cuda, "\"cpu_op\",", "\"cpu_op\"")), HasSubstr("damaged at byte"));
  EXPECT_THAT(refusal_of(R"({"traceEvents": )" + std::string(100'000, '[')), HasSubstr("damaged at byte"));
  EXPECT_THAT(refusal_of(R"({"benchmarks": []})"), HasSubstr("not a trace"));
}

TEST(Kineto, ReadsTextThatPyTorchLeftUnescaped) {
  const std::pair<std::string, std::string> names[] = {
      {R"({"a": "b", "c": 1}(7): f)", R"({"a": "b", "c": 1}(7): f)"},
      {"line\nbreak\x01", "line break "},
      {R"(C:\Users\me\)", R"(C:\Users\me\)"}};
  for (const auto& [written, meant] : names) {
    const Trace trace = read_sample(replaced(replaced(cuda, "ProfilerStep#3", written), "gemm", written));
    EXPECT_EQ(trace.strings[trace.ranges.at(0).name], meant);
    EXPECT_EQ(trace.strings[shape_of(trace, 0).name], meant);
    EXPECT_EQ(std::tuple(trace.launches.size(), trace.operators.size(), trace.transfers.size()),
              std::tuple(1, 2, 1));
    EXPECT_EQ(trace.strings[trace.devices.at(0).name], "H100");
    EXPECT_THAT(trace.warnings, ElementsAre(HasSubstr("not valid JSON in 3 places")));
  }
  for (const char* member : {R"("Call stack": "a "b" c\d",)", R"("Process Group Description": ,)"}) {
    const Trace trace = read_sample(replaced(cuda, R"("External id": 2,)", member));
    EXPECT_EQ(trace.strings[trace.operators.at(0).shapes], "[[4,8],[8,2]]") << member;
  }
  for (const char* key : {R"("traceEvents")", R"("deviceProperties")"})
    EXPECT_EQ(
        read_sample(replaced(cuda, key, R"("traceName": "D:\data", )" + std::string(key))).launches.size(),
        1);
}

TEST(Kineto, MendsEventsWhereverAPieceEnds) {
  const std::string text = replaced(cuda, "aten::mm", R"(a "b")");
  for (const std::size_t piece_size : {1, 2, 7, 64}) {
    std::size_t at = 0;
    std::string piece;
    const auto next = [&]() -> std::string_view {
      piece = text.substr(std::min(at, text.size()), piece_size);
      at += piece_size;
      return piece;
    };
    const Trace trace = read_kineto(next, "file").value();
    EXPECT_EQ(trace.strings[trace.operators.at(0).name], R"(a "b")");
    EXPECT_EQ(std::tuple(trace.launches.size(), trace.operators.size(), trace.transfers.size()),
              std::tuple(1, 2, 1));
  }
}

TEST(Kineto, ReadsAcrossThePiecesOfALargeFile) {
  const std::string padding = R"({"ph": "M", "name": ")" + std::string(700'000, 'x') + "\"},";
  EXPECT_EQ(read_sample(replaced(cuda, "Events\": [", "Events\": [" + padding)).launches.size(), 1);
}

TEST(Kineto, TimesAreExactDecimals) {
  EXPECT_EQ(microseconds_to_ns("1.5e3"), 1'500'000);
  EXPECT_EQ(microseconds_to_ns("25E-4"), 3);
  EXPECT_EQ(microseconds_to_ns("1e-9"), 0);
  EXPECT_EQ(microseconds_to_ns("1e30"), std::nullopt);
  EXPECT_EQ(microseconds_to_ns("NaN"), std::nullopt);
  EXPECT_TRUE(rc::check([] {
    const auto ns = *rc::gen::resize(100, rc::gen::inRange<std::int64_t>(0, std::int64_t{1} << 61));
    RC_ASSERT(microseconds_to_ns(fmt::format("{}.{:03}", ns / 1000, ns % 1000)).value() == ns);
  }));
}

}  // namespace
}  // namespace warpsmith
