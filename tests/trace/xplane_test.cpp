#include <protozero/pbf_writer.hpp>

#include "trace/fixtures.hpp"

namespace warpsmith {
namespace {

using namespace test;
using testing::ElementsAre;
using testing::HasSubstr;

// The numbers of the fields are those of xplane.proto.

std::string number_field(std::uint32_t field, std::int64_t value) {
  std::string bytes;
  protozero::pbf_writer(bytes).add_int64(field, value);
  return bytes;
}

std::string bytes_field(std::uint32_t field, const std::string& value) {
  std::string bytes;
  protozero::pbf_writer(bytes).add_bytes(field, value);
  return bytes;
}

class PlaneWriter {
 public:
  std::string stat(const std::string& name, std::int64_t value) {
    return number_field(1, id_of(5, name)) + number_field(3, value);
  }
  std::string stat(const std::string& name, const std::string& text) {
    const std::string key = number_field(1, id_of(5, name));
    return key + number_field(7, id_of(5, text));
  }

  std::string event(const std::string& name, std::int64_t offset_ns, std::int64_t duration_ns,
                    const std::vector<std::string>& values) {
    std::string message = number_field(1, id_of(4, name)) + number_field(2, offset_ns * 1000) +
                          number_field(3, duration_ns * 1000);
    for (const std::string& one : values) message += bytes_field(4, one);
    return bytes_field(4, message);
  }

  void add_line(std::int64_t id, const std::string& events) {
    fields_ += bytes_field(3, number_field(1, id) + number_field(3, 1'750'000'000'000'000'000) + events);
  }
  void add_stat(const std::string& one) { fields_ += bytes_field(6, one); }
  std::string plane(const std::string& name) const { return bytes_field(1, bytes_field(2, name) + fields_); }

 private:
  /// Adds a name to the metadata of events (4) or of stats (5).
  std::int64_t id_of(std::uint32_t map, const std::string& name) {
    ++count_;
    fields_ += bytes_field(map, number_field(1, count_) + bytes_field(2, bytes_field(2, name)));
    return count_;
  }

  std::string fields_;
  std::int64_t count_ = 0;
};

std::string jax_profile() {
  PlaneWriter gpu;
  gpu.add_stat(gpu.stat("gpu_device_name", "H100"));
  gpu.add_stat(gpu.stat("compute_cap_major", 9));
  gpu.add_stat(gpu.stat("core_count", 132));
  gpu.add_line(
      13, gpu.event(
              "loop_add_fusion", 500, 2001,
              {gpu.stat("correlation_id", 4),
               gpu.stat("kernel_details",
                        "regs:24 static_shared:16 dynamic_shared:32 grid:8,2,1 block:128,1,1 occ_pct:100")}));
  gpu.add_line(
      14, gpu.event("MemcpyH2D", 100, 300,
                    {gpu.stat("memcpy_details", "kind_src:pinned kind_dst:device size:640 dest:0 async:1")}));
  gpu.add_line(99, gpu.event("add.1", 500, 2001, {}));  // As a viewer's line of operators repeats a kernel.
  PlaneWriter host;
  const std::string step =
      host.event("train", 0, 3000, {host.stat("step_num", 5)}) + host.event("$train.py:3 main", 0, 3000, {});
  host.add_line(7, step + host.event("loop_add_fusion", 400, 20, {host.stat("correlation_id", 4)}));
  return host.plane("/host:CPU") + gpu.plane("/device:GPU:1");
}

TEST(Xplane, ReadsKernelsCopiesCallsAndRanges) {
  const Trace trace = read_sample(gzipped(jax_profile() + bytes_field(3, "events were dropped")));
  ASSERT_EQ(trace.launches.size(), 1);
  const DeviceWork& work = trace.launches[0].work;
  EXPECT_EQ(std::pair(work.span.start_ns, work.span.duration_ns()), std::pair(500L, 2001L));
  EXPECT_EQ(trace.strings[shape_of(trace, 0).name], "loop_add_fusion");
  EXPECT_THAT(shape_of(trace, 0).grid, ElementsAre(8, 2, 1));
  EXPECT_EQ(std::pair(shape_of(trace, 0).registers, shape_of(trace, 0).shared_bytes), std::pair(24, 48));
  EXPECT_EQ(trace.calls.at(work.call).kind, CallKind::launch);
  const TraceTransfer& copy = trace.transfers.at(0);
  EXPECT_EQ(std::tuple(copy.kind, copy.source, copy.bytes),
            std::tuple(TransferKind::host_to_device, MemoryKind::pinned, 640));
  ASSERT_EQ(trace.ranges.size(), 1);
  EXPECT_EQ(trace.strings[trace.ranges[0].name], "step 5");
  const TraceDevice& device = trace.devices.at(0);
  EXPECT_EQ(std::tuple(device.ordinal, trace.strings[device.name], trace.strings[device.arch],
                       device.compute_units),
            std::tuple(1, "H100", "sm_90", 132));
  EXPECT_THAT(trace.warnings, ElementsAre(HasSubstr("events were dropped")));
}

TEST(Xplane, ACutFileIsRefused) {
  const std::string whole = jax_profile();
  EXPECT_THAT(refusal_of(whole.substr(0, whole.size() - 9)), HasSubstr("truncated or damaged"));
}

}  // namespace
}  // namespace warpsmith
