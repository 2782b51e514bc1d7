"""What this machine has of the things that sections need."""

import functools
import importlib.metadata
import importlib.util
import json
import os
import shutil
import subprocess
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

Device = dict[str, Any]


def use_wheel_libraries() -> None:
    """Has `warpsmith` use the cuDNN, cuBLASLt and NVRTC that this Python's PyTorch does.

    By itself, it prefers a toolkit's libraries to those of NVIDIA's wheels.
    """
    wheels = [
        str(folder) for entry in sys.path if entry for folder in sorted(Path(entry).glob("nvidia/*/lib"))
    ]
    chosen = os.environ.get("WARPSMITH_LIBRARY_PATH", "")
    os.environ["WARPSMITH_LIBRARY_PATH"] = os.pathsep.join(filter(None, [chosen, *wheels]))


@functools.cache
def python_runs(statement: str) -> bool:
    """In a process that ends, since one that holds the GPU disturbs every timing."""
    return subprocess.run([sys.executable, "-c", statement], capture_output=True, check=False).returncode == 0


class Machine:
    def __init__(self, build: Path, corpus: Path | None) -> None:
        self.build = build
        self.corpus = corpus
        self.warpsmith = build / "bin/warpsmith"
        self.version = self._ask("--version").split()[-1]
        devices: list[Device] = json.loads(self._ask("devices", "--format", "json"))["devices"]
        self.gpu = next((device for device in devices if device["id"].startswith("cuda")), {})
        self.cpu = next((device for device in devices if device["is_cpu"]), {})

    def _ask(self, *words: str) -> str:
        return subprocess.run([self.warpsmith, *words], stdout=subprocess.PIPE, text=True, check=True).stdout

    def device_for(self, needs: Sequence[str]) -> Device:
        return self.gpu if "gpu" in needs else self.cpu

    def describe(self, needs: Sequence[str]) -> str:
        """The device, its driver and libraries, and the build."""
        device = self.device_for(needs)
        parts = [device["name"], f"driver {device['driver']}"] if device else []
        parts += [f"{name} {version}" for name, version in libraries_of(device).items()]
        if "torch" in needs:
            parts.append(f"PyTorch {importlib.metadata.version('torch')}")
        return ", ".join([*parts, f"{len(os.sched_getaffinity(0))} cores", f"Warpsmith {self.version}"])

    def lacks(self, needs: Sequence[str]) -> str:
        """The first that is missing, as a phrase; empty if none is."""
        return next((phrase for phrase, is_here in map(self._requirement, needs) if not is_here()), "")

    def _requirement(self, need: str) -> tuple[str, Callable[[], object]]:
        match need:
            case "gpu":
                return "an NVIDIA GPU", lambda: self.gpu
            case "cpu":
                return "OpenCL on the CPU", lambda: self.cpu
            case "cublaslt" | "cudnn" | "onednn":
                found = libraries_of(self.gpu) | libraries_of(self.cpu)
                return f"{need}, which 'warpsmith devices' does not find", lambda: need in found
            case "corpus":
                return "the corpus, in --corpus or WARPSMITH_CORPUS", lambda: self.corpus
            case "torch":
                statement = "import torch; assert torch.cuda.is_available()"
                return "PyTorch for CUDA in this Python", lambda: python_runs(statement)
            case "triton" | "torchvision" | "transformers" | "timm":
                return f"{need} in this Python", lambda: importlib.util.find_spec(need)
            case "package":
                return "the warpsmith package in this Python", lambda: self.package_path() is not None
            case "nvcc" | "compute-sanitizer":
                return need, lambda: toolkit_program(need)
            case "time":
                return "GNU time", lambda: shutil.which(need)
            case _:
                return f"bin/{need} in the build", (self.build / "bin" / need).exists

    def package_path(self) -> list[str] | None:
        """What PYTHONPATH needs for `import warpsmith`.

        That is the build's, unless it is for another Python, or was copied without the source that it links to.
        """
        for folders in ([str(self.build / "python")], []):
            if python_runs(f"import sys; sys.path[:0] = {folders!r}; from warpsmith import Dispatcher"):
                return folders
        return None


def libraries_of(device: Device) -> dict[str, str]:
    return {one["name"]: one["version"] for one in device.get("libraries", []) if one["found"]}


def toolkit_program(name: str) -> str | None:
    toolkit = os.environ.get("CUDA_HOME", "/usr/local/cuda")
    return shutil.which(name) or shutil.which(name, path=f"{toolkit}/bin")
