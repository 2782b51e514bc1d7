"""A section's folder, and the running of commands for it."""

import json
import os
import shlex
import subprocess
import sys
from collections.abc import Container, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import measured

from .machine import Device, Machine

Document = dict[str, Any]
#: A finding, such as a wrong case or a missed target, is a result.
FINDINGS = (0, 1)


class CommandFailed(Exception):
    """Its text names the command."""


def values_path(folder: Path) -> Path:
    return folder / "values.json"


@dataclass(frozen=True)
class Workspace:
    machine: Machine
    device: Device
    folder: Path

    @property
    def tuning_db(self) -> Path:
        """One for all sections."""
        return self.folder.parent / "tuning.sqlite"

    def corpus(self, name: str) -> Path:
        assert self.machine.corpus, "the section must list the corpus among its needs"
        return self.machine.corpus / name

    def values(self) -> measured.Values:
        return measured.read(values_path(self.folder))

    def record(self, **values: Any) -> None:
        measured.record(values_path(self.folder), **values)

    def run(
        self,
        *words: object,
        allowed: Container[int] = FINDINGS,
        capture: bool = False,
        settings: Mapping[str, object] | None = None,
    ) -> str:
        """Returns standard output if `capture` is set. All else goes to the section's log."""
        command = [str(word) for word in words]
        print("$", shlex.join(command), flush=True)
        environment = os.environ | {name: str(value) for name, value in (settings or {}).items()}
        output = subprocess.PIPE if capture else None
        done = subprocess.run(command, env=environment, stdout=output, text=True, check=False)
        if done.returncode not in allowed:
            raise CommandFailed(f"{Path(command[0]).name} {command[1]} exited with {done.returncode}")
        return done.stdout or ""

    def warpsmith(self, *words: object, **how: Any) -> str:
        return self.run(self.machine.warpsmith, *words, **how)

    def python(self, script: str, *words: object, **how: Any) -> str:
        return self.run(sys.executable, measured.ROOT / "benchmarks" / script, *words, **how)

    def package_settings(self) -> dict[str, str]:
        """For a script that imports `warpsmith`."""
        search_path = [*(self.machine.package_path() or []), os.environ.get("PYTHONPATH", "")]
        return {"PYTHONPATH": os.pathsep.join(filter(None, search_path))}

    def package_script(self, script: str, *words: object) -> None:
        """Runs one that imports `warpsmith`, and records its own values."""
        self.python(script, *words, "--values", values_path(self.folder), settings=self.package_settings())

    def script(self, script: str, *words: object) -> None:
        """Runs one that has `measured.add_options`, and so records its own values."""
        self.python(
            script, *words, "--warpsmith", self.machine.warpsmith, "--values", values_path(self.folder)
        )

    def problems(self, *words: object) -> list[str]:
        """Each case's canonical line."""
        listed = self.warpsmith("problems", "--expand", "--format", "json", *words, capture=True)
        return [entry["line"] for entry in json.loads(listed)["entries"]]

    def write_list(self, name: str, lines: list[str]) -> Path:
        path = self.folder / f"{name}.txt"
        path.write_text("".join(f"{line}\n" for line in dict.fromkeys(lines)))
        return path

    def compile(self, problems: Path, *options: object) -> None:
        """Fills the cache on all cores. Whatever fails here fails again where it is needed, for one case."""
        if self.device["arch"].startswith("sm_"):
            words = ["compile", "--arch", self.device["arch"], "-c", problems, *options]
            self.warpsmith(*words, capture=True, allowed=(0, 1, 2))

    def sweep(self, command: str, name: str, *options: object, **how: Any) -> list[Document]:
        """The results of `bench` or `tune`, which stay in NAME.json. One that was stopped is resumed."""
        output = self.folder / f"{name}.json"
        if not output.exists():
            # No other build can resume a store.
            store = self.folder / f"{name}-{self.machine.version}.sqlite"
            keeping = ["--store", store, "--resume", "-o", output]
            self.warpsmith(command, "--device", self.device["id"], *options, *keeping, **how)
            # A sweep that fails exits with 1, as one with a finding does.
            if not output.exists():
                raise CommandFailed(f"warpsmith {command} did not write {output.name}")
            store.unlink()
        results: list[Document] = json.loads(output.read_text())["results"]
        return results
