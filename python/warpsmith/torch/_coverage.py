"""What `apply` reaches in a model, and the words in which it says so."""

import collections
import dataclasses
from collections.abc import Collection

LISTED = 6  # Names or problems in a message; the rest are counted.


@dataclasses.dataclass(frozen=True)
class Coverage:
    """Layers are named as by `named_modules`. It is judged by weights, since no input has been seen."""

    changed: list[str]
    """Layers whose weight's shape is in a won problem, and which call our operators."""
    stock: list[str]
    """The other `nn.Linear` and `nn.Conv2d` layers, which are PyTorch's own."""
    waiting: list[str]
    """Layers that are not on a GPU yet. Each becomes changed or stock when it is moved to one."""
    unsupported: dict[str, str]
    """Modules whose weight has a won shape, but whose class `apply` leaves alone, with that class."""
    unused_problems: dict[str, str]
    """Each problem that tuning won and that no layer of this model will use, with the reason."""

    def __str__(self) -> str:
        total = len(self.changed) + len(self.stock) + len(self.waiting)
        names = ", ".join(name or "the model itself" for name in self.changed[:LISTED])
        lines = [
            f"warpsmith.torch changed {len(self.changed)} of {total} nn.Linear and nn.Conv2d layers"
            + (f": {names}{_rest(self.changed)}." if names else ".")
        ]
        if self.waiting:
            lines.append(
                f"Layers that are not on a GPU yet, and are decided when they are: {len(self.waiting)}."
            )
        elif not self.changed:
            lines.append(
                "Tuning has won no problem of theirs; 'warpsmith tune' takes the problems of a trace."
            )
        for kind, count in collections.Counter(self.unsupported.values()).items():
            lines.append(f"Modules of class {kind} that have a tuned shape, but are left alone: {count}.")
        if self.unused_problems:
            lines.append(f"Problems that tuning won and that no layer will use: {len(self.unused_problems)}.")
            lines += [f"  {line}: {why}" for line, why in list(self.unused_problems.items())[:LISTED]]
        if max(len(self.changed), len(self.unused_problems)) > LISTED:
            lines.append("warpsmith.torch.coverage(model) lists them all.")
        return "\n".join(lines)


def _rest(items: Collection[str]) -> str:
    return f" and {len(items) - LISTED} more" if len(items) > LISTED else ""
