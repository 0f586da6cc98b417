"""The arithmetic of tile shapes: which are valid, why the others are not, and sweeps over them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from math import prod

from codegen.diagnostics import InputError, Location, Mistake
from codegen.matrix.spec import Dropped, Pair, Tile, TileShape
from codegen.mistakes import either

SHAPE_KEYS = ("block_warps", "block_tile", "warp_tile", "thread_tile")

MAX_TILE_NUMBER = 65536
# A block steps over its whole tile however small the tensor is, so this bounds the time of a call.
MAX_BLOCK_ELEMENTS = 2**24
MAX_WARPS = 16
MIN_THREADS_PER_WARP = 32


@dataclass(frozen=True)
class Flaw:
    """Why a shape is not valid."""

    key: str  # the one of SHAPE_KEYS to change
    reason: str


@dataclass(frozen=True)
class TileFamily:
    """A named tile as written: the alternatives for each key, of which the product is taken."""

    name: str
    pairs: Mapping[str, Sequence[Pair]]  # by SHAPE_KEYS
    m_fastest: Sequence[bool]
    streaming: Sequence[bool]
    is_sweep: bool
    where: Location
    places: Mapping[str, Location]  # of each pair

    @property
    def size(self) -> int:
        return prod(map(len, (*self.pairs.values(), self.m_fastest, self.streaming)))


def threads_per_warp(shape: TileShape) -> Pair:
    return (shape.warp_tile[0] // shape.thread_tile[0], shape.warp_tile[1] // shape.thread_tile[1])


def find_flaws(shape: TileShape) -> list[Flaw]:
    """Every rule that the shape breaks, with the arithmetic and numbers that would do."""
    flaws = []
    for axis, letter in enumerate("MN"):
        warps, block = shape.block_warps[axis], shape.block_tile[axis]
        warp, thread = shape.warp_tile[axis], shape.thread_tile[axis]
        if warp % thread:
            reason = f"warp_tile {letter} ({warp}) is not a multiple of thread_tile {letter}"
            flaws.append(Flaw("warp_tile", f"{reason} ({thread}); {_nearest(warp, thread)}"))
        if block % (warps * warp):
            reason = (
                f"block_tile {letter} ({block}) is not a multiple of block_warps {letter} ({warps})"
                f" x warp_tile {letter} ({warp}); {_nearest(block, warps * warp)}"
            )
            flaws.append(Flaw("block_tile", reason))

    m, n = threads_per_warp(shape)
    divides = all(flaw.key != "warp_tile" for flaw in flaws)
    if divides and (m * n < MIN_THREADS_PER_WARP or (m * n).bit_count() != 1):
        reason = (
            f"warp_tile {list(shape.warp_tile)} / thread_tile {list(shape.thread_tile)} gives "
            f"{m} x {n} = {m * n} threads per warp, which must be a power of two, "
            f"{MIN_THREADS_PER_WARP} or more; try warp_tile {_fitting_warp_tile(shape)}"
        )
        flaws.append(Flaw("warp_tile", reason))

    m, n = shape.block_warps
    if m * n > MAX_WARPS:
        reason = f"block_warps gives {m} x {n} = {m * n} warps, and a block holds at most"
        flaws.append(Flaw("block_warps", f"{reason} {MAX_WARPS}; use fewer warps"))

    m, n = shape.block_tile
    if m * n > MAX_BLOCK_ELEMENTS:
        reason = f"block_tile gives {m} x {n} = {m * n:,} elements, and the limit is"
        flaws.append(Flaw("block_tile", f"{reason} {MAX_BLOCK_ELEMENTS:,}; use a smaller tile"))
    return flaws


def expand(family: TileFamily) -> tuple[list[Tile], list[Dropped]]:
    """The valid members and the others. Labels count over both, so mending one moves no other."""
    tiles, dropped = [], []
    manners = list(product(family.m_fastest, family.streaming))
    for place, pairs in enumerate(product(*(family.pairs[key] for key in SHAPE_KEYS))):
        shape = TileShape(*pairs)
        if flaws := find_flaws(shape):
            dropped.append(Dropped(family.name, shape, flaws[0].reason))
            continue
        for number, (m_fastest, streaming) in enumerate(manners, place * len(manners)):
            label = f"{family.name}_{number}" if family.is_sweep else family.name
            tiles.append(Tile(family.name, label, shape, m_fastest, streaming, family.where))
    if not tiles:
        raise _refusal(family, find_flaws(dropped[0].shape))
    return tiles, dropped


def _refusal(family: TileFamily, flaws: list[Flaw]) -> InputError:
    if family.is_sweep:
        problem = f"tile '{family.name}': no member of the sweep is valid. In the first,"
        return InputError.at(family.where, f"{problem} {flaws[0].reason}")
    return InputError(
        *(Mistake(family.places[f.key], f"tile '{family.name}': {f.reason}") for f in flaws)
    )


def _nearest(number: int, step: int) -> str:
    below = number // step * step
    return f"try {either(filter(None, (below, below + step)))}"


def _fitting_warp_tile(shape: TileShape) -> list[int]:
    m, n = (1 << (threads.bit_length() - 1) for threads in threads_per_warp(shape))
    n = max(n, MIN_THREADS_PER_WARP // m)
    return [m * shape.thread_tile[0], n * shape.thread_tile[1]]
