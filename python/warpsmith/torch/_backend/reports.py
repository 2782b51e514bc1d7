"""What the back end did with each product, convolution and attention."""

import collections
import contextlib
import dataclasses
from collections.abc import Iterator


@dataclasses.dataclass(frozen=True)
class Replacement:
    """One product, convolution or pass of attention in a compiled graph."""

    problem: str
    """Its line, as `warpsmith bench` takes it, or ATen's operator if it has none."""
    config: str | None
    """Our kernel; None if the work was left to Inductor."""
    reason: str
    fused: tuple[str, ...] = ()
    """The operators that went into its epilogue, or the copies that attention no longer needs."""
    ours_ns: float | None = None
    inductor_ns: float | None = None

    @property
    def saving_ns(self) -> float:
        """On the GPU, in each run of the graph."""
        if self.config is None or self.ours_ns is None or self.inductor_ns is None:
            return 0
        return self.inductor_ns - self.ours_ns


class Report(list[Replacement]):
    def __init__(self) -> None:
        super().__init__()
        self.simplified: collections.Counter[str] = collections.Counter()
        """How often each kind of work that stays with PyTorch was given to it in a cheaper form."""

    def __str__(self) -> str:
        taken = sum(each.config is not None for each in self)
        total_ms = sum(each.saving_ns for each in self) / 1e6
        work = "products, convolutions and passes of attention"
        lines = [f"warpsmith replaced {taken} of {len(self)} {work}, to save {total_ms:.2f} ms."]
        lines += [f"It also simplified {count} x {work}." for work, count in self.simplified.items()]
        counts = collections.Counter(self)
        for each in sorted(counts, key=lambda each: -counts[each] * each.saving_ns):
            lines += ["", f"{counts[each]} x {each.problem}"]
            if each.fused:
                lines.append(f"    with {', '.join(each.fused)}")
            lines.append(f"    {each.config or 'left to Inductor'}: {each.reason}")
        return "\n".join(lines)


open_reports: dict[int, Report] = {}  # Not for each thread, since autograd compiles in threads of its own.


@contextlib.contextmanager
def report() -> Iterator[Report]:
    """Give a list that gets a `Replacement` for each product, convolution and pass of attention compiled in the block.

    Inductor's cache of whole graphs is passed over meanwhile, since a graph from there is not looked at again.
    """
    found = Report()
    open_reports[id(found)] = found
    try:
        yield found
    finally:
        del open_reports[id(found)]


def note(replacement: Replacement) -> None:
    for each in list(open_reports.values()):
        each.append(replacement)


def note_simplified(work: str, count: int = 1) -> None:
    for each in list(open_reports.values()):
        each.simplified[work] += count
