// Runs a variant in a kernel's place, by rewriting the launch's parameters on entry.
#include <map>
#include <mutex>
#include <tuple>

#include "core/swapped_launch.hpp"
#include "cuda/capture/capturer.hpp"
#include "cuda/capture/kernel_node.hpp"
#include "cuda/capture/modes.hpp"
#include "cuda/capture/redirection.hpp"
#include "cuda/capture/replacements.hpp"

namespace warpsmith::agent::cuda {
namespace {

/// What a graph's node holds of a shape.
using Geometry = std::tuple<Dim3, Dim3, std::int64_t>;

Geometry geometry_of(const LaunchShape& shape) { return {shape.grid, shape.block, shape.shared_bytes}; }

class SwapMode final : public Mode {
 public:
  void start(CUpti_SubscriberHandle subscriber) override {
    enable_driver_callbacks(subscriber, LaunchCall::callback_ids());
    enable_driver_callbacks(subscriber, node_change_ids());
    enable_driver_callbacks(subscriber, {node_read_id});
    ProgramState::enable_callbacks(subscriber);
  }

  void on_callback(CUpti_CallbackDomain domain, CUpti_CallbackId id, const void* data) override {
    if (domain == CUPTI_CB_DOMAIN_RESOURCE && !Replacements::is_loading())
      state_.on_resource(id, *static_cast<const CUpti_ResourceData*>(data));
    if (domain != CUPTI_CB_DOMAIN_DRIVER_API) return;
    const auto& call = *static_cast<const CUpti_CallbackData*>(data);
    if (serve_self_test(id, call)) return;
    if (const std::optional<NodeChange> change = as_node_change(id, call))
      return on_node_change(*change, call);
    if (id == node_read_id) return show_original(call);
    std::optional<LaunchCall> launch = LaunchCall::of(id, call);
    std::unique_lock<std::mutex> turn;
    if (swap_settings().check && call.callbackSite == CUPTI_API_ENTER && !is_capturing()) turn = take_turn();
    if (!launch) return state_.on_driver_call(id, call);
    // Between the entry of a launch's call and its exit.
    thread_local std::unique_ptr<Underway> underway;
    if (call.callbackSite == CUPTI_API_EXIT) {
      if (const std::unique_ptr<Underway> ending = std::move(underway)) finish(*ending, *launch, call);
    } else if (call.symbolName != nullptr && swap_settings().symbol == call.symbolName) {
      underway = begin(*launch, call, std::move(turn));
    }
  }

 private:
  /// A launch that is being replaced, or with no replacement captured.
  struct Underway {
    SwappedLaunch swapped;
    const Replacement* replacement = nullptr;
  };

  /// What is to run in the place of `launch`, and has been prepared for which shape. Null for the original.
  std::pair<const Replacement*, LaunchShape> choose(SwappedLaunch& swapped, const LaunchCall& launch,
                                                    CUcontext context) {
    const LaunchShape original = launch.shape();
    const bool in_graph = launch.in_graph_capture();
    swapped.decide(
        identity_of(launch.function()), original, [&] { return state_.launch_arguments(launch.arguments()); },
        in_graph);
    const std::optional<LaunchShape>& shape = swapped.variant_shape();
    if (!shape) return {};
    const Replacement& replacement = replacements_.for_launch(launch, context);
    if (replacement.function == nullptr) return {};
    // The copy back from the variant would be a node of its own, and would stay if the program later changed
    // the kernel's node so that the original ran. It would then undo the original's writes.
    if (in_graph && replacement.writes_variables()) {
      swapped.leave(LaunchFate::variables_in_graph);
      return {};
    }
    if (in_graph) remember_original(*shape, original);
    prepare(replacement.function, *shape);
    return {&replacement, *shape};
  }

  /// A grid that was rounded up cannot be computed back, so `show_original` looks it up.
  void remember_original(const LaunchShape& variant, const LaunchShape& original) {
    const std::scoped_lock lock(mutex_);
    if (!same_geometry(originals_.try_emplace(geometry_of(variant), original).first->second, original)) {
      fail(ErrorKind::unsupported,
           "a graph's launch ({}) was left alone: the variant has the same geometry for another, so the "
           "program could not read its own back",
           describe(original));
    }
  }

  void on_node_change(const NodeChange& change, const CUpti_CallbackData& call) {
    // A stream's capture records the copies of constants before the variant, and they stay in the graph.
    thread_local bool has_copies = false;
    if (call.callbackSite == CUPTI_API_ENTER) {
      const std::optional<Replacement> former = replacements_.find(function_of(change.node));
      has_copies = former && !former->twins.empty();
    } else if (change.node != nullptr && result_of(call) == CUDA_SUCCESS) {
      replace_node(change, call.context, has_copies);
    }
  }

  void replace_node(const NodeChange& change, CUcontext context, bool has_copies) {
    // The program's may be the node's former arguments, which its call has freed.
    CUDA_KERNEL_NODE_PARAMS parameters =
        change.executable != nullptr ? change.parameters : parameters_of(change.node);
    KernelNode node(change.node, parameters);
    if (node.symbol() != swap_settings().symbol) return;
    SwappedLaunch swapped;
    if (parameters.ctx != nullptr && parameters.ctx != context)
      fail(ErrorKind::unsupported, "a graph's node was left alone: its context was not the current one");
    const auto [replacement, shape] = choose(swapped, node.launch(), context);
    if (replacement == nullptr) return;
    if (!replacement->twins.empty() && !has_copies) return swapped.leave(LaunchFate::variables_in_graph);
    parameters = {
        .func = replacement->function, .kernelParams = parameters.kernelParams, .extra = parameters.extra};
    set_geometry(parameters, shape);
    check(change.executable != nullptr
              ? driver().cuGraphExecKernelNodeSetParams(change.executable, change.node, &parameters)
              : driver().cuGraphKernelNodeSetParams(change.node, &parameters),
          "put the variant into a graph");
    swapped.note_replaced();
  }

  /// A program that reads a replaced node finds its own launch there: the CUDA runtime refuses a kernel that
  /// it does not know. Writing it back replaces it again.
  void show_original(const CUpti_CallbackData& call) {
    if (call.callbackSite == CUPTI_API_ENTER || result_of(call) != CUDA_SUCCESS) return;
    const auto& [handle, parameters] = parameters_in<cuGraphKernelNodeGetParams_v2_params>(call);
    const std::optional<Replacement> replacement = replacements_.find(parameters->func);
    if (!replacement) return;
    const Geometry variant = geometry_of(KernelNode(handle, *parameters).launch().shape());
    const std::scoped_lock lock(mutex_);
    if (const auto original = originals_.find(variant); original != originals_.end())
      set_geometry(*parameters, original->second);
    parameters->func = replacement->original;
    parameters->kern = replacement->original_kernel;
  }

  /// Gives up `turn`, unless it begins a capture. Null if the launch is left alone.
  std::unique_ptr<Underway> begin(LaunchCall& launch, const CUpti_CallbackData& call,
                                  std::unique_lock<std::mutex> turn) {
    auto underway = std::make_unique<Underway>();
    const auto [replacement, shape] = choose(underway->swapped, launch, call.context);
    if (const std::optional<Claim>& claim = underway->swapped.claim()) {
      if (begin_capture(*claim, launch, swap_settings().symbol, state_, std::move(turn))) return underway;
      underway->swapped.await_verdict();
    }
    if (replacement == nullptr) return nullptr;
    for (const Twin& twin : replacement->twins) {
      check(driver().cuMemcpyDtoDAsync(twin.variant, twin.original, twin.bytes, launch.stream()),
            "pass a variable to the variant");
    }
    launch.redirect(replacement->function, shape);
    underway->replacement = replacement;
    return underway;
  }

  static void finish(Underway& underway, const LaunchCall& launch, const CUpti_CallbackData& call) {
    if (underway.replacement == nullptr) {
      finish_capture(call, [] { return 0.0; });
      return underway.swapped.await_verdict();
    }
    check(result_of(call), "launch the variant");
    underway.swapped.note_replaced();
    for (const Twin& twin : underway.replacement->twins) {
      if (!twin.is_writable) continue;
      check(driver().cuMemcpyDtoDAsync(twin.original, twin.variant, twin.bytes, launch.stream()),
            "pass a variable back from the variant");
    }
  }

  std::string identity_of(CUfunction function) {
    const std::scoped_lock lock(mutex_);
    if (const auto known = identities_.find(function); known != identities_.end()) return known->second;
    CUmodule module = nullptr;
    check(driver().cuFuncGetModule(&module, function), "find the kernel's module");
    const std::string& symbol = swap_settings().symbol;
    return identities_[function] = code_identity(*state_.cubin_of(module, symbol), symbol);
  }

  ProgramState state_;
  std::mutex mutex_;
  std::map<CUfunction, std::string> identities_;
  std::map<Geometry, LaunchShape> originals_;  ///< Of the launches replaced in graphs, by the variant's.
  Replacements replacements_;
};

}  // namespace

std::unique_ptr<Mode> make_swap_mode() { return std::make_unique<SwapMode>(); }

}  // namespace warpsmith::agent::cuda
