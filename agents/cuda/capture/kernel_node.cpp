#include "cuda/capture/kernel_node.hpp"

#include <algorithm>
#include <bit>
#include <tuple>

namespace warpsmith::agent::cuda {
namespace {

NodeChange change_of(CUgraphNode node, const CUDA_KERNEL_NODE_PARAMS* parameters, CUgraphExec executable) {
  if (parameters == nullptr) return {};
  NodeChange change{node, *parameters, executable};
  // The driver then ignores these, so the program may have left anything there.
  if (parameters->func != nullptr) {
    change.parameters.kern = nullptr;
    change.parameters.ctx = nullptr;
  }
  return change;
}

NodeChange change_of(CUgraphNode node, const CUgraphNodeParams* any, CUgraphExec executable) {
  if (any == nullptr || any->type != CU_GRAPH_NODE_TYPE_KERNEL) return {};
  const auto parameters = std::bit_cast<CUDA_KERNEL_NODE_PARAMS>(any->kernel);
  return change_of(node, &parameters, executable);
}

template <typename Parameters>
NodeChange change_in(const CUpti_CallbackData& call) {
  const auto& given = parameters_in<Parameters>(call);
  if constexpr (requires { given.phGraphNode; }) {
    if (call.callbackSite == CUPTI_API_ENTER || result_of(call) != CUDA_SUCCESS) return {};
    return change_of(*given.phGraphNode, given.nodeParams, nullptr);
  } else if constexpr (requires { given.hGraphExec; }) {
    return change_of(given.hNode, given.nodeParams, given.hGraphExec);
  } else {
    return change_of(given.hNode, given.nodeParams, nullptr);
  }
}

struct ChangingCall {
  CUpti_CallbackId id;
  NodeChange (*read)(const CUpti_CallbackData&);
};

constexpr ChangingCall calls_in_headers[]{
    {CUPTI_DRIVER_TRACE_CBID_cuGraphAddKernelNode_v2, change_in<cuGraphAddKernelNode_v2_params>},
    {CUPTI_DRIVER_TRACE_CBID_cuGraphKernelNodeSetParams_v2, change_in<cuGraphKernelNodeSetParams_v2_params>},
    {CUPTI_DRIVER_TRACE_CBID_cuGraphExecKernelNodeSetParams_v2,
     change_in<cuGraphExecKernelNodeSetParams_v2_params>},
    {CUPTI_DRIVER_TRACE_CBID_cuGraphAddNode, change_in<cuGraphAddNode_params>},
    {CUPTI_DRIVER_TRACE_CBID_cuGraphAddNode_v2, change_in<cuGraphAddNode_v2_params>},
    {CUPTI_DRIVER_TRACE_CBID_cuGraphNodeSetParams, change_in<cuGraphNodeSetParams_params>},
    {CUPTI_DRIVER_TRACE_CBID_cuGraphExecNodeSetParams, change_in<cuGraphExecNodeSetParams_params>}};

/// CUDA 13.4 has new versions of two calls, with the same parameters. Their ids are found by their names.
const std::vector<ChangingCall>& changing_calls() {
  static const auto& calls = *new std::vector<ChangingCall>([] {
    std::vector<ChangingCall> all(std::begin(calls_in_headers), std::end(calls_in_headers));
    for (CUpti_CallbackId id = CUPTI_DRIVER_TRACE_CBID_cuGraphAddNode_v2; id < callback_id_limit; ++id) {
      const char* found = nullptr;
      if (cupti().cuptiGetCallbackName(CUPTI_CB_DOMAIN_DRIVER_API, id, &found) != CUPTI_SUCCESS) continue;
      const std::string_view name = found != nullptr ? found : "";
      if (name == "cuGraphAddNode_v3") all.push_back({id, change_in<cuGraphAddNode_v2_params>});
      if (name == "cuGraphNodeSetParams_v2") all.push_back({id, change_in<cuGraphNodeSetParams_params>});
    }
    return all;
  }());
  return calls;
}

}  // namespace

CUDA_KERNEL_NODE_PARAMS parameters_of(CUgraphNode node) {
  CUDA_KERNEL_NODE_PARAMS parameters{};
  check(driver().cuGraphKernelNodeGetParams(node, &parameters), "read a graph's kernel");
  return parameters;
}

CUfunction function_of(CUgraphNode node) {
  CUDA_KERNEL_NODE_PARAMS parameters{};
  if (node != nullptr) driver().cuGraphKernelNodeGetParams(node, &parameters);
  return parameters.func;
}

void set_geometry(CUDA_KERNEL_NODE_PARAMS& parameters, const LaunchShape& shape) {
  const auto sizes = [](const Dim3& extents) {
    return std::tuple<unsigned, unsigned, unsigned>(extents[0], extents[1], extents[2]);
  };
  std::tie(parameters.gridDimX, parameters.gridDimY, parameters.gridDimZ) = sizes(shape.grid);
  std::tie(parameters.blockDimX, parameters.blockDimY, parameters.blockDimZ) = sizes(shape.block);
  parameters.sharedMemBytes = static_cast<unsigned>(shape.shared_bytes);
}

KernelNode::KernelNode(CUgraphNode node) : KernelNode(node, parameters_of(node)) {}

KernelNode::KernelNode(CUgraphNode node, const CUDA_KERNEL_NODE_PARAMS& parameters)
    : kernel_(parameters.kern) {
  for (const auto id :
       {CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION, CU_LAUNCH_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE,
        CU_LAUNCH_ATTRIBUTE_COOPERATIVE}) {
    CUlaunchAttribute attribute{.id = id};
    if (driver().cuGraphKernelNodeGetAttribute(node, id, &attribute.value) == CUDA_SUCCESS)
      attributes_.push_back(attribute);
  }
  config_ = {parameters.gridDimX,       parameters.gridDimY,
             parameters.gridDimZ,       parameters.blockDimX,
             parameters.blockDimY,      parameters.blockDimZ,
             parameters.sharedMemBytes, nullptr,
             attributes_.data(),        static_cast<unsigned>(attributes_.size())};
  call_ = {&config_,
           parameters.func != nullptr ? parameters.func : reinterpret_cast<CUfunction>(parameters.kern),
           parameters.kernelParams, parameters.extra};
}

std::string KernelNode::symbol() {
  const char* name = nullptr;
  check(driver().cuFuncGetName(&name, launch().function()), "name a graph's kernel");
  return name;
}

std::vector<CUpti_CallbackId> node_change_ids() {
  std::vector<CUpti_CallbackId> ids;
  for (const ChangingCall& changing : changing_calls()) ids.push_back(changing.id);
  return ids;
}

std::optional<NodeChange> as_node_change(CUpti_CallbackId id, const CUpti_CallbackData& call) {
  const auto changing = std::ranges::find(changing_calls(), id, &ChangingCall::id);
  if (changing == changing_calls().end()) return std::nullopt;
  return changing->read(call);
}

}  // namespace warpsmith::agent::cuda
