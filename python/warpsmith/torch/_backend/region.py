"""A product with the nodes that go into its epilogue: what its kernel writes, and what that saves."""

import dataclasses
import functools
from collections.abc import Iterable
from typing import Any, NamedTuple

import torch
from torch.fx import Node, map_arg

from . import nodes, steps
from .call import TYPE_NAMES, VECTOR, WHOLE, Call
from .nodes import CAST, FLOATS, RESHAPES, aten, is_generated, is_in_memory, size_bytes, value
from .products import Product
from .steps import PRODUCT, Step, Value, inputs_of

#: What memory moves in the time that a small kernel adds to a program.
LAUNCH_BYTES = 4 << 20
#: What a byte costs in our epilogue, of one in a pass of its own. Much of it is hidden behind the products.
EPILOGUE_BYTE_COST = 0.6
#: What a program can have, and what a kernel can stage.
MOST_TENSORS, MOST_WHOLE_TENSORS = 12, 5


class Output(NamedTuple):
    """What the kernel writes: a value in a type, or with no type one of its `REDUCTIONS`."""

    step: Value
    dtype: torch.dtype | None
    reduction: str = ""


@dataclasses.dataclass
class Region:
    """`stores` and `outputs` are cached, so add every member and reduction before you read either."""

    product: Product
    #: The nodes that go, from the product on, with their values.
    members: dict[Node, Value]
    #: Those that are sums or statistics, with the value that each reduces.
    reductions: dict[Node, Value] = dataclasses.field(default_factory=dict)

    @property
    def node(self) -> Node:
        return self.product.node

    def outside_users(self, node: Node) -> list[Node]:
        return [user for user in node.users if user not in self.members and user not in self.reductions]

    def _readers(self, node: Node) -> list[Node]:
        users = self.outside_users(node)
        return [each for user in users for each in (nodes.readers(user) if nodes.is_view(user) else [user])]

    @functools.cached_property
    def _used_outside(self) -> dict[Node, Output]:
        """The members that other nodes use. A cast to a wider type is left to the kernel that reads it."""
        found = {}
        for node, step in self.members.items():
            if not self.outside_users(node):
                continue
            source, is_fused = node, all(map(is_generated, self._readers(node)))
            while is_fused and source.target in (CAST, *RESHAPES) and source is not self.product.node:
                if source.args[0] not in self.members or size_bytes(source.args[0]) > size_bytes(source):
                    break
                source = source.args[0]
            found[node] = Output(step, value(source).dtype)
        return found

    @functools.cached_property
    def _has_loss(self) -> bool:
        return any(map(nodes.is_softmax_statistics, self.reductions))

    @functools.cached_property
    def _product(self) -> Output:
        """The output that would store the product itself, with its bias and in its own type."""
        return Output(self.members[self.product.node], value(self.product.node).dtype)

    def _consistent(self, step: Value) -> Value:
        """If a 16-bit product is stored, all else starts from that rounded value too, as it does in Inductor.

        The backward pass computes from what was stored. Were a loss computed from anything else, the probabilities
        in its gradient would not add up to 1.
        """
        exact, dtype = self._product.step, value(self.product.node).dtype
        if dtype.itemsize == 4 or not (self._has_loss or self._product in self._used_outside.values()):
            return step
        return steps.substituted(step, exact, Step("round", (exact, TYPE_NAMES[dtype])))

    @functools.cached_property
    def stores(self) -> dict[Node, Output]:
        """For each member that is used outside."""
        return {
            node: output if output == self._product else output._replace(step=self._consistent(output.step))
            for node, output in self._used_outside.items()
        }

    def reduced_for(self, node: Node) -> list[Output]:
        step = self._consistent(self.reductions[node])
        if nodes.is_softmax_statistics(node):
            return [Output(step, None, each) for each in ("row_max", "row_logsumexp")]
        summed = [step, steps.mul(step, step)] if node.target is aten.var_mean.correction else [step]
        return [Output(each, None, "column_sums") for each in summed]

    @functools.cached_property
    def outputs(self) -> list[Output]:
        """D comes first. It has the product's own type, or else for a GEMM any float's. Empty if none can be D."""
        stores = list(dict.fromkeys(self.stores.values()))
        own_type = value(self.product.node).dtype
        floats = [each for each in stores if self.product.is_gemm and each.dtype in FLOATS]
        fitting = [each for each in stores if each.dtype == own_type] or floats
        sums = [each for node in self.reductions for each in self.reduced_for(node)]
        return list(dict.fromkeys([fitting[-1], *stores, *sums])) if fitting else []

    def leaves(self) -> list[Node]:
        """What the epilogue reads."""
        return [step.source for step in inputs_of(each.step for each in self.outputs) if step.source]

    def inputs(self) -> list[Node]:
        """In the order of a `Call`'s."""
        a, b, *like = self.product.operands
        return [a, b, *self.leaves(), *like]

    def call(self) -> Call:
        d, *others = self.outputs
        names: dict[Value, str] = {PRODUCT: "x"}
        words, tensors = [], []

        def name_of(each: Value) -> str:
            return names.get(each) or str(each)

        for step in steps.in_order(each.step for each in (d, *others)):
            if step is PRODUCT:
                continue
            names[step] = f"v{len(names)}"
            arguments = (
                [TYPE_NAMES[value(step.source).dtype]] if step.source else map(name_of, step.arguments)
            )
            words.append(f"{names[step]}={':'.join([step.name, *arguments])}")
            tensors += [WHOLE if step.name == "tensor" else VECTOR] if step.source else []
        for output in others:
            name = name_of(output.step)
            tensors.append(TYPE_NAMES[output.dtype] if output.dtype else output.reduction)
            words.append(f"store:{name}:{tensors[-1]}" if output.dtype else f"{output.reduction}:{name}")
        epilogue = ",".join([*words, f"copy:{name_of(d.step)}"]) if words else ""
        return dataclasses.replace(
            self.product.call, out_type=TYPE_NAMES[d.dtype], epilogue=epilogue, tensors=tuple(tensors)
        )

    def operators(self) -> tuple[str, ...]:
        """The names of those that do any work."""
        fused = [
            node
            for node in (*self.members, *self.reductions)
            if node is not self.product.node and node.target not in RESHAPES
        ]
        return ("bias",) * bool(self.product.bias) + tuple(
            node.target.overloadpacket.__name__ for node in fused
        )

    def description(self) -> str:
        """Equal for regions that do the same to tensors of the same sizes, as those of a model's layers do."""

        def kind_of(node: Node) -> Any:
            held = value(node)
            return (nodes.hints(held.shape), held.dtype) if isinstance(held, torch.Tensor) else None

        work = [
            (str(node.target), map_arg((node.args, node.kwargs), kind_of))
            for node in (*self.members, *self.reductions)
        ]
        return repr((work, [*map(kind_of, self.leaves())], [*map(nodes.misalignment, self.inputs())]))

    def _merges_results(self) -> bool:
        """Whether the graph would return one tensor for two of equal values, either of which its caller may change."""
        written = self.stores | {node: self.reduced_for(node)[0] for node in self.reductions}
        returned = {
            (output, nodes.viewed(node))
            for node, output in written.items()
            if any(reader.op == "output" for reader in self._readers(node))
        }
        return len(returned) > len({output for output, _ in returned})

    def _bytes(self, item: Step | Output) -> int:
        whole = size_bytes(self.product.node)
        if isinstance(item, Output):
            return nodes.element_count(self.product.node) * item.dtype.itemsize if item.dtype else 0
        return whole if item is PRODUCT else size_bytes(item.source) if item.name == "tensor" else 0

    def _read_bytes(self, values: Iterable[Value]) -> int:
        return sum(map(self._bytes, inputs_of(values)))

    def saved_bytes(self) -> int:
        """The least by which the traffic of Inductor's own kernels falls, with a launch counted as its bytes."""
        stores = self.stores
        # The library adds a GEMM's bias.
        given = self.members[self.product.node] if self.product.is_gemm else PRODUCT
        computed = {
            output for output in stores.values() if output != Output(given, value(self.product.node).dtype)
        }
        readers = {node: list(map(is_generated, self._readers(node))) for node in stores}
        needed = {stores[node] for node in stores if not all(readers[node])}
        read_again = {stores[node] for node in stores if any(readers[node])}
        saved = 0
        if computed:
            saved += self._read_bytes(output.step for output in computed) + sum(
                map(self._bytes, computed & needed)
            )
            saved -= sum(map(self._bytes, read_again)) + (LAUNCH_BYTES if read_again else 0)
        # Reductions cost Inductor a pass of their own, which may read a stored value in place of its inputs. But beside a
        # kernel that works along a matrix's rows, as a norm's gradient does, it can add up the columns for nothing.
        if self.reductions and (self._has_loss or not (self.product.is_gemm and read_again)):
            stored = [
                self._bytes(output) for output in needed if set(self.reductions.values()) == {output.step}
            ]
            saved += min([self._read_bytes(self.reductions.values()), *stored])
        leaves = [step for step in inputs_of(output.step for output in self.outputs) if step.source]
        return saved - sum(
            LAUNCH_BYTES + self._bytes(step) for step in leaves if not is_in_memory(step.source)
        )

    def score(self) -> float | None:
        """None if no kernel can have this epilogue."""
        outputs = self.outputs
        tensors: list[Output | Step] = [*outputs, *inputs_of(output.step for output in outputs)]
        sizes = [self._bytes(each) for each in tensors]
        if not outputs or len(tensors) - 2 > MOST_TENSORS or sum(map(bool, sizes)) - 2 > MOST_WHOLE_TENSORS:
            return None
        if self._merges_results():
            return None
        return self.saved_bytes() - EPILOGUE_BYTE_COST * (sum(sizes) - 2 * size_bytes(self.product.node))
