"""The back end of `torch.compile`: Inductor, with a pass that gives products and their epilogues to our kernels.

`products` finds each product, `region` the pointwise work that can go with it, and `steps` translates that.
`race` checks and times the replacement, `rewrite` makes it, and `call` launches it. `attention` does the same
for attention. `masks` and `pooling` simplify work that stays with PyTorch. `hooks` has all that depends on
Inductor's private names, and is imported only when a model is compiled.
"""

import functools
import importlib
import warnings
from collections.abc import Mapping, Sequence
from types import ModuleType
from typing import Any

import torch

from .options import split_options
from .reports import Replacement, Report, report

__all__ = ["Replacement", "Report", "backend", "report"]


@functools.cache
def _hooks() -> ModuleType | None:
    try:
        return importlib.import_module(".hooks", __name__)
    except (ImportError, AttributeError, TypeError) as error:
        warnings.warn(
            f"the warpsmith back end is plain Inductor, since the hooks of PyTorch {torch.__version__} differ: {error}",
            stacklevel=2,
        )
        return None


def backend(
    graph: torch.fx.GraphModule,
    example_inputs: Sequence[Any],
    *,
    mode: str | None = None,
    options: Mapping[str, Any] | None = None,
) -> Any:
    """What `torch.compile(model, backend="warpsmith")` calls. It takes Inductor's modes and options."""
    own, theirs = split_options(options or {})
    inductor = torch._TorchCompileInductorWrapper(mode, theirs, None)
    if (hooks := _hooks()) and (settings := hooks.settings(own, inductor.config)):
        inductor.config.update(settings)
        hooks.prepare(graph, own)
    return inductor(graph, example_inputs)


# `torch.compiler.reset` calls this, to free the CUDA graphs of `mode="reduce-overhead"`.
backend.reset = lambda: torch._TorchCompileInductorWrapper("reduce-overhead", None, None).reset()  # type: ignore[attr-defined]
