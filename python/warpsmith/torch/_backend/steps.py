"""Translates ATen's pointwise operators into the steps of an epilogue program."""

import dataclasses
import functools
import math
from collections.abc import Callable, Iterable
from typing import Any

import torch
from torch.fx import Node

from .nodes import aten


@dataclasses.dataclass(frozen=True)
class Step:
    """A value in a program. Its arguments are steps, numbers, or for an input the node that it reads."""

    name: str
    arguments: tuple[Any, ...] = ()

    @functools.cached_property
    def _hash(self) -> int:
        """Kept, since steps share their arguments, and hashing those again and again would take exponential time."""
        return hash((self.name, self.arguments))

    def __hash__(self) -> int:
        return self._hash

    @property
    def source(self) -> Node | None:
        return self.arguments[0] if self.arguments and isinstance(self.arguments[0], Node) else None


PRODUCT = Step("x")
Value = Step | float


def in_order(values: Iterable[Value]) -> list[Step]:
    """Every step that the values need, each after its arguments."""
    found: dict[Step, None] = {}

    def visit(step: Any) -> None:
        if isinstance(step, Step) and step not in found:
            for argument in step.arguments:
                visit(argument)
            found[step] = None

    for each in values:
        visit(each)
    return list(found)


def substituted(value: Value, old: Value, new: Step) -> Value:
    """The value, computed from `new` wherever it used `old`."""
    changed: dict[Any, Step] = {old: new}
    for step in in_order([value]):
        if step not in changed and any(each in changed for each in step.arguments):
            changed[step] = Step(step.name, tuple(changed.get(each, each) for each in step.arguments))
    return changed.get(value, value)


def inputs_of(values: Iterable[Value]) -> list[Step]:
    """The steps that read memory, the product among them."""
    return [step for step in in_order(values) if step is PRODUCT or step.source]


def _step(name: str) -> Callable[..., Value]:
    return lambda *arguments: Step(name, arguments)


add, sub, mul, div, less, less_equal, equal, where = map(
    _step, ("add", "sub", "mul", "div", "less", "less_equal", "equal", "where")
)
smaller, larger = _step("min"), _step("max")


def _times(value: Value, factor: float) -> Value:
    return value if factor == 1 else mul(value, factor)


def _clamp(value: Value, min: Value | None = None, max: Value | None = None) -> Value:
    raised = value if min is None else larger(value, min)
    return raised if max is None else smaller(raised, max)


def _power(base: Value, exponent: Value) -> Value | None:
    square = mul(base, base)
    powers: dict[Value, Value] = {1: base, 2: square, 3: mul(square, base), 0.5: Step("sqrt", (base,))}
    return powers.get(exponent)


#: Each takes the operator's arguments, and gives None for those that it cannot translate.
RULES: dict[Any, Callable[..., Value | None]] = {
    aten.add: lambda a, b, alpha=1: add(a, _times(b, alpha)),
    aten.sub: lambda a, b, alpha=1: sub(a, _times(b, alpha)),
    aten.mul: mul,
    aten.div: lambda a, b, rounding_mode=None: None if rounding_mode else div(a, b),
    aten.reciprocal: lambda a: div(1.0, a),
    aten.rsqrt: lambda a: div(1.0, Step("sqrt", (a,))),
    aten.pow: _power,
    aten.minimum: smaller,
    aten.maximum: larger,
    aten.clamp: _clamp,
    aten.clamp_min: larger,
    aten.clamp_max: smaller,
    aten.lt: less,
    aten.le: less_equal,
    aten.gt: lambda a, b: less(b, a),
    aten.ge: lambda a, b: less_equal(b, a),
    aten.eq: equal,
    aten.ne: lambda a, b: sub(1.0, equal(a, b)),
    aten.where: where,
    **{
        getattr(aten, name): _step(name)
        for name in ("neg", "abs", "exp", "log", "sqrt", "tanh", "erf", "sigmoid", "relu")
    },
}
#: On booleans the other operators are not the arithmetic of 0 and 1.
BOOLEAN_RULES: dict[Any, Callable[..., Value | None]] = {
    aten.bitwise_and: smaller,
    aten.bitwise_or: larger,
    aten.bitwise_not: lambda a: sub(1.0, a),
    **{each: RULES[each] for each in (aten.lt, aten.le, aten.gt, aten.ge, aten.eq, aten.ne)},
}


def rule_for(node: Node) -> Callable[..., Value | None] | None:
    rules = BOOLEAN_RULES if node.meta["val"].dtype == torch.bool else RULES
    return rules.get(getattr(node.target, "overloadpacket", None))


def as_number(given: Any) -> float | None:
    """A literal, or the element of a node that is filled with one. None for one that a program cannot hold."""
    if isinstance(given, Node):
        place = {aten.full.default: 1, aten.scalar_tensor.default: 0}.get(given.target)
        if place is None or isinstance(given.args[place], Node):
            return None
        filled = given.meta["val"].dtype
        with torch.utils._python_dispatch._disable_current_modes():
            given = torch.tensor(given.args[place], dtype=torch.float64, device="cpu").to(filled).item()
    is_number = isinstance(given, (int, float)) and math.isfinite(given) and abs(given) <= torch.finfo().max
    # A program's text has no negative zero.
    return float(given) if is_number and str(given) != "-0.0" else None
