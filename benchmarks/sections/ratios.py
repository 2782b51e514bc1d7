"""Times families of problems beside the vendor's library, and sums up their ratios."""

import csv
import statistics
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, fields
from pathlib import Path

from measured import Values

from .section import Figure, none_of, share
from .workspace import Document, Workspace

TUNED_CANDIDATES = 32
#: `bench` checks a case before it times it, so a disturbed one is right too.
CORRECT = ("ok", "disturbed")
TIE = (0.99, 1.01)

Lines = Callable[[Workspace], list[str]]


def from_corpus(name: str, *options: str) -> Lines:
    return lambda workspace: workspace.problems(workspace.corpus(name), *options)


@dataclass(frozen=True)
class Family:
    key: str
    title: str
    lines: Lines
    least_mean: float | None
    least_worst: float | None = None

    def figures(self) -> list[Figure]:
        bounds = {"mean": self.least_mean, "worst": self.least_worst}
        titles = {"mean": f"{self.title}: geometric mean", "worst": "The worst of those"}
        return [
            Figure(f"{self.key}_{kind}", titles[kind], None if bound is None else ("≥", bound))
            for kind, bound in bounds.items()
        ]


@dataclass(frozen=True)
class Case:
    problem: str
    label: str
    status: str
    tuning: str
    config: str
    ours_ns: float | None
    vendor_status: str
    vendor_config: str
    vendor_ns: float | None
    speedup: float | None
    speedup_low: float | None
    speedup_high: float | None
    floor_ns: float | None
    reason: str


def pair_results(results: Sequence[Document]) -> dict[str, Case]:
    """By problem, from one round of `bench`."""
    vendors = {result["problem"]: result for result in results if result["is_baseline"]}
    absent = {"status": "absent", "config": "", "median_ns": None, "reason": ""}
    same = ["problem", "label", "status", "tuning", "config", "speedup", "speedup_low", "speedup_high"]

    def case(ours: Document, vendor: Document) -> Case:
        return Case(
            **{key: ours[key] for key in same},
            ours_ns=ours["median_ns"],
            vendor_status=vendor["status"],
            vendor_config=vendor["config"],
            vendor_ns=vendor["median_ns"],
            floor_ns=ours["floor_ns"],
            reason=ours["reason"] or vendor["reason"],
        )

    ours = [result for result in results if not result["is_baseline"]]
    return {result["problem"]: case(result, vendors.get(result["problem"], absent)) for result in ours}


def family_values(family: Family, cases: Sequence[Case]) -> Values:
    """Has no ratios if no case has one."""
    ranked = sorted((case.speedup, case.label, case.config) for case in cases if case.speedup)
    if not ranked:
        return {f"{family.key}_notes": [f"{family.title}: none of {len(cases)} cases has a ratio."]}
    wins = sum((case.speedup_low or 0) > TIE[1] for case in cases)
    losses = sum((case.speedup_high or 1) < TIE[0] for case in cases)
    (worst, label, config), best = ranked[0], ranked[-1][0]
    note = (
        f"{family.title}: {len(ranked)} of {len(cases)} compared;"
        f" wins, ties, losses {wins}, {len(ranked) - wins - losses}, {losses};"
        f" best {best:.2f}; worst {label}, on {config}."
    )
    return {
        f"{family.key}_mean": statistics.geometric_mean(speedup for speedup, *_ in ranked),
        f"{family.key}_worst": worst,
        f"{family.key}_notes": [note],
    }


def soundness_values(name: str, cases: Sequence[Case]) -> Values:
    """A mean leaves out the cases that have no ratio, so they are counted here."""
    lost = [case for case in cases if not case.speedup and case.vendor_status != "unsupported"]
    wrong = [case for case in cases if case.status not in CORRECT]
    return {
        f"{name}_correct": [len(cases) - len(wrong), len(cases)],
        f"{name}_lost": len(lost),
        f"{name}_cases_notes": [
            f"{case.label}: ours {case.status}, the vendor's {case.vendor_status}: {case.reason}"
            for case in dict.fromkeys(wrong + lost)
        ],
        f"{name}_unsupported_notes": [
            f"{case.label}: the vendor does not support it."
            for case in cases
            if case.vendor_status == "unsupported"
        ],
    }


def figures_of(name: str, families: Sequence[Family]) -> list[Figure]:
    return [
        *(figure for family in families for figure in family.figures()),
        share(f"{name}_correct", "Our results that are correct"),
        none_of(f"{name}_lost", "Cases with no ratio, though the vendor supports them"),
    ]


def write_cases(path: Path, cases: Mapping[str, Sequence[Case]]) -> None:
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, ["family", *(field.name for field in fields(Case))])
        writer.writeheader()
        writer.writerows({"family": key} | asdict(case) for key, listed in cases.items() for case in listed)


def list_families(workspace: Workspace, name: str, families: Sequence[Family]) -> Path:
    return workspace.write_list(name, [line for family in families for line in family.lines(workspace)])


def compile_candidates(*lists: Lines) -> Callable[[Workspace], None]:
    """What `tune` would try for them."""

    def compile_all(workspace: Workspace) -> None:
        lines = [line for listed in lists for line in listed(workspace)]
        workspace.compile(workspace.write_list("candidates", lines), "--top", TUNED_CANDIDATES)

    return compile_all


def tune(workspace: Workspace, problems: Path, searches_vendor: bool = False) -> list[Document]:
    """`bench` races the vendor's library afterwards, so `tune` needs it only to search its configurations."""
    name, top = f"{problems.stem}-tune", ["--top", TUNED_CANDIDATES]
    workspace.compile(problems, *top)
    options = ["-c", problems, *top, "--tuning-db", workspace.tuning_db]
    if not searches_vendor:
        options.append("--no-vendor")
    searches = workspace.sweep("tune", name, *options)
    faults = [
        f"Tuning {search['label']}: {trial['config']} is {trial['status']}: {trial['reason']}"
        for search in searches
        for trial in search["candidates"]
        if trial["status"] in ("wrong", "failed", "timeout")
    ]
    faults += [f"No winner for {one['label']}: {one['reason']}" for one in searches if not one["stored"]]
    workspace.record(**{f"{problems.stem}_tuning": len(faults), f"{problems.stem}_tuning_notes": faults})
    return searches


def tuning_figure(name: str) -> Figure:
    return none_of(f"{name}_tuning", "Faulty candidates in tuning, and searches with no winner")


def record_families(
    workspace: Workspace, name: str, families: Sequence[Family], results: Sequence[Document]
) -> None:
    """Also writes NAME-cases.csv, with a row for each case."""
    paired = pair_results(results)
    cases = {family.key: [paired[line] for line in family.lines(workspace)] for family in families}
    write_cases(workspace.folder / f"{name}-cases.csv", cases)
    for family in families:
        workspace.record(**family_values(family, cases[family.key]))
    workspace.record(**soundness_values(name, list(paired.values())))


def measure(workspace: Workspace, problems: Path, families: Sequence[Family], *options: object) -> None:
    words = ["-c", problems, "--provider", "warpsmith,vendor", *options]
    record_families(workspace, problems.stem, families, workspace.sweep("bench", problems.stem, *words))


def measure_untuned(workspace: Workspace, name: str, families: Sequence[Family], *options: object) -> None:
    measure(workspace, list_families(workspace, name, families), families, "--no-tuning", *options)


def measure_tuned(workspace: Workspace, name: str, families: Sequence[Family], sample_s: float) -> None:
    problems = list_families(workspace, name, families)
    # Of the libraries, only cuBLASLt has more configurations than `bench` tries by itself.
    tune(workspace, problems, searches_vendor=problems.read_text().startswith("gemm"))
    measure(workspace, problems, families, "--tuning-db", workspace.tuning_db, "--sample-time", sample_s)
