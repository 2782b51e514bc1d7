"""Our own entries in the `options` of `torch.compile`."""

import dataclasses
from collections.abc import Mapping
from typing import Any

import torch

from ..._errors import InputError

PREFIX = "warpsmith."


@dataclasses.dataclass(frozen=True)
class Options:
    #: Whether a replacement must be faster. It is checked either way.
    race: bool = True
    #: Whether tensors on the CPU are considered. Our OpenCL kernels seldom repay their compilation there.
    cpu: bool = False

    def takes(self, device: torch.device) -> bool:
        return device.type == "cuda" or (device.type == "cpu" and self.cpu)


def split_options(given: Mapping[str, Any]) -> tuple[Options, dict[str, Any]]:
    """Ours, and Inductor's."""
    own = {name.removeprefix(PREFIX): value for name, value in given.items() if name.startswith(PREFIX)}
    known = [field.name for field in dataclasses.fields(Options)]
    for name, value in own.items():
        if name not in known:
            raise InputError(
                f"there is no option {PREFIX}{name}; ours are {', '.join(PREFIX + each for each in known)}"
            )
        if not isinstance(value, bool):
            raise InputError(f"the option {PREFIX}{name} is True or False, not {value!r}")
    return Options(**own), {name: value for name, value in given.items() if not name.startswith(PREFIX)}
