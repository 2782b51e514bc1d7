// No callback runs at a launch: records are converted on CUPTI's thread, or on our own.
#include "cuda/trace/trace_mode.hpp"

#include <atomic>
#include <mutex>
#include <nlohmann/json.hpp>

#include "core/agent.hpp"
#include "core/record_file.hpp"
#include "core/ticker.hpp"
#include "core/window.hpp"
#include "cuda/activity.hpp"
#include "cuda/cupti.hpp"
#include "cuda/trace/convert.hpp"
#include "cuda/trace/graph_nodes.hpp"

namespace warpsmith::agent::cuda {
namespace {

constexpr std::chrono::milliseconds flush_period{200};
/// For work that was launched in the window to end. The runner waits longer than this and a flush.
constexpr std::int64_t settling_ns = 750'000'000;
constexpr int unanswered_probes_for_alarm = 3;

constexpr std::initializer_list<CUpti_ActivityKind> work_kinds = {
    CUPTI_ACTIVITY_KIND_DEVICE, CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, CUPTI_ACTIVITY_KIND_MEMCPY,
    CUPTI_ACTIVITY_KIND_MEMSET};
/// A trace is still of use if these are refused.
constexpr std::initializer_list<CUpti_ActivityKind> optional_kinds = {
    CUPTI_ACTIVITY_KIND_MEMCPY2, CUPTI_ACTIVITY_KIND_MEMORY2, CUPTI_ACTIVITY_KIND_OVERHEAD};

CallNames calls_worth_recording() {
  CallNames calls;
  for (const auto& [kind, domain] : {std::pair(CUPTI_ACTIVITY_KIND_RUNTIME, CUPTI_CB_DOMAIN_RUNTIME_API),
                                     std::pair(CUPTI_ACTIVITY_KIND_DRIVER, CUPTI_CB_DOMAIN_DRIVER_API)}) {
    for (CUpti_CallbackId id = 1; id < callback_id_limit; ++id) {
      const char* name = nullptr;
      if (cupti().cuptiGetCallbackName(domain, id, &name) != CUPTI_SUCCESS || name == nullptr) continue;
      if (is_worth_recording(name)) calls[{kind, id}] = name;
    }
  }
  return calls;
}

/// False if this CUPTI cannot record single functions.
bool record_function(CUpti_ActivityKind kind, CUpti_CallbackId id, bool enable) {
  const auto function = reinterpret_cast<CUptiResult (*)(CUpti_CallbackId, std::uint8_t)>(
      cupti().library.find(kind == CUPTI_ACTIVITY_KIND_RUNTIME ? "cuptiActivityEnableRuntimeApi"
                                                               : "cuptiActivityEnableDriverApi"));
  return function != nullptr && function(id, enable ? 1 : 0) == CUPTI_SUCCESS;
}

class TraceMode : public Mode {
 public:
  void start(CUpti_SubscriberHandle subscriber) override {
    if (window_over()) {
      finished_ = true;
      return;
    }
    driver_version_ =
        reinterpret_cast<decltype(driver_version_)>(driver_library().require("cuDriverGetVersion"));
    if (settings().value("calls", true)) calls_ = calls_worth_recording();
    start_activities(work_kinds, [this](const CUpti_Activity& activity) {
      unanswered_probes_ = 0;
      if (activity.kind == CUPTI_ACTIVITY_KIND_DRIVER &&
          reinterpret_cast<const CUpti_ActivityAPI&>(activity).cbid == probe_id) {
        probes_work_ = true;
      }
      write_activity(activity, calls_, window_first_open_ns());
    });
    for (const CUpti_ActivityKind kind : optional_kinds) {
      if (cupti().cuptiActivityEnable(kind) != CUPTI_SUCCESS) {
        report(Severity::warning, "CUPTI refused activities of kind " + std::to_string(kind) +
                                      ": peer copies, allocations or its own overhead will be missing");
      }
    }
    enable_calls();
    if (settings().value("graph_nodes", false)) watch_graph_nodes(subscriber);
    write_record(raw::Backlog{true});
    start_ticker(flush_period, [this] { return tick(); });
  }

  void on_callback(CUpti_CallbackDomain domain, CUpti_CallbackId id, const void* data) override {
    if (domain == CUPTI_CB_DOMAIN_RESOURCE && !window_over())
      write_graph_node(id, *static_cast<const CUpti_ResourceData*>(data));
  }

  void at_exit() override {
    const std::lock_guard lock(mutex_);
    finish();
  }

 private:
  static constexpr CUpti_CallbackId probe_id = CUPTI_DRIVER_TRACE_CBID_cuDriverGetVersion;

  void enable_calls() {
    int enabled = 0;
    for (const auto& [key, name] : calls_) enabled += record_function(key.first, key.second, true) ? 1 : 0;
    record_function(CUPTI_ACTIVITY_KIND_DRIVER, probe_id, true);
    if (calls_.empty() || enabled > 0) return;
    report(Severity::warning,
           "this CUPTI records either all API calls or none, which slows launches more; see --no-calls");
    for (const CUpti_ActivityKind kind : {CUPTI_ACTIVITY_KIND_RUNTIME, CUPTI_ACTIVITY_KIND_DRIVER}) {
      check(cupti().cuptiActivityEnable(kind), "record API calls");
    }
  }

  /// A profiler that starts later takes CUPTI's buffers without a word. Making a harmless call, whose record
  /// should come back to us, tells that from a program that is idle.
  void probe() {
    ++unanswered_probes_;
    int version = 0;
    driver_version_(&version);
  }

  bool tick() {
    const std::lock_guard lock(mutex_);
    if (finished_) return false;
    if (monotonic_ns() - settling_ns >= window_settings().end_ns) {
      finish();
      stop_recording();
      return false;
    }
    probe();
    flush_activities();
    return true;
  }

  void finish() {
    if (std::exchange(finished_, true)) return;
    probe();
    const bool was_alone = finish_activities();
    write_record(raw::Backlog{false});
    if (!was_alone || (probes_work_ && unanswered_probes_ >= unanswered_probes_for_alarm)) {
      report(Severity::error,
             "another profiler in the program (torch.profiler, say) took CUPTI's records, so the trace stops "
             "where that one started; run the program without it");
    }
  }

  /// Lets a program that goes on run at full speed.
  void stop_recording() {
    for (const auto& [key, name] : calls_) record_function(key.first, key.second, false);
    for (const auto& kinds : {work_kinds, optional_kinds}) {
      for (const CUpti_ActivityKind kind : kinds) cupti().cuptiActivityDisable(kind);
    }
    cupti().cuptiActivityDisable(CUPTI_ACTIVITY_KIND_RUNTIME);
    cupti().cuptiActivityDisable(CUPTI_ACTIVITY_KIND_DRIVER);
  }

  CallNames calls_;
  decltype(&cuDriverGetVersion) driver_version_ = nullptr;
  std::mutex mutex_;  ///< Keeps the ticker out of CUPTI once the process is exiting.
  bool finished_ = false;
  std::atomic<bool> probes_work_ = false;
  std::atomic<int> unanswered_probes_ = 0;
};

}  // namespace

std::unique_ptr<Mode> make_trace_mode() { return std::make_unique<TraceMode>(); }

}  // namespace warpsmith::agent::cuda
