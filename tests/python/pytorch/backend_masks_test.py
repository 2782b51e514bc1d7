"""The back end removes only those attention masks that no run can change."""

import pytest

torch = pytest.importorskip("torch")

from torch.nn import functional

import warpsmith.torch
from warpsmith.torch._backend.masks import remove_masks
from warpsmith.torch._backend.options import Options

LENGTH = 8


def causal(x, keys=LENGTH):
    return torch.arange(keys, device=x.device) <= torch.arange(LENGTH, device=x.device)[:, None]


def additive(x, hidden=-torch.inf):
    return torch.where(causal(x), 0.0, hidden).expand(2, 1, -1, -1)


def changed_through_a_view(x):
    mask = causal(x)
    mask[1:, 0].logical_and_(x[0, 0, 1:, 0] > 0)
    return mask


def changed_through_data(x):
    mask = causal(x)
    mask.data[1:, 0] = x[0, 0, 1:, 0] > 0
    return mask


def changed_in_a_list(x):
    mask = torch.zeros(LENGTH, LENGTH)
    torch._foreach_add_([mask], [x[0, 0, :, :LENGTH]])
    return mask


library = torch.library.Library("masks_test", "FRAGMENT")
library.define("show_all(Tensor(a!) mask) -> ()")
library.impl("show_all", lambda mask: None, "Meta")


@torch.library.impl(library, "show_all", "CPU")
def show_all(mask):
    mask.data.fill_(True)


def changed_by_an_operator(x):
    mask = causal(x)
    torch.ops.masks_test.show_all(mask[1:])
    return mask


REMOVED = [causal, additive, lambda x: torch.ones(1, 1, 1, LENGTH, dtype=torch.bool)]
KEPT = [
    lambda x: causal(x).T,
    lambda x: causal(x)[:1],
    lambda x: causal(x) & ~causal(x).tril(-3),
    lambda x: additive(x, -1.0),
    lambda x: causal(x) | (x[0, 0, 0, :LENGTH] > 1e9),
    lambda x: causal(x) | (torch.rand(LENGTH) > 2),
    lambda x: causal(x) | (torch.empty(LENGTH).isnan() & False),
    changed_through_a_view,
    changed_through_data,
    changed_in_a_list,
    changed_by_an_operator,
]


@pytest.mark.parametrize("mode", [torch.enable_grad, torch.inference_mode])
@pytest.mark.parametrize("mask_for", [*REMOVED, *KEPT])
def test_only_a_constant_mask_that_is_causal_or_hides_nothing_goes(mask_for, mode):
    def attend(x):
        return functional.scaled_dot_product_attention(x, x, x, mask_for(x), 0.0, scale=0.5)

    def only_masks(graph, _):
        counts.append(remove_masks(graph.graph, Options(cpu=True)))
        graph.recompile()
        return graph

    torch.compiler.reset()
    counts, x = [], torch.randn(2, 3, LENGTH, 16, generator=torch.Generator().manual_seed(1))
    with mode():
        torch.testing.assert_close(torch.compile(attend, backend=only_masks)(x), attend(x))
    assert sum(counts) == (mask_for in REMOVED)


def test_a_graph_that_dynamo_did_not_trace_is_left_alone():
    traced = torch.fx.symbolic_trace(lambda x, mask: functional.scaled_dot_product_attention(x, x, x, mask))
    assert remove_masks(traced.graph, Options(cpu=True)) == 0


def test_plain_inductor_keeps_the_masks(monkeypatch):
    def attend(x):
        return functional.scaled_dot_product_attention(x, x, x, causal(x))

    torch.compiler.reset()
    monkeypatch.setattr(torch._TorchCompileInductorWrapper, "__call__", lambda self, graph, inputs: graph)
    options = {"warpsmith.cpu": True, "cpp_wrapper": True}
    with pytest.warns(UserWarning, match="plain Inductor"), warpsmith.torch.report() as report:
        torch.compile(attend, backend=warpsmith.torch.backend, options=options)(torch.ones(1, 1, LENGTH, 16))
    assert not report.simplified


def test_the_back_end_reports_the_masks_and_keeps_the_gradients(device):
    def attend(x, keys):
        mask = causal(x, keys.shape[-2])
        for _ in range(2):
            x = functional.scaled_dot_product_attention(x, key=keys, value=keys, attn_mask=mask)
        return x.square().sum()

    torch.compiler.reset()
    model = torch.compile(attend, backend=warpsmith.torch.backend, options={"warpsmith.cpu": True})
    # The second length makes it dynamic, and the mask is then no constant.
    for length, removed in (12, 2), (5, 0):
        inputs = [torch.randn(2, 3, size, 16, device=device, requires_grad=True) for size in (LENGTH, length)]
        with warpsmith.torch.report() as report:
            ours = torch.autograd.grad(model(*inputs), inputs)
        torch.testing.assert_close(ours, torch.autograd.grad(attend(*inputs), inputs), rtol=1e-3, atol=1e-3)
        assert report.simplified.total() == removed
        assert ("2 x attention with a constant mask" in str(report)) == bool(removed)
