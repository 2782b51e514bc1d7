"""Kernels on the CPU for ATen's three attention operators of CUDA, each with its own form of the log-sum-exp."""

import torch
from torch.nn import functional

aten = torch.ops.aten
library = torch.library.Library("aten", "IMPL")


def scores_of(q, k, bias, is_causal, scale):
    scores = q.double() @ repeated(k, q).mT * (scale or q.shape[-1] ** -0.5)
    if bias is not None:
        scores += bias
    if is_causal:
        scores.masked_fill_(~torch.ones(scores.shape[-2:], dtype=torch.bool).tril(), -torch.inf)
    return scores


def repeated(tensor, q):
    return tensor.double().repeat_interleave(q.shape[1] // tensor.shape[1], 1)


def heads_inside(tensor):
    return tensor.transpose(1, 2).contiguous().transpose(1, 2)


def forward(q, k, v, bias, is_causal, scale):
    scores = scores_of(q, k, bias, is_causal, scale)
    lse = scores.logsumexp(-1).nan_to_num(neginf=0)
    return torch.empty_like(q).copy_((scores - lse[..., None]).exp() @ repeated(v, q)), lse.float()


def backward(grad, q, k, v, out, lse, bias, is_causal, scale):
    """It relies on the O and the log-sum-exp that it is given, as the real kernels do."""
    weights = (scores_of(q, k, bias, is_causal, scale) - lse[..., None]).exp()
    of_scores = weights * (grad.double() @ repeated(v, q).mT - (grad * out).sum(-1, keepdim=True))
    scaled = of_scores * (scale or q.shape[-1] ** -0.5)
    found = scaled @ repeated(k, q), scaled.mT @ q.double(), weights.mT @ grad.double()
    return [
        *(
            torch.empty_like(like).copy_(each.unflatten(1, (like.shape[1], -1)).sum(2))
            for like, each in zip((q, k, v), found, strict=True)
        ),
        of_scores.to(q.dtype),
    ]


def seed(*shape, dtype=torch.long):
    return torch.zeros(shape, dtype=dtype)


@torch.library.impl(library, "_scaled_dot_product_cudnn_attention", "CPU")
def cudnn(q, k, v, bias, computes_lse, dropout_p=0, is_causal=False, debug=False, *, scale=None):
    out, lse = forward(q, k, v, bias, is_causal, scale)
    return out, lse[..., None], None, None, q.shape[2], k.shape[2], seed(), seed(), None


@torch.library.impl(library, "_scaled_dot_product_cudnn_attention_backward", "CPU")
def cudnn_backward(grad, q, k, v, out, lse, _seed, _offset, bias, *rest, scale=None):
    *_, queries, keys, _, is_causal = rest
    assert lse.shape == (*q.shape[:3], 1) and (queries, keys) == (q.shape[2], k.shape[2])
    return tuple(backward(grad, q, k, v, out, lse[..., 0], bias, is_causal, scale)[:3])


@torch.library.impl(library, "_scaled_dot_product_flash_attention", "CPU")
def flash(q, k, v, dropout_p=0, is_causal=False, debug=False, *, scale=None):
    """Its causal mask is aligned with the last key."""
    bias = q.new_full((q.shape[2], k.shape[2]), -torch.inf).triu(1 + k.shape[2] - q.shape[2])
    state = seed(2, dtype=torch.uint64), seed(dtype=torch.uint64), q.new_empty(0)
    return *forward(q, k, v, bias if is_causal else None, False, scale), None, None, *bias.shape, *state


@torch.library.impl(library, "_scaled_dot_product_flash_attention_backward", "CPU")
def flash_backward(grad, q, k, v, out, lse, *rest, scale=None):
    _, _, queries, keys, _, is_causal, _, _ = rest
    assert lse.shape == q.shape[:3] and (queries, keys) == (q.shape[2], k.shape[2])
    return tuple(backward(grad, q, k, v, out, lse, None, is_causal, scale)[:3])


@torch.library.impl(library, "_scaled_dot_product_efficient_attention", "CPU")
def efficient(q, k, v, bias, computes_lse, dropout_p=0, is_causal=False, *, scale=None):
    out, lse = forward(q, k, v, bias, is_causal, scale)
    lse = functional.pad(lse, (0, -q.shape[2] % 32), value=torch.inf)
    return heads_inside(out), lse if computes_lse else lse.new_empty(*q.shape[:2], 0), seed(), seed()


@torch.library.impl(library, "_scaled_dot_product_efficient_attention_backward", "CPU")
def efficient_backward(
    grad, q, k, v, bias, out, lse, _seed, _offset, _, wanted, is_causal=False, *, scale=None
):
    queries = q.shape[2]
    assert lse.shape == (*q.shape[:2], queries + -queries % 32) and lse[..., queries:].isposinf().all()
    *gradients, of_bias = backward(grad, q, k, v, out, lse[..., :queries], bias, is_causal, scale)
    return *map(heads_inside, gradients), of_bias if wanted[3] else None


def by_cudnn(q, k, v, bias, is_causal):
    return aten._scaled_dot_product_cudnn_attention(q, k, v, bias, True, 0.0, is_causal)[0]


def by_flash(q, k, v, bias, is_causal):
    """It takes no bias."""
    return aten._scaled_dot_product_flash_attention(q, k, v, 0.0, is_causal)[0]


def by_efficient(q, k, v, bias, is_causal):
    expanded = bias.expand(*q.shape[:3], -1)
    return aten._scaled_dot_product_efficient_attention(q, k, v, expanded, True, 0.0, is_causal)[0]


OPERATORS = {"cudnn": by_cudnn, "flash": by_flash, "efficient": by_efficient}
