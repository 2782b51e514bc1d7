"""Python imports this as it starts. It runs the hooks of the `warpsmith_*` packages that lie beside it.

Each package's `hook.AFTER_IMPORT` maps the name of a module to a function, which gets that module once the
program has imported it. Whatever goes wrong in a hook, the program goes on.
"""

from __future__ import annotations

import contextlib
import importlib
import importlib.machinery
import importlib.util
import os
import sys
from collections.abc import Callable, Sequence
from types import ModuleType

FOLDER = os.path.dirname(os.path.abspath(__file__))


class ImportWatcher:
    """Lets the other finders load a module, and then calls its hook."""

    def __init__(self, hooks: dict[str, Callable[[ModuleType], None]]) -> None:
        self.hooks = hooks

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> importlib.machinery.ModuleSpec | None:
        if name not in self.hooks:
            return None
        # The hook stays for the next time, since a program may ask for a module's spec without loading it.
        hook = self.hooks.pop(name)
        try:
            spec = importlib.util.find_spec(name)
        finally:
            self.hooks[name] = hook
        if spec is None or spec.loader is None:
            return spec
        load = spec.loader.exec_module

        def load_and_watch(module: ModuleType) -> None:
            load(module)
            if module.__name__ == name and self.hooks.pop(name, None) is not None:
                with contextlib.suppress(Exception):
                    hook(module)

        setattr(spec.loader, "exec_module", load_and_watch)  # noqa: B010
        return spec


def find_hooks() -> dict[str, Callable[[ModuleType], None]]:
    hooks: dict[str, Callable[[ModuleType], None]] = {}
    for package in os.listdir(FOLDER):
        if package.startswith("warpsmith_"):
            with contextlib.suppress(Exception):
                hooks.update(importlib.import_module(f"{package}.hook").AFTER_IMPORT)
    return hooks


def run_the_one_that_this_hides() -> None:
    others = [folder for folder in sys.path if os.path.abspath(folder) != FOLDER]
    spec = importlib.machinery.PathFinder.find_spec("sitecustomize", others)
    if spec is not None and spec.loader is not None:
        sys.modules["sitecustomize"] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(sys.modules["sitecustomize"])


sys.meta_path.insert(0, ImportWatcher(find_hooks()))
run_the_one_that_this_hides()
