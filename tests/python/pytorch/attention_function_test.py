"""`warpsmith.torch.scaled_dot_product_attention`. On the CPU our portable kernels stand in for the fast ones."""

import functools

import pytest

torch = pytest.importorskip("torch")

import stand_ins
from attention_cases import expect_close, randoms, results
from torch.nn.functional import scaled_dot_product_attention as stock
from torch.utils.flop_counter import FlopCounterMode

import warpsmith.torch
from warpsmith.torch import scaled_dot_product_attention as ours
from warpsmith.torch._attention import choice, eager, launch

CPU = torch.device("cpu")
SHAPE = 2, 4, 40, 16
GROUPED_HEADS = pytest.mark.skipif(torch.__version__ < "2.5", reason="PyTorch's function has no enable_gqa")


@pytest.fixture(autouse=True)
def gpu(monkeypatch, request):
    """Nothing has been tuned."""
    torch.manual_seed(1)
    torch.compiler.reset()
    monkeypatch.setattr(choice, "is_portable", lambda config: False)
    if request.node.get_closest_marker("gpu"):
        return None
    stand_in = stand_ins.Literal([])
    stand_ins.install(monkeypatch, lambda _: stand_in)
    return stand_in


def providers_of(inputs, *arguments, function=ours, **keywords):
    """The results and the gradients must be PyTorch's."""
    with warpsmith.torch.record() as choices:
        found = results(lambda *tensors: function(*tensors, *arguments, **keywords), inputs)
    # Some of PyTorch's kernels fault on a view that is not aligned.
    copies = [each.clone(memory_format=torch.contiguous_format) for each in inputs]
    expect_close(found, results(lambda *tensors: stock(*tensors, *arguments, **keywords), copies))
    return [each.provider for each in choices]


OURS, THEIRS = ["warpsmith"] * 2, ["pytorch"] * 2


@pytest.mark.parametrize(
    ("shapes", "keywords"),
    [
        ([SHAPE] * 3, {}),
        ([SHAPE, (2, 4, 56, 16), (2, 4, 56, 8)], {"is_causal": True, "scale": 0.5}),
        pytest.param(
            [SHAPE, (2, 2, 24, 16), (2, 2, 24, 16)],
            {"enable_gqa": True, "is_causal": True},
            marks=GROUPED_HEADS,
        ),
        ([SHAPE, (2, 1, 24, 16), (2, 1, 24, 16)], {}),
        ([(40, 16)] * 3, {}),
        ([(3, 1, 16), (3, 40, 16), (3, 40, 16)], {}),
        ([(2, 3, 2, 40, 16)] * 3, {}),
    ],
)
def test_the_output_and_the_gradients_are_pytorchs(device, shapes, keywords):
    assert providers_of(randoms(device, *shapes), **keywords) == OURS


@pytest.mark.parametrize("is_bool", [False, True])
@pytest.mark.parametrize("shape", [(37, 37), (4, 37, 37), (2, 1, 1, 37), (2, 4, 37, 37), (1, 4, 37, 1)])
def test_a_mask_is_broadcast_and_a_dense_one_needs_tuning(gpu, shape, is_bool):
    if shape[-1] == 1 and torch.__version__ < "2.5":
        pytest.skip("PyTorch's own CPU kernel misreads a mask that is broadcast along the keys")
    inputs, mask = randoms(CPU, *[(2, 4, 37, 16)] * 3), torch.randn(shape)
    mask = mask > 0 if is_bool else mask.masked_fill(mask < 0, -torch.inf)
    if shape[-2] > 1:
        with warpsmith.torch.record() as choices:
            assert providers_of(inputs, mask) == THEIRS
        assert "dense mask" in choices[0].reason
        gpu.lines = [each.problem for each in choices]
        warpsmith.torch.configure()
    assert providers_of(inputs, mask) == OURS


def test_a_padding_mask_with_more_leading_dimensions(device):
    mask = (torch.arange(40, device=device) < torch.tensor([[9], [40]], device=device)).view(2, 1, 1, 1, 40)
    assert providers_of(randoms(device, *[(2, 3, 2, 40, 16)] * 3), mask) == OURS


def test_views_are_read_in_place_and_the_output_has_pytorchs_layout(device, monkeypatch):
    monkeypatch.setattr(launch, "_copy", None)
    inputs = randoms(device, (2, 40, 3, 4, 16))[0].permute(2, 0, 3, 1, 4).unbind()
    assert providers_of(inputs) == OURS
    assert ours(*inputs).stride() == stock(*inputs).stride()
    if torch.__version__ >= "2.5":  # Before that, its kernels always put the heads inside the positions.
        inputs = randoms(device, *[SHAPE] * 3, dtype=torch.float32)
        assert ours(*inputs).stride() == stock(*inputs).stride()


@pytest.mark.parametrize(
    "view",
    [
        lambda x: x[..., :32:2],
        lambda x: x[..., 1:17],
        lambda x: x[:1, :1, :, :16].expand(SHAPE),
        lambda x: x.as_strided(SHAPE, (1600, 400, 8, 1)),
        lambda x: x.as_strided(SHAPE, (4000, 1000, 17, 1)),
    ],
)
def test_any_other_view_is_right(device, view):
    assert providers_of([view(each) for each in randoms(device, *[(2, 4, 40, 40)] * 3)]) == OURS


def test_a_misaligned_address_is_copied(monkeypatch):
    copied, copy = [], launch._copy
    monkeypatch.setattr(
        launch, "_copy", lambda *given: copied.append(given[0].storage_offset()) or copy(*given)
    )
    (x,) = randoms(CPU, (2, 4, 40, 32))
    inputs = x[..., :16], x[..., 1:17], x[..., 16:]
    with torch.no_grad():
        ours(*inputs)
        (plan,) = eager.plans.values()
        plan.verdict.launches[0]._alignment_bytes = 16  # The portable kernel takes any address.
        assert providers_of(inputs) == ["warpsmith"] and copied == [1]


def test_checkpointing_and_a_hook_that_moves_saved_tensors(device):
    inputs = randoms(device, (2, 40, 3, 4, 16))[0].permute(2, 0, 3, 1, 4).unbind()
    function = functools.partial(torch.utils.checkpoint.checkpoint, ours, use_reentrant=False)
    assert providers_of(inputs, function=function) == ["warpsmith"] * 3
    with torch.autograd.graph.saved_tensors_hooks(lambda each: each.contiguous(), lambda each: each):
        assert providers_of(inputs) == OURS


def test_a_gradient_of_any_layout_and_a_gradient_of_a_gradient(device):
    def second(attend):
        (first,) = torch.autograd.grad(attend(x, x, x).square().sum(), x, create_graph=True)
        return torch.autograd.grad(first.square().sum(), x)

    (x,) = randoms(device, SHAPE, dtype=torch.float32)
    expect_close(*(torch.autograd.grad(each(x, x, x).sum(), x) for each in (ours, stock)))
    with torch.nn.attention.sdpa_kernel(torch.nn.attention.SDPBackend.MATH):
        right = second(stock)
    expect_close(second(ours), right)


def test_autocast(device):
    inputs = randoms(device, *[SHAPE] * 3, dtype=torch.float32)
    with torch.autocast(device.type, torch.bfloat16), warpsmith.torch.record() as choices:
        assert providers_of(inputs, torch.randn(2, 1, 1, 40, device=device)) == OURS
    assert all("-t bf16" in each.problem for each in choices)


def test_what_we_do_not_cover_goes_to_pytorch():
    inputs, mask = randoms(CPU, *[SHAPE] * 3), torch.randn(1, 40, requires_grad=True)
    assert providers_of([*inputs, mask]) == []
    assert providers_of(inputs, None, 1.0) == []
    assert providers_of(inputs, scale=-1.0) == []
    assert providers_of([each.double() for each in inputs]) == []
    assert providers_of([inputs[0], inputs[1][:1], inputs[2][:1]]) == []
    assert providers_of(randoms(CPU, *[(1, 1, 4, 520)] * 3)) == THEIRS
    with torch.no_grad():
        assert providers_of([inputs[0][:, :, :0], *inputs[1:]]) == []
        assert providers_of([inputs[0], inputs[1][:, :, :0], inputs[2][:, :, :0]]) == []
        assert providers_of(inputs, function=torch.vmap(ours)) == []


@pytest.mark.parametrize(
    "call",
    [
        lambda attend, x: attend(x, x[..., :8], x),
        lambda attend, x: attend(x, x[:, :2], x[:, :2]),
        lambda attend, x: attend(x, x[:, :3], x[:, :3], enable_gqa=True),
        lambda attend, x: attend(x, x.half(), x),
        lambda attend, x: attend(x, x, x, torch.ones(40, 7)),
        lambda attend, x: attend(x, x, x, torch.ones(40, 40, dtype=torch.int32)),
        lambda attend, x: attend(x, x, None),
    ],
)
def test_bad_input_gets_pytorchs_error(call):
    errors = [
        pytest.raises((RuntimeError, TypeError), call, each, torch.ones(SHAPE)) for each in (ours, stock)
    ]
    assert str(errors[0].value) == str(errors[1].value)


def test_the_portable_kernel_a_lost_tuning_and_a_capture_leave_it_to_pytorch(gpu, monkeypatch):
    inputs = randoms(CPU, *[SHAPE] * 3)
    gpu.capturing = True
    with warpsmith.torch.record() as choices:
        assert providers_of(inputs) == THEIRS
    gpu.capturing = False
    assert providers_of(inputs) == OURS

    gpu.lines, gpu.findings["beats_heuristic"] = [choices[1].problem], False
    warpsmith.torch.configure()
    assert providers_of(inputs) == THEIRS
    with torch.no_grad():
        assert providers_of(inputs) == ["warpsmith"]
        monkeypatch.setattr(choice, "is_portable", launch.is_portable)
        warpsmith.torch.configure()
        assert providers_of(inputs) == ["pytorch"]


def test_flops_are_counted():
    with FlopCounterMode(display=False) as counter:
        results(ours, randoms(CPU, *[SHAPE] * 3))
    assert counter.get_total_flops() == 2 * (2 * 4 * 40 * 40) * 16 * 7


@pytest.mark.parametrize("dynamic", [False, True])
@GROUPED_HEADS
def test_it_compiles_as_one_graph(device, dynamic):
    function = torch.compile(ours, fullgraph=True, dynamic=dynamic)
    for length in 40, 56:
        inputs = randoms(device, (2, 4, length, 16), *[(2, 2, length, 16)] * 2)
        mask = torch.arange(length, device=device)[None] < 30
        assert providers_of(inputs, mask, function=function, enable_gqa=True) == OURS
    if device == CPU:  # PyTorch's CUDA kernels give NaNs for a negative scale.
        assert providers_of(inputs, function=function, scale=-1.0, enable_gqa=True) == []


def test_a_dynamic_head_size_may_leave_our_range():
    function = torch.compile(ours, fullgraph=True, dynamic=True, backend="aot_eager")
    assert providers_of(randoms(CPU, *[SHAPE] * 3), function=function) == OURS
    assert providers_of(randoms(CPU, *[(2, 4, 40, 520)] * 3), function=function) == []


@pytest.mark.gpu
def test_a_cuda_graph_replays_both_passes():
    inputs, stream = randoms(torch.device("cuda"), *[SHAPE] * 3), torch.cuda.Stream()
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        results(ours, inputs)
    graph = torch.cuda.CUDAGraph()
    with warpsmith.torch.record() as choices, torch.cuda.graph(graph, stream=stream):
        found = results(ours, inputs)
    inputs[0].detach().normal_()
    graph.replay()
    expect_close(found, results(stock, [each.detach().requires_grad_() for each in inputs]))
    assert [each.provider for each in choices] == OURS
