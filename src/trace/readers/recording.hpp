// What the readers share: one clock's trace while it is being filled from another tool's records.
#pragma once

#include <array>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "trace/builder.hpp"

namespace warpsmith {

/// What follows the file's name.
inline constexpr std::string_view truncation_warning =
    " is truncated; the report covers only what comes before the cut";

/// The end of the warning about a trace that lacks the kernels of more than a hundredth of its launch calls.
inline constexpr std::string_view lost_kernels_warning =
    "; a profiler drops kernels when its buffers fill or it stops before they run, so record a shorter "
    "stretch that ends with a synchronisation";

/// A source's number for a call and the work that it asked for. 0 links nothing.
using Correlation = std::int64_t;
using Extents = std::array<std::uint32_t, 3>;

/// Takes times on the source's clock, and records in any order.
class TraceRecording {
 public:
  /// `source` is the kind of file, and `vendor` that of its devices.
  TraceRecording(std::string_view source, std::string_view vendor);
  TraceRecording(const TraceRecording&) = delete;
  TraceRecording& operator=(const TraceRecording&) = delete;

  Trace trace;
  TraceBuilder builder{trace};

  StringId text(std::string_view value) { return trace.strings.intern(value); }
  /// These add the row on first use.
  Index device(std::int64_t ordinal);
  Index process(std::int64_t pid) { return builder.process(0, pid); }
  Index thread(std::int64_t pid, std::int64_t tid) { return builder.thread(process(pid), tid); }
  Index stream(std::int64_t pid, std::int64_t device_ordinal, std::int64_t id);
  /// A new device, even if another has that ordinal.
  Index add_device(std::int64_t ordinal);

  Index add_launch(const DeviceWork& work, StringId name, const KernelShape& shape,
                   Correlation correlation = 0);
  /// The hardware queue of the launch that was added last, for a source that has streams as well.
  void set_queue(std::int64_t queue);
  /// A transfer, call or range that has no time is left out, and counted in a warning.
  void add_transfer(const TraceTransfer& transfer, Correlation correlation);
  /// `no_index` if it was left out. A call that failed is given no correlation.
  Index add_call(Span span, Index thread, StringId name, Correlation correlation);
  void add_range(std::vector<TraceRange>& ranges, const TraceRange& range);
  void add_counter(Index launch, std::string_view name, std::string_view unit, double value);
  void warn(std::string warning);
  void warn_truncated(const std::string& file);

  /// Says that one stream may hold several processes' work, so that `finish` draws nothing from its order.
  void distrust_streams() { trusts_streams_ = false; }

  /// Gives work its call: the outermost, if several share its correlation, and one of its own process, if
  /// several processes do. `finish` does it if need be.
  void link_calls();
  /// Moves the trace out, with its times still on the source's clock. Times that cannot be right are
  /// discarded, and kernels that are missing get a warning.
  Trace finish();

 private:
  StringId vendor_;
  std::map<std::int64_t, Index> devices_;
  std::vector<std::pair<Correlation, Index>> calls_;
  std::vector<Correlation> launches_;
  std::vector<Correlation> transfers_;
  std::vector<Index> launch_calls_;  ///< Those that should have work.
  std::vector<std::int64_t> queues_;
  std::int64_t left_out_ = 0;
  bool trusts_streams_ = true;
};

/// Untimed if the two cannot be the start and the end of something.
Span checked_span(std::int64_t start_ns, std::int64_t end_ns);

/// 0, for unknown, where the number is not one that a launch can have.
std::uint32_t extent(std::int64_t count);
/// `not_known` likewise.
std::int32_t resource(std::int64_t amount);

/// From "256,1,1", with or without brackets or blanks. All 0 if it has another number of parts.
Extents parse_extents_list(std::string_view text);

/// "sm_90" or "gfx94x", from a compute capability; empty if `major` is 0. ROCm's lacks the last digit.
std::string architecture_name(bool is_amd, std::int64_t major, std::int64_t minor);

/// Blocks, from a grid that AMD's tools give in threads.
Extents grid_in_blocks(const std::array<std::int64_t, 3>& threads, const Extents& block);
/// Whether this launch call of HIP takes its grid in threads.
bool takes_grid_in_threads(std::string_view call);

/// From any tool's name for a copy: "Memcpy HtoD", "MEMORY_COPY_HOST_TO_DEVICE", "CopyHostToDevice".
TransferKind transfer_kind_in(std::string_view name);
/// With the ends that `kind` puts on a device marked so.
TraceTransfer transfer_of(const DeviceWork& work, TransferKind kind, std::int64_t bytes);

}  // namespace warpsmith
