#include "support/tests_folder.hpp"
#include "trace/fixtures.hpp"

namespace warpsmith {
namespace {

using namespace test;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Pair;

/// Its records come before the names that they refer to, as when a script has sorted the keys.
std::string rocprof_json() { return read_file(tests_folder() / "fuzz/seeds/rocprof.json"); }

TEST(RocprofJson, ReadsKernelsCallsMarkersCopiesAndCounters) {
  const Trace trace = read_sample(rocprof_json());
  ASSERT_EQ(trace.launches.size(), 1);
  const DeviceWork& work = trace.launches[0].work;
  EXPECT_EQ(std::pair(work.span.start_ns, work.span.duration_ns()), std::pair(100L, 301L));
  EXPECT_EQ(trace.strings[shape_of(trace, 0).name], "add(int)");
  EXPECT_THAT(shape_of(trace, 0).grid, ElementsAre(3, 2, 1));
  EXPECT_EQ(std::pair(shape_of(trace, 0).registers, shape_of(trace, 0).shared_bytes), std::pair(12, 512));
  EXPECT_EQ(trace.strings[trace.calls.at(work.call).name], "hipLaunchKernel");
  EXPECT_EQ(trace.strings[trace.ranges.at(0).name], "step");
  EXPECT_EQ(trace.transfers.at(0).kind, TransferKind::device_to_host);
  EXPECT_EQ(trace.transfers.at(0).bytes, 4096);
  ASSERT_EQ(trace.devices.size(), 1);
  EXPECT_EQ(trace.devices[0].compute_units, 304);
  EXPECT_THAT(counters_of(trace, 0), ElementsAre(Pair("SQ_WAVES", 6)));
  for (StringId id = 0; id < trace.strings.size(); ++id) EXPECT_NE(trace.strings[id], "secret");
}

TEST(RocprofJson, ReadsWholeNumbersThatHaveAPoint) {
  EXPECT_EQ(read_sample(replaced(rocprof_json(), "1401,", "1401.0,")).launches.at(0).work.span.duration_ns(),
            301);
}

TEST(RocprofJson, CountersAloneGiveTheirLaunches) {
  const Trace trace = read_sample(replaced(rocprof_json(), "\n\"buffer_records\"", "\"unread\""));
  EXPECT_EQ(trace.launches.at(0).work.span.duration_ns(), 301);
  EXPECT_FALSE(trace.hosts.at(0).has_timeline);
}

TEST(RocprofJson, StandsForTheCsvFilesOfItsOwnProcess) {
  const std::string counters =
      "Kernel_Name,Counter_Name,Counter_Value,Start_Timestamp,End_Timestamp\nother,SQ_WAVES,6,10,311\n";
  const auto launches = [&](const char* name) {
    return read_traces({folder_of({{"31_results.json", rocprof_json()}, {name, counters}})}).launches.size();
  };
  EXPECT_EQ(launches("31_counter_collection.csv"), 1);
  EXPECT_EQ(launches("32_counter_collection.csv"), 2);
}

TEST(RocprofJson, ACutIsReportedAndDamageIsRefused) {
  const std::string whole = rocprof_json();
  const Trace cut = read_sample(whole.substr(0, whole.find("\"hip_api\"")));
  EXPECT_EQ(cut.launches.size(), 1);
  EXPECT_THAT(cut.warnings, Contains(HasSubstr("truncated")));
  EXPECT_THAT(refusal_of(whole.substr(0, 35)), HasSubstr("truncated"));
  EXPECT_THAT(refusal_of(replaced(whole, "\"bytes\":", "\"bytes\"")), HasSubstr("damaged at byte"));
}

}  // namespace
}  // namespace warpsmith
