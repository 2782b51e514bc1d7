"""A PyTorch whose hooks differ from those that the back end needs."""

import sys

import pytest

torch = pytest.importorskip("torch")

import warpsmith.torch
from warpsmith.torch import _backend


def gated(x, weight):
    return (x @ weight).relu() * x


def test_other_hooks_give_plain_inductor_and_one_warning(monkeypatch):
    _backend._hooks.cache_clear()
    if torch.__version__ >= "2.5":
        monkeypatch.setitem(sys.modules, "warpsmith.torch._backend.hooks", None)
    inputs = [torch.randn(16, 16) for _ in range(2)]

    def compile_twice():
        for _ in range(2):
            torch.compiler.reset()
            compiled = torch.compile(gated, backend=warpsmith.torch.backend, options={"warpsmith.cpu": True})
            torch.testing.assert_close(compiled(*inputs), gated(*inputs))

    with pytest.warns(UserWarning, match="is plain Inductor") as warnings, warpsmith.torch.report() as report:
        compile_twice()
    _backend._hooks.cache_clear()
    assert (sum("plain Inductor" in str(each.message) for each in warnings), report) == (1, [])
