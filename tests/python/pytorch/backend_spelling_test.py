"""The back end fuses attention that a model spells as products and a softmax, and nothing that only looks like it."""

import math

import pytest

torch = pytest.importorskip("torch")

from attention_cases import expect_close, passes_of, randoms, report_of, results
from torch.autograd import forward_ad
from torch.nn import functional

from warpsmith.torch._backend.attention.spelling import fuse_spelt_attention
from warpsmith.torch._backend.options import Options

LENGTH = 24
SHAPE = 2, 3, LENGTH, 16


@pytest.fixture(autouse=True)
def fresh_compiler():
    torch.manual_seed(1)
    torch.compiler.reset()


def causal(x):
    return torch.ones(LENGTH, LENGTH, dtype=torch.bool, device=x.device).tril()


def padding(x):
    return (x[:, :1, None, :, 0] > 0) | (torch.arange(LENGTH, device=x.device) == 0)


def scaled_first(q, k, v):
    return ((q * 0.25) @ k.transpose(-2, -1)).softmax(dim=-1) @ v


def with_a_filled_mask(q, k, v):
    scores = (q @ k.transpose(-2, -1)) * (1.0 / math.sqrt(k.size(-1)))
    weights = functional.softmax(scores.masked_fill(causal(q) == 0, float("-inf")), dim=-1)
    return (functional.dropout(weights, 0.1, training=False) @ v).view(2, -1)


def with_an_added_mask(q, k, v):
    mask = torch.where(causal(q), 0.0, torch.finfo(torch.float32).min)
    scores = torch.matmul(q, k.transpose(2, 3)) * 0.25 + mask
    weights = functional.softmax(scores, dim=-1, dtype=torch.float32).to(q.dtype)
    return torch.matmul(functional.dropout(weights, p=0.0), v).transpose(1, 2).contiguous()


def with_tensors_for_numbers(q, k, v):
    scores = torch.matmul(q, k.mT) / torch.full([], 4.0)
    return torch.where(causal(q), scores, torch.full([], -1e9)).softmax(-1).type(v.dtype).matmul(v)


def in_place_with_two_masks(q, k, v):
    scores = q @ k.mT
    scores += v.detach()[0, 0, :, :1] * k.detach()[0, 0, :, 0]
    return scores.masked_fill_(~padding(q), -math.inf).float().softmax(3) @ v


def by_einsum(q, k, v):
    q, k, v = (each.transpose(1, 2) for each in (q, k, v))
    weights = (0.25 * torch.einsum("b j h d, b i h d -> b h i j", k, q)).softmax(-1)
    return torch.einsum("bhij,bjhe->bihe", weights, v)


def in_three_dimensions(q, k, v):
    q, k, v = (each.flatten(0, 1) for each in (q, k, v))
    return torch.bmm(torch.softmax(torch.bmm(q, k.mT).where(padding(q[:, None])[:, 0], -math.inf), 2), v)


def changes_its_result(q, k, v):
    return scaled_first(q, k, v).add_(q)


def changes_its_keys(q, k, v):
    k = k.detach().clone()
    weights = (q.detach() @ k.mT).softmax(-1)
    k.zero_()
    return weights @ v + q.sum()


def stops_its_gradient(q, k, v):
    with torch.no_grad():
        weights = (q @ k.mT).softmax(-1)
    return weights @ v + q + k


def reads_its_weights(q, k, v):
    weights = (q @ k.mT).softmax(-1)
    return weights @ v + weights[..., :1]


FUSED = [
    scaled_first,
    with_a_filled_mask,
    with_an_added_mask,
    with_tensors_for_numbers,
    in_place_with_two_masks,
    by_einsum,
    in_three_dimensions,
    changes_its_result,
]
KEPT = [
    lambda q, k, v: changes_its_keys(q, k, v) + k,
    stops_its_gradient,
    reads_its_weights,
    lambda q, k, v: (q @ k.mT).softmax(-2) @ v,
    lambda q, k, v: (q @ k.mT).softmax(-1).mT @ v,
    lambda q, k, v: torch.einsum("bhji,bhjd->bhid", (q @ k.mT).softmax(-1), v),
    lambda q, k, v: (q @ k.mT * -1).softmax(-1) @ v,
    lambda q, k, v: (q @ k.mT).tanh().softmax(-1) @ v,
    lambda q, k, v: (q @ k.mT + v[..., :1].mT).softmax(-1) @ v,
    lambda q, k, v: ((q @ k.mT + causal(q).float()) * 0.5).softmax(-1) @ v,
    lambda q, k, v: (
        (q @ k.mT).masked_fill(q[..., :1] * k[..., :1].mT * 0 + q[..., :1] > 0, -1e9).softmax(-1) @ v
    ),
    lambda q, k, v: (q @ k[:1].mT).softmax(-1) @ v,
    lambda q, k, v: functional.dropout((q @ k.mT).softmax(-1), 1.0) @ v,
]


def count_fused(attend):
    """The results must be eager mode's, with its strides."""

    def only_spelling(graph, _):
        counts.append(fuse_spelt_attention(graph.graph, Options(cpu=True)))
        graph.recompile()
        return graph

    counts, inputs = [], randoms(torch.device("cpu"), *[SHAPE] * 3)
    found, right = results(torch.compile(attend, backend=only_spelling), inputs), results(attend, inputs)
    expect_close(found, right)
    assert found[0].stride() == right[0].stride()
    return sum(counts)


@pytest.mark.parametrize("attend", [*FUSED, *KEPT])
def test_only_attention_is_fused(attend):
    assert count_fused(attend) == (attend in FUSED)


def test_it_stays_where_pytorch_has_no_fused_kernel_for_it():
    def derivative(q, k, v):
        with forward_ad.dual_level():
            return forward_ad.unpack_dual(scaled_first(forward_ad.make_dual(q, k), k, v)).tangent

    assert count_fused(torch.vmap(scaled_first)) == 0
    with torch.no_grad():
        assert count_fused(derivative) == 0
    with torch.nn.attention.sdpa_kernel(torch.nn.attention.SDPBackend.CUDNN_ATTENTION):
        assert count_fused(scaled_first) == 0


@pytest.mark.parametrize("attend", [with_a_filled_mask, with_an_added_mask])
def test_both_passes_run_on_our_kernels_with_no_mask(device, attend):
    report = report_of(attend, randoms(device, *[SHAPE] * 3))
    assert report.simplified == {"attention spelt as products and a softmax": 1}
    assert report == passes_of(report) and len(report) == 2
    assert all(
        each.config and "-causal true" in each.problem and "bias" not in each.problem for each in report
    )


def test_heads_that_were_repeated_for_the_products_are_read_unrepeated(device):
    def attend(q, k, v):
        return scaled_first(q, k.repeat_interleave(3, 1), v.repeat_interleave(3, 1))

    report = report_of(attend, randoms(device, (2, 6, LENGTH, 16), *[(2, 2, LENGTH, 16)] * 2))
    assert [each.config is not None and "-num_heads_kv 2" in each.problem for each in report] == [True, True]


def test_dynamic_sizes_under_autocast(device):
    inputs = randoms(device, *[SHAPE] * 3, dtype=torch.float32)
    for each in inputs:
        torch._dynamo.mark_dynamic(each, [0, 2])
    with torch.autocast(device.type, torch.bfloat16):
        report = report_of(by_einsum, inputs)
    assert [each.config is not None and "-t bf16" in each.problem for each in report] == [True, True]
