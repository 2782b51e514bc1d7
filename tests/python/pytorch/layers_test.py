"""Which layers `apply` changes, whenever it is called, and what it says about them."""

import subprocess
import sys

import pytest

torch = pytest.importorskip("torch")

from stand_ins import Literal, install
from torch import nn

import warpsmith.torch as ours
from warpsmith.torch import _choice, _gpu

FIRST = "gemm -t f32 -transA false -transB true -g 1 -m 4 -n 6 -k 8 -bias true"
PROJECTION = "gemm -t f32 -transA false -transB false -g 1 -m 4 -n 9 -k 5"
FOREIGN = "gemm -t f32 -transA false -transB false -g 1 -m 70 -n 71 -k 72"
IN_BYTES = FIRST.replace("f32", "i8")


class Projection(nn.Module):
    """A linear layer of a library's own."""

    def __init__(self):
        super().__init__()
        self.weight = nn.Parameter(torch.randn(5, 9))

    def forward(self, x):
        return x @ self.weight


def make_model():
    return nn.Sequential(nn.Linear(8, 6), nn.Linear(6, 5), Projection())


def classes(model):
    return [type(layer) for layer in model[:2]]


def test_only_layers_that_have_won_are_changed_and_the_rest_is_told(monkeypatch, caplog):
    install(monkeypatch, lambda _: Literal([FOREIGN, IN_BYTES, FIRST, PROJECTION]))
    model = ours.apply(make_model())
    assert classes(model) == [ours.Linear, nn.Linear]
    found = ours.coverage(model)
    assert (found.changed, found.stock, found.waiting) == (["0"], ["1"], [])
    assert found.unsupported == {"2": "Projection"}
    assert list(found.unused_problems) == [PROJECTION, FOREIGN, IN_BYTES]
    assert caplog.messages == [str(found)]
    assert "changed 1 of 2 nn.Linear and nn.Conv2d layers: 0." in caplog.text
    assert f"{PROJECTION}: its sizes are those of a Projection" in caplog.text


def test_a_win_that_does_not_count_changes_no_layer(monkeypatch):
    install(monkeypatch, lambda _: Literal([FIRST]), min_saving_ns=1e12)
    model = ours.apply(make_model())
    assert classes(model) == [nn.Linear, nn.Linear]
    assert "min_saving_ns" in ours.coverage(model).unused_problems[FIRST]


def test_configure_may_follow_apply_but_not_undo_remove(monkeypatch, caplog):
    gpu = Literal([])
    install(monkeypatch, lambda _: gpu)
    model = ours.apply(make_model())
    assert classes(model) == [nn.Linear, nn.Linear]
    gpu.lines = [FIRST]
    ours.configure()
    model(torch.randn(4, 8))
    assert (classes(model), gpu.launches) == ([ours.Linear, nn.Linear], 1)
    assert ["changed 1 of 2" in message for message in caplog.messages] == [False, True]
    ours.remove(model)
    ours.configure()
    assert (classes(model), len(caplog.messages)) == ([nn.Linear, nn.Linear], 2)


def test_the_move_to_a_gpu_may_follow_apply(monkeypatch, caplog):
    gpu = Literal([FIRST, PROJECTION])
    monkeypatch.setattr(_gpu, "open_gpu", lambda device, _: gpu if device.type == "cpu" else None)
    with torch.device("meta"):
        model = ours.apply(make_model())
    assert ours.coverage(model).waiting == ["0", "1"]
    model.to_empty(device="cpu")
    assert classes(model) == [ours.Linear, nn.Linear]
    assert caplog.messages[1:] == [str(ours.coverage(model))]


def test_record_hears_the_layers_that_were_left_stock(monkeypatch):
    install(monkeypatch, lambda _: Literal([FIRST]))
    model = ours.apply(make_model())
    with ours.record() as choices:
        model(torch.randn(4, 8))
    assert [choice.provider for choice in choices] == ["warpsmith", "pytorch"]
    assert choices[1].reason == "it has not been tuned"
    assert classes(model) == [ours.Linear, nn.Linear]


def test_a_program_that_sets_up_no_logging_is_told():
    program = "import torch, warpsmith.torch; warpsmith.torch.apply(torch.nn.Linear(2, 2))"
    ran = subprocess.run([sys.executable, "-B", "-c", program], capture_output=True, text=True, check=True)
    assert "changed 0 of 1" in ran.stderr
    assert "not on a GPU yet" in ran.stderr


def test_an_amd_gpu_is_left_to_pytorch_with_the_reason(monkeypatch):
    monkeypatch.setattr(torch.version, "hip", "7.0")
    with pytest.warns(UserWarning, match="leaves cuda:0 to PyTorch: it is an AMD GPU"):
        assert _choice.Chooser(torch.device("cuda:0"), "", 0).gpu is None
