"""`torch.compile(backend="warpsmith")`, on our OpenCL kernels and, where there is one, on a GPU."""

import copy
import operator
import pathlib
import re

import pytest

torch = pytest.importorskip("torch")

from torch import nn
from torch.nn import functional

import warpsmith
import warpsmith.torch

pytestmark = pytest.mark.filterwarnings("error:the warpsmith back end")
ALWAYS = {"warpsmith.cpu": True, "warpsmith.race": False}


@pytest.fixture(autouse=True)
def fresh_compiler(monkeypatch):
    monkeypatch.setattr(torch.backends.cudnn, "allow_tf32", False)
    torch.manual_seed(1)
    torch.compiler.reset()


def compiled(model, options=ALWAYS, **settings):
    return torch.compile(model, backend=warpsmith.torch.backend, options=options, fullgraph=True, **settings)


def results(model, x, dtype=None):
    """The output, the gradients and the buffers after one step."""
    x = x.detach().requires_grad_()
    model.zero_grad()
    with torch.autocast(x.device.type, dtype, enabled=dtype is not None):
        y = model(x)
    weights = torch.linspace(-1, 2, y.numel(), device=y.device).view(y.shape)
    (y * weights).sum().backward()
    return [
        each.detach().double()
        for each in (y, x.grad, *(p.grad for p in model.parameters()), *model.buffers())
    ]


def error(found, exact):
    return float(
        torch.cat(
            [(a - b).flatten() / b.norm().clamp_min(1e-3) for a, b in zip(found, exact, strict=True)]
        ).norm()
    )


def expect_like_eager(model, x, dtype=None, **settings):
    """Returns the report. Against f64, our error is no more than a little above eager mode's."""
    exact = results(copy.deepcopy(model).double(), x.double())
    eager = results(copy.deepcopy(model), x, dtype)
    with warpsmith.torch.report() as report:
        ours = results(compiled(model, **settings), x, dtype)
    assert error(ours, exact) <= 1.5 * error(eager, exact) + 1e-6
    assert [each.reason for each in report if not each.config] == []
    return report


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.up, self.down = nn.Linear(32, 64), nn.Linear(64, 32)

    def forward(self, x):
        return x + self.down(functional.gelu(self.up(x)))


class Bottleneck(nn.Module):
    def __init__(self):
        super().__init__()
        self.first = nn.Sequential(nn.Conv2d(8, 16, 3, padding=1, bias=False), nn.BatchNorm2d(16), nn.ReLU())
        self.second = nn.Conv2d(16, 16, 1)

    def forward(self, x):
        y = self.first(x)
        return functional.relu(self.second(y) + y)


@pytest.fixture
def no_launch_cost(monkeypatch):
    """These tensors are so small that a launch would outweigh all their bytes."""
    from warpsmith.torch._backend import region

    monkeypatch.setattr(region, "LAUNCH_BYTES", 0)


@pytest.mark.usefixtures("no_launch_cost")
def test_an_mlp_trains_with_its_activation_and_its_bias_gradient_in_the_products(device):
    report = expect_like_eager(Block().to(device), torch.randn(3, 20, 32, device=device))
    assert len(report) == 6
    assert "erf" in report[0].fused and "store:" in report[0].problem
    assert "=gelu:" in report[0].problem
    assert any("=gelu_derivative:" in each.problem and each.fused == ("mul", "sum") for each in report)


@pytest.mark.usefixtures("no_launch_cost")
def test_batch_norm_has_its_statistics_and_gradients_in_the_convolutions(device):
    model = Bottleneck().to(device, memory_format=torch.channels_last)
    x = torch.randn(4, 8, 9, 7, device=device).contiguous(memory_format=torch.channels_last)
    report = expect_like_eager(model, x, torch.bfloat16)
    assert len(report) == 6
    assert "var_mean" in report[0].fused
    assert {"bias", "add", "relu"} <= set(report[1].fused)
    assert any(each.fused.count("sum") == 2 and "-F 2" in each.problem for each in report)


def with_softmax_statistics(graph):
    """What Inductor does to a softmax on a GPU."""
    from torch._inductor.inductor_prims import prepare_softmax_online

    aten = torch.ops.aten
    for total in graph.find_nodes(op="call_function", target=aten.sum.dim_IntList):
        if total.args[0].target is not aten.exp.default:
            continue
        logits, largest = total.args[0].args[0].args
        with graph.inserting_before(largest):
            both = graph.call_function(prepare_softmax_online, (logits, total.args[1][0]))
            both.meta["val"] = largest.meta["val"], total.meta["val"]
            for index, node in enumerate([largest, total]):
                part = graph.call_function(operator.getitem, (both, index))
                node.replace_all_uses_with(part, propagate_meta=True)
    graph.eliminate_dead_code()


class Classifier(nn.Module):
    """Its logits are large and its answers mostly right, so the gradient shows any rounding that differs."""

    def __init__(self):
        super().__init__()
        self.head = nn.Linear(32, 200)
        with torch.no_grad():
            self.head.weight.normal_()

    def forward(self, x, labels):
        return functional.cross_entropy(self.head(x).float().flatten(0, 1), labels.flatten())


@pytest.mark.usefixtures("no_launch_cost")
@pytest.mark.parametrize("dynamic", [False, True])
def test_the_output_layer_gives_the_statistics_of_its_cross_entropy(device, dynamic):
    model = Classifier().to(device)
    labels = torch.randint(200, (3, 20), device=device)
    x = (model.head.weight[labels] * 0.6).detach().requires_grad_()
    labels[0, :4] = -100
    hook = {"post_grad_custom_post_pass": with_softmax_statistics} if x.is_cpu else {}

    def step(run):
        with torch.autocast(x.device.type, torch.bfloat16):
            loss = run(x, labels)
        return [loss.detach(), *torch.autograd.grad(loss, [x, model.head.weight])]

    with warpsmith.torch.report() as report:
        ours = step(compiled(model, ALWAYS | hook, dynamic=dynamic))
    assert report[0].config and "row_logsumexp" in report[0].problem
    assert error(ours, step(model)) < 0.1


@pytest.mark.usefixtures("no_launch_cost")
def test_wider_logits_come_from_those_that_the_backward_pass_gets(device):
    def loss_and_logits(x, weight):
        logits = functional.linear(x, weight).float()
        return functional.cross_entropy(logits.view(-1, 200), labels.view(-1)), logits

    labels, weight = torch.randint(200, (3, 20), device=device), torch.randn(200, 32, device=device)
    inputs = [each.bfloat16().requires_grad_() for each in (weight[labels] * 0.6, weight)]
    ours, right = (
        torch.autograd.grad(run(*inputs)[0], inputs) for run in (compiled(loss_and_logits), loss_and_logits)
    )
    assert error(ours, right) < 0.02


def test_one_graph_serves_dynamic_sizes_in_any_layout(device):
    model = nn.Sequential(nn.Conv2d(4, 8, 3, 2), nn.SiLU(), nn.Flatten(2)).to(device)
    block = Block().to(device)

    def function(x, tokens):
        return model(x), block(tokens)

    ours = compiled(function, dynamic=True)
    with torch.no_grad(), warpsmith.torch.report() as report:
        for batch, side, length in (3, 11, 7), (5, 14, 130):
            inputs = (
                torch.randn(batch, 4, side, side + 2, device=device),
                torch.randn(batch, length, 32, device=device),
            )
            torch.testing.assert_close(ours(*inputs), function(*inputs))
    assert [bool(each.config) for each in report] == [True] * 3


def test_what_is_left_has_its_reason_and_an_input_is_read_before_it_changes(device):
    def function(a, b, images, filters):
        product = a @ b
        doubles = a.double() @ b.double()
        a.mul_(2)
        return (product + 1).relu(), doubles, functional.conv_transpose2d(images, filters)

    inputs = [torch.randn(shape, device=device) for shape in ((8, 8), (8, 8), (1, 2, 4, 4), (2, 2, 3, 3))]
    expected = function(*map(torch.clone, inputs))
    with warpsmith.torch.report() as report:
        torch.testing.assert_close(compiled(function)(*inputs), expected)
    assert "warpsmith replaced 1 of 3 products, convolutions" in str(report)
    assert "left to Inductor: only operands that are all f32, all f16 or all bf16 are taken" in str(report)
    assert "only 2D convolutions that are not transposed" in str(report)


@torch.library.custom_op(
    "backend_test::in_memory_order", mutates_args=(), tags=[torch.Tag.needs_fixed_stride_order]
)
def in_memory_order(x: torch.Tensor) -> torch.Tensor:
    return x.as_strided((x.numel(),), (1,)).clone()


in_memory_order.register_fake(lambda x: x.new_empty(x.numel()))


@pytest.mark.parametrize("reader", [in_memory_order, lambda y: torch.view_as_complex(y).real + 1])
def test_what_depends_on_strides_gets_those_of_eager_mode(device, reader):
    def function(x, w):
        return reader(functional.conv2d(x, w, padding=1).relu())

    inputs = torch.randn(2, 128, 3, 2, device=device), torch.randn(128, 128, 3, 3, device=device) / 32
    torch.testing.assert_close(compiled(function)(*inputs), function(*inputs))


def test_a_vector_keeps_its_order_whatever_shape_it_came_from(device):
    def function(x, w, scale):
        return functional.conv2d(x, w) * scale.reshape(1, 8, 1, 1)

    x = torch.randn(2, 8, 5, 5, device=device).contiguous(memory_format=torch.channels_last)
    inputs = x, torch.randn(8, 8, 3, 3, device=device), torch.randn(1, 2, 2, 2, device=device)
    with warpsmith.torch.report() as report:
        torch.testing.assert_close(compiled(function)(*inputs), function(*inputs))
    assert report[0].config and report[0].fused == ("mul",)


@pytest.mark.usefixtures("no_launch_cost")
def test_a_variance_is_right_beside_a_large_mean(device):
    def function(a, b, mean):
        return torch.var_mean((a @ b).float() + mean, 0, correction=0)

    a, b = (torch.randn(shape, device=device).half() / 2 for shape in ((64, 32), (32, 16)))
    inputs = a, b, torch.full((16,), 3000.0, device=device)
    torch.testing.assert_close(compiled(function)(*inputs), function(*inputs), rtol=0, atol=0.01)


@pytest.mark.usefixtures("no_launch_cost")
def test_a_misaligned_view_is_raced_as_it_lies(device, monkeypatch):
    from warpsmith.torch._backend import trial

    def times_ns(self, launches):
        offsets.append(self.inputs[0].data_ptr() % 16)
        return [[1e9] * 3, *times_as_measured(self, launches)[1:]]

    def product(x, w):
        return x[:, 1:65] @ w

    offsets, times_as_measured = [], trial.Trial.times_ns
    monkeypatch.setattr(trial.Trial, "times_ns", times_ns)
    monkeypatch.setattr(warpsmith._core, "recall_race", lambda key: None)
    x, w = (torch.randint(-2, 3, shape, device=device).bfloat16() for shape in ((256, 72), (64, 128)))
    with warpsmith.torch.report() as report:
        assert torch.equal(compiled(product, {"warpsmith.cpu": True})(x, w), product(x, w))
    assert offsets == [2] and report[0].config


def test_equal_results_do_not_share_memory(device):
    def function(a, b):
        y = a @ b
        return y.relu(), y.relu(), y.sum(0), y.sum(0, keepdim=True)

    inputs = [torch.randn(16, 16, device=device) for _ in range(2)]
    ours = compiled(function)(*inputs)
    torch.testing.assert_close(ours, function(*inputs))
    assert len({each.untyped_storage().data_ptr() for each in ours}) == 4


def test_overlapping_rows_pass_the_check_and_a_negative_zero_is_left_to_inductor(device):
    def function(signal, filters):
        y = (signal.unfold(0, 8, 1) @ filters).abs()
        return y, 1 / (y * -0.0)

    inputs = torch.randn(40, device=device), torch.randn(8, 16, device=device)
    with warpsmith.torch.report() as report:
        torch.testing.assert_close(compiled(function)(*inputs)[0], function(*inputs)[0])
    assert report[0].config and "mul" not in report[0].fused


@pytest.mark.parametrize(
    ("settings", "is_rewritten"),
    [
        ((3, 2, 1), True),
        (((2, 3), (2, 3)), True),
        ((3, 2, 0, 1, True), True),
        ((2, 3), True),
        ((3, 5), False),
    ],
)
def test_a_max_poolings_gradient_keeps_its_values_and_its_layout(device, settings, is_rewritten):
    x = torch.randint(4, (2, 8, 12, 18), device=device).float().contiguous(memory_format=torch.channels_last)
    pool = nn.MaxPool2d(*settings[:4], ceil_mode=len(settings) > 4)
    given = torch.randint_like(pool(x), 1, 9)
    given[0, 0, 1, 1] = torch.inf
    with warpsmith.torch.report() as report:
        ours, right = (
            torch.autograd.grad(each(x.requires_grad_()), x, given)[0] for each in (compiled(pool), pool)
        )
    assert torch.equal(ours, right) and ours.stride() == right.stride()
    assert report.simplified.total() == is_rewritten


def test_the_graph_does_not_check_our_outputs_in_every_run(device):
    from torch._inductor.utils import run_and_get_code

    def layers(x, weight):
        return (x @ weight).relu() @ weight

    with warpsmith.torch.report():
        _, (source,) = run_and_get_code(compiled(layers), *torch.ones(2, 16, 16, device=device))
    assert source.count("= extern_kernels.warpsmith_static(") == 2
    assert not re.search(r"assert_(size_stride|alignment)\(buf|not aligned", source)


def test_a_wrapper_in_cpp_is_plain_inductor():
    from warpsmith.torch._backend import hooks, options

    with pytest.warns(UserWarning, match="is plain Inductor with cpp_wrapper"):
        assert hooks.settings(options.Options(), {"cpp_wrapper": True}) == {}


def gated(a, b):
    return functional.silu(a @ b) * (a @ b.t())


def test_a_wrong_translation_fails_its_check(device, monkeypatch):
    from warpsmith.torch._backend import race, steps

    monkeypatch.setattr(race._core, "recall_race", lambda _: None)
    for replaced in torch.ops.aten.sigmoid, torch.ops.aten.exp:
        monkeypatch.setitem(steps.RULES, replaced, steps.RULES[torch.ops.aten.tanh])
    inputs = [torch.randn(16, 16, device=device) for _ in range(2)]
    with (
        warpsmith.torch.report() as report,
        pytest.warns(UserWarning, match="failed its check: .* elements of .* are wrong"),
    ):
        torch.testing.assert_close(compiled(gated)(*inputs), gated(*inputs))
    assert not any({"sigmoid", "exp"} & set(each.fused) for each in report if each.config)


def test_only_a_win_is_kept_and_the_verdict_is_remembered(device, monkeypatch):
    from warpsmith.torch._backend import race, trial

    remembered, races = {}, []
    monkeypatch.setattr(race._core, "recall_race", remembered.get)
    monkeypatch.setattr(race._core, "remember_race", remembered.__setitem__)
    measure = trial.Trial.times_ns

    def rigged(self, launches):
        """Ours is 10% faster with an epilogue, and 1% without."""
        races.append(measure(self, launches))
        return [[1e5] * 7] + [[9e4 if self._region.operators() else 9.9e4] * 7] * len(launches)

    monkeypatch.setattr(trial.Trial, "times_ns", rigged)
    monkeypatch.setattr(race, "KERNELS_TRIED", 1)
    inputs = [torch.randn(16, 16, device=device) for _ in range(2)]
    for _ in range(2):
        torch.compiler.reset()
        with warpsmith.torch.report() as report:
            torch.testing.assert_close(compiled(gated, {"warpsmith.cpu": True})(*inputs), gated(*inputs))
        assert [(bool(each.config), each.saving_ns) for each in report] == [(True, 1e4), (False, 0)]
        assert report[1].reason == "ours takes 99.0 µs, and Inductor's way at least 100.0 µs"
    assert len(races) == 2 and all(len(samples) == 2 and min(samples[1]) > 0 for samples in races)


def test_the_gradient_of_odd_logits_is_written_with_aligned_rows(device):
    layer = nn.Linear(16, 301, bias=False)
    report = expect_like_eager(
        nn.Sequential(layer, nn.LogSoftmax(-1)).to(device), torch.randn(24, 16, device=device)
    )
    assert ["-lda 320" in each.problem for each in report] == [False, True, True]


def test_a_copy_that_is_padded_for_one_product_serves_another(device):
    def function(a, b, c):
        return a.t() @ c, functional.pad(a, (0, 3)) @ b

    inputs = [torch.randn(shape, device=device) for shape in ((24, 301), (304, 16), (24, 16))]
    with warpsmith.torch.report() as report:
        torch.testing.assert_close(compiled(function)(*inputs), function(*inputs), rtol=1e-4, atol=1e-4)
    assert report[0].problem.endswith("-m 301 -n 16 -k 24 -lda 304")


def test_the_programs_own_pass_still_runs_and_the_cpu_is_left_alone_by_default():
    graphs = []
    inputs = [torch.randn(16, 16) for _ in range(2)]
    with warpsmith.torch.report() as report:
        compiled(gated, {"post_grad_custom_post_pass": graphs.append})(*inputs)
    assert len(graphs) == 1
    assert [each.reason for each in report] == ["its tensors are on the cpu"] * 2


def test_the_package_registers_the_name(monkeypatch, tmp_path):
    project = (pathlib.Path(__file__).parents[3] / "pyproject.toml").read_text("utf-8")
    metadata = tmp_path / "registered-1.dist-info"
    metadata.mkdir()
    (metadata / "METADATA").write_text("Name: registered\nVersion: 1\n")
    entries = re.search(r"\[project\.entry-points\.(torch_dynamo_backends)\]\n(.*)", project)
    (metadata / "entry_points.txt").write_text(f"[{entries[1]}]\n" + entries[2].replace('"', ""))
    monkeypatch.syspath_prepend(tmp_path)
    torch._dynamo.backends.registry._discover_entrypoint_backends.__wrapped__()
    with warpsmith.torch.report() as report:
        torch.compile(torch.mm, backend="warpsmith", options=ALWAYS)(torch.ones(4, 4), torch.ones(4, 4))
    assert report[0].config


def test_a_misspelt_option_is_refused():
    with pytest.raises(
        warpsmith.InputError, match="no option warpsmith.races; ours are warpsmith.race, warpsmith.cpu"
    ):
        warpsmith.torch.backend(None, [], options={"warpsmith.races": False})


def test_ddp_averages_the_gradients(device, tmp_path):
    distributed = torch.distributed
    if not distributed.is_available():
        pytest.skip("this PyTorch has no torch.distributed")
    distributed.init_process_group("gloo", f"file://{tmp_path}/store", rank=0, world_size=1)
    try:
        model, x = Block().to(device), torch.randn(3, 20, 32, device=device)
        expected = results(copy.deepcopy(model), x)
        wrapped = nn.parallel.DistributedDataParallel(model, bucket_cap_mb=1)
        with warpsmith.torch.report() as report:
            ours = results(torch.compile(wrapped, backend=warpsmith.torch.backend, options=ALWAYS), x)
    finally:
        distributed.destroy_process_group()
    assert error(ours, expected) < 1e-5
    assert sum(bool(each.config) for each in report) == 6


@pytest.mark.gpu
def test_cuda_graphs_replay_our_kernels():
    model = Block().cuda()
    ours = compiled(copy.deepcopy(model), ALWAYS | {"triton.cudagraphs": True})
    for _ in range(4):
        x = torch.randn(3, 20, 32, device="cuda")
        assert error(results(ours, x), results(model, x)) < 1e-5
    assert torch._dynamo.utils.counters["inductor"]["cudagraph_skips"] == 0
