"""PyTorch operators that run Warpsmith's kernels where `warpsmith tune` found them faster than the vendor's.

Everywhere else they run PyTorch's own. docs/reference/pytorch.md is the manual.
"""

import importlib.util

if importlib.util.find_spec("torch") is None:
    raise ModuleNotFoundError("warpsmith.torch needs PyTorch 2.4 or later: pip install torch", name="torch")

from ._choice import Choice
from ._coverage import Coverage
from ._functional import conv2d, linear, matmul
from ._layers import Conv2d, Linear, apply, coverage, remove
from ._settings import configure, record

__all__ = [
    "Choice",
    "Conv2d",
    "Coverage",
    "Linear",
    "apply",
    "configure",
    "conv2d",
    "coverage",
    "linear",
    "matmul",
    "record",
    "remove",
]
