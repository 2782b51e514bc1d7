"""A kernel is used where it saves more than our path costs the host, and in a graph wherever it saves."""

import pytest

torch = pytest.importorskip("torch")

from stand_ins import Literal, install, results, traced_lines
from torch import nn
from torch.testing import assert_close

import warpsmith.torch as ours
from warpsmith.torch import _plans, _savings

FORWARD = "gemm -t f32 -transA false -transB true -g 1 -m 12 -n 6 -k 8"
WEIGHT_GRADIENT = "gemm -t f32 -transA true -transB false -g 1 -m 6 -n 8 -k 12"


def saving(monkeypatch, lines, saving_ns, **settings):
    gpu = Literal(lines, heuristic_ns=2 * saving_ns)
    install(monkeypatch, lambda _: gpu, **settings)
    return gpu


def layer_and_input():
    torch.manual_seed(0)
    return ours.apply(nn.Linear(8, 6, bias=False)), torch.randn(3, 4, 8)


@pytest.fixture
def slow_path(monkeypatch):
    """Gives a linear layer's path a cost, as the other calls' have."""
    monkeypatch.setattr(_savings, "DENSE_LINEAR", _savings.PRODUCT)


@pytest.mark.parametrize(
    ("trains", "casts", "launches"), [(False, False, 1), (True, False, 0), (False, True, 0)]
)
def test_a_dense_linear_layer_uses_a_slight_win_only_in_plain_inference(monkeypatch, trains, casts, launches):
    lines = [FORWARD, WEIGHT_GRADIENT]
    gpu = saving(monkeypatch, [line.replace("f32", "bf16") for line in lines] if casts else lines, 100)
    layer, x = layer_and_input()
    with torch.set_grad_enabled(trains), torch.autocast("cpu", enabled=casts):
        assert_close(layer(x), nn.functional.linear(x, layer.weight))
    assert gpu.launches == launches


@pytest.mark.parametrize("line", [FORWARD, WEIGHT_GRADIENT])
def test_a_layer_with_the_transposed_shape_of_a_winner_stays_stock(monkeypatch, line):
    saving(monkeypatch, [line], 1e6)
    model = ours.apply(nn.Sequential(nn.Linear(8, 6), nn.Linear(6, 8)))
    assert [type(layer) for layer in model] == [ours.Linear, nn.Linear]


@pytest.mark.parametrize(
    ("flags", "has_bias", "changes"),
    [("-bias true", True, True), ("-bias true", False, False), ("-bias true -activation relu", True, False)],
)
def test_a_layer_changes_only_for_an_epilogue_that_it_has(monkeypatch, flags, has_bias, changes):
    convolution = "conv -F 1 -f NCHW -I NCHW -O NCHW -n 1 -c 8 -H 4 -W 4 -k 6 -y 1 -x 1 -m conv -g 1"
    saving(monkeypatch, [f"{FORWARD} {flags}", f"{convolution} {flags}"], 100)
    model = nn.Sequential(nn.Linear(8, 6, has_bias), nn.Conv2d(8, 6, 1, bias=has_bias))
    assert ours.coverage(ours.apply(model)).changed == (["0", "1"] if changes else [])


@pytest.mark.usefixtures("slow_path")
@pytest.mark.parametrize(("margin_ns", "launches"), [(-1, 0), (1, 1)])
@pytest.mark.parametrize("trains", [False, True])
def test_an_eager_call_must_pay_for_its_path(monkeypatch, trains, margin_ns, launches):
    host_ns = _savings.DENSE_LINEAR.of(trains)
    gpu = saving(monkeypatch, [FORWARD], host_ns + margin_ns)
    layer, x = layer_and_input()
    with torch.set_grad_enabled(trains):
        assert_close(layer(x), nn.functional.linear(x, layer.weight))
        assert gpu.launches == launches
        with ours.record() as choices:
            layer(x)
    assert gpu.launches == 2 * launches
    assert ["host's time" not in choice.reason for choice in choices] == [bool(launches)]


@pytest.mark.usefixtures("slow_path")
@pytest.mark.parametrize(("lines", "launches"), [([WEIGHT_GRADIENT], 0), ([FORWARD, WEIGHT_GRADIENT], 2)])
def test_the_savings_of_a_call_and_its_gradients_add_up(monkeypatch, lines, launches):
    gpu = saving(monkeypatch, lines, 0.6 * _savings.DENSE_LINEAR.training_ns)
    results(*layer_and_input())
    assert gpu.launches == launches


def test_a_gradients_win_does_not_slow_inference(monkeypatch):
    gpu = saving(monkeypatch, [WEIGHT_GRADIENT], 1e9)
    layer, x = layer_and_input()
    with torch.no_grad():
        layer(x)
        monkeypatch.setattr(_plans.LINEAR, "lower", None)
        assert_close(layer(x), nn.functional.linear(x, layer.weight))
    assert gpu.launches == 0


@pytest.mark.usefixtures("slow_path")
def test_the_warm_up_loads_the_small_wins_that_a_capture_uses(tuned):
    stock, model, x, gpu = tuned
    gpu.findings["heuristic_ns"] = 5000
    ours.configure()
    results(model, x)
    assert (gpu.launches, sorted(gpu.loaded)) == (0, sorted(gpu.lines))
    gpu.capturing = True
    assert_close(results(model, x), results(stock, x))
    assert (gpu.launches, len(gpu.loaded)) == (14, len(gpu.lines))
    gpu.capturing = False
    results(model, x)
    assert gpu.launches == 14


def test_min_saving_holds_in_a_capture_too(monkeypatch):
    gpu = saving(monkeypatch, [FORWARD], 1000, min_saving_ns=2000)
    x, weight = torch.randn(12, 8), torch.randn(6, 8)
    for gpu.capturing in False, True:
        ours.linear(x, weight)
    assert gpu.launches == 0


@pytest.mark.usefixtures("slow_path")
@pytest.mark.parametrize(("rows", "saving_ns"), [(5, 1e9), (4, 100)], ids=["other sizes", "small win"])
def test_a_call_that_gains_nothing_is_stopped_by_one_lookup(monkeypatch, rows, saving_ns):
    saving(monkeypatch, [FORWARD], saving_ns)
    layer, x = layer_and_input()[0], torch.randn(3, rows, 8)
    layer(x)
    monkeypatch.setattr(_plans, "autocast_type", lambda _: pytest.fail("the second lookup was made"))
    monkeypatch.setattr(_plans.LINEAR, "size_keys", None)
    assert_close(layer(x), nn.functional.linear(x, layer.weight), atol=0, rtol=0)


def test_eager_kernels_need_no_custom_operator_and_inference_no_view(tuned):
    _, model, x, gpu = tuned
    rows = torch.randn(5, 7)
    with torch.no_grad():
        model[-1](rows)
    with torch.profiler.profile() as profiler:
        results(model, x)
    assert gpu.launches == 15
    assert not [event.name for event in profiler.events() if "warpsmith" in event.name]
    gpu.launch = lambda *_: None
    with torch.no_grad(), torch.profiler.profile() as profiler:
        model[-1](rows)
    assert {event.name for event in profiler.events()} == {"aten::new_empty", "aten::empty"}


def test_a_plan_is_not_used_for_other_strides_or_types(monkeypatch):
    def calls(linear):
        with torch.no_grad():
            plain = [linear(x, weight, bias), linear(x.mT.contiguous().mT, weight), linear(x, flipped)]
            with torch.autocast("cpu"):
                return [*plain, linear(x, weight, bias)]

    torch.manual_seed(0)
    x, weight, flipped, bias = torch.randn(12, 8), torch.randn(6, 8), torch.randn(8, 6).mT, torch.randn(6)
    gpu = saving(monkeypatch, traced_lines(lambda: calls(nn.functional.linear)), 1e9)
    for _ in range(2):
        assert_close(calls(ours.linear), calls(nn.functional.linear), atol=0.05, rtol=0.02)
    assert gpu.launches == 8


def test_a_compiled_call_must_pay_for_its_operator_unless_it_is_in_a_graph(monkeypatch):
    def operators(saving_ns, x, cudagraphs=False):
        def compiler(graph, _):
            found.extend(str(node.target) for node in graph.graph.nodes if "mm" in str(node.target))
            found.extend(str(node.target) for node in graph.graph.nodes if "warpsmith" in str(node.target))
            return graph

        def backend(graph, inputs):
            # As Inductor does, which sets its options only after Dynamo has traced.
            with config.patch({"triton.cudagraphs": cudagraphs}):
                return aot_autograd(fw_compiler=compiler)(graph, inputs)

        found = []
        saving(monkeypatch, [FORWARD], saving_ns)
        torch.compiler.reset()
        with torch.no_grad():
            torch.compile(layer, backend=backend, fullgraph=True)(x)
        return found

    from torch._dynamo.backends.common import aot_autograd
    from torch._inductor import config

    layer, x = layer_and_input()
    host_ns = _savings.COMPILED.forward_ns
    assert operators(host_ns + 1, x) == ["warpsmith.matmul.default"]
    assert operators(host_ns - 1, x) == ["aten.mm.default"]
    assert operators(1, x, cudagraphs=True) == ["warpsmith.matmul.default"]
    assert operators(1e9, x[:2], cudagraphs=True) == ["aten.mm.default"]


def test_the_compilers_cache_does_not_outlive_a_tuning(monkeypatch):
    layer, x = layer_and_input()
    for saving_ns, launches in (1, 0), (1e9, 1):
        gpu = saving(monkeypatch, [FORWARD], saving_ns)
        torch.compiler.reset()
        with torch.no_grad():
            torch.compile(layer, fullgraph=True)(x)
        assert gpu.launches == launches
