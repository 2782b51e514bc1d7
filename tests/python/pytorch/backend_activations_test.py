"""The back end tells an activation by its values, and takes nothing else for one."""

import math

import pytest

pytest.importorskip("torch")

from warpsmith.torch._backend.activations import recognised
from warpsmith.torch._backend.steps import PRODUCT, Step, add, div, larger, mul, smaller, sub

OTHER = Step("tensor", ("other",))
V = add(PRODUCT, Step("per_column", ("bias",)))
SCALE = math.sqrt(2 / math.pi)


def of(name, argument):
    return Step(name, (argument,))


def tanh_of(v, cubic=0.044715):
    return of("tanh", mul(add(v, mul(mul(mul(v, v), v), cubic)), SCALE))


def gelu_tanh(v, cubic=0.044715):
    return mul(mul(v, 0.5), add(tanh_of(v, cubic), 1.0))


def autograds_gradient(v, given):
    """The incoming gradient is inside both terms."""
    inner = mul(mul(mul(given, mul(v, 0.5)), sub(1.0, mul(tanh_of(v), tanh_of(v)))), SCALE)
    through_tanh = add(inner, mul(mul(inner, 0.044715), mul(mul(v, v), 3.0)))
    return add(through_tanh, mul(mul(given, add(tanh_of(v), 1.0)), 0.5))


def test_any_spelling_becomes_the_named_step():
    silu = div(V, add(of("exp", of("neg", V)), 1.0))
    assert recognised(gelu_tanh(V)) == of("gelu_tanh", V)
    assert recognised(silu) == of("silu", V)
    assert recognised(mul(silu, OTHER)) == mul(OTHER, of("silu", V))
    assert recognised(autograds_gradient(OTHER, PRODUCT)) == mul(PRODUCT, of("gelu_tanh_derivative", OTHER))


@pytest.mark.parametrize(
    "step",
    [
        gelu_tanh(V, 0.0447),
        add(gelu_tanh(V), 1e-7),
        add(of("sigmoid", V), 1e-30),
        mul(of("sigmoid", V), 1 - 1e-12),
        smaller(gelu_tanh(V), 1e4),
        mul(larger(V, -1e4), of("sigmoid", V)),
        mul(V, of("sigmoid", mul(V, 1.702))),
        mul(mul(OTHER, OTHER), add(of("sigmoid", V), OTHER)),
        div(V, sub(of("exp", mul(V, 1e4)), 1.0)),
    ],
)
def test_a_function_that_is_only_close_keeps_its_steps(step):
    assert recognised(step) == step
