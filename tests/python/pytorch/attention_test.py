"""Our attention problems mean what PyTorch's attention does."""

import pytest

torch = pytest.importorskip("torch")

from torch.nn import functional

from warpsmith import _core


def test_the_output_and_the_gradients_are_pytorchs():
    torch.manual_seed(1)
    q, k, v, given = (
        torch.randn(2, *sizes).transpose(1, 2).requires_grad_()
        for sizes in ((70, 4, 5), (90, 2, 5), (90, 2, 8), (70, 4, 8))
    )
    bias, lengths = torch.randn(2, 4, 70, 90), torch.tensor([90, 60], dtype=torch.int32)
    keys = torch.arange(90)
    back = torch.arange(70)[:, None] - keys
    mask = bias.where((back >= 0) & (back < 30) & (keys < lengths.view(2, 1, 1, 1)), -torch.inf)
    right = functional.scaled_dot_product_attention(
        q, k.repeat_interleave(2, 1), v.repeat_interleave(2, 1), mask, scale=0.5
    )

    line = (
        "attention -t f32 -layout bshd -g 2 -num_heads_q 4 -num_heads_kv 2 -seq_len_q 70 -seq_len_k 90"
        " -head_dim_qk 5 -head_dim_v 8 -scale 0.5 -causal true -window 30 -with-attn-bias true -with-lengths true"
    )
    host = _core.HostRunner()
    o, lse, gradients = torch.empty_like(given), torch.empty(2, 4, 70), [*map(torch.empty_like, (q, k, v))]
    addresses = [each.data_ptr() for each in (q, k, v, bias, lengths, o, lse, given, *gradients)]
    host.run(host.launcher.prepare(f"{line} -return_lse true"), addresses[:7] + [0] * 4)
    host.run(host.launcher.prepare(f"{line} -backward true"), addresses)
    torch.testing.assert_close([o, *gradients], [right, *torch.autograd.grad(right, (q, k, v), given)])
