"""The tiles that `generate` picks for the served cases. Run as a module, it rewrites the table."""

from pathlib import Path

from benchmarks.speed.building import matrix_for
from benchmarks.speed.cases import served_cases
from codegen.instances.fixed import plan_for
from tests.commands import library_of

TABLE = Path(__file__).with_name("tiles.txt")
_HEADER = """\
# The tile of each case of benchmarks/served.yaml; `python -m tests.fixed.pinned_tiles` rewrites it.
# Each axis has its length, and in a tile its vector x threads x repeats.
# The reduced axes stand before the bar.
"""


def _axes(words, reduced):
    return " ".join([*words[:reduced], "|", *words[reduced:]])


def _spelt(plan):
    tile = plan.tile
    splits = zip(tile.vector, tile.threads, tile.repeats, strict=True)
    traits = {
        f"order {list(tile.order)}": tile.order[1:],
        f"{tile.parts} parts": tile.parts > 1,
        "cluster": tile.cluster,
        "rounds": tile.rounds,
        f"staged {list(tile.staged)}": tile.staged,
        "stays": tile.stays,
    }
    axes = _axes(["x".join(map(str, split)) for split in splits], plan.layout.reduced)
    return ", ".join([axes, *(trait for trait, holds in traits.items() if holds)])


def table():
    lines = []
    for case in served_cases():
        (instance,) = library_of(matrix_for([case], "fixed")).instances
        layout = instance.fixing.layout
        lines.append(f"{case.name}: {_axes(list(map(str, layout.lengths)), layout.reduced)}\n")
        lines += (f"  {gpu:7} {_spelt(plan_for(instance, gpu))}\n" for gpu in ("sm_90", "gfx942"))
    return _HEADER + "".join(lines)


if __name__ == "__main__":
    TABLE.write_text(table())
