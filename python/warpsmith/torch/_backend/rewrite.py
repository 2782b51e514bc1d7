"""The pass over one of Inductor's graphs, forward or backward."""

import contextlib
import dataclasses
import operator
from typing import Any

from torch.fx import Graph, Node

from ... import _core
from . import nodes, padding, results
from .call import OPERATOR
from .editing import Declined, add_node, erase_unused, left_to_inductor
from .growth import regions_of
from .nodes import value
from .options import Options
from .products import Layouts, is_product, product_at
from .race import Racer
from .region import Region
from .reports import Replacement, note
from .trial import Trial


class Rewriter:
    def __init__(self, graph: Graph, options: Options, prefers_channels_last: bool) -> None:
        self._graph = graph
        self._options = options
        self._layouts = Layouts.CHANNELS_LAST if prefers_channels_last else Layouts.AS_OPERANDS
        if any(map(nodes.may_read_strides, graph.nodes)):
            self._layouts = Layouts.AS_RECORDED
        self._upward: set[Node] = set()
        self._mutations = [node for node in graph.nodes if nodes.is_mutation(node)]

    def run(self) -> None:
        products = [node for node in self._graph.nodes if is_product(node)]
        with contextlib.closing(Racer(self._options, Trial)) as racer:
            # A first look assumes that every region will win, so that all their kernels compile side by side.
            taken: set[Node] = set()
            for node in products:
                with contextlib.suppress(Exception):  # The second look meets the same, and reports it.
                    best = self._regions(node, taken)[0]
                    racer.expect(best)
                    taken |= {*best.members, *best.reductions}
            for node in products:
                verdict, region = self._choose(node, racer)
                note(verdict)
                if region and verdict.config:
                    self._replace(region, verdict.config)

    def _regions(self, node: Node, taken: set[Node]) -> list[Region]:
        if nodes.is_plain_tensor(node) and not self._options.takes(value(node).device):
            raise Declined(f"its tensors are on the {value(node).device.type}")
        return regions_of(product_at(node, self._layouts), self._mutations, taken)

    def _choose(self, node: Node, racer: Racer) -> tuple[Replacement, Region | None]:
        """The first region that wins, or else why the most promising one does not."""
        name = str(node.args[0].target if node.target is operator.getitem else node.target)
        try:
            losses = []
            for region in self._regions(node, set()):
                verdict = racer.verdict(region)
                if verdict.config:
                    return verdict, region
                losses.append(verdict)
            return losses[0], None
        except Exception as error:  # noqa: BLE001
            return left_to_inductor(name, error), None

    def _apply(self, target: Any, *arguments: Any) -> Node:
        return add_node(self._graph, self._fake_mode, target, *arguments)

    def _directed(self, config: str, first_operand: Node) -> str:
        """A kernel finds the end of its input still in the L2, if it goes the other way from the one that wrote it.

        Inductor's kernels and the libraries' go down the rows.
        """
        writer = nodes.viewed(first_operand)
        is_upward = writer.target is operator.getitem and writer.args[0] in self._upward
        return config if is_upward else _core.upward_config(config)

    def _replace(self, region: Region, config: str) -> None:
        product, inputs = region.product, region.inputs()
        directed = self._directed(config, inputs[0])
        self._fake_mode = value(product.node).fake_mode
        with self._graph.inserting_before(max(product.node, *inputs).next):
            if product.is_gemm:
                inputs[:2] = [padding.padded(each, self._apply) for each in inputs[:2]]
            fused = self._apply(OPERATOR, dataclasses.replace(region.call(), config=directed).text(), inputs)
            outputs = [self._apply(operator.getitem, fused, index) for index in range(len(value(fused)))]
        if directed != config:
            self._upward.add(fused)
        fused.meta["stack_trace"] = product.node.meta.get("stack_trace")

        made = {}
        for node in results.replaced_nodes(region):
            if users := region.outside_users(node):
                with self._graph.inserting_before(min(users)):
                    made[node] = results.result_for(node, region, outputs, self._apply), users
        for node, (replacement, users) in made.items():
            for user in users:
                user.replace_input_with(node, replacement)
        if product.node.target is operator.getitem:
            both = product.node.args[0]
            both.update_arg(
                10, [wanted and index != product.node.args[1] for index, wanted in enumerate(both.args[10])]
            )
        erase_unused([*region.members, *region.reductions, *made])
