"""The results as one picture: the cases beside their best peers, and the sweeps."""

from collections.abc import Sequence
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from benchmarks.speed.report import FAMILIES, Timing, of_groups

_OURS, _PEER, _FLOOR = "#1f6fb4", "#e08a1e", "#555555"
_SWEEPS = ("sum", "columns", "argmax", "softmax", "rms_norm")
_TOP = 1.2


def draw_chart(machine: str, timings: Sequence[Timing], path: Path) -> None:
    figure = Figure(figsize=(12, 9), layout="constrained")
    figure.suptitle(f"Share of the streaming floor: {machine}")
    panels = figure.subplot_mosaic([["cases", name] for name in (*_SWEEPS, "permute")])
    _cases(panels["cases"], of_groups(timings, *FAMILIES))
    for name in _SWEEPS:
        points = of_groups(timings, f"sweep {name}")
        panels[name].plot([t.length for t in points], [t.share for t in points], ".-", color=_OURS)
        panels[name].set_xscale("log", base=2)
        _finish(panels[name], f"{'sum over columns' if name == 'columns' else name}, by row length")
    shares = sorted(timing.share for timing in of_groups(timings, "sweep permute"))
    panels["permute"].bar(range(len(shares)), shares, color=_OURS)
    panels["permute"].set_xticks([])
    _finish(panels["permute"], "random permutes, sorted")
    figure.savefig(path, dpi=90)


def _cases(panel: Axes, timings: Sequence[Timing]) -> None:
    names = [timing.name for timing in timings]
    panel.barh(names, [timing.share for timing in timings], color=_OURS, label="Tilewright")
    peers = [timing.floor / timing.best_peer for timing in timings]
    panel.plot(peers, names, "D", color=_PEER, markersize=5, label="best peer")
    panel.axvline(1, color=_FLOOR, linewidth=0.8)
    panel.set(xlim=(0, _TOP), ylim=(len(names), -1))
    panel.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2, frameon=False)


def _finish(panel: Axes, title: str) -> None:
    panel.axhline(1, color=_FLOOR, linewidth=0.8)
    panel.set_ylim(0, _TOP)
    panel.set_title(title, fontsize=10, loc="left")
