"""Chooses the pointwise work and the reductions that go into a product's epilogue.

A region grows from the product along its users, in the graph's order, and is cut where it saves the most traffic
to memory. No node is moved, so all that a region reads must come before all that reads the region.
"""

import contextlib
import heapq
import operator
from typing import Any

from torch.fx import Node

from .._lines import BACKWARD_WEIGHTS
from . import nodes, steps
from .activations import recognised
from .call import TYPE_NAMES
from .editing import Declined
from .nodes import CAST, FLOATS, RESHAPES, aten, is_in_memory, sizes_of, value
from .products import Product
from .region import Region
from .steps import PRODUCT, Step, Value, inputs_of

MOST_NODES = 40
#: A value that Inductor would compute on the spot is computed by us too, if it reads no more than this.
MOST_RECOMPUTED_READS = 2


class Untranslatable(Exception):
    pass


class Grower:
    def __init__(self, product: Product, taken: set[Node]) -> None:
        self._product = product
        self._taken = taken
        self._is_filter = product.call.direction == BACKWARD_WEIGHTS
        self._sizes = sizes_of(product.node)
        self._channel_axis = -1 if product.is_gemm else -3
        # Inductor's record of the strides is from before it changes the layout of convolutions.
        self._recorded_last = not product.is_gemm and not nodes.is_dense(product.node)
        self._first_outside: Node | None = None
        self._recomputed: dict[Node, Value] = {}
        self._region = Region(product, {})
        try:
            bias = product.bias and (
                self._operand(product.bias, self._sizes)
                if product.is_gemm
                else self._input("per_column", product.bias)
            )
        except Untranslatable:
            raise Declined("its addend is not a scalar, a row, a column or a dense matrix") from None
        self._region.members[product.node] = PRODUCT if bias is None else steps.add(PRODUCT, bias)

    def regions(self, mutations: list[Node]) -> list[Region]:
        """The best, and then the product alone if that is another."""
        found = [self._copy()]
        barrier = min((each for each in mutations if each > self._product.node), default=None)
        pending, seen = list(self._product.node.users), set()
        heapq.heapify(pending)
        while pending and len(self._region.members) < MOST_NODES:
            node = heapq.heappop(pending)
            if barrier is not None and node >= barrier:
                break
            if node in seen:
                continue
            seen.add(node)
            if not self._absorb(node):
                self._first_outside = self._first_outside or node
                continue
            for user in node.users:
                heapq.heappush(pending, user)
            found.append(self._copy())
        scored = [(score, -index) for index, each in enumerate(found) if (score := each.score()) is not None]
        if not scored:
            raise Declined("nothing uses it")
        best = -max(scored)[1]
        return [found[best], found[0]] if best > 0 else found[:1]

    def _copy(self) -> Region:
        return Region(self._product, dict(self._region.members), dict(self._region.reductions))

    def _absorb(self, node: Node) -> bool:
        if node in self._taken or node.op != "call_function":
            return False
        is_softmax = nodes.is_softmax_statistics(node)
        if is_softmax or node.target in (aten.sum.dim_IntList, aten.var_mean.correction):
            if is_taken := self._is_loss(node) if is_softmax else self._sums_columns(node):
                self._region.reductions[node] = self._region.members[node.args[0]]
            return is_taken
        try:
            self._region.members[node] = self._translate(node)
        except Untranslatable:
            return False
        return True

    def _sums_columns(self, node: Node) -> bool:
        if (
            self._is_filter
            or len(node.args) < 2
            or not node.args[1]
            or value(node.args[0]).dtype not in FLOATS
        ):
            return False
        sizes = sizes_of(node.args[0])
        others = set(range(len(sizes))) - {self._channel_axis % len(sizes)}
        if {axis % len(sizes) for axis in node.args[1]} != others:
            return False
        if node.target is aten.sum.dim_IntList:
            return value(node).dtype in FLOATS
        # A sum of squares in f32 cancels, but loses no more than rounding the product to 16 bits already has.
        # That does not hold after further steps, which may add a mean far above the spread.
        return (
            node.kwargs.get("correction") == 0
            and self._is_of_narrow_product(node)
            and all(isinstance(size, int) for size in sizes)
        )

    def _is_loss(self, node: Node) -> bool:
        """Whether a softmax's statistics are all that reads the whole of the logits, as in a cross-entropy."""
        logits, axis = node.args
        sizes = sizes_of(logits)
        return (
            self._product.is_gemm
            and axis in (-1, len(sizes) - 1)
            and self._is_of_narrow_product(node)
            and sum(not isinstance(size, int) for size in sizes[:-1]) <= 1
            and all(nodes.is_only_gathered(user) for user in logits.users if user is not node)
        )

    def _is_of_narrow_product(self, statistics: Node) -> bool:
        return (
            value(self._product.node).dtype.itemsize == 2
            and self._region.members[statistics.args[0]] == self._region.members[self._product.node]
            and all(user.target is operator.getitem for user in statistics.users)
        )

    def _is_whole(self, node: Node) -> bool:
        """Whether it has an element for each of the product's, in the same order and with the same columns."""
        if not nodes.is_plain_tensor(node) or value(node).dtype not in TYPE_NAMES:
            return False
        sizes = sizes_of(node)
        if not self._product.is_gemm:
            return sizes == self._sizes and nodes.is_dense(node, self._recorded_last)
        counts = {nodes.element_count(each) for each in (node, self._product.node)}
        return len(counts) == 1 and sizes[-1:] == self._sizes[-1:] and nodes.is_dense(node)

    def _translate(self, node: Node) -> Value:
        if not self._is_whole(node):
            raise Untranslatable
        if node.target in RESHAPES:
            return self._whole(node.args[0])
        if node.target is CAST:
            # Like Inductor, we keep f32 from one step to the next.
            if value(node).dtype not in FLOATS:
                raise Untranslatable
            return self._whole(node.args[0])
        rule = steps.rule_for(node)
        if rule is None or any(isinstance(each, Node) for each in node.kwargs.values()):
            raise Untranslatable
        sizes = sizes_of(node)
        step = rule(
            *(None if each is None else self._operand(each, sizes) for each in node.args), **node.kwargs
        )
        if step is None:
            raise Untranslatable
        return recognised(step)

    def _operand(self, given: Any, whole: tuple[Any, ...]) -> Value:
        if (number := steps.as_number(given)) is not None:
            return number
        if not nodes.is_plain_tensor(given):
            raise Untranslatable
        sizes = (1,) * (len(whole) - value(given).dim()) + sizes_of(given)
        if given in self._region.members and sizes_of(given) != whole:
            raise Untranslatable
        if sizes == whole:
            return self._whole(given)
        if set(sizes) == {1}:
            return self._input("scalar", given)
        channel = self._channel_axis % len(whole)
        for kind, along_columns in ("per_column", True), ("per_row", False):
            wanted = tuple(
                size if (axis == channel) == along_columns else 1 for axis, size in enumerate(whole)
            )
            if sizes == wanted and not self._is_filter:
                return self._input(kind, given)
        raise Untranslatable

    def _whole(self, node: Node) -> Value:
        if (known := self._region.members.get(node, self._recomputed.get(node))) is not None:
            return known
        if not self._is_whole(node):
            raise Untranslatable
        step = None
        if node.target in RESHAPES or not is_in_memory(node):
            with contextlib.suppress(Untranslatable, RecursionError):
                step = self._translate(node)
        if step is None or sum(each.name == "tensor" for each in inputs_of([step])) > MOST_RECOMPUTED_READS:
            step = self._input("tensor", node)
        return self._recomputed.setdefault(node, step)

    def _input(self, kind: str, node: Node) -> Step:
        """A vector is read from before its views and casts, which would otherwise cost a kernel."""
        while kind != "tensor" and node.target in (CAST, *nodes.REGROUPINGS):
            source = node.args[0]
            if value(source).dtype not in FLOATS or value(node).dtype not in FLOATS:
                break
            node = source
        is_late = self._first_outside is not None and node >= self._first_outside
        is_own = node in self._region.members or node in self._region.reductions
        is_elsewhere = value(node).device != value(self._product.node).device
        if is_late or is_elsewhere or is_own or value(node).dtype not in TYPE_NAMES:
            raise Untranslatable
        return Step(kind, (node,))


def regions_of(product: Product, mutations: list[Node], taken: set[Node]) -> list[Region]:
    """Those worth trying, the most promising first. None has a node that is `taken`."""
    return Grower(product, taken).regions(mutations)
