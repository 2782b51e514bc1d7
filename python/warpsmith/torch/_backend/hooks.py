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
from torch.fx import Graph, GraphModule
from torch.fx.experimental.symbolic_shapes import free_symbols

from .. import _lines
from .._choice import choosers
from . import call, pooling, race
from .masks import remove_masks
from .nodes import value
from .options import Options
from .reports import note_simplified, open_reports
from .rewrite import Rewriter

HOOK = "post_grad_custom_post_pass"
getattr(config, HOOK)
require_exact_strides = ir.ExternKernel.require_exact_strides
decide_layout = GraphLowering.decide_layout_opt


@dataclasses.dataclass(frozen=True)
class Pass(CustomGraphPass):
    options: Options
    #: The hook holds one pass, so the program's own runs from here.
    earlier: Any

    def __call__(self, graph: Graph) -> None:
        if self.earlier:
            self.earlier(graph)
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
    return {HOOK: Pass(options, given.get(HOOK, getattr(config, HOOK)))}


def prepare(graph: GraphModule, options: Options) -> None:
    """Changes Dynamo's graph, before Inductor has it."""
    if removed := remove_masks(graph.graph, options):
        graph.recompile()
        note_simplified("attention with a constant mask", removed)


_fallback = fallback_handler(call.OPERATOR, add_to_fallback_set=False)
extern_kernels.warpsmith, extern_kernels.warpsmith_static = call.run, call.run_static


@register_lowering(call.OPERATOR, type_promotion_kind=None)  # type: ignore[untyped-decorator]
def _lower(text: str, inputs: list[Any]) -> Any:
    parsed = call.parse(text)

    def laid_out(index: int, tensor: Any) -> Any:
        if parsed.direction == call.GEMM and index < 2:
            return tensor
        return require_exact_strides(tensor, parsed.input_strides(index, tensor.get_size()))

    sited = dataclasses.replace(parsed, site=uuid.uuid4().hex)
    outputs = _fallback(sited.text(), [laid_out(*each) for each in enumerate(inputs)])
    # PyTorch's dispatcher would take as long again as the launch.
    kernel = next(each for each in reversed(V.graph.operations) if isinstance(each, ir.FallbackKernel))
    is_static = not free_symbols([*map(value, V.graph.current_node.args[1])])
    kernel.python_kernel_name = "extern_kernels.warpsmith_static" if is_static else "extern_kernels.warpsmith"
    return outputs
