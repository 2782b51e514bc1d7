// What a program did on its devices, whichever tool recorded it: flat tables that refer to one another by
// index. Rows are in no particular order. A new field also goes into trace/schema.hpp.
#pragma once

#include <array>
#include <cstdint>
#include <limits>
#include <string>
#include <string_view>
#include <vector>

#include "base/gpu/memory_kind.hpp"
#include "trace/string_table.hpp"

namespace warpsmith {

using Index = std::uint32_t;
inline constexpr Index no_index = std::numeric_limits<Index>::max();
inline constexpr std::int64_t no_time = std::numeric_limits<std::int64_t>::min();
/// For a size or a count that the source does not give.
inline constexpr int not_known = -1;

/// Nanoseconds on the clock of a `TraceHost`, counted from the start of its run.
struct Span {
  std::int64_t start_ns = no_time;
  std::int64_t end_ns = no_time;

  bool timed() const { return start_ns != no_time; }
  std::int64_t duration_ns() const { return end_ns - start_ns; }
};

/// One clock. Times of different hosts are never compared.
struct TraceHost {
  StringId source = 0;  ///< The kind of file: "warpsmith", "kineto", "nsys", ...
  /// False where launches were timed one by one: their spans start at 0, and only durations mean anything.
  bool has_timeline = true;
};

struct TraceProcess {
  Index host = 0;
  std::int64_t pid = 0;
  StringId name = 0;
};

struct TraceThread {
  Index process = 0;
  std::int64_t tid = 0;
};

/// A unit is an SM or a CU. Properties that are unknown are 0.
struct TraceDevice {
  Index host = 0;
  std::int64_t ordinal = 0;  ///< The number that the source gives it.
  StringId name = 0;
  StringId arch = 0;    ///< "sm_90", "gfx942"; "cpu" or "gpu" under OpenCL.
  StringId vendor = 0;  ///< "NVIDIA", "AMD", or what an OpenCL driver says.
  std::int64_t compute_units = 0;
  std::int64_t warp_threads = 0;
  std::int64_t max_warps_per_unit = 0;
  std::int64_t max_blocks_per_unit = 0;
  std::int64_t registers_per_unit = 0;
  std::int64_t shared_bytes_per_unit = 0;
  std::int64_t clock_mhz = 0;
  std::int64_t memory_bytes = 0;
  std::int64_t cache_bytes = 0;
  std::int64_t bandwidth_bytes_per_s = 0;
};

/// One process's stream or queue on one device.
struct TraceStream {
  Index process = 0;
  Index device = 0;
  std::int64_t id = 0;
};

/// A kernel at one geometry, shared by all such launches.
struct KernelShape {
  StringId name = 0;    ///< Demangled.
  StringId symbol = 0;  ///< As compiled, where that is known.
  /// In blocks; 0 if unknown. In threads if `block` is 0, as when OpenCL's driver chooses the block.
  std::array<std::uint32_t, 3> grid{};
  std::array<std::uint32_t, 3> block{};
  std::array<std::uint32_t, 3> cluster{};
  std::int32_t registers = not_known;  ///< For each thread; on AMD, the architectural vector registers.
  std::int32_t accumulator_registers = not_known;
  std::int32_t scalar_registers = not_known;
  std::int32_t shared_bytes = not_known;  ///< For each block, static and dynamic.
  std::int32_t local_bytes = not_known;   ///< For each thread: spills, scratch.

  auto operator<=>(const KernelShape&) const = default;
};

/// What launches and transfers share.
struct DeviceWork {
  Span span;
  Index stream = 0;
  Index call = no_index;    ///< The one that asked for it. A graph's launch asks for many.
  Index op = no_index;      ///< The innermost framework operator.
  std::uint32_t graph = 0;  ///< Numbers the graph that held it, within its process; 0 for none.
};

struct TraceLaunch {
  DeviceWork work;
  Index shape = 0;
};

/// A copy or a fill.
struct TraceTransfer {
  DeviceWork work;
  std::int64_t bytes = not_known;
  TransferKind kind = TransferKind::unknown;
  MemoryKind source = MemoryKind::unknown;
  MemoryKind destination = MemoryKind::unknown;
};

/// Stored traces hold these numbers: add only at the end.
enum class CallKind : std::uint8_t {
  other,
  launch,
  graph_launch,
  copy,
  fill,
  synchronize,
  allocate,
  release
};

/// A call of a runtime's or a driver's API.
struct TraceCall {
  Span span;
  Index thread = 0;
  StringId name = 0;  ///< Without a version: "cudaLaunchKernel".
  CallKind kind = CallKind::other;
  bool blocking = false;  ///< Its name or its arguments say that it waits for the device.
};

struct TraceAllocation {
  std::int64_t time_ns = 0;
  std::uint64_t address = 0;
  std::int64_t bytes = not_known;
  Index process = 0;
  Index device = no_index;
  Index call = no_index;
  MemoryKind memory = MemoryKind::unknown;
  bool is_release = false;
};

/// A named time on a thread. A mark has no duration.
struct TraceRange {
  Span span;
  Index thread = 0;
  StringId name = 0;
};

/// How the name of a range starts if it is a call of a PyTorch module. The module's class follows.
inline constexpr std::string_view module_range_prefix = "nn.Module: ";

/// An operator of a framework, such as aten::mm. Its descriptions are JSON arrays with an item per input.
struct TraceOperator {
  Span span;
  Index thread = 0;
  StringId name = 0;
  StringId shapes = 0;
  StringId types = 0;
  StringId strides = 0;
  StringId values = 0;  ///< Those of the inputs that are not tensors.
};

/// An operator of a backward pass, and the forward operator whose gradient it computes.
struct TraceGradient {
  Index backward = no_index;
  Index forward = no_index;
};

struct TraceCounter {
  Index launch = 0;
  StringId name = 0;
  StringId unit = 0;
  double value = 0;
};

/// From a source that has only totals. These launches are not in `Trace::launches`.
struct KernelTotal {
  StringId name = 0;  ///< Demangled.
  std::int64_t calls = 0;
  std::int64_t total_ns = 0;
  std::int64_t min_ns = not_known;
  std::int64_t max_ns = not_known;
  double stddev_ns = not_known;
};

struct Trace {
  StringTable strings;
  std::vector<TraceHost> hosts;
  std::vector<TraceProcess> processes;
  std::vector<TraceThread> threads;
  std::vector<TraceDevice> devices;
  std::vector<TraceStream> streams;
  std::vector<KernelShape> shapes;
  std::vector<TraceLaunch> launches;
  std::vector<TraceTransfer> transfers;
  std::vector<TraceCall> calls;
  std::vector<TraceAllocation> allocations;
  std::vector<TraceRange> ranges;     ///< The program's own: NVTX, ROCTx, annotations, modules.
  std::vector<TraceRange> overheads;  ///< Time that the profiler took.
  std::vector<TraceOperator> operators;
  std::vector<TraceCounter> counters;
  std::vector<KernelTotal> totals;
  std::vector<TraceGradient> gradients;
  std::vector<std::string> command;       ///< What was run, if known: for commands that run it again.
  std::vector<std::string> window_flags;  ///< Those that it was recorded with, such as --nvtx and its range.
  std::vector<std::string> warnings;
  /// How the program went wrong, such as "the program was killed by signal 11 (Segmentation fault)". A trace
  /// that has any holds only a part of the program's work.
  std::vector<std::string> failures;
  /// The program is known to have ended well, or to have been stopped after its window.
  bool ended_well = false;
};

/// The program, followed by YOUR_ARGUMENTS if it had any. Arguments can hold secrets, and traces get shared.
std::vector<std::string> without_arguments(std::vector<std::string> command);

/// Adds all of `other`, whose hosts stay separate clocks.
void append_trace(Trace& trace, Trace other);

/// "host to device", "pageable".
std::string_view name(TransferKind kind);
std::string_view name(MemoryKind kind);

}  // namespace warpsmith
