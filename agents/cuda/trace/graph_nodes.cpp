#include "cuda/trace/graph_nodes.hpp"

#include "core/agent.hpp"
#include "core/record_file.hpp"
#include "cuda/cupti.hpp"

namespace warpsmith::agent::cuda {
namespace {

auto* node_id_function() {
  static auto* const function =
      reinterpret_cast<decltype(&cuptiGetGraphNodeId)>(cupti().library.find("cuptiGetGraphNodeId"));
  return function;
}

/// As activity records give it, or 0.
std::uint64_t id_of(CUgraphNode node) {
  std::uint64_t id = 0;
  return node != nullptr && node_id_function()(node, &id) == CUPTI_SUCCESS ? id : 0;
}

}  // namespace

void watch_graph_nodes(CUpti_SubscriberHandle subscriber) {
  for (const auto id : {CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED, CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED}) {
    if (node_id_function() == nullptr ||
        cupti().cuptiEnableCallback(1, subscriber, CUPTI_CB_DOMAIN_RESOURCE, id) != CUPTI_SUCCESS)
      return report(Severity::warning,
                    "this CUPTI does not report graphs' nodes, so their kernels have no operators");
  }
}

void write_graph_node(CUpti_CallbackId id, const CUpti_ResourceData& resource) {
  const auto& graph = *static_cast<const CUpti_GraphData*>(resource.resourceDescriptor);
  const std::uint64_t original = id == CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED ? id_of(graph.originalNode) : 0;
  write_record(raw::GraphNode{monotonic_ns(), id_of(graph.node), original, thread_id()});
}

}  // namespace warpsmith::agent::cuda
