"""The results as one picture: the cases beside their best peers, and the sweeps."""

from collections.abc import Sequence
from math import nan
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from benchmarks.speed.results import Timing, by_way, of_group, of_set

_PEER, _FLOOR = "#e08a1e", "#555555"
_COLOURS = {"auto": "#9dbfdf", "fixed": "#1f6fb4", "tuned": "#12395c"}
_LISTED = ("served", "models", "cases")
_SWEEPS = ("sum", "columns", "argmax", "softmax", "rms_norm")
_TOP = 1.2


def draw_chart(timings: Sequence[Timing], path: Path) -> None:
    """It has a panel for each set that was timed."""
    figure = Figure(figsize=(19, 10), layout="constrained")
    figure.suptitle(f"Share of the streaming floor: {timings[0].machine}")
    sweeps = [name for name in _SWEEPS if of_group(timings, f"sweep {name}")]
    drawn = [name for name in ("permutes", "layouts") if of_set(timings, name)]
    listed = [name for name in _LISTED if of_set(timings, name)]
    panels = figure.subplot_mosaic([[*listed, name] for name in (*sweeps, *drawn)] or [[*listed]])
    for name in listed:
        _cases(panels[name], of_set(timings, name), name)
    for way, own in by_way(timings).items():
        for name in sweeps:
            points = of_group(own, f"sweep {name}")
            lengths, shares = [t.length for t in points], [t.share for t in points]
            panels[name].semilogx(lengths, shares, ".-", base=2, color=_COLOURS[way])
        for name in drawn:
            _sorted(panels[name], [t.share for t in of_set(own, name)], _COLOURS[way])
    for name in sweeps:
        _finish(panels[name], f"{'sum over columns' if name == 'columns' else name}, by row length")
    for name in drawn:
        peers = {t.name: t.floor / t.best_peer for t in of_set(timings, name) if t.peers}
        _sorted(panels[name], [*peers.values()], _PEER)
        _finish(panels[name], f"random {name}, sorted")
    figure.savefig(path, dpi=80)


def _cases(panel: Axes, timings: Sequence[Timing], title: str) -> None:
    names, ways = list(dict.fromkeys(timing.name for timing in timings)), by_way(timings)
    height = 0.8 / len(ways)
    for number, (way, own) in enumerate(ways.items()):
        places = [names.index(timing.name) - 0.4 + (number + 0.5) * height for timing in own]
        panel.barh(places, [t.share for t in own], height, color=_COLOURS[way], label=way)
    peers = {t.name: t.floor / t.best_peer for t in timings if t.peers}
    shares = [peers.get(name, nan) for name in names]
    panel.plot(shares, range(len(names)), "D", color=_PEER, markersize=5, label="best peer")
    panel.axvline(1, color=_FLOOR, linewidth=0.8)
    panel.set_yticks(range(len(names)), names)
    panel.set(xlim=(0, _TOP), ylim=(len(names), -1), xlabel=f"{title}.yaml")
    panel.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=4, frameon=False)


def _sorted(panel: Axes, shares: Sequence[float], colour: str) -> None:
    panel.plot([place / len(shares) for place in range(len(shares))], sorted(shares), color=colour)


def _finish(panel: Axes, title: str) -> None:
    panel.axhline(1, color=_FLOOR, linewidth=0.8)
    panel.set_ylim(0, _TOP)
    panel.set_title(title, fontsize=10, loc="left")
