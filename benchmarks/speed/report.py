"""The results as Markdown tables."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from statistics import geometric_mean

FAMILIES = ("reduce", "elementwise", "rowwise")
# A sweep's points under this share are listed.
_CLIFF = 0.8


@dataclass(frozen=True)
class Timing:
    """Times are in microseconds."""

    group: str
    name: str
    length: int  # of the first input's last axis
    megabytes: float
    ours: float
    floor: float
    peers: dict[str, float]

    @property
    def share(self) -> float:
        return self.floor / self.ours

    @property
    def best_peer(self) -> float:
        return min(self.peers.values())


def of_groups(timings: Iterable[Timing], *groups: str) -> list[Timing]:
    return [timing for timing in timings if timing.group in groups]


def write_report(machine: str, timings: Sequence[Timing]) -> str:
    models = of_groups(timings, *FAMILIES)
    tables = {
        "Summary": _summary(models),
        "Cases": _against_peers(models),
        "Decode sizes": _against_peers(of_groups(timings, "decode")),
        "Batch invariance": _invariance(of_groups(timings, "invariant")),
        "Sweeps": _sweeps([timing for timing in timings if timing.group.startswith("sweep")]),
    }
    lines = ["# Benchmark results", "", f"{machine}. Times are in microseconds."]
    for title, (header, *rows) in tables.items():
        if rows:
            lines += ["", f"## {title}", ""]
            lines += [f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows)]
    return "\n".join(lines) + "\n"


def _summary(models: Sequence[Timing]) -> Iterator[list[str]]:
    yield ["share of the floor", "Tilewright", "worst", "best peer", "worst"]
    for title, groups in (("all", FAMILIES), *((family, (family,)) for family in FAMILIES)):
        if chosen := of_groups(models, *groups):
            ours, peers = [t.share for t in chosen], [t.floor / t.best_peer for t in chosen]
            figures = (geometric_mean(ours), min(ours), geometric_mean(peers), min(peers))
            yield [f"{title} ({len(chosen)} cases)", *(f"{figure:.2f}" for figure in figures)]


def _against_peers(timings: Sequence[Timing]) -> Iterator[list[str]]:
    yield [
        "case",
        "MB",
        "floor",
        "Tilewright",
        "share",
        "eager",
        "compile",
        "CUB",
        "best peer / ours",
    ]
    for t in timings:
        peers = [f"{t.peers[p]:.2f}" if p in t.peers else "" for p in ("eager", "compile", "cub")]
        figures = [f"{figure:.2f}" for figure in (t.floor, t.ours, t.share)]
        yield [t.name, f"{t.megabytes:.1f}", *figures, *peers, f"{t.best_peer / t.ours:.2f}"]


def _invariance(timings: Sequence[Timing]) -> Iterator[list[str]]:
    yield ["case", "default", "batch-invariant", "ratio"]
    for default, invariant in zip(timings[::2], timings[1::2], strict=True):
        figures = (default.ours, invariant.ours, invariant.ours / default.ours)
        yield [default.name, *(f"{figure:.2f}" for figure in figures)]


def _sweeps(timings: Sequence[Timing]) -> Iterator[list[str]]:
    yield ["sweep", "points", "geometric mean", "worst", f"under {_CLIFF}"]
    for group in dict.fromkeys(timing.group for timing in timings):
        points = of_groups(timings, group)
        shares = [point.share for point in points]
        cliffs = [
            f"{point.name if 'permute' in group else point.length} ({point.share:.3f})"
            for point in points
            if point.share < _CLIFF
        ]
        figures = (f"{geometric_mean(shares):.2f}", f"{min(shares):.2f}")
        yield [group.removeprefix("sweep "), str(len(points)), *figures, ", ".join(cliffs)]
