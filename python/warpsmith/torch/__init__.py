"""Runs Warpsmith's kernels in a PyTorch model where they are faster, and PyTorch's own everywhere else.

docs/reference/torch-compile.md is the manual of the compiler back end, and pytorch.md that of the eager operators.
"""

import importlib.util

if importlib.util.find_spec("torch") is None:
    raise ModuleNotFoundError("warpsmith.torch needs PyTorch 2.4 or later: pip install torch", name="torch")

from ._backend import Replacement, Report, backend, report
from ._choice import Choice
from ._coverage import Coverage
from ._functional import conv2d, linear, matmul, scaled_dot_product_attention
from ._layers import Conv2d, Linear, apply, coverage, remove
from ._settings import configure, record

__all__ = [
    "Choice",
    "Conv2d",
    "Coverage",
    "Linear",
    "Replacement",
    "Report",
    "apply",
    "backend",
    "configure",
    "conv2d",
    "coverage",
    "linear",
    "matmul",
    "record",
    "remove",
    "report",
    "scaled_dot_product_attention",
]
