#include "cuda/capture/kept_graphs.hpp"

#include <fmt/core.h>

#include "base/gpu/kernel_name.hpp"
#include "base/process/ranks.hpp"
#include "core/capture.hpp"
#include "cuda/capture/kernel_node.hpp"

namespace warpsmith::agent::cuda {
namespace {

/// How the parameters of every instantiating call start.
struct Instantiating {
  const CUgraphExec* executable;
  CUgraph graph;
};

std::vector<WantedNode> wanted_in(CUgraph graph, std::string& obstacle) {
  std::vector<WantedNode> wanted;
  for (CUgraphNode node : nodes_of(graph)) {
    CUgraphNodeType type{};
    check(driver().cuGraphNodeGetType(node, &type), "read a graph");
    if (type == CU_GRAPH_NODE_TYPE_KERNEL) {
      std::string symbol = KernelNode(node).symbol();
      // Another rank launches its own graph whatever this one does. This process would wait for the capture.
      if (!rank_among_others() && is_collective(symbol, false))
        obstacle = "its graph has a collective, whose partner this process may not have launched yet";
      if (is_wanted(symbol)) wanted.push_back({node, std::move(symbol)});
    } else if (type == CU_GRAPH_NODE_TYPE_GRAPH) {
      CUgraph child = nullptr;
      check(driver().cuGraphChildGraphNodeGetGraph(node, &child), "read a graph");
      for (WantedNode& inner : wanted_in(child, obstacle))
        wanted.push_back({nullptr, std::move(inner.symbol)});
    }
  }
  return wanted;
}

bool follow(KeptGraph& kept, const cuGraphExecKernelNodeSetParams_v2_params& change) {
  const auto copy = kept.copies.find(change.hNode);
  if (copy == kept.copies.end()) return false;
  kept.wanted.reset();
  return driver().cuGraphKernelNodeSetParams(copy->second, change.nodeParams) == CUDA_SUCCESS;
}

}  // namespace

std::vector<CUgraphNode> nodes_of(CUgraph graph) {
  std::size_t count = 0;
  check(driver().cuGraphGetNodes(graph, nullptr, &count), "read a graph");
  std::vector<CUgraphNode> nodes(count);
  if (count > 0) check(driver().cuGraphGetNodes(graph, nodes.data(), &count), "read a graph");
  return nodes;
}

std::vector<CUpti_CallbackId> KeptGraphs::callback_ids() {
  return {CUPTI_DRIVER_TRACE_CBID_cuGraphExecBatchMemOpNodeSetParams,
          CUPTI_DRIVER_TRACE_CBID_cuGraphExecChildGraphNodeSetParams,
          CUPTI_DRIVER_TRACE_CBID_cuGraphExecDestroy,
          CUPTI_DRIVER_TRACE_CBID_cuGraphExecEventRecordNodeSetEvent,
          CUPTI_DRIVER_TRACE_CBID_cuGraphExecEventWaitNodeSetEvent,
          CUPTI_DRIVER_TRACE_CBID_cuGraphExecExternalSemaphoresSignalNodeSetParams,
          CUPTI_DRIVER_TRACE_CBID_cuGraphExecExternalSemaphoresWaitNodeSetParams,
          CUPTI_DRIVER_TRACE_CBID_cuGraphExecHostNodeSetParams,
          CUPTI_DRIVER_TRACE_CBID_cuGraphExecKernelNodeSetParams,
          CUPTI_DRIVER_TRACE_CBID_cuGraphExecKernelNodeSetParams_v2,
          CUPTI_DRIVER_TRACE_CBID_cuGraphExecMemcpyNodeSetParams,
          CUPTI_DRIVER_TRACE_CBID_cuGraphExecMemsetNodeSetParams,
          CUPTI_DRIVER_TRACE_CBID_cuGraphExecNodeSetParams,
          CUPTI_DRIVER_TRACE_CBID_cuGraphExecUpdate,
          CUPTI_DRIVER_TRACE_CBID_cuGraphExecUpdate_v2,
          CUPTI_DRIVER_TRACE_CBID_cuGraphInstantiate,
          CUPTI_DRIVER_TRACE_CBID_cuGraphInstantiate_v2,
          CUPTI_DRIVER_TRACE_CBID_cuGraphInstantiateWithFlags,
          CUPTI_DRIVER_TRACE_CBID_cuGraphInstantiateWithParams,
          CUPTI_DRIVER_TRACE_CBID_cuGraphInstantiateWithParams_ptsz,
          CUPTI_DRIVER_TRACE_CBID_cuGraphNodeSetEnabled};
}

void KeptGraphs::on_driver_call(CUpti_CallbackId id, const CUpti_CallbackData& call) {
  if (call.callbackSite == CUPTI_API_EXIT && result_of(call) != CUDA_SUCCESS) return;
  const std::string_view name = call.functionName;
  if (name.starts_with("cuGraphInstantiate")) {
    const auto& made = parameters_in<Instantiating>(call);
    return keep(*made.executable, made.graph, "");
  }
  // All the others start with the executable graph.
  CUgraphExec executable = parameters_in<CUgraphExec>(call);
  const auto known = graphs_.find(executable);
  if (name.starts_with("cuGraphExecUpdate")) {
    return keep(executable, parameters_in<cuGraphExecUpdate_v2_params>(call).hGraph,
                known != graphs_.end() ? known->second.obstacle : "");
  }
  if (known == graphs_.end()) return;
  if (id == CUPTI_DRIVER_TRACE_CBID_cuGraphExecDestroy) {
    graphs_.erase(known);
  } else if (id != CUPTI_DRIVER_TRACE_CBID_cuGraphExecKernelNodeSetParams_v2 ||
             !follow(known->second, parameters_in<cuGraphExecKernelNodeSetParams_v2_params>(call))) {
    known->second.obstacle =
        fmt::format("the program changed its graph with {}, which is not followed", name);
  }
}

void KeptGraphs::keep(CUgraphExec executable, CUgraph graph, std::string obstacle) {
  graphs_.erase(executable);
  const OutsideGraphCapture outside;
  KeptGraph kept{.obstacle = std::move(obstacle)};
  kept.wanted = wanted_in(graph, kept.obstacle);
  if (kept.wanted->empty()) return;
  if (cuuint64_t flags = 0; driver().cuGraphExecGetFlags(executable, &flags) == CUDA_SUCCESS &&
                            (flags & CUDA_GRAPH_INSTANTIATE_FLAG_DEVICE_LAUNCH) != 0)
    kept.obstacle = "its graph may launch itself from the device";
  if (CUgraph copy = nullptr; driver().cuGraphClone(&copy, graph) == CUDA_SUCCESS) {
    kept.copy.reset(copy);
    for (CUgraphNode node : nodes_of(graph))
      check(driver().cuGraphNodeFindInClone(&kept.copies[node], node, copy), "copy a graph");
    for (WantedNode& wanted : *kept.wanted) {
      if (wanted.node != nullptr) wanted.node = kept.copies.at(wanted.node);
    }
  } else {
    kept.obstacle = "its graph cannot be copied, as one that allocates memory or has conditions cannot";
  }
  graphs_[executable] = std::move(kept);
}

const KeptGraph* KeptGraphs::find(CUgraphExec executable) {
  const auto known = graphs_.find(executable);
  if (known == graphs_.end()) return nullptr;
  KeptGraph& kept = known->second;
  if (!kept.wanted) kept.wanted = wanted_in(kept.copy.get(), kept.obstacle);
  return &kept;
}

}  // namespace warpsmith::agent::cuda
