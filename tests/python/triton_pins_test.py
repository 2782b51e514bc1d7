"""How the parameters of a Triton kernel's machine code are named."""

import importlib
import re
from pathlib import Path

import pytest

triton = pytest.importorskip("triton")

import triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.tools.tensor_descriptor import TensorDescriptor


@triton.jit
def first_tile(tiles, out):
    tl.store(out, tl.sum(tiles.load([0, 0])))


def test_a_descriptor_before_hopper_has_the_parameters_of_its_tritons_release(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "src/replay/triton_harness")
    pins = importlib.import_module("warpsmith_triton.pins")
    source = triton.compiler.ASTSource(first_tile, {"tiles": "tensordesc<fp32[16, 16]>", "out": "*fp32"})
    compiled = triton.compile(source, target=GPUTarget("cuda", 80, 32))

    def place_of_out():
        return [name for name, _ in pins.parameters_of(compiled)].index("out")

    # Triton adds two pointers to scratch memory at the end.
    assert place_of_out() == len(re.findall(r"^\s*\.param ", compiled.asm["ptx"], re.MULTILINE)) - 3
    monkeypatch.setattr(TensorDescriptor, "round_f32_to_tf32", False, raising=False)
    assert place_of_out() == 11
    monkeypatch.delattr(TensorDescriptor, "round_f32_to_tf32")
    monkeypatch.delattr(TensorDescriptor, "padding")
    assert place_of_out() == 9
