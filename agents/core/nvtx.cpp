// Receives a program's NVTX calls, by filling the function tables of each copy of NVTX in it. This needs
// neither CUDA nor CUPTI. Ranges move the window and, when tracing, are recorded.
#ifdef WARPSMITH_WITH_NVTX

#include <nvtx3/nvToolsExt.h>

#include <atomic>
#include <boost/nowide/convert.hpp>
#include <map>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "core/agent.hpp"
#include "core/per_process.hpp"
#include "core/record_file.hpp"
#include "core/window.hpp"

namespace warpsmith::agent {
namespace {

using Edge = raw::Range::Edge;

/// A range's id carries what its end must do, so that any thread can end it with no table.
constexpr std::uint64_t moves_window = 1;
constexpr std::uint64_t is_recorded = 2;
constexpr std::uint64_t captures_graph = 4;

/// Ranges during a graph's capture name the work of its replays, so they are recorded outside the window too.
std::atomic<int> graphs_in_capture = 0;

std::string text_of(const char* text) { return text != nullptr ? text : ""; }

/// Not through the C library, which would follow the program's locale.
std::string text_of(const wchar_t* text) { return text != nullptr ? boost::nowide::narrow(text) : ""; }

/// The handle of a domain or of a registered string points to its text.
std::string text_of_handle(const void* handle) {
  return handle != nullptr ? *static_cast<const std::string*>(handle) : "";
}

std::string text_of(const nvtxEventAttributes_t* event) {
  if (event == nullptr) return {};
  switch (event->messageType) {
    case NVTX_MESSAGE_TYPE_ASCII:
      return text_of(event->message.ascii);
    case NVTX_MESSAGE_TYPE_UNICODE:
      return text_of(event->message.unicode);
    case NVTX_MESSAGE_TYPE_REGISTERED:
      return text_of_handle(event->message.registered);
    default:
      return {};
  }
}

template <typename Handle, typename Text>
Handle handle_for(Text text) noexcept {
  struct Texts {
    std::mutex mutex;
    std::set<std::string> all;
  };
  const std::string* stored = nullptr;
  guarded([&] {
    auto& texts = per_process<Texts>();
    const std::lock_guard lock(texts.mutex);
    stored = &*texts.all.insert(text_of(text)).first;
  });
  return reinterpret_cast<Handle>(const_cast<std::string*>(stored));
}

bool is_tracing() { return mode() == "trace"; }

template <typename Message>
nvtxRangeId_t start(nvtxDomainHandle_t domain, Message message) noexcept {
  static std::atomic<std::uint64_t> count = 0;
  std::uint64_t id = ++count << 3;
  guarded([&] {
    const std::string name = text_of(message);
    const std::string& wanted = window_settings().nvtx_range;
    if (!wanted.empty() &&
        (name == wanted || (domain != nullptr && name + "@" + text_of_handle(domain) == wanted))) {
      id |= moves_window;
      note_window_range(+1);
    }
    if (name.starts_with(graph_capture_range)) {
      id |= captures_graph;
      ++graphs_in_capture;
    } else if (is_tracing() && (window_open() || (graphs_in_capture > 0 && !window_over()))) {
      id |= is_recorded;
      write_record(raw::Range{monotonic_ns(), id, thread_id(), Edge::begin}, name);
    }
  });
  return id;
}

void end(nvtxDomainHandle_t /*domain*/, nvtxRangeId_t id) noexcept {
  if ((id & is_recorded) != 0) write_record(raw::Range{monotonic_ns(), id, thread_id(), Edge::end});
  if ((id & moves_window) != 0) note_window_range(-1);
  if ((id & captures_graph) != 0) --graphs_in_capture;
}

/// Never freed, because programs pop ranges from the destructors of their own thread-local objects.
std::vector<nvtxRangeId_t>& stack_of(nvtxDomainHandle_t domain) {
  thread_local auto* stacks = new std::map<nvtxDomainHandle_t, std::vector<nvtxRangeId_t>>;
  return (*stacks)[domain];
}

template <typename Message>
int push(nvtxDomainHandle_t domain, Message message) noexcept {
  int level = -1;
  guarded([&] {
    auto& stack = stack_of(domain);
    stack.push_back(start(domain, message));
    level = static_cast<int>(stack.size()) - 1;
  });
  return level;
}

int pop(nvtxDomainHandle_t domain) noexcept {
  int level = -1;
  guarded([&] {
    auto& stack = stack_of(domain);
    if (stack.empty()) return;
    end(domain, stack.back());
    stack.pop_back();
    level = static_cast<int>(stack.size());
  });
  return level;
}

template <typename Message>
void mark(nvtxDomainHandle_t /*domain*/, Message message) noexcept {
  if (!is_tracing() || !window_open()) return;
  guarded([&] { write_record(raw::Range{monotonic_ns(), 0, thread_id(), Edge::mark}, text_of(message)); });
}

/// One module's table in one copy of NVTX. Entries that are left alone do nothing.
class Table {
 public:
  Table(const NvtxExportTableCallbacks& callbacks, NvtxCallbackModule module) {
    if (callbacks.GetModuleFunctionTable(module, &slots_, &size_) == 0) size_ = 0;
  }

  template <typename Function>
  void set(unsigned id, Function* function) const {
    if (id < size_ && slots_[id] != nullptr) *slots_[id] = reinterpret_cast<NvtxFunctionPointer>(function);
  }

 private:
  NvtxFunctionTable slots_ = nullptr;
  unsigned size_ = 0;
};

template <typename Message>
void set_forms(const Table& core, unsigned mark_id, unsigned start_id, unsigned push_id) {
  core.set(mark_id, +[](Message message) { mark(nullptr, message); });
  core.set(start_id, +[](Message message) { return start(nullptr, message); });
  core.set(push_id, +[](Message message) { return push(nullptr, message); });
}

template <typename Text>
nvtxStringHandle_t register_string(nvtxDomainHandle_t /*domain*/, Text text) noexcept {
  return handle_for<nvtxStringHandle_t>(text);
}

void fill_tables(const NvtxExportTableCallbacks& callbacks) {
  using Event = const nvtxEventAttributes_t*;
  const Table core(callbacks, NVTX_CB_MODULE_CORE);
  set_forms<Event>(core, NVTX_CBID_CORE_MarkEx, NVTX_CBID_CORE_RangeStartEx, NVTX_CBID_CORE_RangePushEx);
  set_forms<const char*>(core, NVTX_CBID_CORE_MarkA, NVTX_CBID_CORE_RangeStartA, NVTX_CBID_CORE_RangePushA);
  set_forms<const wchar_t*>(core, NVTX_CBID_CORE_MarkW, NVTX_CBID_CORE_RangeStartW,
                            NVTX_CBID_CORE_RangePushW);
  core.set(NVTX_CBID_CORE_RangeEnd, +[](nvtxRangeId_t id) { end(nullptr, id); });
  core.set(NVTX_CBID_CORE_RangePop, +[] { return pop(nullptr); });

  const Table domains(callbacks, NVTX_CB_MODULE_CORE2);
  domains.set(NVTX_CBID_CORE2_DomainMarkEx, &mark<Event>);
  domains.set(NVTX_CBID_CORE2_DomainRangeStartEx, &start<Event>);
  domains.set(NVTX_CBID_CORE2_DomainRangeEnd, &end);
  domains.set(NVTX_CBID_CORE2_DomainRangePushEx, &push<Event>);
  domains.set(NVTX_CBID_CORE2_DomainRangePop, &pop);
  domains.set(NVTX_CBID_CORE2_DomainRegisterStringA, &register_string<const char*>);
  domains.set(NVTX_CBID_CORE2_DomainRegisterStringW, &register_string<const wchar_t*>);
  domains.set(NVTX_CBID_CORE2_DomainCreateA, &handle_for<nvtxDomainHandle_t, const char*>);
  domains.set(NVTX_CBID_CORE2_DomainCreateW, &handle_for<nvtxDomainHandle_t, const wchar_t*>);
}

}  // namespace
}  // namespace warpsmith::agent

// NOLINTNEXTLINE(readability-identifier-naming)
WARPSMITH_EXPORT int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t get_export_table) {
  const auto* callbacks = static_cast<const NvtxExportTableCallbacks*>(get_export_table(NVTX_ETID_CALLBACKS));
  if (callbacks == nullptr || warpsmith::agent::mode().empty()) return 0;
  warpsmith::agent::fill_tables(*callbacks);
  return 1;
}

#endif
