#include "trace/fixtures.hpp"

namespace warpsmith {
namespace {

using namespace test;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Pair;

const std::string kernels =
    "Kind,Agent_Id,Queue_Id,Dispatch_Id,Kernel_Name,Correlation_Id,VGPR_Count,Workgroup_Size_X,Grid_Size_X,"
    "Start_Timestamp,End_Timestamp\n"
    "KERNEL_DISPATCH,Agent 2,1,1,\"scale(float*, int)\",11,24,256,1000,9007199254741001,9007199254741501\n"
    "KERNEL_DISPATCH,Agent 2,1,2,\"scale(float*, int)\",12,24,256,1000,9007199254742001,9007199254742701\n";
const std::string calls =
    "Domain,Function,Process_Id,Thread_Id,Correlation_Id,Start_Timestamp,End_Timestamp\n"
    "HIP_RUNTIME_API,hipLaunchKernel,77,78,12,9007199254740001,9007199254740101\n";
const std::string copies =
    "Kind,Direction,Source_Agent_Id,Destination_Agent_Id,Correlation_Id,Start_Timestamp,End_Timestamp\n"
    "MEMORY_COPY,MEMORY_COPY_HOST_TO_DEVICE,Agent 0,Agent 2,3,9007199254740501,9007199254740601\n";
const std::string agents =
    "Node_Id,Logical_Node_Id,Agent_Type,Cu_Count,Name,Product_Name\n0,0,CPU,8,x,x\n2,2,GPU,304,gfx942,"
    "MI300X\n";
const std::string stats = "Name,Calls,TotalDurationNs,AverageNs\n\"scale(float*, int)\",2,1200,600\n";

std::string counter_pass(const std::string& counter, int start_ns) {
  std::string text =
      "Dispatch_Id,Agent_Id,Kernel_Name,Counter_Name,Counter_Value,Start_Timestamp,End_Timestamp\n";
  for (const int dispatch : {1, 1, 2}) {
    text += fmt::format("{0},2,\"scale(float*, int)\",{1},{0}.5e0,{2},{3}\n", dispatch, counter,
                        start_ns * dispatch, start_ns * dispatch + 900);
  }
  return text;
}

TEST(RocprofCsv, AFolderIsOneRunWithNothingCountedTwice) {
  const Trace trace =
      read_traces({folder_of({{"77_kernel_trace.csv", kernels},
                              {"77_hip_api_trace.csv", calls},
                              {"77_memory_copy_trace.csv", copies},
                              {"77_agent_info.csv", agents},
                              {"77_kernel_stats.csv", stats},
                              {"totals.csv", stats},
                              {"pmc_1/80_counter_collection.csv", counter_pass("SQ_WAVES", 5000)},
                              {"pmc_2/81_counter_collection.csv", counter_pass("FETCH_SIZE", 7000)},
                              {"notes.txt", "a, b\n"}})});
  ASSERT_EQ(trace.launches.size(), 2);
  EXPECT_TRUE(trace.totals.empty());
  EXPECT_EQ(trace.launches[1].work.span.start_ns, 2000);
  EXPECT_EQ(trace.launches[1].work.span.duration_ns(), 700);
  EXPECT_EQ(trace.launches[1].work.call, 0);
  EXPECT_EQ(trace.processes.at(0).pid, 77);
  EXPECT_THAT(shape_of(trace, 0).grid, ElementsAre(4, 1, 1));
  EXPECT_THAT(counters_of(trace, 0), ElementsAre(Pair("FETCH_SIZE", 3), Pair("SQ_WAVES", 3)));
  ASSERT_EQ(trace.devices.size(), 1);
  EXPECT_EQ(trace.devices[0].compute_units, 304);
  EXPECT_EQ(trace.transfers.at(0).bytes, not_known);
}

TEST(RocprofCsv, ProcessesKeepTheirOwnLaunchesAndClocks) {
  const Trace ranks = read_traces({folder_of(
      {{"a/1_kernel_trace.csv", kernels}, {"b/1_kernel_trace.csv", replaced(kernels, "9007199", "17")}})});
  ASSERT_EQ(ranks.launches.size(), 4);
  EXPECT_EQ(ranks.hosts.size(), 2);
  EXPECT_EQ(ranks.launches[2].work.span.start_ns, 0);
  const Trace pass = read_traces({folder_of({{"1_counter_collection.csv", counter_pass("SQ_WAVES", 5000)},
                                             {"2_counter_collection.csv", counter_pass("SQ_WAVES", 7000)}})});
  EXPECT_EQ(pass.launches.size(), 4);
  EXPECT_FALSE(pass.hosts.at(0).has_timeline);
  const Trace copy = read_traces({folder_of({{"a.csv", kernels}, {"a.csv.gz", gzipped(kernels)}})});
  EXPECT_EQ(copy.launches.size(), 2);
  EXPECT_THAT(copy.warnings, Contains(HasSubstr("counted once")));
}

TEST(RocprofCsv, FilesWithoutKernelsSayWhatToRecord) {
  for (const std::string& text :
       {calls, copies, agents, replaced(stats, "scale(float*, int)", "hipMemcpy")}) {
    const Trace trace = read_sample(text);
    EXPECT_TRUE(trace.launches.empty() && trace.totals.empty());
    EXPECT_THAT(trace.warnings, Contains(HasSubstr("rocprofv3 --kernel-trace")));
  }
  EXPECT_EQ(read_sample(stats).totals.at(0).total_ns, 1200);
}

TEST(RocprofCsv, ReadsVersionOne) {
  const Trace trace = read_sample(
      "Index,KernelName,gpu-id,pid,grd,wgr,lds,vgpr,obj,FETCH_SIZE,DispatchNs,BeginNs,EndNs\n"
      "0,\"add(int) [clone .kd]\",3,5,4096,64,512,8,0x1,8.875,10,100,350\n");
  EXPECT_EQ(trace.strings[shape_of(trace, 0).name], "add(int)");
  EXPECT_THAT(shape_of(trace, 0).grid, ElementsAre(64, 1, 1));
  EXPECT_EQ(trace.launches[0].work.span.duration_ns(), 250);
  EXPECT_THAT(counters_of(trace, 0), ElementsAre(Pair("FETCH_SIZE", 8.875)));
}

TEST(RocprofCsv, ReadsWhatASpreadsheetSavedOrSaysWhyNot) {
  std::string wide = "\xFF\xFE";
  for (const char c :
       "Monday's run;;\r\n;;\r\nName;Calls;TotalDurationNs;StdDev\r\n;;;\r\nk;1.024;2.500.000;0,5\r\n")
    wide += {c, '\0'};
  const KernelTotal total = read_sample(wide).totals.at(0);
  EXPECT_EQ(std::tuple(total.calls, total.total_ns, total.stddev_ns), std::tuple(1024, 2'500'000, 0.5));
  EXPECT_THAT(refusal_of(replaced(kernels, "9007199254742001", "9.0072E+15")),
              testing::AllOf(HasSubstr("line 3"), HasSubstr("rounded")));
  EXPECT_THAT(refusal_of(replaced(kernels, ",11,24", "")), HasSubstr("line 2"));
}

TEST(RocprofCsv, PassesOverARowOfTotals) {
  EXPECT_EQ(read_sample(kernels + "Total,,2,3,,23,48,512,2000,100,1300\n").launches.size(), 2);
  EXPECT_EQ(read_sample(stats + "Total,2,1200,600\n").totals.size(), 1);
  EXPECT_EQ(read_sample(stats + "sum,2,1200,600\n").totals.size(), 2);
}

TEST(RocprofCsv, ACutAnywhereInTheLastRowIsReported) {
  for (std::size_t size = kernels.rfind("KERNEL") + 1; size < kernels.size() - 1; ++size) {
    const Trace trace = read_sample(kernels.substr(0, size));
    EXPECT_EQ(trace.launches.size(), 1) << size;
    EXPECT_THAT(trace.warnings, Contains(HasSubstr("truncated"))) << size;
  }
  EXPECT_EQ(read_sample(kernels.substr(0, kernels.size() - 1)).launches.size(), 2);
}

const std::string identity = "ID,Process ID,Host Name,Kernel Name,Block Size,Grid Size,CC,";
const std::string ncu_launch = R"csv(0,5,secret,"k(int)","(256, 1, 1)","(40, 2, 1)",9.0,)csv";

TEST(Ncu, EveryLayoutGivesTheSameLaunch) {
  const std::string details = "==PROF== Connected\n[output, of the program]\n" + identity +
                              "Metric Name,Metric Unit,Metric Value,Rule Name\n" + ncu_launch +
                              "Duration,usecond,\"1,021.5\"\n" + ncu_launch +
                              "Memory Throughput,Gbyte/s,2.5\n" + ncu_launch +
                              "Registers Per Thread,register/thread,32\n" + ncu_launch + ",,,SomeRule\n";
  const std::string raw = identity +
                          "gpu__time_duration.sum,dram__bytes.sum.per_second,launch__registers_per_thread,"
                          "launch__tpc_enabled\n,,,,,,,ms,Mbyte/second,,\n" +
                          ncu_launch + "1.021500,\"2,500\",32,all\n";
  const std::string transposed =
      "ID,0\nFunction Name,k(int)\nGrid Size,\" 40, 2, 1\"\nBlock Size [block],\"256, 1, 1\"\n"
      "gpu__time_duration.sum [us],1021.5\ndram__bytes.sum.per_second [Gbyte/s],2.5 "
      "{8}\nlaunch__registers_per_thread,32\n";
  const std::string german =
      "ID;Process ID;Kernel Name;Grid Size;Metric Name;Metric Unit;Metric Value\n0;5;k(int);(40, 2, "
      "1);Duration;us;1.021,5\n"
      "0;5;k(int);(40, 2, 1);Memory Throughput;Mbyte/s;2.500\n0;5;k(int);(40, 2, 1);Registers Per "
      "Thread;;32\n";
  for (const std::string& text : {details, raw, transposed, german}) {
    SCOPED_TRACE(text);
    const Trace trace = read_sample(text);
    ASSERT_EQ(trace.launches.size(), 1);
    EXPECT_FALSE(trace.hosts[0].has_timeline);
    EXPECT_EQ(trace.launches[0].work.span.duration_ns(), 1'021'500);
    EXPECT_THAT(shape_of(trace, 0).grid, ElementsAre(40, 2, 1));
    EXPECT_EQ(shape_of(trace, 0).registers, 32);
    EXPECT_DOUBLE_EQ(counters_of(trace, 0)["dram__bytes.sum.per_second"], 2.5e9);
    for (StringId id = 0; id < trace.strings.size(); ++id) EXPECT_NE(trace.strings[id], "secret");
  }
}

TEST(Ncu, ASummaryKeepsItsCountAndTotal) {
  const Trace trace = read_sample(
      "Process ID,Kernel Name,Invocations,Metric Name,Metric "
      "Unit,Minimum,Maximum,Average\n5,k,4,Duration,us,1,4,2.5\n");
  EXPECT_EQ(trace.launches.at(0).work.span.duration_ns(), 2500);
  EXPECT_EQ(trace.totals.at(0).calls, 3);
  EXPECT_EQ(trace.totals.at(0).total_ns, 7500);
}

TEST(Ncu, AnyMetricOfTimeGivesTheDuration) {
  const std::array<const char*, 3> cases[] = {
      {"gpu__time_duration.avg", "us", "2.5"},
      {"gpu__time_duration.max", "nsecond", "2500"},
      {"gpu__time_active.sum", "ms", "0.0025"},
      {"gpu__time_duration_measured_user", "us", "2.5"},
      {"sm__cycles_elapsed.avg,sm__cycles_elapsed.avg.per_second", "cycle,cycle/nsecond", "5000,2"},
      {"gpc__cycles_elapsed.max,gpc__cycles_elapsed.avg.per_second", "cycle,Mhz", "2000,800"}};
  for (const auto& [names, units, values] : cases) {
    const Trace trace =
        read_sample(fmt::format("{}{}\n,,,,,,,{}\n{}{}\n", identity, names, units, ncu_launch, values));
    EXPECT_EQ(trace.launches.at(0).work.span.duration_ns(), 2500) << names;
  }
}

}  // namespace
}  // namespace warpsmith
