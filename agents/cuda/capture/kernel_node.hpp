// A graph's kernel node, seen as the launch that it stands for.
#pragma once

#include "cuda/capture/launch_call.hpp"

namespace warpsmith::agent::cuda {

inline constexpr CUpti_CallbackId node_read_id = CUPTI_DRIVER_TRACE_CBID_cuGraphKernelNodeGetParams_v2;

/// The arguments are the node's own, and last until it is changed.
CUDA_KERNEL_NODE_PARAMS parameters_of(CUgraphNode node);
/// Null for no node, and for one that is not a kernel.
CUfunction function_of(CUgraphNode node);
void set_geometry(CUDA_KERNEL_NODE_PARAMS& parameters, const LaunchShape& shape);

/// It refers to the arguments that it was made from.
class KernelNode {
 public:
  explicit KernelNode(CUgraphNode node);
  /// With other parameters than the node's own, as an executable graph may have.
  KernelNode(CUgraphNode node, const CUDA_KERNEL_NODE_PARAMS& parameters);
  KernelNode(const KernelNode&) = delete;
  KernelNode& operator=(const KernelNode&) = delete;
  ~KernelNode() = default;

  LaunchCall launch() { return LaunchCall::in_graph(call_, kernel_); }
  std::string symbol();

 private:
  std::vector<CUlaunchAttribute> attributes_;
  CUlaunchConfig config_{};
  cuLaunchKernelEx_params call_{};
  CUkernel kernel_;
};

/// A call that adds a node to a graph, or sets its parameters.
struct NodeChange {
  CUgraphNode node = nullptr;  ///< Null unless it is a kernel, and until a new one has been added.
  CUDA_KERNEL_NODE_PARAMS parameters{};
  CUgraphExec executable = nullptr;  ///< If it is that which changes, and not the node's own graph.
};

std::vector<CUpti_CallbackId> node_change_ids();
/// Nothing unless `id` is one of those.
std::optional<NodeChange> as_node_change(CUpti_CallbackId id, const CUpti_CallbackData& call);

}  // namespace warpsmith::agent::cuda
