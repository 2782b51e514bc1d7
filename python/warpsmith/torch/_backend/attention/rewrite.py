"""The pass over the graph that holds both directions. Each pass of attention has a race of its own."""

import contextlib
import dataclasses
import functools
import operator
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.fx import Graph, Node

from ..._attention import launch
from ..._attention.call import HEADS_OUTSIDE, POSITION, fake_outputs
from ..._operators import CALL_SIGNATURE, define
from ..constants import Constants
from ..editing import Declined, add_node, erase_unused, left_to_inductor, replace_uses
from ..masks import Masks
from ..nodes import CAST, aten, value
from ..options import Options
from ..race import Racer
from ..reports import Replacement, note
from .fused import BACKWARD_OF, OPERANDS, arguments_of, fused_at, results_of, size_of
from .layouts import PERMUTE
from .trial import Trial
from .work import Work, backward_work, forward_work

#: What a new node takes from the one that it replaces. The partitioner reads these, as for activation checkpointing.
INHERITED = "stack_trace", "recompute", "ac_graph_id", "partitioner_tag", "seq_nr", "custom"

OPERATOR = define("fused_attention", CALL_SIGNATURE, launch.run, fake_outputs, torch.Tag.flexible_layout)

Apply = Callable[..., Node]


class Rewriter:
    def __init__(self, graph: Graph, options: Options) -> None:
        self._graph, self._options = graph, options
        self._masks = Masks(Constants(graph, is_functional=True))
        self._casts: dict[tuple[Node, torch.dtype], Node] = {}

    def run(self) -> None:
        found = [node for node in self._graph.nodes if node.target in BACKWARD_OF]
        if not found:
            return
        with contextlib.closing(Racer(self._options, Trial)) as racer:
            # A first look assumes that every pass will win, so that all their kernels compile side by side.
            for node in found:
                for describe in self._forward, self._backward:
                    with contextlib.suppress(Exception):  # The second look meets the same, and reports it.
                        racer.expect(describe(node))
            for node in found:
                self._decide(node, racer)

    def _require_device(self, node: Node) -> None:
        device = value(node.args[0]).device
        if not self._options.takes(device):
            raise Declined(f"its tensors are on the {device.type}")

    def _forward(self, node: Node, is_backward_ours: bool = True) -> Work:
        self._require_device(node)
        return forward_work(fused_at(node), self._masks, is_backward_ours=is_backward_ours)

    def _backward(self, node: Node) -> Work:
        self._require_device(node)
        return backward_work(fused_at(node), self._masks)

    def _decide(self, node: Node, racer: Racer) -> None:
        def race(target: Any, describe: Callable[[], Work]) -> tuple[Replacement, Work | None]:
            try:
                work = describe()
                verdict = racer.verdict(work)
            except Exception as error:  # noqa: BLE001
                return left_to_inductor(str(target), error), None
            return verdict, work if verdict.config else None

        later, backward = None, None
        if any(reader.target is BACKWARD_OF[node.target] for user in node.users for reader in user.users):
            later, backward = race(BACKWARD_OF[node.target], lambda: self._backward(node))
        earlier, forward = race(node.target, lambda: self._forward(node, backward is not None))
        note(earlier)
        if later:
            note(later)

        saved = self._replace_forward(forward, earlier, backward is not None) if forward else {}
        if backward and later:
            self._replace(backward, later, saved)
        for work in filter(None, (backward, forward)):
            self._erase(work)

    def _erase(self, work: Work) -> None:
        inputs = work.stock.all_input_nodes
        erase_unused([*work.stock.users, *(each.node for each in work.destinations)])
        if not work.stock._erased:  # Most of these operators count as random, and so are kept though unused.
            self._graph.erase_node(work.stock)
            erase_unused(inputs)

    def _adder(self, like: Node) -> Apply:
        """Adds nodes in front of one of ATen's operators, which they stand in for."""

        def apply(target: Any, *arguments: Any, **keywords: Any) -> Node:
            with self._graph.inserting_before(like):
                node = add_node(self._graph, value(like)[0].fake_mode, target, *arguments, **keywords)
            node.meta |= {name: like.meta[name] for name in INHERITED if name in like.meta}
            return node

        return apply

    def _cast(self, node: Node, dtype: torch.dtype, apply: Apply) -> Node:
        if value(node).dtype != dtype and (node, dtype) not in self._casts:
            self._casts[node, dtype] = apply(CAST, node, dtype)
        return self._casts.get((node, dtype), node)

    def _replace(self, work: Work, verdict: Replacement, saved: dict[str, Node]) -> list[Node]:
        """Returns the launch's outputs. `saved` has O and the log-sum-exp, if our forward pass made them."""
        apply = self._adder(work.stock)
        inputs = [
            self._cast(node, work.dtype, apply) if name in OPERANDS else node
            for name, node in (work.inputs | saved).items()
        ]
        call = dataclasses.replace(work.call(), config=verdict.config or "")
        launched = apply(OPERATOR, call.text(), inputs)
        outputs = [apply(operator.getitem, launched, index) for index in range(len(call.outputs))]
        for destination, output in zip(work.destinations, outputs, strict=False):
            if destination.permutation not in ((), HEADS_OUTSIDE):
                output = apply(PERMUTE, output, list(destination.permutation))
            if value(output).dtype != value(destination.node).dtype:
                output = apply(CAST, output, value(destination.node).dtype)
            replace_uses(destination.node, output)
        return outputs

    def _replace_forward(self, work: Work, verdict: Replacement, is_backward_ours: bool) -> dict[str, Node]:
        out, *lse = self._replace(work, verdict, {})
        backward, apply = work.fused.backward, self._adder(work.stock)
        if backward is None or is_backward_ours:
            return {"out": out, "logsumexp": lse[0]} if lse else {}

        results, apply_later = results_of(work.stock), self._adder(backward)
        stand_ins = {results[1]: work.fused.stock_lse(lse[0], apply)}
        given = arguments_of(backward)
        for name, node in given.items():
            if not isinstance(node, Node) or node in stand_ins or node not in results.values():
                continue
            if isinstance(
                held := value(node), Tensor
            ):  # The state of the random numbers, which only dropout reads.
                stand_ins[node] = apply_later(
                    aten.empty.memory_format, list(held.shape), dtype=held.dtype, device=value(out).device
                )
            elif held is None:
                stand_ins[node] = None
            else:
                stand_ins[node] = size_of(given["query" if name == "max_q" else "key"], POSITION, apply_later)
        stand_in = functools.partial(torch.fx.map_arg, fn=lambda node: stand_ins.get(node, node))
        backward.args, backward.kwargs = stand_in(backward.args), stand_in(backward.kwargs)
        return {}
