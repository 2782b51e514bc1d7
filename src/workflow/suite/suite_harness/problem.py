"""A problem's file and a candidate's: their models, with equal weights, and seeded inputs."""

import importlib.util
import random
import sys
from pathlib import Path
from types import ModuleType
from typing import Any

import torch

from .values import map_tensors

WEIGHTS_SEED = 42


def seed_all(seed: int) -> None:
    random.seed(seed)
    torch.manual_seed(seed)
    if numpy := sys.modules.get("numpy"):
        numpy.random.seed(seed)


def load(path: Path, name: str, needed: list[str], given: dict[str, Any]) -> ModuleType:
    """Imports a file as a real module, since Triton reads its kernels' source. It starts with `given`."""
    spec = importlib.util.spec_from_file_location(name, path)
    if spec is None or spec.loader is None:
        raise ImportError(f"{path.name} is not a Python file")
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    vars(module).update(given)
    sys.path.append(str(path.parent))
    seed_all(WEIGHTS_SEED)
    spec.loader.exec_module(module)
    if absent := [each for each in needed if not hasattr(module, each)]:
        raise ImportError(f"{path.name} does not define {' or '.join(absent)}")
    return module


class Problem:
    """With a `dtype`, every floating-point input and weight is converted to it."""

    def __init__(self, path: Path, device: torch.device, dtype: torch.dtype | None = None) -> None:
        self.device = device
        self._dtype = dtype
        self._module = load(path, "suite_problem", ["Model", "get_inputs", "get_init_inputs"], {})

    def reference(self) -> Any:
        return self._build(self._module.Model)

    def candidate(self, path: Path) -> Any:
        """As in KernelBench, it sees the problem's names. They are copies, so it cannot replace any."""
        names = {name: value for name, value in vars(self._module).items() if not name.startswith("__")}
        names.pop("ModelNew", None)
        return self._build(load(path, "suite_candidate", ["ModelNew"], names).ModelNew)

    def inputs(self, seed: int) -> list[Any]:
        """Drawn on the device, since the host takes seconds for the gigabytes that some problems have."""
        seed_all(seed)
        try:
            with self.device:
                values = self._module.get_inputs()
        except (RuntimeError, TypeError):  # It mixes its tensors with the host's, or with NumPy.
            seed_all(seed)
            values = self._module.get_inputs()
        return self._placed(values, "get_inputs")

    def has_drawn_since(self, seed: int) -> bool:
        """Whether PyTorch's generator for the device has moved on from that seed."""
        state = torch.cuda.get_rng_state(self.device) if self.device.type == "cuda" else torch.get_rng_state()
        return not torch.equal(state, torch.Generator(self.device).manual_seed(seed).get_state())

    def _build(self, model_class: Any) -> Any:
        seed_all(WEIGHTS_SEED)
        arguments = self._placed(self._module.get_init_inputs(), "get_init_inputs")
        seed_all(WEIGHTS_SEED)
        with torch.no_grad():
            return model_class(*arguments).to(device=self.device, dtype=self._dtype)

    def _placed(self, values: Any, source: str) -> list[Any]:
        def place(tensor: torch.Tensor) -> torch.Tensor:
            return tensor.to(device=self.device, dtype=self._dtype if tensor.is_floating_point() else None)

        if not isinstance(values, (list, tuple)):
            raise TypeError(f"{source}() must return a list, not {type(values).__name__}")
        return [map_tensors(place, value) for value in values]
