"""The results as one picture: the cases beside their best peers, and the sweeps."""

from collections.abc import Sequence
from math import nan
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from benchmarks.speed.results import Timing, of_group, of_set

_OURS, _PEER, _FLOOR = "#1f6fb4", "#e08a1e", "#555555"
_SWEEPS = ("sum", "columns", "argmax", "softmax", "rms_norm")
_TOP = 1.2


def draw_chart(timings: Sequence[Timing], path: Path) -> None:
    figure = Figure(figsize=(16, 10), layout="constrained")
    figure.suptitle(f"Share of the streaming floor: {timings[0].machine}")
    sweeps = (*_SWEEPS, "permute", "layouts")
    panels = figure.subplot_mosaic([["cases", "models", name] for name in sweeps])
    for name in ("cases", "models"):
        _cases(panels[name], of_set(timings, name))
    for name in _SWEEPS:
        points = of_group(timings, f"sweep {name}")
        panels[name].plot([t.length for t in points], [t.share for t in points], ".-", color=_OURS)
        panels[name].set_xscale("log", base=2)
        _finish(panels[name], f"{'sum over columns' if name == 'columns' else name}, by row length")
    _sorted(panels["permute"], of_set(timings, "permutes"), "random permutes")
    _sorted(panels["layouts"], of_set(timings, "layouts"), "random layouts")
    figure.savefig(path, dpi=90)


def _cases(panel: Axes, timings: Sequence[Timing]) -> None:
    names = [timing.name for timing in timings]
    panel.barh(names, [timing.share for timing in timings], color=_OURS, label="Tilewright")
    peers = [timing.floor / timing.best_peer if timing.peers else nan for timing in timings]
    panel.plot(peers, names, "D", color=_PEER, markersize=5, label="best peer")
    panel.axvline(1, color=_FLOOR, linewidth=0.8)
    panel.set(xlim=(0, _TOP), ylim=(len(names), -1))
    panel.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2, frameon=False)


def _sorted(panel: Axes, timings: Sequence[Timing], title: str) -> None:
    panel.bar(range(len(timings)), sorted(timing.share for timing in timings), color=_OURS)
    panel.set_xticks([])
    _finish(panel, f"{title}, sorted")


def _finish(panel: Axes, title: str) -> None:
    panel.axhline(1, color=_FLOOR, linewidth=0.8)
    panel.set_ylim(0, _TOP)
    panel.set_title(title, fontsize=10, loc="left")
