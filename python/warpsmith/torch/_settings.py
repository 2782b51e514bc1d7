"""`configure` and `record`, which act on every device and on every layer that `apply` was given."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

from .._errors import InputError
from . import _layers, _lines, _plans
from ._attention import eager as eager_attention
from ._choice import Choice, choosers, logs


def configure(
    tuning_db: str | os.PathLike[str] | None = None, *, min_saving_ns: float = 0, f16x3: bool = False
) -> None:
    """Forget every choice, and read the tuning database anew. Models that `apply` was given follow it.

    `tuning_db` is another database than the one that `warpsmith tune` fills by default. A winner that saves
    less than `min_saving_ns` a call is not used, even in a CUDA graph. With `f16x3`, f32 that PyTorch would
    compute strictly is looked up as that faster and slightly less exact type.
    Graphs and compiled models that exist already must be made again.
    """
    if tuning_db is not None and not Path(tuning_db).is_file():
        raise InputError(f"there is no tuning database {os.fspath(tuning_db)}")
    choosers.tuning_db = "" if tuning_db is None else str(Path(tuning_db).absolute())
    choosers.min_saving_ns = float(min_saving_ns)
    _lines.Precision.strict = "f16x3" if f16x3 else "f32"
    choosers.clear()
    _plans.forget()
    eager_attention.forget()
    _layers.settle_all()
    _layers.report_all()


@contextlib.contextmanager
def record() -> Iterator[list[Choice]]:
    """Give a list that gets a `Choice` for each product, convolution and attention in the block, gradients included.

    The same kernels run as outside the block, but calls cost the host more.
    """
    log: list[Choice] = []
    logs[id(log)] = log
    try:
        _layers.settle_all()
        yield log
    finally:
        del logs[id(log)]
        _layers.settle_all()
