"""What the tests of attention share: random tensors, and a comparison of results and gradients."""

import torch

import warpsmith.torch

ALWAYS = {"warpsmith.cpu": True, "warpsmith.race": False}


def randoms(device, *shapes, dtype=None):
    """In bf16 on a GPU, where PyTorch has all its fused kernels for that."""
    dtype = dtype or (torch.bfloat16 if device.type == "cuda" else torch.float32)
    return [torch.randn(shape, device=device, dtype=dtype, requires_grad=True) for shape in shapes]


def results(function, inputs):
    output = function(*inputs)
    weights = torch.linspace(-9, 9, output.numel(), device=output.device).sin().view(output.shape)
    wanted = [each for each in inputs if each.requires_grad and torch.is_grad_enabled()]
    return [output, *(torch.autograd.grad((output * weights).sum(), wanted) if wanted else ())]


def expect_close(found, right):
    tolerance = 1e-4 if right[0].dtype == torch.float32 else 3e-2
    for ours, theirs in zip(found, right, strict=True):
        largest = float(theirs.detach().abs().max()) if theirs.numel() else 0
        torch.testing.assert_close(ours, theirs, rtol=0, atol=tolerance * max(largest, 0.1))


def compiled(function, options=ALWAYS, **settings):
    return torch.compile(
        function, backend=warpsmith.torch.backend, options=options, fullgraph=True, **settings
    )


def passes_of(report):
    return [each for each in report if "attention" in each.problem]


def report_of(function, inputs, **settings):
    """The back end's results must be eager mode's."""
    with warpsmith.torch.report() as report:
        expect_close(results(compiled(function, **settings), inputs), results(function, inputs))
    return report
