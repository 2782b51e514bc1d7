"""The back end takes ATen's fused attention, with the copies around it."""

import functools
import re

import pytest

torch = pytest.importorskip("torch")

import stand_ins
from attention_cases import ALWAYS, compiled, expect_close, passes_of, randoms, report_of, results
from fused_stand_ins import OPERATORS, aten
from torch._inductor.utils import run_and_get_code
from torch.nn.functional import scaled_dot_product_attention as attention
from torch.utils.checkpoint import CheckpointPolicy, checkpoint, create_selective_checkpoint_contexts

import warpsmith.torch
from warpsmith.torch._backend import masks, race
from warpsmith.torch._backend.attention import trial, work

pytestmark = pytest.mark.filterwarnings("error:the warpsmith back end")
SHAPE = 2, 4, 40, 16


@pytest.fixture(autouse=True)
def fresh_compiler(monkeypatch):
    remembered = {}
    monkeypatch.setattr(race._core, "recall_race", remembered.get)
    monkeypatch.setattr(race._core, "remember_race", remembered.__setitem__)
    torch.manual_seed(1)
    torch.compiler.reset()


def rig_races(monkeypatch, wins):
    """`wins` says whether we win the forward pass, and whether we win the backward one."""
    measure = trial.Trial.times_ns

    def rigged(self, launches):
        assert all(len(samples) > 1 for samples in measure(self, launches))
        return [[1e5] * 7] + [[5e4 if wins[self._work.is_backward] else 2e5] * 7] * len(launches)

    monkeypatch.setattr(trial.Trial, "times_ns", rigged)
    monkeypatch.setattr(trial, "is_portable", lambda config: False)
    monkeypatch.setattr(race, "KERNELS_TRIED", 1)
    return {"warpsmith.cpu": True}


def taken(report):
    return [each.config is not None for each in passes_of(report)]


def without_copies(function, inputs, **settings):
    """Returns the report. Inductor must have made no kernel of its own."""
    report, sources = run_and_get_code(report_of, function, inputs, **settings)
    assert sources and not re.findall(r"\w*_fused_\w*(?= = async_compile)", "".join(sources))
    assert taken(report) == [True, True]
    return passes_of(report)


@pytest.mark.parametrize("dynamic", [False, True])
@pytest.mark.parametrize("wins", [(True, True), (True, False), (False, True)])
@pytest.mark.parametrize("name", OPERATORS)
def test_either_side_may_win_either_pass(device, monkeypatch, name, wins, dynamic):
    def attend(q, k, v, bias):
        return OPERATORS[name](q, k, v, bias, name == "flash")

    model = compiled(attend, rig_races(monkeypatch, wins), dynamic=dynamic)
    with warpsmith.torch.report() as report:
        for length in (40, 72) if dynamic else (40,):
            inputs = randoms(device, *[(2, 4, length, 16)] * 3)
            bias = torch.randn(2, 1, length, length).to(inputs[0])
            bias[1, 0, 3] = -torch.inf
            expect_close(results(model, [*inputs, bias]), results(attend, [*inputs, bias]))
    assert taken(report) == list(wins)
    assert "-backward true" in passes_of(report)[1].problem and "x attention -t" in str(report)


def split(x):
    q, k, v = (each.view(*x.shape[:2], -1, 16).transpose(1, 2) for each in x.split(64, 2))
    return attention(q, k, v, is_causal=True).transpose(1, 2).flatten(2)


def unbound(x):
    q, k, v = x.view(*x.shape[:2], 3, 4, 16).permute(2, 0, 3, 1, 4).unbind()
    return attention(q, k, v).transpose(1, 2).flatten(2)


def indexed(x):
    packed = x.view(*x.shape[:2], 3, 4, 16).permute(2, 0, 3, 1, 4)
    return attention(packed[0], packed[1], packed[2]).transpose(1, 2).flatten(2)


def interleaved(x):
    v, q, k = x.view(*x.shape[:2], 4, 48).transpose(1, 2).chunk(3, -1)
    return attention(q.contiguous(), k.contiguous(), v.contiguous())


@pytest.mark.parametrize(("batch", "dynamic"), [(2, False), (1, False), (2, None)])
@pytest.mark.parametrize("attend", [split, unbound, indexed, interleaved])
def test_a_packed_projection_is_read_and_its_gradient_written_in_place(device, attend, batch, dynamic):
    (x,) = randoms(device, (batch, 40, 192))
    if dynamic is None:
        torch._dynamo.mark_dynamic(x, [0, 1])
    _, backward = without_copies(attend, [x], dynamic=dynamic)
    assert re.search(r"-strides_grad_k \d+,\d+,192", backward.problem)


def test_o_is_written_as_the_next_product_reads_it(device):
    def attend(q, k, v, weight):
        return attention(q, k, v).transpose(1, 2).flatten(2) @ weight

    # A shape of its own: eager cuDNN would reuse another test's plan, whose gradient of O has other strides.
    forward, _ = without_copies(attend, randoms(device, *[(2, 4, 56, 16)] * 3, (64, 32)))
    assert forward.fused == ("clone",) or device.type == "cuda"  # There, some of PyTorch's kernels do so too.


def test_only_k_and_v_may_be_packed(device):
    def attend(q, x):
        return attention(q, *x.view(2, 24, 2, 4, 16).permute(2, 0, 3, 1, 4).unbind())

    assert "cat" in without_copies(attend, randoms(device, SHAPE, (2, 24, 128)))[1].fused


REPEATS = {
    "expand": lambda x: x[:, :, None].expand(-1, -1, 4 // x.shape[1], -1, -1).flatten(1, 2),
    "interleave": lambda x: x.repeat_interleave(4 // x.shape[1], 1),
    "broadcast": lambda x: x.expand(-1, 4, -1, -1),
}


@pytest.mark.parametrize(
    ("name", "heads"), [("expand", 2), ("expand", 1), ("interleave", 2), ("broadcast", 1)]
)
def test_repeated_heads_are_read_unrepeated(device, name, heads):
    def attend(q, k, v):
        k, v = (REPEATS[name](each.unflatten(2, (heads, 16)).transpose(1, 2)) for each in (k, v))
        return attention(q, k, v, is_causal=True)

    passes = without_copies(attend, randoms(device, SHAPE, *[(2, 40, 16 * heads)] * 2))
    assert all(f"-num_heads_kv {heads} " in each.problem for each in passes)


@pytest.mark.parametrize("wins", [(True, True), (True, False), (False, True)])
def test_repeated_heads_under_autocast(device, monkeypatch, wins):
    def attend(q, k, v):
        with torch.autocast(device.type, torch.bfloat16):
            return attention(q, REPEATS["expand"](k), REPEATS["expand"](v.bfloat16()))

    inputs = randoms(device, SHAPE, *[(2, 2, 40, 16)] * 2, dtype=torch.float32)
    report = report_of(attend, inputs, options=rig_races(monkeypatch, wins))
    assert taken(report) == list(wins)
    assert all("-t bf16" in each.problem and "-num_heads_kv 2" in each.problem for each in passes_of(report))


def test_heads_stay_repeated_where_their_order_or_their_gradient_needs_it(device):
    def attend(q, k, v):
        tiled = attention(q, k.repeat(1, 2, 1, 1), v.repeat(1, 2, 1, 1))
        k, v = REPEATS["expand"](k), REPEATS["expand"](v)
        return tiled + attention(q, k, v) * k

    passes = passes_of(report_of(attend, randoms(device, SHAPE, *[(2, 2, 40, 16)] * 2)))
    assert [re.search(r"-num_heads_kv (\d)", each.problem)[1] for each in passes] == ["4", "4", "2", "4"]


@pytest.mark.parametrize("wins", [(True, True), (True, False), (False, True)])
@pytest.mark.parametrize("is_causal", [False, True])
def test_a_constant_window_is_not_read(device, monkeypatch, is_causal, wins):
    def attend(q, k, v):
        back = torch.arange(40, device=device)[:, None] - torch.arange(40, device=device)
        return attention(q, k, v, (back < 7) & (back > (-1 if is_causal else -7)))

    report = report_of(attend, randoms(device, *[SHAPE] * 3), options=rig_races(monkeypatch, wins))
    assert taken(report) == list(wins)
    for each in passes_of(report):
        assert "-window 7" in each.problem and "bias" not in each.problem
        assert ("-causal true" in each.problem) == is_causal


def test_a_checkpointed_block_runs_our_forward_pass_again(device):
    def attend(x):
        return checkpoint(lambda x: split(x.sin()).cos(), x, use_reentrant=False)

    report, sources = run_and_get_code(report_of, attend, randoms(device, (2, 40, 192)))
    assert taken(report) == [True, True]
    assert [each.count("= extern_kernels.warpsmith_attention") for each in sources] == [1, 2]


def test_an_output_that_is_a_view_of_o_is_not_given_to_the_backward_pass_to_overwrite(device, monkeypatch):
    def watched(forward_inputs, outputs, gradients, saved):
        donated = find_donated(forward_inputs, outputs, gradients, saved)
        shapes.extend(saved[index].shape for index in donated)
        return donated

    from torch._functorch._aot_autograd import graph_compile

    shapes, find_donated = [], graph_compile.collect_fw_donated_buffer_idxs
    monkeypatch.setattr(graph_compile, "collect_fw_donated_buffer_idxs", watched)
    assert taken(report_of(split, randoms(device, (2, 40, 192)))) == [True, True]
    assert shapes == [SHAPE[:3]]  # The log-sum-exp.


def test_inference_needs_no_log_sum_exp_and_a_misaligned_view_is_right():
    def attend(x):
        return split(x.flatten()[1:-191].view(2, 40, 192))

    with torch.no_grad():
        (only,) = passes_of(report_of(attend, randoms(torch.device("cpu"), (81, 192))))
    assert only.config and "-return_lse false" in only.problem


def test_an_unused_gradient_and_one_tensor_for_all_three(device):
    q, k = randoms(device, SHAPE, SHAPE)
    report = report_of(lambda q, k: attention(q, k, k) + attention(q, q, q), [q, k.detach()])
    assert taken(report) == [True] * 4


def test_a_mask_that_needs_a_gradient_keeps_pytorchs_backward_pass(device):
    inputs = randoms(device, *[(2, 4, 32, 16)] * 3, (2, 4, 32, 32))
    report = report_of(lambda *tensors: OPERATORS["efficient"](*tensors, False), inputs)
    assert taken(report) == [True, False] and report[1].reason == "its mask needs a gradient"


@pytest.mark.parametrize(
    ("attend", "reason"),
    [
        (lambda q, k: OPERATORS["flash"](q, k, k, None, True), "aligned with the last key"),
        (lambda q, k: aten._scaled_dot_product_flash_attention(q, k, k)[1], "reads its log-sum-exp"),
        (lambda q, k: aten._scaled_dot_product_flash_attention(q, k, k, 1e-12)[0], "dropout"),
        (lambda q, k: aten._scaled_dot_product_flash_attention(q, k, k, scale=-0.5)[0], "not above 0"),
    ],
)
def test_what_is_left_has_its_reason(attend, reason):
    with torch.no_grad():
        (only,) = report_of(attend, randoms(torch.device("cpu"), SHAPE, (2, 4, 56, 16)))
    assert only.config is None and reason in only.reason


def test_the_portable_kernel_is_not_raced_on_a_gpu():
    assert trial.Trial.worth_racing(["fast_64", "tiled_64x16"], torch.device("cuda")) == ["fast_64"]
    with pytest.raises(warpsmith.UnsupportedError, match="only our portable kernel"):
        trial.Trial.worth_racing(["tiled_64x16"], torch.device("cuda"))


def test_selective_checkpointing_still_saves_attention(device):
    def saves_attention(context, operator, *arguments, **keywords):
        is_attention = "attention" in operator.name()
        return CheckpointPolicy.MUST_SAVE if is_attention else CheckpointPolicy.PREFER_RECOMPUTE

    def attend(x):
        return checkpoint(lambda x: split(x.sin()).cos(), x, use_reentrant=False, context_fn=contexts)

    contexts = functools.partial(create_selective_checkpoint_contexts, saves_attention)
    _, sources = run_and_get_code(report_of, attend, randoms(device, (2, 40, 192)))
    assert [each.count("= extern_kernels.warpsmith_attention") for each in sources] == [1, 1]


def test_a_cache_that_the_graph_changes_is_read_as_it_was(device):
    def attend(q, cache):
        output = attention(q, REPEATS["expand"](cache), REPEATS["expand"](cache))
        cache.zero_()
        return output

    q, cache = randoms(device, SHAPE, (2, 2, 40, 16))
    expect_close(*(results(each, [q, cache.detach().clone()]) for each in (compiled(attend), attend)))


def test_a_wrong_translation_fails_its_check(device, monkeypatch):
    monkeypatch.setattr(work, "Band", lambda: masks.Band(window=39))
    with pytest.warns(UserWarning, match="failed its check: .* elements of (O|grad_.) are wrong"):
        report = report_of(split, randoms(device, (2, 48, 192), dtype=torch.float32))
    assert taken(report) == [False, False]


def test_our_own_function_is_raced_like_pytorchs(device, monkeypatch):
    def attend(q, k, v):
        return warpsmith.torch.scaled_dot_product_attention(q, k, v, is_causal=True, enable_gqa=True)

    if device.type == "cpu":
        stand_ins.install(monkeypatch, lambda _: stand_ins.Literal([]))
    assert taken(report_of(attend, randoms(device, SHAPE, *[(2, 2, 40, 16)] * 2))) == [True, True]


@pytest.mark.gpu
def test_cuda_graphs_replay_attention():
    model = compiled(split, ALWAYS | {"triton.cudagraphs": True})
    for _ in range(4):
        inputs = randoms(torch.device("cuda"), (2, 40, 192))
        expect_close(results(model, inputs), results(split, inputs))
    assert torch._dynamo.utils.counters["inductor"]["cudagraph_skips"] == 0
