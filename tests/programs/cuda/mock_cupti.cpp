// As much of CUPTI as tracing uses, delivering the records that a program makes by hand.
#include "mock_cupti.hpp"

#include <dlfcn.h>

#include <cstdlib>
#include <cstring>
#include <mutex>
#include <set>
#include <string>
#include <utility>
#include <vector>

namespace {

/// Holds one record.
struct Buffer {
  std::size_t valid_bytes;
  std::size_t bytes = 0;
  std::uint8_t* data = nullptr;
};

struct State {
  std::recursive_mutex mutex;
  CUpti_CallbackFunc subscriber = nullptr;
  CUpti_BuffersCallbackRequestFunc request = nullptr;
  CUpti_BuffersCallbackCompleteFunc complete = nullptr;
  std::set<CUpti_ActivityKind> kinds;
  std::set<std::pair<CUpti_ActivityKind, CUpti_CallbackId>> functions;
  std::set<std::pair<CUpti_CallbackDomain, CUpti_CallbackId>> callbacks;
  std::vector<Buffer> buffers;
  std::size_t dropped = 0;
};

State& state = *new State;

template <typename Value>
CUptiResult set_member(std::set<Value>& members, Value value, bool is_member) {
  const std::lock_guard lock(state.mutex);
  members.erase(value);
  if (is_member) members.insert(value);
  return CUPTI_SUCCESS;
}

int cuda_version() {
  const char* chosen = std::getenv("MOCK_CUDA_VERSION");
  return chosen != nullptr ? std::stoi(chosen) : 13000;
}

constexpr CUpti_CallbackId add_node_v3 = 1900;
constexpr CUpti_CallbackId set_node_v2 = 1901;

}  // namespace

CUpti_CallbackId mock_id_of(CUpti_CallbackId id) {
  if (cuda_version() < 13040) return id;
  if (id == CUPTI_DRIVER_TRACE_CBID_cuGraphAddNode_v2) return add_node_v3;
  return id == CUPTI_DRIVER_TRACE_CBID_cuGraphNodeSetParams ? set_node_v2 : id;
}

void mock_emit(const void* record, std::size_t bytes) {
  const std::lock_guard lock(state.mutex);
  const auto* call = static_cast<const CUpti_ActivityAPI*>(record);
  const CUpti_ActivityKind kind = call->kind;
  if (state.kinds.contains(kind) || state.functions.contains({kind, CUpti_CallbackId{call->cbid}})) {
    Buffer& buffer = state.buffers.emplace_back(Buffer{bytes});
    std::size_t most_records = 0;
    state.request(&buffer.data, &buffer.bytes, &most_records);
    std::memcpy(buffer.data, record, bytes);
  }
}

void mock_drop(std::size_t count) { state.dropped = count; }

void mock_driver_callback(CUpti_CallbackId id) {
  const CUpti_CallbackData data{};
  mock_callback(CUPTI_CB_DOMAIN_DRIVER_API, id, &data);
}

void mock_callback(CUpti_CallbackDomain domain, CUpti_CallbackId id, const void* data) {
  thread_local bool is_inside = false;
  if (!state.callbacks.contains({domain, id}) || (is_inside && domain == CUPTI_CB_DOMAIN_DRIVER_API)) return;
  const bool was_inside = std::exchange(is_inside, true);
  state.subscriber(nullptr, domain, id, data);
  is_inside = was_inside;
}

void mock_inject() {
  void* agent = dlopen(std::getenv("CUDA_INJECTION64_PATH"), RTLD_NOW);
  reinterpret_cast<int (*)()>(dlsym(agent, "InitializeInjection"))();
}

// NOLINTBEGIN(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
CUresult cuDriverGetVersion(int* version) {
  const CUpti_ActivityAPI call{CUPTI_ACTIVITY_KIND_DRIVER, CUPTI_DRIVER_TRACE_CBID_cuDriverGetVersion};
  mock_emit(&call, sizeof call);
  *version = cuda_version();
  return CUDA_SUCCESS;
}

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle*, CUpti_CallbackFunc callback, void*) {
  if (state.subscriber != nullptr) return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
  state.subscriber = callback;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc request,
                                           CUpti_BuffersCallbackCompleteFunc complete) {
  const std::lock_guard lock(state.mutex);
  state.request = request;
  state.complete = complete;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityFlushAll(uint32_t) {
  const std::lock_guard lock(state.mutex);
  for (const Buffer& buffer : std::exchange(state.buffers, {})) {
    state.complete(nullptr, 0, buffer.data, buffer.bytes, buffer.valid_bytes);
  }
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNextRecord(uint8_t* buffer, size_t, CUpti_Activity** record) {
  if (*record != nullptr) return CUPTI_ERROR_MAX_LIMIT_REACHED;
  *record = reinterpret_cast<CUpti_Activity*>(buffer);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext, uint32_t, size_t* dropped) {
  *dropped = std::exchange(state.dropped, 0);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiGetCallbackName(CUpti_CallbackDomain domain, uint32_t id, const char** name) {
  *name = nullptr;
  if (domain == CUPTI_CB_DOMAIN_RUNTIME_API) {
    if (id == CUPTI_RUNTIME_TRACE_CBID_cudaLaunchKernel_v7000) *name = "cudaLaunchKernel_v7000";
    if (id == CUPTI_RUNTIME_TRACE_CBID_cudaGetDevice_v3020) *name = "cudaGetDevice_v3020";
  } else if (id == CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel) {
    *name = "cuLaunchKernel";
  } else if (cuda_version() >= 13040) {
    if (id == add_node_v3) *name = "cuGraphAddNode_v3";
    if (id == set_node_v2) *name = "cuGraphNodeSetParams_v2";
  }
  return *name != nullptr ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_PARAMETER;
}

CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind) { return set_member(state.kinds, kind, true); }
CUptiResult cuptiActivityDisable(CUpti_ActivityKind kind) { return set_member(state.kinds, kind, false); }
extern "C" CUptiResult cuptiActivityEnableRuntimeApi(CUpti_CallbackId id, uint8_t enable) {
  return set_member(state.functions, {CUPTI_ACTIVITY_KIND_RUNTIME, id}, enable != 0);
}
extern "C" CUptiResult cuptiActivityEnableDriverApi(CUpti_CallbackId id, uint8_t enable) {
  return set_member(state.functions, {CUPTI_ACTIVITY_KIND_DRIVER, id}, enable != 0);
}
CUptiResult cuptiEnableCallback(uint32_t enable, CUpti_SubscriberHandle, CUpti_CallbackDomain domain,
                                CUpti_CallbackId id) {
  if (cuda_version() < 12020 && domain == CUPTI_CB_DOMAIN_DRIVER_API &&
      id >= CUPTI_DRIVER_TRACE_CBID_cuGraphAddNode)
    return CUPTI_ERROR_INVALID_PARAMETER;
  return set_member(state.callbacks, {domain, id}, enable != 0);
}
CUptiResult cuptiEnableDomain(uint32_t, CUpti_SubscriberHandle, CUpti_CallbackDomain) {
  return CUPTI_SUCCESS;
}
CUptiResult cuptiActivityRegisterTimestampCallback(CUpti_TimestampCallbackFunc) { return CUPTI_SUCCESS; }
CUptiResult cuptiActivitySetAttribute(CUpti_ActivityAttribute, size_t*, void*) { return CUPTI_SUCCESS; }
CUptiResult cuptiGetGraphNodeId(CUgraphNode node, uint64_t* id) {
  *id = reinterpret_cast<std::uintptr_t>(node);
  return CUPTI_SUCCESS;
}
CUptiResult cuptiSetThreadIdType(CUpti_ActivityThreadIdType) { return CUPTI_SUCCESS; }
CUptiResult cuptiGetResultString(CUptiResult, const char**) { return CUPTI_ERROR_INVALID_PARAMETER; }
// NOLINTEND(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
