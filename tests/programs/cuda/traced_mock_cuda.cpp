// Plays the CUDA driver to the agent, with records made by hand. It does what its arguments say, in order.
#include <unistd.h>

#ifdef WARPSMITH_WITH_NVTX
#include <nvtx3/nvToolsExt.h>
#endif

#include <array>
#include <csignal>
#include <cstdlib>
#include <string>

#include "base/gpu/agent_protocol.hpp"
#include "mock_cupti.hpp"

namespace {

#if CUDA_VERSION >= 13000
using KernelRecord = CUpti_ActivityKernel10;
using CopyRecord = CUpti_ActivityMemcpy6;
using MemoryRecord = CUpti_ActivityMemory4;
#else
using KernelRecord = CUpti_ActivityKernel9;
using CopyRecord = CUpti_ActivityMemcpy5;
using MemoryRecord = CUpti_ActivityMemory3;
#endif

template <typename Record>
void emit(const Record& record) {
  mock_emit(&record, sizeof record);
}

std::uint64_t now() { return warpsmith::monotonic_ns(); }

void initialise() {
  mock_inject();
  CUpti_ActivityDevice5 device{.kind = CUPTI_ACTIVITY_KIND_DEVICE,
                               .coreClockRate = 1'980'000,
                               .numMultiprocessors = 132,
                               .computeCapabilityMajor = 9,
                               .name = "Mock GPU",
                               .isCudaVisible = 1};
  if (const char* visible = std::getenv("CUDA_VISIBLE_DEVICES")) device.uuid.bytes[0] = *visible;
  emit(device);
}

/// The kernel runs a second after its call, and is delivered before it.
void launch(bool ends, std::uint64_t node = 0) {
  static std::uint32_t correlation = 0;
  const std::uint64_t start = now();
  const std::uint64_t later = start + 1'000'000'000;
  emit(KernelRecord{.kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL,
                    .registersPerThread = 40,
                    .start = ends ? later : 0,
                    .end = ends ? later + 1500 : 0,
                    .streamId = 7,
                    .gridX = 4,
                    .gridY = 2,
                    .gridZ = 1,
                    .blockX = 128,
                    .blockY = 1,
                    .blockZ = 1,
                    .staticSharedMemory = 1000,
                    .dynamicSharedMemory = 24,
                    .localMemoryPerThread = 16,
                    .correlationId = ++correlation,
                    .name = "_ZN2ns5scaleIfEEvPT_",
                    .graphNodeId = node,
                    .graphId = 3,
                    .clusterX = 2,
                    .clusterY = 1,
                    .clusterZ = 1});
  emit(CUpti_ActivityAPI{CUPTI_ACTIVITY_KIND_DRIVER, CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel, start + 1,
                         start + 2, 1, 1, correlation});
  emit(CUpti_ActivityAPI{CUPTI_ACTIVITY_KIND_RUNTIME, CUPTI_RUNTIME_TRACE_CBID_cudaLaunchKernel_v7000, start,
                         start + 3, 1, 1, correlation});
  emit(CUpti_ActivityAPI{CUPTI_ACTIVITY_KIND_RUNTIME, CUPTI_RUNTIME_TRACE_CBID_cudaGetDevice_v3020, start,
                         start, 1, 1, ++correlation});
}

void use_memory() {
  const std::uint64_t start = now();
  emit(MemoryRecord{.kind = CUPTI_ACTIVITY_KIND_MEMORY2,
                    .memoryOperationType = CUPTI_ACTIVITY_MEMORY_OPERATION_TYPE_ALLOCATION,
                    .memoryKind = CUPTI_ACTIVITY_MEMORY_KIND_DEVICE,
                    .bytes = 8192,
                    .timestamp = start});
  emit(CopyRecord{.kind = CUPTI_ACTIVITY_KIND_MEMCPY,
                  .copyKind = CUPTI_ACTIVITY_MEMCPY_KIND_HTOD,
                  .srcKind = CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE,
                  .dstKind = CUPTI_ACTIVITY_MEMORY_KIND_DEVICE,
                  .bytes = 4096,
                  .start = start,
                  .end = start + 10});
}

std::array<char, 2> node_handles;  ///< Of a node as it is captured, and of its copy in the graph that runs.

void report_node(CUpti_CallbackId id, char* node, char* original = nullptr) {
  CUpti_GraphData graph{.node = reinterpret_cast<CUgraphNode>(node),
                        .originalNode = reinterpret_cast<CUgraphNode>(original)};
  const CUpti_ResourceData resource{.resourceDescriptor = &graph};
  mock_callback(CUPTI_CB_DOMAIN_RESOURCE, id, &resource);
}

#ifdef WARPSMITH_WITH_NVTX
/// As PyTorch does under `profile --operators`.
void capture_graph() {
  for (const char* range : {warpsmith::graph_capture_range, "nn.Module: Gate, op_id = 2",
                            "aten::relu, op_id = 3, sizes = [[64, 32]]"})
    nvtxRangePushA(range);
  report_node(CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED, node_handles.data());
  for (int i = 0; i < 3; ++i) nvtxRangePop();
}
#else
void capture_graph() {}
#endif

void instantiate_graph() {
  report_node(CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED, &node_handles[1]);
  report_node(CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED, &node_handles[1], node_handles.data());
}

/// As a second profiler does.
void take_buffers() {
  cuptiActivityRegisterCallbacks([](std::uint8_t** buffer, std::size_t* bytes,
                                    std::size_t*) { *buffer = new std::uint8_t[*bytes = 1024]; },
                                 [](CUcontext, std::uint32_t, std::uint8_t*, std::size_t, std::size_t) {});
}

}  // namespace

int main(int argc, char** argv) {
  for (int i = 1; i < argc; ++i) {
    const std::string step = argv[i];
    if (step == "init") initialise();
    if (step == "launch" || step == "hang") launch(step == "launch");
    if (step == "capture") capture_graph();
    if (step == "instantiate") instantiate_graph();
    if (step == "replay") launch(true, reinterpret_cast<std::uintptr_t>(&node_handles[1]));
    if (step == "memory") use_memory();
    if (step == "drop") mock_drop(5);
    if (step == "start") mock_driver_callback(CUPTI_DRIVER_TRACE_CBID_cuProfilerStart);
    if (step == "stop") mock_driver_callback(CUPTI_DRIVER_TRACE_CBID_cuProfilerStop);
    if (step == "subscribe")
      cuptiSubscribe(nullptr, [](void*, CUpti_CallbackDomain, CUpti_CallbackId, const void*) {}, nullptr);
    if (step == "steal") take_buffers();
    if (step == "sleep") sleep(1);
    if (step == "kill") raise(SIGKILL);
  }
}
