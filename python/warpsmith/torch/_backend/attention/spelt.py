"""Recognises, in Dynamo's graph, the steps from a product of Q and K through a softmax to a product with V."""

import contextlib
import dataclasses
import operator
from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.fx import Node
from torch.nn import functional

from ..constants import Constants, example
from ..modes import real_tensors
from ..nodes import exact

#: The names of Python's operators and of in-place methods, with the name of the function that they stand for.
SYNONYMS = {"bmm": "matmul", "iadd": "add", "imul": "mul", "truediv": "div", "itruediv": "div"} | {
    f"{name}_": name for name in ("add", "mul", "div", "masked_fill")
}
CASTS = "to", "type", "type_as", "float", "half", "bfloat16", "contiguous"


class Operand(NamedTuple):
    node: Node
    #: It gives the batch, the position and the channel, in that order.
    permutation: list[int]


class Masking(NamedTuple):
    node: Node
    #: What a hidden score becomes. None if the mask is added.
    fill: float | None = None
    #: Whether the mask is true where a key is hidden.
    is_inverted: bool = False


@dataclasses.dataclass(frozen=True)
class Spelt:
    #: From the first product to the second. Each is the only user of the one before.
    steps: list[Node]
    operands: list[Operand]
    scale: float
    maskings: list[Masking]
    #: It gives the second product's result, from one in the order of the operands.
    permutation: list[int]
    is_causal: bool = False

    def inputs(self) -> list[Node]:
        return [each.node for each in self.operands] + [each.node for each in self.maskings]


def _name(node: Any) -> str:
    """Of a tensor's method or of one of PyTorch's functions, if the node is a tensor that one of those gives."""
    if not (isinstance(node, Node) and isinstance(example(node), Tensor)) or "out" in node.kwargs:
        return ""
    if node.op == "call_method":
        return SYNONYMS.get(node.target, node.target)
    name = getattr(node.target, "__name__", "")
    is_known = any(getattr(module, name, None) is node.target for module in (torch, functional, operator))
    return SYNONYMS.get(name, name) if node.op == "call_function" and is_known else ""


def _named(node: Node, *names: str) -> dict[str, Any]:
    return dict(zip(names, node.args), **node.kwargs)


def _is_cast(node: Node) -> bool:
    if _name(node) not in CASTS:
        return False
    result, source = example(node), example(node.args[0])
    return bool(result.is_floating_point() and result.dtype.itemsize > 1 and result.device == source.device)


def _keeps_weights(node: Node) -> bool:
    if _name(node) != "dropout":
        return _is_cast(node)
    given = _named(node, "input", "p", "training")
    return given.get("p") == 0 or given.get("training", given.get("train")) is False


def _product(node: Node) -> tuple[Sequence[Node], list[str], str] | None:
    """Its two operands, their subscripts and those of its result, as `einsum` has them."""
    name, rank = _name(node), example(node).dim() if _name(node) else 0
    if name == "matmul":
        batch = "abcdefgh"[: rank - 2]
        equation, operands = f"{batch}ik,{batch}kj->{batch}ij", node.args
    elif name == "einsum" and isinstance(node.args[0], str):
        equation, operands = (
            node.args[0].replace(" ", "").replace("...", "01234567"[: rank - 2]),
            node.args[1:],
        )
    else:
        return None
    given, _, result = equation.partition("->")
    subscripts = given.split(",")
    if len(operands) != 2 or any(
        len(set(each)) != rank or len(each) != rank for each in (*subscripts, result)
    ):
        return None
    return (operands, subscripts, result) if all(example(each).dim() == rank for each in operands) else None


def _operand(node: Node, subscripts: str, batch: str, position: str) -> Operand | None:
    """Its channel is the one subscript that is left."""
    channel = set(subscripts) - {*batch, position}
    if len(channel) != 1 or not {*batch, position} <= set(subscripts):
        return None
    return Operand(node, [subscripts.index(each) for each in (*batch, position, *channel)])


def _untransposed(operand: Operand) -> Operand:
    """K as it was before the model transposed it, so that the passes that follow see where it came from."""
    node, permutation = operand
    if _name(node) == "transpose" and [*map(type, node.args[1:])] == [int, int]:
        first, second = (axis % len(permutation) for axis in node.args[1:])
    elif node.target is getattr and node.args[1] == "mT":
        first, second = len(permutation) - 2, len(permutation) - 1
    else:
        return operand
    return Operand(node.args[0], [{first: second, second: first}.get(axis, axis) for axis in permutation])


def _number(given: Any, constants: Constants) -> float | None:
    """Of a Python number, or of a constant tensor with no dimensions."""
    if isinstance(given, Node) and isinstance(example(given), Tensor) and example(given).dim() == 0:
        with contextlib.suppress(Exception), real_tensors(example(given).device):
            return None if example(given).requires_grad else float(constants.value(given))
    return float(given) if type(given) in (int, float) else None


def _earlier(node: Node, constants: Constants) -> list[tuple[Any, float, Masking | None]]:
    """Each way to read a step: the scores that go in, the factor that they get, and the mask."""
    name, arguments = _name(node), node.args
    if _is_cast(node):
        return [(arguments[0], 1, None)]
    if node.kwargs:
        return []
    found: list[tuple[Any, float, Masking | None]] = []
    if name in ("add", "mul", "div") and len(arguments) == 2:
        for scores, other in [arguments] if name == "div" else [arguments, arguments[::-1]]:
            if name != "add" and (number := _number(other, constants)):
                found.append((scores, number if name == "mul" else 1 / number, None))
            elif name == "add" and isinstance(other, Node) and isinstance(example(other), Tensor):
                found.append((scores, 1, Masking(other)))
    elif name in ("masked_fill", "where") and len(arguments) == 3:
        first, second, last = arguments
        if name == "masked_fill":
            ways = [(second, first, last, True)]
        else:
            mask, shown = (second, first) if node.op == "call_method" else (first, second)
            ways = [(mask, shown, last, False), (mask, last, shown, True)]
        for mask, scores, other, is_inverted in ways:
            if (fill := _number(other, constants)) is not None and example(mask).dtype == torch.bool:
                found.append((scores, 1, Masking(mask, fill, is_inverted)))
    return found


def _shape(node: Node) -> list[Any]:
    return [*map(exact, example(node).shape)]


def _scores(node: Any, user: Node, constants: Constants) -> tuple[list[Node], float, list[Masking]] | None:
    """The steps from a product to this node, their factor and their masks. No factor may follow a mask."""
    if not _name(node) or list(node.users) != [user] or _shape(node) != _shape(user):
        return None
    if sum(each is node for each in user.args) != 1:
        return None
    if _product(node):
        return [node], 1.0, []
    for scores, factor, masking in _earlier(node, constants):
        if found := _scores(scores, node, constants):
            steps, scale, maskings = found
            if factor == 1 or (factor > 0 and all(each.fill == -torch.inf for each in maskings)):
                return [*steps, node], scale * factor, maskings + [masking] if masking else maskings
    return None


def spelt_at(softmax: Node, constants: Constants) -> Spelt | None:
    """None unless the node is the softmax of such attention, and nothing else reads its scores or its weights."""
    if _name(softmax) != "softmax":
        return None
    given = _named(softmax, "input", "dim")
    if given.get("dim") not in (-1, example(softmax).dim() - 1):
        return None
    if not (found := _scores(given["input"], softmax, constants)):
        return None
    steps, scale, maskings = [*found[0], softmax], found[1], found[2]
    while len(steps[-1].users) == 1 and not _product(steps[-1]):
        (user,) = steps[-1].users
        if not (_product(user) or (_keeps_weights(user) and user.args[:1] == (steps[-1],))):
            return None
        steps.append(user)
    first, second = _product(steps[0]), _product(steps[-1])
    if not (first and second) or second[0][0] is second[0][1]:
        return None

    operands, subscripts, scores = first
    side = int(scores[-2] not in subscripts[0])
    q = _operand(operands[side], subscripts[side], scores[:-2], scores[-2])
    k = _operand(operands[1 - side], subscripts[1 - side], scores[:-2], scores[-1])
    if not (q and k) or subscripts[side][q.permutation[-1]] in scores:
        return None
    if subscripts[side][q.permutation[-1]] != subscripts[1 - side][k.permutation[-1]]:
        return None
    operands, subscripts, result = second
    side = operands.index(steps[-2])
    weights = subscripts[side]
    if not (v := _operand(operands[1 - side], subscripts[1 - side], weights[:-2], weights[-1])):
        return None
    order = weights[:-1] + subscripts[1 - side][v.permutation[-1]]
    if sorted(order) != sorted(result):
        return None
    return Spelt(steps, [q, _untransposed(k), v], scale, maskings, [order.index(each) for each in result])
