"""Recognises an activation or its derivative, however a model or Inductor has spelt it out.

A kernel has a form of each that takes about half the instructions. They are told by their values: analytic functions
that agree at a dozen arbitrary points are the same.
"""

import math
import operator
from collections.abc import Callable

from .steps import Step, Value, in_order, mul

#: The argument, and a factor such as the gradient that comes in.
POINTS = [(1.37**power * (-1) ** power / 4, 1.7 - 0.31 * power) for power in range(12)]
TOLERANCE = 1e-6
#: This far from zero every activation is at its limit, so even a tiny epsilon that a model has added shows.
FAR = 700.0


def _sigmoid(x: float) -> float:
    return (1 + math.tanh(x / 2)) / 2


def _slope_of(function: Callable[[float], float]) -> Callable[[float], float]:
    return lambda x: (function(x + 1e-5) - function(x - 1e-5)) / 2e-5


GATES: dict[str, Callable[[float], float]] = {
    "gelu": lambda x: x * math.erfc(-x / math.sqrt(2)) / 2,
    "gelu_tanh": lambda x: x * _sigmoid(math.sqrt(8 / math.pi) * (x + 0.044715 * x**3)),
    "silu": lambda x: x * _sigmoid(x),
}
NAMED = {"sigmoid": _sigmoid} | GATES | {f"{name}_derivative": _slope_of(GATES[name]) for name in GATES}
CURVES: dict[str, Callable[..., float]] = {"exp": math.exp, "tanh": math.tanh, "erf": math.erf, **NAMED}
ANALYTIC: dict[str, Callable[..., float]] = {
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "div": operator.truediv,
    "neg": operator.neg,
    **CURVES,
}


def _between(argument: Step, result: Step) -> list[Step]:
    """The steps that lead from one to the other, in order."""
    found = {argument: None}
    for step in in_order([result]):
        if any(each in found for each in step.arguments):
            found[step] = None
    return list(found)[1:]


def _evaluate(path: list[Step], known: dict[Step, float]) -> float:
    for step in path:
        known[step] = ANALYTIC[step.name](*(known.get(each, each) for each in step.arguments))
    return known[path[-1]]


def _named(argument: Step, result: Step) -> Value | None:
    """The result as a function of the argument, perhaps times one other value."""
    path = _between(argument, result)
    others = {each for step in path for each in step.arguments if isinstance(each, Step)} - {argument, *path}
    if len(others) > 1 or any(step.name not in ANALYTIC for step in path):
        return None

    def value_at(x: float, factor: float = 1) -> float:
        return _evaluate(path, {argument: x} | dict.fromkeys(others, factor)) / (factor if others else 1)

    try:
        values = {x: value_at(x, factor) for x, factor in POINTS}
        lowest, highest = value_at(-FAR), value_at(FAR)
    except ArithmeticError:
        return None
    for name, function in NAMED.items():
        has_limits = abs(lowest) < 1e-290 and highest == (FAR if name in GATES else 1)
        if has_limits and all(
            math.isclose(values[x], function(x), rel_tol=TOLERANCE, abs_tol=1e-9) for x in values
        ):
            named = Step(name, (argument,))
            return mul(others.pop(), named) if others else named
    return None


def recognised(result: Value) -> Value:
    """The same value, with a named step if it is one, or a multiple of one."""
    if not isinstance(result, Step) or result.name not in ANALYTIC:
        return result
    curves = [step for step in in_order([result]) if step.name in CURVES]
    arguments = in_order(step.arguments[0] for step in curves)
    return next(filter(None, (_named(argument, result) for argument in arguments)), result)
