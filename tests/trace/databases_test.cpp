#include "base/files/sqlite.hpp"
#include "trace/fixtures.hpp"

namespace warpsmith {
namespace {

using namespace test;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Pair;

Path database_of(const std::string& sql) {
  const Path path = scratch_folder() / "run.db";
  Database::open_for_writing(path).execute("PRAGMA synchronous = OFF;" + sql);
  return path;
}

/// `@` stands for the tables' suffix.
const std::string rocpd = R"sql(
CREATE TABLE rocpd_string@ (id, string);
INSERT INTO rocpd_string@ VALUES (1, 'HIP_RUNTIME_API_EXT'), (2, 'hipLaunchKernel'), (3, 'MARKER_CORE_RANGE_API'), (4, 'secret-host');
CREATE TABLE rocpd_info_agent@ (id, type, type_index, name, product_name, extdata);
INSERT INTO rocpd_info_agent@ VALUES (0, 'CPU', 0, 'x', 'x', '{}'), (2, 'GPU', 0, 'gfx942', 'MI300X', '{"cu_count": 304}');
CREATE TABLE rocpd_event@ (id, category_id, stack_id, correlation_id, extdata);
INSERT INTO rocpd_event@ VALUES (1, 1, 9, 0, '{}'), (2, 0, 9, 0, '{}'), (3, 3, 0, 0, '{"message": "step"}');
CREATE TABLE rocpd_region@ (pid, tid, start, "end", name_id, event_id);
INSERT INTO rocpd_region@ VALUES (5, 5, 1000, 1900, 3, 3), (5, 5, 1010, 1020, 2, 1);
CREATE TABLE rocpd_info_kernel_symbol@ (id, kernel_name, display_name, arch_vgpr_count);
INSERT INTO rocpd_info_kernel_symbol@ VALUES (1, '_Z3addi.kd', NULL, 12);
CREATE TABLE rocpd_kernel_dispatch@ (pid, agent_id, kernel_id, start, "end", event_id, workgroup_size_x, grid_size_x);
INSERT INTO rocpd_kernel_dispatch@ VALUES (5, 2, 1, 1100, 1400, 2, 64, 130), (5, 2, 8, 1500, 1550, NULL, 64, 64);
CREATE TABLE rocpd_memory_copy@ (pid, start, "end", src_agent_id, dst_agent_id, size);
INSERT INTO rocpd_memory_copy@ VALUES (5, 1600, 1700, 2, 0, 4096);
CREATE TABLE rocpd_info_pmc@ (id, name); INSERT INTO rocpd_info_pmc@ VALUES (1, 'SQ_WAVES');
CREATE TABLE rocpd_pmc_event@ (event_id, pmc_id, value); INSERT INTO rocpd_pmc_event@ VALUES (2, 1, 1), (2, 1, 2);)sql";

TEST(Rocpd, ReadsKernelsRegionsCopiesAndCounters) {
  const Trace trace = read_traces({database_of(replaced(rocpd, "@", "_a1"))});
  ASSERT_EQ(trace.launches.size(), 2);  // The second has no symbol, and still counts.
  EXPECT_EQ(trace.strings[shape_of(trace, 0).name], "add(int)");
  EXPECT_EQ(shape_of(trace, 0).grid[0], 3);
  EXPECT_EQ(trace.launches[0].work.span.start_ns, 100);
  EXPECT_EQ(trace.calls.at(trace.launches[0].work.call).kind, CallKind::launch);
  EXPECT_EQ(trace.strings[trace.ranges.at(0).name], "step");
  EXPECT_EQ(trace.transfers.at(0).kind, TransferKind::device_to_host);
  EXPECT_EQ(trace.devices.at(0).compute_units, 304);
  EXPECT_THAT(counters_of(trace, 0), ElementsAre(Pair("SQ_WAVES", 3)));
  for (StringId id = 0; id < trace.strings.size(); ++id) EXPECT_NE(trace.strings[id], "secret-host");
}

TEST(Rocpd, StreamedCountersAreNotAddedToALaunchsTotals) {
  const std::string streamed =
      "ALTER TABLE rocpd_pmc_event@ ADD sample_id; INSERT INTO rocpd_pmc_event@ VALUES (2, 1, 50, 7);";
  const Trace trace = read_traces({database_of(replaced(std::string(rocpd) + streamed, "@", "_a1"))});
  EXPECT_THAT(counters_of(trace, 0), ElementsAre(Pair("SQ_WAVES", 3)));
  EXPECT_THAT(trace.warnings, testing::Contains(testing::HasSubstr("streamed counters")));
}

TEST(Rocpd, AMergedFileHasAClockForEachProcess) {
  const Trace trace = read_traces(
      {database_of(replaced(rocpd, "@", "_a1") + replaced(replaced(rocpd, "@", "_b2"), "(5,", "(6,"))});
  EXPECT_EQ(trace.launches.size(), 4);
  EXPECT_EQ(trace.hosts.size(), 2);
}

TEST(Rocpd, NeverRunsAView) {
  const Path file = database_of(replaced(rocpd, "@", "_a1") + R"sql(
CREATE VIEW rocpd_kernel_dispatch AS SELECT * FROM rocpd_kernel_dispatch_a1;
DROP TABLE rocpd_memory_copy_a1;
CREATE VIEW rocpd_memory_copy_a1 AS SELECT 1 AS start, 2 AS "end";)sql");
  const Trace trace = read_traces({file});
  EXPECT_EQ(trace.launches.size(), 2);
  EXPECT_TRUE(trace.transfers.empty());
}

TEST(Databases, AreLeftAsTheyWere) {
  const Path file = database_of("PRAGMA journal_mode = WAL;" + replaced(rocpd, "@", ""));
  const std::string before = read_file(file);
  EXPECT_EQ(read_traces({file}).launches.size(), 2);
  EXPECT_EQ(read_file(file), before);
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(file.parent_path()), {}), 1);
}

TEST(Databases, IncludeWhatIsStillInTheirLog) {
  const Path file = scratch_folder() / "open.db";
  Database writer = Database::open_for_writing(file);
  writer.execute("PRAGMA journal_mode = WAL;" + replaced(rocpd, "@", ""));
  EXPECT_EQ(read_traces({file}).launches.size(), 2);
}

TEST(Databases, MayBeGzippedButNotCutOrUnknown) {
  const std::string bytes = read_file(database_of(replaced(rocpd, "@", "")));
  EXPECT_EQ(read_sample(gzipped(bytes)).launches.size(), 2);
  for (const std::size_t size : {std::size_t{20}, bytes.size() - 4096, bytes.size() - 1}) {
    EXPECT_THAT(refusal_of(bytes.substr(0, size)), HasSubstr("truncated"));
  }
  EXPECT_THAT(refusal_of(read_file(database_of("CREATE TABLE t (a)"))), HasSubstr("not a trace"));
  EXPECT_THAT(refusal_of(read_file(database_of("CREATE TABLE rocpd_kernel_dispatch (a)"))),
              HasSubstr("no column 'start'"));
}

TEST(Rpd, CountsAGraphsTasksAsKernels) {
  const Trace trace = read_traces({database_of(R"sql(
CREATE TABLE rocpd_string (id, string);
INSERT INTO rocpd_string VALUES (1, 'KernelExecution'), (2, 'Task'), (3, 'CopyHostToDevice'), (4, 'k'),
  (5, 'hipExtModuleLaunchKernel'), (6, 'hipGraphLaunch'), (7, 'hipMemcpy');
CREATE TABLE rocpd_api (id, pid, tid, start, "end", apiName_id);
INSERT INTO rocpd_api VALUES (5000000000, 1, 1, 10, 11, 5), (2, 1, 1, 12, 13, 6), (3, 1, 1, 14, 15, 7);
CREATE TABLE rocpd_op (id, gpuId, queueId, start, "end", description_id, opType_id);
INSERT INTO rocpd_op VALUES (1, 2, 0, 20, 30, 4, 1), (2, 2, 0, 30, 45, 4, 2), (3, 2, 0, 50, 55, 0, 3);
CREATE TABLE rocpd_api_ops (api_id, op_id); INSERT INTO rocpd_api_ops VALUES (5000000000, 1), (2, 2), (3, 3);
CREATE TABLE rocpd_kernelapi (api_ptr_id, gridX, gridY, gridZ, workgroupX, workgroupY, workgroupZ);
INSERT INTO rocpd_kernelapi VALUES (5000000000, 1792, 3, 1, 256, 1, 1);
CREATE TABLE rocpd_copyapi (api_ptr_id, size); INSERT INTO rocpd_copyapi VALUES (3, 640);)sql")});
  ASSERT_EQ(trace.launches.size(), 2);
  EXPECT_THAT(shape_of(trace, 0).grid, ElementsAre(7, 3, 1));
  EXPECT_NE(trace.launches[1].work.graph, 0);
  EXPECT_EQ(trace.transfers.at(0).bytes, 640);
}

TEST(RocprofDatabase, ReadsDispatchesAndStandsForItsCsv) {
  const Path file = database_of(R"sql(
CREATE TABLE KERN ("Index", KernelName, "gpu-id", grd, wgr, arch_vgpr, obj, SQ_WAVES, BeginNs, EndNs, DurationNs);
INSERT INTO KERN VALUES (0, '"add(int) [clone .kd]"', 1, 1000, 256, 12, '0x7f', 16, 100, 400, 300);)sql");
  write_file_atomically(file.parent_path() / "run.csv",
                        "KernelName,grd,obj,SQ_WAVES,BeginNs,EndNs\nadd,1000,0,16,100,400\n");
  const Trace trace = read_traces({file.parent_path()});
  ASSERT_EQ(trace.launches.size(), 1);
  EXPECT_EQ(trace.launches[0].work.span.duration_ns(), 300);
  EXPECT_EQ(trace.strings[shape_of(trace, 0).name], "add(int)");
  EXPECT_EQ(std::pair(shape_of(trace, 0).grid[0], shape_of(trace, 0).registers), std::pair(4U, 12));
  EXPECT_THAT(counters_of(trace, 0), ElementsAre(Pair("SQ_WAVES", 16)));
}

TEST(RocprofDatabase, ReadsAHipTrace) {
  const Trace trace = read_traces({database_of(R"sql(
CREATE TABLE KERN ("Index", KernelName);
CREATE TABLE HIP (BeginNs, EndNs, pid, tid, Name, "Index");
INSERT INTO HIP VALUES (10, 11, 5, 5, 'hipLaunchKernel', 1), (12, 13, 5, 5, 'hipMemcpy', 2);
CREATE TABLE OPS (BeginNs, EndNs, "dev-id", "queue-id", Name, pid, "Index");
INSERT INTO OPS VALUES (20, 30, 2, 0, 'FillFunctor', 5, 1), (30, 31, 2, 0, '"<barrier packet>"', 5, 3);
CREATE TABLE COPY (BeginNs, EndNs, "dev-id", "queue-id", Name, pid, "Index");
INSERT INTO COPY VALUES (40, 50, 2, 0, 'CopyDeviceToHost', 5, 2);
CREATE TABLE rocTX (BeginNs, EndNs, pid, tid, Name); INSERT INTO rocTX VALUES (5, 60, 5, 5, 'step');)sql")});
  ASSERT_EQ(trace.launches.size(), 1);
  EXPECT_EQ(trace.launches[0].work.call, 0);
  EXPECT_EQ(std::pair(trace.transfers.at(0).kind, trace.transfers[0].work.call),
            std::pair(TransferKind::device_to_host, 1U));
  EXPECT_EQ(trace.strings[trace.ranges.at(0).name], "step");
}

TEST(Nsys, AnOldExportWithNoKernelsSaysWhatToRecord) {
  const Path file =
      database_of("CREATE TABLE StringIds (id, value); CREATE TABLE TARGET_INFO_SYSTEM_ENV (name, value);");
  EXPECT_THAT(read_traces({file}).warnings, ElementsAre(HasSubstr("record them with: nsys profile")));
}

TEST(Nsys, ALaunchThatFailedNeedsNoKernel) {
  const std::string sql = R"sql(
CREATE TABLE StringIds (id, value); INSERT INTO StringIds VALUES (1, 'cudaLaunchKernel');
CREATE TABLE CUPTI_ACTIVITY_KIND_RUNTIME (start, "end", globalTid, correlationId, nameId, returnValue);
INSERT INTO CUPTI_ACTIVITY_KIND_RUNTIME VALUES (10, 12, 1, 1, 1, 0), (20, 22, 1, 2, 1, @);
CREATE TABLE CUPTI_ACTIVITY_KIND_KERNEL (start, "end", globalPid, deviceId, streamId, correlationId);
INSERT INTO CUPTI_ACTIVITY_KIND_KERNEL VALUES (30, 40, 0, 0, 7, 1);)sql";
  EXPECT_THAT(read_traces({database_of(replaced(sql, "@", "9"))}).warnings, testing::IsEmpty());
  EXPECT_THAT(read_traces({database_of(replaced(sql, "@", "0"))}).warnings,
              ElementsAre(HasSubstr("1 of the 2")));
}

TEST(Nsys, LinksWithinEachProcess) {
  const Trace trace = read_traces({database_of(R"sql(
CREATE TABLE StringIds (id, value);
INSERT INTO StringIds VALUES (1, 'cudaLaunchKernel_v7000'), (2, 'k<1>()'), (3, 'step');
CREATE TABLE CUPTI_ACTIVITY_KIND_RUNTIME (start, "end", globalTid, correlationId, nameId);
INSERT INTO CUPTI_ACTIVITY_KIND_RUNTIME VALUES (11, 12, (7 << 24) + 1, 4, 1), (10, 13, (7 << 24) + 1, 4, 1), (20, 21, (8 << 24) + 1, 4, 1);
CREATE TABLE CUPTI_ACTIVITY_KIND_KERNEL (start, "end", globalPid, deviceId, streamId, correlationId, demangledName, staticSharedMemory, dynamicSharedMemory);
INSERT INTO CUPTI_ACTIVITY_KIND_KERNEL VALUES (30, 40, 8 << 24, 0, 7, 4, 2, 16, 32);
CREATE TABLE CUPTI_ACTIVITY_KIND_MEMCPY (start, "end", globalPid, deviceId, streamId, bytes, copyKind, srcKind, dstKind);
INSERT INTO CUPTI_ACTIVITY_KIND_MEMCPY VALUES (50, 60, 8 << 24, 0, 7, 8, 1, 0, 2);
CREATE TABLE NVTX_EVENTS (start, "end", eventType, globalTid, text, textId);
INSERT INTO NVTX_EVENTS VALUES (-5000, NULL, 75, 8 << 24, 'domain', NULL), (15, 70, 59, 8 << 24, NULL, 3);
CREATE TABLE TARGET_INFO_CUDA_DEVICE (pid, cudaId, gpuId); INSERT INTO TARGET_INFO_CUDA_DEVICE VALUES (8, 0, 3);
CREATE TABLE TARGET_INFO_GPU (id, name); INSERT INTO TARGET_INFO_GPU VALUES (0, 'T4'), (3, 'A100');)sql")});
  ASSERT_EQ(trace.calls.size(), 2);
  EXPECT_EQ(trace.calls[0].span.duration_ns(), 3);
  const DeviceWork& work = trace.launches.at(0).work;
  EXPECT_EQ(work.call, 1);
  EXPECT_EQ(trace.strings[trace.devices[trace.streams[work.stream].device].name], "A100");
  EXPECT_EQ(shape_of(trace, 0).shared_bytes, 48);
  EXPECT_EQ(trace.transfers.at(0).source, MemoryKind::pageable);
  ASSERT_EQ(trace.ranges.size(), 1);
  EXPECT_EQ(trace.strings[trace.ranges[0].name], "step");
}

}  // namespace
}  // namespace warpsmith
