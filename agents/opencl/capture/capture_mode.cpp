// Captures the launch that `extract` asks for, and lets it take effect as it would have.
#include "base/text/strings.hpp"
#include "opencl/capture/arguments.hpp"
#include "opencl/capture/capture_launch.hpp"
#include "opencl/capture/modes.hpp"
#include "opencl/capture/queues.hpp"
#include "reproducer/snapshot.hpp"

namespace warpsmith::agent::opencl {
namespace capture {
namespace {

/// Reads on a queue of its own, and through a buffer of its own, since the host may be barred from the
/// program's.
class MemoryReader {
 public:
  explicit MemoryReader(const Target& target) {
    cl_int status = CL_SUCCESS;
    queue_.reset(next().clCreateCommandQueue(target.context, target.device, 0, &status));
    check(status, "creating a queue");
    staging_.reset(next().clCreateBuffer(target.context, CL_MEM_READ_WRITE, chunk_bytes, nullptr, &status));
    check(status, "creating a buffer");
  }

  void read(cl_mem buffer, std::int64_t offset, void* to, std::int64_t bytes) const {
    constexpr const char* action = "reading the launch's memory";
    check(next().clEnqueueCopyBuffer(queue_.get(), buffer, staging_.get(), offset, 0, bytes, 0, nullptr,
                                     nullptr),
          action);
    check(
        next().clEnqueueReadBuffer(queue_.get(), staging_.get(), CL_TRUE, 0, bytes, to, 0, nullptr, nullptr),
        action);
  }

 private:
  Owned<cl_command_queue> queue_;
  Owned<cl_mem> staging_;
};

/// Enqueues the launch and waits for it. Returns its nanoseconds, or 0 if the driver does not tell.
double run(Launch launch, std::optional<cl_int>& status) {
  cl_event* const programs_event = launch.event;
  cl_event event = nullptr;
  launch.event = &event;
  status = launch.enqueue();
  check(*status, "enqueueing the launch, in the program itself");
  const Owned<cl_event> owner(event);
  if (programs_event != nullptr) {
    next().clRetainEvent(event);
    *programs_event = event;
  }
  check(next().clWaitForEvents(1, &event), "running the launch, in the program itself");
  const auto start = info<cl_ulong>(next().clGetEventProfilingInfo, event, CL_PROFILING_COMMAND_START);
  const auto end = info<cl_ulong>(next().clGetEventProfilingInfo, event, CL_PROFILING_COMMAND_END);
  return start != 0 && end > start ? static_cast<double>(end - start) : 0;
}

void capture_launch(const Launch& launch, const std::string& symbol, const Claim& claim,
                    std::optional<cl_int>& status) {
  if (!launch.is_uniform()) {
    fail(ErrorKind::unsupported,
         "{} is launched with non-uniform work-groups (its global size is no multiple of its local size), "
         "which "
         "cannot be captured",
         symbol);
  }
  const Target target{launch.context(), launch.device()};
  const KernelState state = state_of(launch.kernel);
  KernelOrigin origin = origin_of(launch.kernel, target);
  const bool is_cpu =
      (info<cl_device_type>(next().clGetDeviceInfo, target.device, CL_DEVICE_TYPE) & CL_DEVICE_TYPE_CPU) != 0;
  Reproducer reproducer{
      .runtime = "opencl",
      .device_name = std::string(trim(text_info(next().clGetDeviceInfo, target.device, CL_DEVICE_NAME))),
      .arch = is_cpu ? "cpu" : "gpu",
      .symbol = symbol,
      .dispatch = claim.dispatch,
      .shape = launch.shape(),
      // A kernel can reach no buffer but its arguments.
      .all_memory = true,
      .binary = std::move(origin.binary),
      .source = std::move(origin.text.source),
      .build_options = std::move(origin.text.options)};
  const std::vector<cl_mem> buffers = add_arguments(state, origin.parameters, reproducer);
  const MemoryReader reader(target);
  const auto read = [&](int region, std::int64_t offset, void* to, std::int64_t bytes) {
    Standstill::prolong();
    reader.read(buffers[region], offset, to, bytes);
  };
  SnapshotWriter snapshots(claim.folder, reproducer, read, capture_settings().max_bytes);
  const Standstill standstill(launch);
  snapshots.write_before();
  reproducer.program_ns = run(launch, status);
  snapshots.write_after();
  write_reproducer(claim.folder, reproducer);
}

void on_launch(const Launch& launch, std::optional<cl_int>& status) {
  wait_for_turn();
  const std::string symbol = name_of(launch.kernel);
  if (symbol.empty() || !is_wanted(symbol)) return;
  const std::optional<Claim> claim = claim_launch(symbol);
  if (claim) capture_or_refuse(launch, symbol, *claim, status);
}

}  // namespace

void capture_or_refuse(const Launch& launch, const std::string& symbol, const Claim& claim,
                       std::optional<cl_int>& status) {
  try {
    capture_launch(launch, symbol, claim, status);
  } catch (const std::exception& error) {
    refuse_claim(claim, error);
  }
}

}  // namespace capture

void install_capture(const cl_icd_dispatch& next, cl_icd_dispatch& table) {
  next_table = &next;
  capture::shadow_kernels(table);
  capture::shadow_objects(table);
  capture::shadow_programs(table);
  capture::shadow_queues(table);
  capture::hook_launches(table, capture::on_launch);
}

}  // namespace warpsmith::agent::opencl
