"""Our CUDA kernels under PyTorch's streams, graphs and compiler."""

from types import SimpleNamespace

import pytest

torch = pytest.importorskip("torch")

from stand_ins import Literal, install, traced_lines
from torch import nn

import warpsmith.torch as ours
from warpsmith.torch import _gpu

pytestmark = pytest.mark.gpu


def layers():
    torch.manual_seed(0)
    return nn.Sequential(nn.Conv2d(16, 32, 3, 2, 1), nn.Tanh(), nn.Flatten(2), nn.Linear(64, 37)).cuda()


def step(model, x):
    with torch.autocast("cuda", torch.float16, cache_enabled=False):
        output = model(x)
    return output.detach(), torch.autograd.grad(output.float().square().sum(), [x, *model.parameters()])


def assert_agree(actual, expected):
    for one, other in zip([actual[0], *actual[1]], [expected[0], *expected[1]], strict=True):
        assert one.dtype == other.dtype
        torch.testing.assert_close(one, other, atol=0.01 * float(other.abs().max()), rtol=0)


def claim(monkeypatch, work, **findings):
    """Makes the problems of `work` count as won. `tune` stores nothing while this process has the GPU."""
    claims = Literal(traced_lines(work), **findings)
    gpu = _gpu.Gpu(torch.device("cuda", 0), "")
    gpu.launcher = SimpleNamespace(
        won_problems=claims.won_problems, tuning=claims.tuning, prepare=gpu.launcher.prepare
    )
    monkeypatch.setattr(_gpu, "open_gpu", lambda device, _: gpu if device.type == "cuda" else None)
    ours.configure()


@pytest.fixture(params=[torch.contiguous_format, torch.channels_last], ids=["NCHW", "NHWC"])
def x(request, monkeypatch):
    """An input whose problems count as won."""
    tensor = (
        torch.randn(8, 16, 16, 16, device="cuda").contiguous(memory_format=request.param).requires_grad_()
    )
    stock = layers()
    claim(monkeypatch, lambda: step(stock, tensor))
    return tensor


@pytest.mark.parametrize("compiled", [False, True], ids=["eager", "compiled"])
def test_every_problem_of_the_trace_runs_on_our_kernels(x, compiled):
    model = ours.apply(layers())
    if compiled:
        torch.compiler.reset()
        model = torch.compile(model, fullgraph=True)
    with ours.record() as choices:
        assert_agree(step(model, x), step(layers(), x))
    assert [choice.provider for choice in choices] == ["warpsmith"] * 6, choices


def test_kernels_wait_for_the_current_stream(x):
    model, expected = ours.apply(layers()), step(layers(), x)
    late = torch.zeros_like(x)
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda.synchronize()
        step(model, late.requires_grad_())  # Loads the kernels, which may wait for the device.
        torch.cuda._sleep(500_000_000)
        late.detach().copy_(x.detach())
        actual = step(model, late)
    torch.cuda.synchronize()
    assert_agree(actual, expected)


def test_a_graph_replays_our_kernels_on_new_data(x):
    model, graph, stream = ours.apply(layers()), torch.cuda.CUDAGraph(), torch.cuda.Stream()
    static = torch.zeros_like(x).requires_grad_()
    torch.cuda.synchronize()
    with torch.cuda.stream(stream):
        step(model, static)
    with ours.record() as choices, torch.cuda.graph(graph, stream=stream):
        actual = step(model, static)
    assert [choice.provider for choice in choices] == ["warpsmith"] * 6, choices
    ours.configure()  # The graph's kernels must outlive the choices.
    static.detach().copy_(x.detach())
    graph.replay()
    assert_agree(actual, step(layers(), x))


def test_a_small_win_is_used_only_in_a_graph(monkeypatch):
    matrix = torch.randn(256, 192, device="cuda", dtype=torch.bfloat16)
    rows = torch.randn(2, 64, 256, device="cuda", dtype=torch.bfloat16)
    expected = rows @ matrix
    claim(monkeypatch, lambda: (rows @ matrix).sum().item(), heuristic_ns=1000)
    graph = torch.cuda.CUDAGraph()
    with ours.record() as choices:
        ours.matmul(rows, matrix)
        with torch.cuda.graph(graph):
            actual = ours.matmul(rows, matrix)
    assert [choice.provider for choice in choices] == ["pytorch", "warpsmith"], choices
    graph.replay()
    torch.testing.assert_close(actual, expected, atol=0.02, rtol=0.02)


@pytest.mark.parametrize(("mode", "providers"), [("default", set()), ("reduce-overhead", {"warpsmith"})])
def test_a_small_win_is_compiled_in_only_with_cuda_graphs(monkeypatch, mode, providers):
    layer = nn.Linear(256, 192, bias=False, device="cuda", dtype=torch.bfloat16).requires_grad_(False)
    rows = torch.randn(128, 256, device="cuda", dtype=torch.bfloat16)
    expected = layer(rows)
    claim(monkeypatch, lambda: layer(rows).sum().item(), heuristic_ns=1000)
    torch.compiler.reset()
    compiled = torch.compile(ours.apply(layer), mode=mode, fullgraph=True)
    with ours.record() as choices:
        for _ in range(3):  # The warm-up, the capture and a replay.
            torch.testing.assert_close(compiled(rows), expected, atol=0.02, rtol=0.02)
    assert {choice.provider for choice in choices} == providers, choices


def test_a_model_may_reach_the_gpu_after_apply(monkeypatch):
    model, rows = nn.Sequential(nn.Linear(64, 48), nn.Linear(48, 32)), torch.randn(16, 64, device="cuda")
    weight = model[0].weight.detach().cuda()
    claim(monkeypatch, lambda: (rows @ weight.mT).sum().item())
    assert ours.coverage(ours.apply(model)).waiting == ["0", "1"]
    assert [type(layer) for layer in model.cuda()] == [ours.Linear, nn.Linear]


def test_autocast_converts_a_weight_once_for_several_calls(monkeypatch):
    def twice(layer):
        with torch.autocast("cuda", torch.bfloat16):
            output = layer(rows) + layer(rows)
        return output.detach(), torch.autograd.grad(output.float().square().sum(), [layer.weight])

    stock, rows = nn.Linear(256, 192, bias=False).cuda(), torch.randn(128, 256, device="cuda").bfloat16()
    expected = twice(stock)
    claim(monkeypatch, lambda: twice(stock))
    ours.apply(stock)
    with ours.record() as choices, torch.profiler.profile(record_shapes=True) as profiler:
        actual = twice(stock)
    assert_agree(actual, expected)
    assert [choice.provider for choice in choices] == ["warpsmith"] * 4, choices
    copies = [event for event in profiler.events() if event.name == "aten::_to_copy"]
    assert sum(event.input_shapes[0] == [192, 256] for event in copies) == 2  # It, and its gradient.


@pytest.mark.parametrize(("precision", "type_"), [("highest", "f32"), ("high", "tf32")])
def test_f32_follows_pytorchs_setting_as_the_trace_does(monkeypatch, precision, type_):
    install(monkeypatch, lambda _: None)
    a = torch.randn(1024, 1024, device="cuda")
    torch.set_float32_matmul_precision(precision)
    try:
        lines = traced_lines(lambda: (a @ a).sum().item())
        with ours.record() as choices:
            ours.matmul(a, a)
    finally:
        torch.set_float32_matmul_precision("highest")
    assert [choice.problem for choice in choices] == list(lines)
    assert f"-t {type_} " in choices[0].problem
