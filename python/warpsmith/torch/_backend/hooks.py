"""All that the back end takes from Inductor's private names. Importing this fails if they have changed."""

import dataclasses
import uuid
import warnings
from collections.abc import Mapping
from typing import Any

from torch._inductor import config, ir
from torch._inductor.custom_graph_pass import CustomGraphPass
from torch._inductor.graph import GraphLowering
from torch._inductor.lowering import fallback_handler, register_lowering
from torch._inductor.pattern_matcher import (
    CallFunctionVarArgs,
    Match,
    PatternMatcherPass,
    register_graph_pattern,
)
from torch._inductor.select_algorithm import extern_kernels
from torch._inductor.virtualized import V
from torch.fx import Graph, GraphModule, Node
from torch.fx.experimental.symbolic_shapes import free_symbols

from .. import _lines
from .._attention import launch as attention_launch
from .._attention.call import parse as parse_attention
from .._choice import choosers
from . import call, pooling, race
from .attention import rewrite as attention_rewrite
from .attention.spelling import fuse_spelt_attention, use_stock_attention
from .masks import remove_masks
from .nodes import exact, value
from .options import Options
from .reports import note_simplified, open_reports
from .rewrite import Rewriter

HOOK, JOINT_HOOK = "post_grad_custom_post_pass", "joint_custom_post_pass"
getattr(config, HOOK)
getattr(config, JOINT_HOOK)
require_exact_strides = ir.ExternKernel.require_exact_strides
is_stored, FixedLayout = ir.is_storage_and_layout, ir.FixedLayout
decide_layout = GraphLowering.decide_layout_opt


@dataclasses.dataclass(frozen=True)
class Pass(CustomGraphPass):
    options: Options
    #: The hook holds one pass, so the program's own runs from here.
    earlier: Any

    def __call__(self, graph: Graph) -> None:
        if self.earlier:
            self.earlier(graph)
        self._rewrite(graph)

    def _rewrite(self, graph: Graph) -> None:
        # Inductor decides this by the convolutions that it sees, and will soon see fewer.
        prefers_channels_last = decide_layout(graph.owning_module, is_inference=not _is_training(graph))
        Rewriter(graph, self.options, prefers_channels_last).run()
        self._rewrite_pooling(graph)

    def _rewrite_pooling(self, graph: Graph) -> None:
        def replace(match: Match, *_: Any, **__: Any) -> None:
            node = match.output_node()
            if self.options.takes(value(node).device) and (found := pooling.replacement(node)):
                match.replace_by_example(*found)
                note_simplified("the gradient of a max pooling")

        patterns = PatternMatcherPass()
        register_graph_pattern(CallFunctionVarArgs(pooling.GRADIENT), pass_dict=patterns)(replace)
        patterns.apply(graph)

    def uuid(self) -> Any:
        """Part of the key of Inductor's cache, which None turns off."""
        earlier = self.earlier.uuid() if isinstance(self.earlier, CustomGraphPass) else None
        if open_reports or (self.earlier and earlier is None):
            return None
        types = _lines.Precision.strict, *(_lines.allows_tf32(is_convolution=each) for each in (False, True))
        return repr((race.version(), self.options, types, choosers.tuning_db, earlier))


class JointPass(Pass):
    """Runs before the forward and the backward graph are cut apart, and so sees both passes of attention."""

    def _rewrite(self, graph: Graph) -> None:
        attention_rewrite.Rewriter(graph, self.options).run()


def _is_training(graph: Graph) -> bool:
    """A forward graph that has a backward one returns what that needs after the user's own outputs."""
    output = graph.output_node()
    return len(output.meta.get("user_visible_output_idxs", ())) < len(output.args[0])


def settings(options: Options, given: Mapping[str, Any]) -> dict[str, Any]:
    """What to add to Inductor's settings for one compilation."""
    for wrapper in "cpp_wrapper", "fx_wrapper":
        if given.get(wrapper, getattr(config, wrapper, False)):
            warnings.warn(
                f"the warpsmith back end is plain Inductor with {wrapper}, since Python launches its kernels",
                stacklevel=1,
            )
            return {}
    kinds = {HOOK: Pass, JOINT_HOOK: JointPass}
    return {hook: kind(options, given.get(hook, getattr(config, hook))) for hook, kind in kinds.items()}


def prepare(graph: GraphModule, options: Options) -> None:
    """Changes Dynamo's graph, before Inductor has it."""
    for module in graph.modules():  # A checkpointed function has a graph of its own.
        if not isinstance(module, GraphModule):
            continue
        own_calls = use_stock_attention(module.graph)
        counts = {
            "attention spelt as products and a softmax": fuse_spelt_attention(module.graph, options),
            "attention with a constant mask": remove_masks(module.graph, options),
        }
        if own_calls or any(counts.values()):
            module.recompile()
        for work, count in counts.items():
            if count:
                note_simplified(work, count)


_fallbacks = {
    each: fallback_handler(each, add_to_fallback_set=False)
    for each in (call.OPERATOR, attention_rewrite.OPERATOR)
}
extern_kernels.warpsmith, extern_kernels.warpsmith_static = call.run, call.run_static
extern_kernels.warpsmith_attention = attention_launch.run
extern_kernels.warpsmith_attention_static = attention_launch.run_static


def _call_directly(name: str, parsed: Any, inputs: list[Any]) -> Any:
    """Lowers the current node to a call of `extern_kernels`. PyTorch's dispatcher would take as long as the launch."""
    node = V.graph.current_node
    outputs = _fallbacks[node.target](dataclasses.replace(parsed, site=uuid.uuid4().hex).text(), inputs)
    kernel = next(each for each in reversed(V.graph.operations) if isinstance(each, ir.FallbackKernel))
    is_static = not free_symbols([*map(value, node.args[1])])
    kernel.python_kernel_name = f"extern_kernels.{name}_static" if is_static else f"extern_kernels.{name}"
    # The launch allocates each output just as it was declared, so the graph need not check that in every run.
    for output in kernel.outputs:
        output.skip_size_stride_alignment_checks = True
        V.graph.unaligned_buffers.discard(output.get_name())
    return outputs


@register_lowering(call.OPERATOR, type_promotion_kind=None)  # type: ignore[untyped-decorator]
def _lower(text: str, inputs: list[Any]) -> Any:
    parsed = call.parse(text)

    def laid_out(index: int, tensor: Any) -> Any:
        if parsed.direction == call.GEMM and index < 2:
            return tensor
        return require_exact_strides(tensor, parsed.input_strides(index, tensor.get_size()))

    return _call_directly("warpsmith", parsed, [laid_out(*each) for each in enumerate(inputs)])


@register_lowering(attention_rewrite.OPERATOR, type_promotion_kind=None)  # type: ignore[untyped-decorator]
def _lower_attention(text: str, inputs: list[Any]) -> Any:
    def laid_out(tensor: Any, node: Node) -> Any:
        """What is in memory with its channels adjacent is read as it lies."""
        if (
            is_stored(tensor)
            and isinstance(tensor.get_layout(), FixedLayout)
            and tensor.get_stride()[-1] == 1
        ):
            return tensor
        return require_exact_strides(tensor, [*map(exact, value(node).stride())])

    laid = [*map(laid_out, inputs, V.graph.current_node.args[1])]
    return _call_directly("warpsmith_attention", parse_attention(text), laid)
