"""The results as tables: all in Markdown, and a few for the terminal."""

import re
from collections.abc import Iterable, Iterator, Sequence
from statistics import geometric_mean

from benchmarks.speed.results import Timing, by_way, of_group, of_set

# A header, then the rows.
Table = Iterator[list[str]]

_SUMMARISED = (
    "cases",
    "models",
    "served",
    "rebatched",
    "layouts",
    "small",
    "decode",
    "subscripts",
    "named",
    "sampling",
    "recurrences",
    "quantisation",
)
# A sweep's points under this share are listed.
_CLIFF = 0.8
# A case that takes this many times as long as its best peer is behind it.
_BEHIND = 1.05
_WORST = 15
_PEERS = ("eager", "compile", "autotuned", "cub")


def write_report(timings: Sequence[Timing], note: str) -> str:
    lines = ["# Benchmark results", "", f"{timings[0].machine}. Times are in microseconds. {note}"]
    for way, own in by_way(timings).items():
        for title, (header, *rows) in _tables(own).items():
            if rows:
                lines += ["", f"## {title}: {way}", ""]
                lines += [f"| {' | '.join(r)} |" for r in (header, ["---"] * len(header), *rows)]
    return "\n".join(map(str.rstrip, lines)) + "\n"


def _tables(timings: Sequence[Timing]) -> dict[str, Table]:
    return {
        "Errors": _errors(timings),
        "Summary": _summary(timings),
        "Worst models": _compact(_worst(of_set(timings, "models"))),
        "Worst layouts": _compact(_worst(of_set(timings, "layouts"))),
        "Cases": _against_peers(of_set(timings, "cases")),
        "Models": _against_peers(of_set(timings, "models")),
        "Served": _against_peers(of_set(timings, "served")),
        "Layouts": _against_peers(of_set(timings, "layouts")),
        "Small layouts": _compact(of_set(timings, "small")),
        "Decode sizes": _against_peers(of_set(timings, "decode")),
        "Subscripts": _against_peers(of_set(timings, "subscripts")),
        "Named axes": _against_peers(of_set(timings, "named")),
        "Sampling": _against_peers(of_set(timings, "sampling")),
        "Recurrences": _against_peers(of_set(timings, "recurrences")),
        "Quantisation": _against_peers(of_set(timings, "quantisation")),
        "Batch invariance": _invariance(of_set(timings, "invariant")),
        "Sweeps": _sweeps(of_set(timings, "lengths") + of_set(timings, "permutes")),
        "Instances": _instances(timings),
    }


def write_digest(timings: Sequence[Timing]) -> str:
    return "\n\n".join(f"{way}:\n\n{_digest(own)}" for way, own in by_way(timings).items())


def _digest(timings: Sequence[Timing]) -> str:
    """Plain columns, with the summary and the errors last."""
    sweeps = of_set(timings, "lengths") + of_set(timings, "permutes")
    listed = [timing for timing in timings if timing.ours and timing not in sweeps]
    texts = []
    for table in (_compact(listed), _sweeps(sweeps), _summary(timings), _errors(timings)):
        rows = list(table)
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        if rows[1:]:
            texts += ["\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)]
    return "\n\n".join(texts)


def _errors(timings: Iterable[Timing]) -> Table:
    yield ["case", "error"]
    for timing in timings:
        yield from ([timing.name, error.splitlines()[0]] for error in timing.errors)


def _summary(timings: Sequence[Timing]) -> Table:
    yield ["share of the floor", "Tilewright", "worst", "best peer", "worst", "over 5% behind"]
    for name in _SUMMARISED:
        whole = of_set(timings, name)
        groups = {f"{name}: {t.group}": of_group(whole, t.group) for t in whole if t.group != name}
        for title, chosen in ({name: whole} | groups).items() if whole else ():
            rivalled = [t for t in chosen if t.peers]
            behind = sum(t.ours > _BEHIND * t.best_peer for t in rivalled)
            yield [
                f"{title} ({len(chosen)})",
                *_mean_and_worst([t.share for t in chosen]),
                *_mean_and_worst([t.floor / t.best_peer for t in rivalled]),
                f"{behind} of {len(rivalled)}" if rivalled else "",
            ]


def _mean_and_worst(shares: Sequence[float]) -> list[str]:
    return [f"{geometric_mean(shares):.3f}", f"{min(shares):.2f}"] if shares else ["", ""]


def _worst(timings: Sequence[Timing]) -> list[Timing]:
    """The lowest shares, and every other case that is behind a peer."""
    ranked = enumerate(sorted(timings, key=lambda timing: timing.share))
    return [t for n, t in ranked if n < _WORST or (t.peers and t.ours > _BEHIND * t.best_peer)]


def _compact(timings: Sequence[Timing]) -> Table:
    yield ["case", "instance", "share", "peer / ours", "a faster instance"]
    for t in timings:
        time, name = min(((time or t.ours, n) for n, time in t.instances.items()), default=(0, ""))
        faster = f"{_short(name)} {t.floor / time:.2f}" if 0 < time < t.ours else ""
        yield [t.name, _short(t.instance), f"{t.share:.2f}", _lead(t), faster]


def _short(instance: str) -> str:
    """Without the op and dtypes, which are the case's."""
    return re.sub(r".*\.(auto\.|(?=fixed\.))", "", instance)


def _lead(timing: Timing) -> str:
    return f"{timing.lead:.2f}" if timing.peers else ""


def _against_peers(timings: Sequence[Timing]) -> Table:
    ours = ["case", "instance", "MB", "floor", "Tilewright", "share"]
    yield [*ours, "eager", "compile", "autotuned", "CUB", "best peer / ours"]
    for t in timings:
        peers = [f"{t.peers[p]:.2f}" if p in t.peers else "" for p in _PEERS]
        figures = [f"{figure:.2f}" for figure in (t.floor, t.ours, t.share)]
        yield [t.name, _short(t.instance), f"{t.megabytes:.1f}", *figures, *peers, _lead(t)]


def _invariance(timings: Sequence[Timing]) -> Table:
    yield ["case", "default", "batch-invariant", "ratio"]
    times = {timing.name: timing.ours for timing in timings}
    for name, default in times.items():
        if invariant := times.get(f"{name}_invariant"):
            yield [name, *(f"{figure:.2f}" for figure in (default, invariant, invariant / default))]


def _sweeps(timings: Sequence[Timing]) -> Table:
    yield ["sweep", "points", "geometric mean", "worst", f"under {_CLIFF}"]
    for group in dict.fromkeys(timing.group for timing in timings):
        points = of_group(timings, group)
        cliffs = [
            f"{point.name if 'permute' in group else point.length} ({point.share:.3f})"
            for point in points
            if point.share < _CLIFF
        ]
        figures = _mean_and_worst([point.share for point in points])
        yield [group.removeprefix("sweep "), str(len(points)), *figures, ", ".join(cliffs)]


def _instances(timings: Sequence[Timing]) -> Table:
    yield ["case", "the share of each instance that accepts it"]
    for t in timings:
        shares = [
            f"{_short(name)} {t.floor / time:.2f}" if time else f"{_short(name)} (far slower)"
            for name, time in t.instances.items()
        ]
        if shares:
            yield [t.name, ", ".join(shares)]
