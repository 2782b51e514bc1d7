// As much of the CUDA driver as capturing and swapping use. Memory is the host's, and work runs at once.
//
// Every kernel takes `mock_parameters` words. It appends the second, plus the size of its machine code modulo
// 4, plus one for a block of several threads, to the decimal number that the first points to. So that number
// tells what ran, and in which order.
#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "base/gpu/code_object.hpp"
#include "base/gpu/elf.hpp"
#include "mock_answers.hpp"
#include "mock_cupti.hpp"

// NOLINTBEGIN(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)

struct CUfunc_st {
  CUmodule module;
  std::string name;
};

struct CUmod_st {
  std::string image;
  std::map<std::string, CUfunc_st> functions;
  unsigned seen = 0;  ///< The variable of the agent's self-test.
  bool is_library = false;
};

namespace {

CUfunction function_of(CUkernel kernel) {
  return std::bit_cast<CUfunction>(std::bit_cast<std::uintptr_t>(kernel) - 1);
}
CUkernel kernel_of(CUfunction function) {
  return std::bit_cast<CUkernel>(std::bit_cast<std::uintptr_t>(function) + 1);
}

}  // namespace

struct CUgraphNode_st {
  CUgraph graph;
  CUgraphNode original = nullptr;  ///< If it is a clone.
  std::vector<CUgraphNode> parents;
  CUDA_KERNEL_NODE_PARAMS launch{};
  /// Each change moves the arguments to the other of these, and spoils the former.
  std::array<std::array<std::uint64_t, mock_parameters>, 2> words{};
  std::array<std::array<void*, mock_parameters>, 2> pointers{};
  std::size_t current = 0;

  CUresult set(CUDA_KERNEL_NODE_PARAMS parameters) {
    const std::size_t former = std::exchange(current, 1 - current);
    for (std::size_t i = 0; i < mock_parameters; ++i) {
      if (parameters.kernelParams != nullptr)
        words[current][i] = *static_cast<std::uint64_t*>(parameters.kernelParams[i]);
      pointers[current][i] = &words[current][i];
    }
    words[former] = {};
    launch = parameters;
    launch.kernelParams = pointers[current].data();
    if (launch.func == nullptr) launch.func = function_of(launch.kern);
    launch.kern = launch.func->module->is_library ? kernel_of(launch.func) : nullptr;
    return CUDA_SUCCESS;
  }
};

struct CUgraph_st {
  std::vector<std::unique_ptr<CUgraphNode_st>> nodes;

  CUgraphNode clone_of(CUgraphNode original) const {
    const auto found = std::ranges::find(nodes, original, [](const auto& node) { return node->original; });
    return found != nodes.end() ? found->get() : nullptr;
  }
};

struct CUgraphExec_st {
  std::unique_ptr<CUgraph_st> graph;
};

namespace {

template <typename Value>
CUresult give(Value* to, std::type_identity_t<Value> value) {
  *to = value;
  return CUDA_SUCCESS;
}

template <typename Object>
CUresult destroy(Object* object) {
  delete object;
  return CUDA_SUCCESS;
}

CUresult run(CUfunction function, unsigned blocks, unsigned threads, void** values) {
  if (function->name == "warpsmith_witness") function->module->seen = blocks;
  if (function->name.starts_with("warpsmith_")) return CUDA_SUCCESS;
  const std::string section = ".text." + function->name;
  const std::size_t code_bytes = warpsmith::elf::sections_of(function->module->image)[section].size();
  std::uint64_t& number = **static_cast<std::uint64_t**>(values[0]);
  number = 10 * number + *static_cast<std::uint64_t*>(values[1]) + code_bytes % 4 + (threads > 1 ? 1 : 0);
  return CUDA_SUCCESS;
}

CUmodule load(const void* image) {
  static std::uint32_t count = 0;
  auto* module = new CUmod_st{std::string(warpsmith::amd::image_at(image))};
  CUpti_ModuleResourceData cubin{++count, module->image.size(), module->image.data()};
  const CUpti_ResourceData resource{.resourceDescriptor = &cubin};
  mock_callback(CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_MODULE_LOADED, &resource);
  return module;
}

CUgraph clone(CUgraph original) {
  auto* copy = new CUgraph_st;
  for (const auto& node : original->nodes) {
    CUgraphNode_st& twin = *copy->nodes.emplace_back(new CUgraphNode_st{copy, node.get()});
    twin.set(node->launch);
    for (CUgraphNode parent : node->parents) twin.parents.push_back(copy->clone_of(parent));
  }
  return copy;
}

/// As the driver does, it works with the parameters that the subscriber leaves.
template <typename Parameters, typename Work>
CUresult with_callbacks(CUpti_CallbackId id, const char* name, Parameters parameters, const Work& work) {
  CUresult result = CUDA_SUCCESS;
  CUpti_CallbackData call{.callbackSite = CUPTI_API_ENTER,
                          .functionName = name,
                          .functionParams = &parameters,
                          .functionReturnValue = &result};
  if constexpr (requires { parameters.f; }) call.symbolName = parameters.f->name.c_str();
  const Parameters given = parameters;
  id = mock_id_of(id);
  mock_callback(CUPTI_CB_DOMAIN_DRIVER_API, id, &call);
  result = work(std::getenv("MOCK_IGNORES_REDIRECTION") != nullptr ? given : parameters);
  call.callbackSite = CUPTI_API_EXIT;
  mock_callback(CUPTI_CB_DOMAIN_DRIVER_API, id, &call);
  return result;
}

}  // namespace

#define TRACED(name, work, ...)                                                     \
  with_callbacks(CUPTI_DRIVER_TRACE_CBID_##name, #name, name##_params{__VA_ARGS__}, \
                 [&]([[maybe_unused]] const name##_params& p) { return work; })

CUresult cuMemAlloc(CUdeviceptr* address, std::size_t bytes) {
  const auto start = std::bit_cast<CUdeviceptr>(std::calloc(bytes, 1));
  return TRACED(cuMemAlloc_v2, give(address, start), address, bytes);
}

CUresult cuMemcpy(CUdeviceptr to, CUdeviceptr from, std::size_t bytes) {
  std::memcpy(std::bit_cast<void*>(to), std::bit_cast<void*>(from), bytes);
  return CUDA_SUCCESS;
}
CUresult cuMemcpyDtoHAsync(void* to, CUdeviceptr from, std::size_t bytes, CUstream) {
  return cuMemcpy(std::bit_cast<CUdeviceptr>(to), from, bytes);
}

CUresult cuModuleLoadData(CUmodule* module, const void* image) {
  return TRACED(cuModuleLoadData, give(module, load(image)), module, image);
}
CUmodule mock_load_library(const void* image) {
  CUmodule module = load(image);
  module->is_library = true;
  return module;
}
CUresult cuModuleGetFunction(CUfunction* function, CUmodule module, const char* name) {
  return give(function, &module->functions.try_emplace(name, CUfunc_st{module, name}).first->second);
}
CUresult cuModuleGetGlobal(CUdeviceptr* address, std::size_t*, CUmodule module, const char* name) {
  if (std::strcmp(name, "warpsmith_seen") != 0) return CUDA_ERROR_NOT_FOUND;
  return give(address, std::bit_cast<CUdeviceptr>(&module->seen));
}
CUresult cuFuncGetModule(CUmodule* module, CUfunction function) { return give(module, function->module); }
CUresult cuFuncGetName(const char** name, CUfunction function) { return give(name, function->name.c_str()); }
CUresult cuFuncGetParamInfo(CUfunction, std::size_t index, std::size_t* offset, std::size_t* bytes) {
  *offset = 8 * index;
  return index < mock_parameters ? give(bytes, 8) : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuLaunchKernel(CUfunction function, unsigned x, unsigned y, unsigned z, unsigned block_x,
                        unsigned block_y, unsigned block_z, unsigned shared, CUstream stream, void** values,
                        void** extra) {
  return TRACED(cuLaunchKernel, run(p.f, p.gridDimX, p.blockDimX, values), function, x, y, z, block_x,
                block_y, block_z, shared, stream, values, extra);
}

CUresult cuGraphCreate(CUgraph* graph, unsigned) { return give(graph, new CUgraph_st); }
CUresult cuGraphClone(CUgraph* copy, CUgraph graph) { return give(copy, clone(graph)); }
CUresult cuGraphDestroy(CUgraph graph) { return destroy(graph); }
CUresult cuGraphExecDestroy(CUgraphExec graph) { return TRACED(cuGraphExecDestroy, destroy(graph), graph); }
CUresult cuGraphNodeFindInClone(CUgraphNode* node, CUgraphNode original, CUgraph copy) {
  return give(node, copy->clone_of(original));
}
CUresult cuGraphNodeGetType(CUgraphNode, CUgraphNodeType* type) {
  return give(type, CU_GRAPH_NODE_TYPE_KERNEL);
}
CUresult cuGraphKernelNodeGetParams(CUgraphNode node, CUDA_KERNEL_NODE_PARAMS* launch) {
  return TRACED(cuGraphKernelNodeGetParams_v2, give(launch, node->launch), node, launch);
}
CUresult cuGraphKernelNodeSetParams(CUgraphNode node, const CUDA_KERNEL_NODE_PARAMS* launch) {
  return TRACED(cuGraphKernelNodeSetParams_v2, node->set(*launch), node, launch);
}
CUresult cuGraphExecKernelNodeSetParams(CUgraphExec graph, CUgraphNode node,
                                        const CUDA_KERNEL_NODE_PARAMS* launch) {
  return TRACED(cuGraphExecKernelNodeSetParams_v2, graph->graph->clone_of(node)->set(*launch), graph, node,
                launch);
}
CUresult cuGraphExecNodeSetParams(CUgraphExec graph, CUgraphNode node, CUgraphNodeParams* any) {
  const auto launch = std::bit_cast<CUDA_KERNEL_NODE_PARAMS>(any->kernel);
  return TRACED(cuGraphExecNodeSetParams, graph->graph->clone_of(node)->set(launch), graph, node, any);
}
CUresult cuGraphNodeSetParams(CUgraphNode node, CUgraphNodeParams* any) {
  return TRACED(cuGraphNodeSetParams, node->set(std::bit_cast<CUDA_KERNEL_NODE_PARAMS>(any->kernel)), node,
                any);
}
CUresult cuGraphAddNode_v2(CUgraphNode* node, CUgraph graph, const CUgraphNode* parents,
                           const CUgraphEdgeData* edges, std::size_t count, CUgraphNodeParams* any) {
  *node = graph->nodes.emplace_back(new CUgraphNode_st{graph, nullptr, {parents, parents + count}}).get();
  return TRACED(cuGraphAddNode_v2, (*node)->set(std::bit_cast<CUDA_KERNEL_NODE_PARAMS>(any->kernel)), node,
                graph, parents, edges, count, any);
}
CUresult cuGraphNodeSetEnabled(CUgraphExec graph, CUgraphNode node, unsigned enabled) {
  return TRACED(cuGraphNodeSetEnabled,
                enabled != 0 ? CUDA_SUCCESS : cuGraphDestroyNode(graph->graph->clone_of(node)), graph, node,
                enabled);
}

CUresult cuGraphAddKernelNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* parents, std::size_t count,
                              const CUDA_KERNEL_NODE_PARAMS* launch) {
  *node = graph->nodes.emplace_back(new CUgraphNode_st{graph, nullptr, {parents, parents + count}}).get();
  return TRACED(cuGraphAddKernelNode_v2, (*node)->set(*launch), node, graph, parents, count, launch);
}

CUresult cuGraphDestroyNode(CUgraphNode gone) {
  auto& nodes = gone->graph->nodes;
  for (const auto& node : nodes) std::erase(node->parents, gone);
  std::erase_if(nodes, [&](const auto& node) { return node.get() == gone; });
  return CUDA_SUCCESS;
}

CUresult cuGraphGetNodes(CUgraph graph, CUgraphNode* nodes, std::size_t* count) {
  for (std::size_t i = 0; nodes != nullptr && i < *count; ++i) nodes[i] = graph->nodes.at(i).get();
  return give(count, graph->nodes.size());
}

CUresult cuGraphGetEdges_v2(CUgraph graph, CUgraphNode* from, CUgraphNode* to, CUgraphEdgeData*,
                            std::size_t* count) {
  *count = 0;
  for (const auto& node : graph->nodes) {
    for (CUgraphNode parent : node->parents) {
      if (from != nullptr) std::tie(from[*count], to[*count]) = std::pair(parent, node.get());
      ++*count;
    }
  }
  return CUDA_SUCCESS;
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec* executable, CUgraph graph, unsigned long long flags) {
  return TRACED(cuGraphInstantiateWithFlags,
                give(executable, new CUgraphExec_st{std::unique_ptr<CUgraph_st>(clone(graph))}), executable,
                graph, flags);
}

CUresult cuGraphLaunch(CUgraphExec executable, CUstream stream) {
  const auto run_all = [](CUgraphExec chosen) {
    for (const auto& node : chosen->graph->nodes)
      run(node->launch.func, node->launch.gridDimX, node->launch.blockDimX, node->launch.kernelParams);
    return CUDA_SUCCESS;
  };
  return TRACED(cuGraphLaunch, run_all(p.hGraph), executable, stream);
}

CUresult cuStreamIsCapturing(CUstream, CUstreamCaptureStatus* status) {
  return give(status, CU_STREAM_CAPTURE_STATUS_NONE);
}

ANSWERS(CUDA_SUCCESS, cuCtxGetCurrent)
ANSWERS(CUDA_SUCCESS, cuCtxSetCurrent)
ANSWERS(CUDA_SUCCESS, cuCtxSynchronize)
ANSWERS(CUDA_SUCCESS, cuDeviceGetName)
ANSWERS(CUDA_SUCCESS, cuFuncSetAttribute)
ANSWERS(CUDA_SUCCESS, cuGetErrorString)
ANSWERS(CUDA_SUCCESS, cuStreamCreate)
ANSWERS(CUDA_SUCCESS, cuStreamDestroy)
ANSWERS(CUDA_SUCCESS, cuStreamSynchronize)
ANSWERS(CUDA_SUCCESS, cuThreadExchangeStreamCaptureMode)
ANSWERS(CUDA_ERROR_NOT_SUPPORTED, cuFuncGetAttribute)
ANSWERS(CUDA_ERROR_NOT_SUPPORTED, cuGraphChildGraphNodeGetGraph)
ANSWERS(CUDA_ERROR_NOT_SUPPORTED, cuGraphExecGetFlags)
ANSWERS(CUDA_ERROR_NOT_SUPPORTED, cuGraphKernelNodeGetAttribute)
ANSWERS(CUDA_ERROR_NOT_SUPPORTED, cuKernelGetFunction)
ANSWERS(CUDA_ERROR_NOT_SUPPORTED, cuMemGetAddressRange)
ANSWERS(CUDA_ERROR_NOT_SUPPORTED, cuMemcpyDtoDAsync)
ANSWERS(CUDA_ERROR_NOT_SUPPORTED, cuPointerGetAttribute)

// NOLINTEND(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
