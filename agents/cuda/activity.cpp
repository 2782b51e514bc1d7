#include "cuda/activity.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <map>
#include <mutex>

#include "base/gpu/agent_protocol.hpp"
#include "core/agent.hpp"
#include "cuda/cupti.hpp"

namespace warpsmith::agent::cuda {
namespace {

// While the GPU is busy the newest buffer always holds unfinished work, so CUPTI keeps it until it is full,
// and a killed process loses it. Buffers therefore grow only while they fill quickly.
constexpr std::size_t least_buffer_bytes = 64 << 10;
constexpr std::size_t most_buffer_bytes = 8 << 20;
constexpr std::int64_t quick_fill_ns = 300'000'000;
constexpr std::int64_t slow_fill_ns = 1'000'000'000;

struct Stream {
  ActivityHandler handler;
  std::mutex delivering;
  std::mutex lending;
  std::atomic<bool> saw_foreign_buffer = false;
  std::map<std::uint8_t*, std::int64_t> lent_ns;
  std::atomic<std::size_t> buffer_bytes = least_buffer_bytes;
};

Stream* stream = nullptr;

void CUPTIAPI give_buffer(std::uint8_t** buffer, std::size_t* bytes, std::size_t* most_records) {
  const std::size_t size = stream->buffer_bytes;
  *buffer = static_cast<std::uint8_t*>(std::calloc(size, 1));
  *bytes = *buffer != nullptr ? size : 0;
  *most_records = 0;
  guarded([&] {
    const std::lock_guard lock(stream->lending);
    stream->lent_ns[*buffer] = monotonic_ns();
  });
}

/// False for a buffer that another client of CUPTI gave, which is not ours to free.
bool note_return(std::uint8_t* buffer, std::size_t bytes, std::size_t valid_bytes) {
  const std::lock_guard lock(stream->lending);
  const auto loan = stream->lent_ns.extract(buffer);
  if (!loan) {
    if (buffer != nullptr) stream->saw_foreign_buffer = true;
    return false;
  }
  const std::int64_t lasted_ns = monotonic_ns() - loan.mapped();
  if (valid_bytes > bytes / 8 * 7) {
    if (lasted_ns < quick_fill_ns) stream->buffer_bytes = std::min(bytes * 2, most_buffer_bytes);
    if (lasted_ns > slow_fill_ns) stream->buffer_bytes = std::max(bytes / 2, least_buffer_bytes);
  }
  return true;
}

void CUPTIAPI take_buffer(CUcontext context, std::uint32_t stream_id, std::uint8_t* buffer, std::size_t bytes,
                          std::size_t valid_bytes) {
  guarded([&] {
    const std::lock_guard lock(stream->delivering);
    CUpti_Activity* record = nullptr;
    while (valid_bytes > 0 &&
           cupti().cuptiActivityGetNextRecord(buffer, valid_bytes, &record) == CUPTI_SUCCESS) {
      stream->handler(*record);
    }
    std::size_t dropped = 0;
    cupti().cuptiActivityGetNumDroppedRecords(context, stream_id, &dropped);
    if (dropped > 0) {
      report(Severity::warning,
             fmt::format("CUPTI dropped {} records, so counts and totals are too low", dropped));
    }
  });
  if (note_return(buffer, bytes, valid_bytes)) std::free(buffer);
}

std::uint64_t CUPTIAPI timestamp() { return static_cast<std::uint64_t>(monotonic_ns()); }

}  // namespace

void start_activities(std::initializer_list<CUpti_ActivityKind> kinds, ActivityHandler handler) {
  const Cupti& api = cupti();
  stream = new Stream{std::move(handler)};
  check(api.cuptiActivityRegisterTimestampCallback(timestamp), "use our clock");
  check(api.cuptiSetThreadIdType(CUPTI_ACTIVITY_THREAD_ID_TYPE_SYSTEM), "use the system's thread ids");
  // Spares the launching thread from clearing each buffer. If it is refused, only time is lost.
  std::uint8_t zeroed = 1;
  std::size_t size = sizeof zeroed;
  api.cuptiActivitySetAttribute(CUPTI_ACTIVITY_ATTR_ZEROED_OUT_ACTIVITY_BUFFER, &size, &zeroed);
  check(api.cuptiActivityRegisterCallbacks(give_buffer, take_buffer), "take buffers for its records");
  for (const CUpti_ActivityKind kind : kinds) {
    check(api.cuptiActivityEnable(kind), fmt::format("record activities of kind {}", static_cast<int>(kind)));
  }
}

void flush_activities(bool forced) {
  check(cupti().cuptiActivityFlushAll(forced ? CUPTI_ACTIVITY_FLAG_FLUSH_FORCED : 0), "deliver its records");
}

bool finish_activities() {
  // If this is refused, the callbacks in place still serve.
  cupti().cuptiActivityRegisterCallbacks(give_buffer, take_buffer);
  flush_activities(true);
  return !stream->saw_foreign_buffer;
}

}  // namespace warpsmith::agent::cuda
