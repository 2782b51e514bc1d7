"""Decides between our attention and PyTorch's for one call, forward and backward together."""

import warnings
from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from ..._errors import Error, InputError, UnsupportedError
from .._choice import Choice, Chooser, choosers
from .._runtime import runtime_of
from .._savings import Strided, known, strided
from .call import BIAS, LSE_OUTPUT, POSITION, Call
from .launch import Launch, is_portable


class Verdict(NamedTuple):
    #: For the forward pass, and for the backward one if there will be one.
    choices: list[Choice]
    #: Likewise, or empty if the call is PyTorch's.
    launches: list[Launch]


def _passes(call: Call, inputs: Sequence[Tensor]) -> list[tuple[Call, list[Strided]]]:
    """The gradient of O does not exist yet, so it counts as laid out like O."""
    given = [*map(strided, inputs)]
    if LSE_OUTPUT not in call.outputs:
        return [(call, given)]
    shapes = [each.sizes for each in given]
    out, lse = (Strided(*each.allocation(shapes, inputs[0].dtype)[:2]) for each in call.outputs)
    return [(call, given), (call.gradients([each.strides for each in given]), [*given, out, lse, out])]


def _judge(chooser: Chooser, device: torch.device, line: str, has_dense_bias: bool) -> Choice:
    """A kernel on tensor cores is taken with no tuning, unless it must read a dense bias."""
    assert chooser.gpu is not None
    launcher = runtime_of(device).launcher
    try:
        line = launcher.tuning(line).problem
        config = launcher.shortlist(line, 1)[0]
    except (InputError, UnsupportedError) as error:
        return Choice(line, "pytorch", str(error))
    tuned = chooser.gpu.launcher.tuning(line)
    if tuned.config and tuned.vendor:
        saving_ns, reason = chooser.weigh(line)
        return Choice(line, "warpsmith" if saving_ns else "pytorch", reason)
    if is_portable(config):
        return Choice(line, "pytorch", "only our portable kernel covers it")
    if has_dense_bias:
        return Choice(line, "pytorch", "it has a dense mask, and has not been tuned")
    return Choice(line, "warpsmith", "a kernel of ours on tensor cores covers it")


def _declined(choices: Sequence[Choice], reason: str) -> Verdict:
    return Verdict(
        [each if each.provider == "pytorch" else Choice(each.problem, "pytorch", reason) for each in choices],
        [],
    )


def choose(call: Call, inputs: Sequence[Tensor], *, may_load: bool = True) -> Verdict:
    """The inputs may be a compiler's, on a device that has a `gpu`."""
    q, passes = inputs[0], _passes(call, inputs)
    has_dense_bias = call.has_bias and known(inputs[BIAS].shape)[POSITION] > 1
    has_dense_bias = has_dense_bias and known(inputs[BIAS].stride())[POSITION] > 0
    choices = [
        _judge(choosers[q.device], q.device, each.line(given, q.dtype), has_dense_bias)
        for each, given in passes
    ]
    if any(each.provider == "pytorch" for each in choices):
        return _declined(choices, "the call's other pass is left to PyTorch")
    if not may_load:
        return _declined(choices, "its first call is inside a graph's capture, where no kernel is loaded")
    try:
        launches = [Launch(each, given, q) for each, given in passes]
        failure = next((each.kernel.note for each in launches if is_portable(each.kernel.config)), "")
    except Error as error:
        failure = f"our kernel could not be loaded: {error}"
    if failure:
        warnings.warn(f"warpsmith.torch leaves '{choices[0].problem}' to PyTorch: {failure}", stacklevel=2)
        return _declined(choices, failure)
    configs = (each.kernel.config for each in launches)
    return Verdict([Choice(a.problem, a.provider, a.reason, b) for a, b in zip(choices, configs)], launches)
