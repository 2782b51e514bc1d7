"""Which kernel the operators choose, and how they get on with the rest of PyTorch."""

import collections
import copy
import os
import pickle
import subprocess
import sys
from types import SimpleNamespace

import pytest

torch = pytest.importorskip("torch")

from stand_ins import Literal, install, results, traced_lines
from torch import nn
from torch.nn.utils import parametrize
from torch.testing import assert_close
from torch.utils.checkpoint import checkpoint
from torch.utils.flop_counter import FlopCounterMode

import warpsmith
import warpsmith.torch as ours
from warpsmith.torch._lines import type_name

LINE = "gemm -t f32 -transA false -transB true -g 1 -m 4 -n 6 -k 8"
BIASED = f"{LINE} -bias true"


def choice_for(monkeypatch, gpu, bias=None, x=None, **settings):
    install(monkeypatch, lambda _: gpu, **settings)
    x, weight = torch.randn(4, 8) if x is None else x, torch.randn(6, 8)
    with ours.record() as choices:
        assert_close(ours.linear(x, weight, bias), nn.functional.linear(x, weight, bias))
    (choice,) = choices
    assert choice.problem == (LINE if bias is None else BIASED)
    return choice


@pytest.mark.parametrize(
    ("gpu", "reason"),
    [
        (None, "on the cpu"),
        (Literal([LINE.replace("-m 4", "-m 5")]), "not been tuned"),
        (Literal([LINE], config="", note="that kernel has changed"), "has changed"),
        (Literal([LINE], vendor=""), "did not time the vendor's"),
        (
            Literal([LINE], beats_heuristic=False, speedup_over_heuristic=1.004),
            "1.00x as fast as library, which is no",
        ),
    ],
)
def test_pytorch_runs_whatever_ours_has_not_won(monkeypatch, gpu, reason):
    choice = choice_for(monkeypatch, gpu)
    assert (choice.provider, choice.config) == ("pytorch", None)
    assert reason in choice.reason
    assert gpu is None or gpu.launches == 0


def test_a_bias_is_part_of_the_problem_and_is_added_by_the_kernel(monkeypatch):
    assert "not been tuned" in choice_for(monkeypatch, Literal([LINE]), torch.randn(6)).reason
    slight = Literal([BIASED], heuristic_ns=100)
    assert choice_for(monkeypatch, slight).provider == "pytorch"
    for bias in torch.randn(6), torch.randn(12)[::2], torch.randn(1).expand(6):
        assert choice_for(monkeypatch, slight, bias).provider == "warpsmith"
    assert slight.launches == 3


def test_the_operator_leaves_a_bias_of_another_shape_to_pytorch(monkeypatch):
    gpu = Literal([LINE, BIASED])
    install(monkeypatch, lambda _: gpu)
    a, b = torch.randn(4, 8), torch.randn(6, 8).mT
    for bias in torch.randn(4, 6), torch.randn(4, 1), torch.randn(1):
        assert_close(torch.ops.warpsmith.matmul(a, b, bias), torch.addmm(bias, a, b))
    assert gpu.launches == 0


def test_small_savings_can_be_passed_over(monkeypatch):
    gpu = Literal([LINE], heuristic_ns=300_000)
    assert "min_saving_ns" in choice_for(monkeypatch, gpu, min_saving_ns=200_000).reason
    assert choice_for(monkeypatch, gpu, min_saving_ns=100_000).provider == "warpsmith"


def test_misaligned_operands_go_to_pytorch(monkeypatch):
    gpu = Literal([LINE])
    gpu.alignment_bytes = 16
    assert "multiples of 16" in choice_for(monkeypatch, gpu, x=torch.randn(33)[1:].view(4, 8)).reason
    assert choice_for(monkeypatch, gpu).provider == "warpsmith"
    gpu.lines = [BIASED]
    assert "multiples of 16" in choice_for(monkeypatch, gpu, torch.randn(7)[1:]).reason


def test_a_capture_loads_no_kernel_but_uses_loaded_ones(monkeypatch):
    gpu = Literal([LINE])
    install(monkeypatch, lambda _: gpu)
    for gpu.capturing, provider in ((True, "pytorch"), (False, "warpsmith"), (True, "warpsmith")):
        with ours.record() as choices:
            ours.linear(torch.randn(4, 8), torch.randn(6, 8))
        assert [choice.provider for choice in choices] == [provider]


@pytest.mark.filterwarnings("error")
def test_a_kernel_that_cannot_be_loaded_is_told_once_and_left_to_pytorch(monkeypatch):
    def prepare(line):
        raise warpsmith.Error("the compiler failed")

    gpu = Literal([LINE])
    gpu.prepare = prepare
    with pytest.warns(UserWarning, match="the compiler failed") as warned:
        assert "could not be loaded" in choice_for(monkeypatch, gpu).reason
    ours.linear(torch.randn(4, 8), torch.randn(6, 8))
    assert (len(warned), gpu.launches) == (1, 0)


def test_a_winner_that_fails_its_check_is_left_to_pytorch(monkeypatch):
    gpu = Literal([LINE])
    gpu.prepare = lambda _: SimpleNamespace(config="next_best", note="literal failed its check")
    with pytest.warns(UserWarning, match="failed its check"):
        assert choice_for(monkeypatch, gpu).reason == "literal failed its check"
    assert gpu.launches == 0


def test_a_missing_or_empty_database_is_told(monkeypatch):
    with pytest.raises(warpsmith.InputError, match="no tuning database"):
        ours.configure("absent.sqlite")
    with pytest.warns(UserWarning, match="no kernel that beat"):
        choice_for(monkeypatch, Literal([]))


@pytest.mark.parametrize("allowed", [False, True])
def test_f32_on_a_gpu_is_tf32_where_that_is_allowed(monkeypatch, allowed):
    monkeypatch.setattr(torch.backends.cuda.matmul, "allow_tf32", allowed)
    monkeypatch.setattr(torch.backends.cudnn, "allow_tf32", not allowed)
    on_gpu = SimpleNamespace(dtype=torch.float32, is_cuda=True)
    assert (type_name(on_gpu, is_convolution=False) == "tf32") == allowed
    assert (type_name(on_gpu, is_convolution=True) == "tf32") != allowed


def test_f16x3_replaces_only_strict_f32_and_only_when_asked_for(monkeypatch):
    monkeypatch.setattr(torch.backends.cuda.matmul, "allow_tf32", False)
    monkeypatch.setattr(torch.backends.cudnn, "allow_tf32", True)
    on_gpu = SimpleNamespace(dtype=torch.float32, is_cuda=True)
    for asked, type_ in ((True, "f16x3"), (False, "f32")):
        ours.configure(f16x3=asked)
        assert [type_name(on_gpu, is_convolution=each) for each in (False, True)] == [type_, "tf32"]


@pytest.mark.parametrize(("override", "type_"), [("0", "f32"), ("", "tf32")])
def test_nvidias_override_forbids_tf32(monkeypatch, override, type_):
    monkeypatch.setattr(torch.backends.cuda.matmul, "allow_tf32", True)
    monkeypatch.setattr(torch.backends.cudnn, "allow_tf32", True)
    monkeypatch.setenv("NVIDIA_TF32_OVERRIDE", override)
    on_gpu = SimpleNamespace(dtype=torch.float32, is_cuda=True)
    assert [type_name(on_gpu, is_convolution=each) for each in (False, True)] == [type_] * 2


def test_pytorchs_override_allows_tf32_unless_nvidias_forbids_it():
    program = (
        "import os; from warpsmith.torch._lines import allows_tf32; print(allows_tf32(is_convolution=False));"
        "os.environ['NVIDIA_TF32_OVERRIDE'] = '0'; print(allows_tf32(is_convolution=False))"
    )
    settings = os.environ | {"TORCH_ALLOW_TF32_CUBLAS_OVERRIDE": "1"}
    settings.pop("NVIDIA_TF32_OVERRIDE", None)
    printed = subprocess.check_output([sys.executable, "-B", "-c", program], env=settings, text=True)
    assert printed.split() == ["True", "False"]


def test_apply_changes_nothing_but_the_kernels(tuned):
    stock, _, x, gpu = tuned
    stock[-1].weight = stock[-2].weight
    stock.append(type("Own", (nn.Linear,), {"forward": lambda self, x: 2 * x @ self.weight.mT})(7, 7, False))
    parameters, state, expected = (
        list(stock.parameters()),
        copy.deepcopy(stock.state_dict()),
        results(stock, x),
    )
    assert ours.apply(ours.apply(stock)) is stock
    assert list(map(id, stock.parameters())) == list(map(id, parameters))
    assert_close(stock.state_dict(), state, atol=0, rtol=0)
    assert_close(results(stock, x), expected)
    assert gpu.launches == 14  # Five layers in three directions, but for the input's gradient.
    results(pickle.loads(pickle.dumps(stock[:-1])), x)
    results(ours.remove(stock), x)
    assert gpu.launches == 28


def test_a_parametrisation_runs_once_a_call(tuned):
    _, model, x, _ = tuned
    calls = []
    for layer in model[0], model[-1]:
        counter = nn.Identity()
        parametrize.register_parametrization(layer, "weight", counter)
        counter.register_forward_hook(lambda *_: calls.append(1))
    model(x)
    assert len(calls) == 2


def test_pytorch_counts_our_operations_as_its_own(tuned):
    stock, model, x, gpu = tuned
    counts = []
    for each in stock, model:
        with FlopCounterMode(display=False) as counter:
            each(x).square().sum().backward()
        counts.append(counter.get_total_flops())
    assert counts[0] == counts[1] > 0
    assert gpu.launches == 14


def test_the_dispatcher_takes_any_real_tensor_on_the_host():
    a = torch.arange(6).view(2, 3)
    dispatcher = warpsmith.Dispatcher(warpsmith.KernelConfig("f32"), device="cpu")
    for tensor in a, a > 2, a.bfloat16(), torch.complex(a.float(), a.float()).conj().imag:
        assert dispatcher.run(tensor, torch.eye(3)).output.tolist() == tensor.float().tolist()


def test_one_gradient_can_be_ours_and_the_other_pytorchs(tuned):
    stock, model, x, gpu = tuned
    gpu.lines = [line for line in gpu.lines if "-F 4" in line]
    ours.configure()
    assert_close(results(model, x), results(stock, x))
    assert gpu.launches == 2


def test_untuned_sizes_go_straight_to_pytorch(tuned):
    _, model, x, gpu = tuned
    with torch.profiler.profile() as profiler:
        results(model, x[:3])
    names = collections.Counter(event.name for event in profiler.events())
    assert (names["aten::linear"], names["aten::conv2d"], gpu.launches) == (3, 2, 0)
    assert not [name for name in names if "warpsmith" in name]


def test_tensors_that_are_more_than_their_memory_get_pytorchs_results(tuned):
    stock, model, x, _ = tuned
    rows = torch.randn(5, 18)
    assert_close(model[4](torch._neg_view(rows)), stock[4](-rows))
    nested = torch.nested.nested_tensor([rows, rows[:2]])
    assert_close(model[4](nested).unbind(), stock[4](nested).unbind())
    incoming = torch.randn(3, 5, 7)
    batched = [
        torch.autograd.grad(each(x), list(each.parameters()), incoming, is_grads_batched=True)
        for each in (model, stock)
    ]
    assert_close(*batched)
    signs = [torch.autograd.grad(each(x).sgn().sum(), list(each.parameters())) for each in (model, stock)]
    assert_close(*signs)


@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::torch.jit.TracerWarning")
def test_a_traced_model_does_not_lose_our_launches(tuned):
    stock, model, x, _ = tuned
    with torch.no_grad():
        model(x)
        assert_close(torch.jit.trace(model, x, check_trace=False)(2 * x), stock(2 * x))


@pytest.mark.parametrize("won", ["-transB true", "-transA true"], ids=["forward", "gradient"])
def test_an_output_may_be_changed_in_place(monkeypatch, won):
    def step(layer):
        return torch.autograd.grad(layer(x).relu_().square().sum(), [x, *layer.parameters()])

    torch.manual_seed(0)
    layer, x = nn.Linear(8, 6), torch.randn(3, 4, 8, requires_grad=True)
    expected = step(layer)
    gpu = Literal(line for line in traced_lines(lambda: step(layer)) if won in line)
    install(monkeypatch, lambda _: gpu)
    assert_close(step(ours.apply(layer)), expected)
    assert gpu.launches == 1


def test_checkpoints_recompute_on_our_kernels(tuned):
    stock, model, x, gpu = tuned
    output = checkpoint(model, x, use_reentrant=False)
    assert_close(torch.autograd.grad(output.square().sum(), list(model.parameters())), results(stock, x)[1])
    assert gpu.launches > 14


def test_second_derivatives_and_function_transforms(tuned):
    def curvature(model):
        first = torch.autograd.grad(model(x).square().sum(), list(model.parameters()), create_graph=True)
        return torch.autograd.grad(sum(each.square().sum() for each in first), list(model.parameters()))

    stock, model, x, _ = tuned
    assert_close(curvature(model), curvature(stock), atol=1e-4, rtol=1e-4)
    assert_close(torch.func.jvp(model, (x,), (x,)), torch.func.jvp(stock, (x,), (x,)))
    assert_close(torch.vmap(model)(x[None]), stock(x)[None])
    with torch.inference_mode():
        assert_close(model(x), stock(x))


@pytest.mark.parametrize(("backend", "dynamic"), [("aot_eager", True), ("inductor", False)])
def test_a_compiled_model_is_one_graph_with_our_kernels(tuned, backend, dynamic):
    stock, model, x, gpu = tuned
    torch.compiler.reset()
    assert_close(
        results(torch.compile(model, backend=backend, dynamic=dynamic, fullgraph=True), x), results(stock, x)
    )
    assert gpu.launches == 14


def test_the_functions_compile_too(monkeypatch):
    def work(matmul):
        return matmul(a, b).relu() + matmul(a[0], b[0])

    a, b = torch.randn(3, 4, 8), torch.randn(3, 8, 6)
    gpu = Literal(traced_lines(lambda: work(torch.matmul)))
    install(monkeypatch, lambda _: gpu)
    torch.compiler.reset()
    assert_close(torch.compile(work, backend="aot_eager", fullgraph=True)(ours.matmul), work(torch.matmul))
    assert gpu.launches == 2


def test_the_compiler_keeps_layers_that_cannot_gain(tuned):
    def backend(graph, _):
        calls.extend(str(node.target) for node in graph.graph.nodes if "warpsmith" in str(node.target))
        return graph

    _, model, x, gpu = tuned
    gpu.lines = [line for line in gpu.lines if "-k 18" in line]
    ours.configure()
    calls = []
    torch.compiler.reset()
    torch.compile(model, backend=backend, fullgraph=True)(x)
    assert calls == ["warpsmith.matmul_if_faster.default"]


@pytest.mark.parametrize("layout", [torch.contiguous_format, torch.channels_last])
def test_the_operators_pass_pytorchs_own_checks(tuned, layout):
    _, model, _, gpu = tuned
    gpu.lines += [line.replace("NCHW", "NHWC") for line in gpu.lines]
    ours.configure()
    image = torch.randn(5, 4, 6, 6).contiguous(memory_format=layout).requires_grad_()
    torch.library.opcheck(
        torch.ops.warpsmith.conv2d, (image, model[2].weight, model[2].bias, [2, 2], [0, 0], [1, 1], 1)
    )
    torch.library.opcheck(
        torch.ops.warpsmith.matmul,
        (torch.randn(5, 18), model[4].weight.mT.detach().requires_grad_(), model[4].bias),
    )
    assert gpu.launches > 0


def test_other_calls_are_pytorchs_with_its_errors(tuned):
    _, model, x, gpu = tuned
    a, weight = torch.randn(5, 18), model[4].weight
    for left, right in (
        (a[0], weight.mT),
        (a.long(), weight.mT.long()),
        (a[:0], weight.mT),
        (a.to_sparse(), weight.mT),
        (a.double(), weight.mT.double()),
    ):
        assert_close(ours.matmul(left, right), torch.matmul(left, right))
    assert ours.linear(a.to("meta"), weight.to("meta")).shape == (5, 7)
    image, filters = torch.randn(5, 4, 6, 6), model[2].weight
    for call in (
        lambda: ours.matmul(a, weight),
        lambda: ours.linear(a, weight.half()),
        lambda: ours.linear(a, weight, torch.randn(8)),
        lambda: ours.conv2d(x, filters),
        lambda: ours.conv2d(image, filters.double(), stride=2),
        lambda: ours.conv2d(image, filters, torch.randn(1), stride=2),
        lambda: ours.conv2d(image, filters, stride=2, padding="same"),
        lambda: torch.ops.warpsmith.matmul(a, weight, None),
    ):
        with pytest.raises(RuntimeError):
            call()
    assert gpu.launches == 0
