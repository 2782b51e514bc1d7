"""Has each kernel that Triton compiles, or takes from its cache, recorded. Python's start-up imports this."""

from __future__ import annotations

import os
from types import ModuleType

RECORDS = os.path.join(os.path.dirname(os.path.dirname(os.path.abspath(__file__))), "records")


def watch(compiler: ModuleType) -> None:
    """If this fails, the kernel is captured without its source."""
    from .record import record_kernels

    record_kernels(compiler, RECORDS)


AFTER_IMPORT = {"triton.compiler.compiler": watch}
