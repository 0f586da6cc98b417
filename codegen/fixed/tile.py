"""A tile, which divides a layout among blocks and threads, and the sizes derived from it."""

from dataclasses import dataclass
from functools import cached_property
from math import prod

from codegen.fixed.layout import Layout


def ceil_div(a: int, b: int) -> int:
    return -(-a // b)


@dataclass(frozen=True)
class Tile:
    """The first three fields have a number for each axis: see AxisSplit in kernel/fixed/."""

    vector: tuple[int, ...]
    threads: tuple[int, ...]
    repeats: tuple[int, ...]
    # The axes that have several threads. Neighbouring threads step along the first of them.
    order: tuple[int, ...]
    parts: int = 1  # the blocks that share a row
    cluster: bool = False  # whether they merge in a cluster, and not through the workspace
    rounds: bool = False  # as kInRounds in kernel/fixed/constants.hpp
    staged: tuple[int, ...] = ()  # the operands that go through shared memory
    stays: bool = False  # whether the staged inputs stay there for all passes, and are read once


class Distribution:
    """The sizes that a tile has on a layout. kernel/fixed/distribution.hpp has the same."""

    def __init__(self, layout: Layout, tile: Tile) -> None:
        self.layout, self.tile = layout, tile
        lengths, reduced = layout.lengths, layout.reduced
        self.own = [v * r for v, r in zip(tile.vector, tile.repeats, strict=True)]
        self.extent = [own * t for own, t in zip(self.own, tile.threads, strict=True)]
        self.tiles = list(map(ceil_div, lengths, self.extent))
        # The most places that a tile has inside the tensors. The run-time axis may have any length.
        self.most = [*map(min, lengths[:-1], self.extent), self.extent[-1]]
        self.threads, self.row_threads = prod(tile.threads), prod(tile.threads[:reduced])
        self.elements, self.rows = prod(self.own), prod(self.own[reduced:])
        self.row_tiles = prod(self.tiles[:reduced])
        self.steps = ceil_div(self.row_tiles, tile.parts)
        self.blocks = prod(self.tiles[reduced:]) * tile.parts

    @cached_property
    def thread_strides(self) -> list[int]:
        strides, stride = [self.threads] * self.layout.rank, 1
        for axis in self.tile.order:
            strides[axis] = stride
            stride *= self.tile.threads[axis]
        return strides

    @property
    def block_rows(self) -> int:
        return self.rows * self.threads // self.row_threads

    @property
    def uses_workspace(self) -> bool:
        return self.tile.parts > 1 and not self.tile.cluster

    @property
    def holds(self) -> bool:
        """Whether a block loads its elements once for all passes."""
        return self.steps == 1 and not self.uses_workspace

    def row_lanes(self, wave: int) -> int:
        """How many threads of a row can merge by lane exchange, without shared memory."""
        gap = adjacent = 1
        for axis in self.tile.order:
            if axis < self.layout.reduced:
                adjacent *= self.tile.threads[axis]
            elif adjacent == 1:
                gap *= self.tile.threads[axis]
            else:
                break
        return 1 if gap & (gap - 1) else max(min(wave // gap, adjacent & -adjacent), 1)

    def wave_shape(self, lanes: int) -> list[tuple[int, float]]:
        """The axes that `lanes` neighbouring threads spread over, and how many lie along each."""
        shape, left = [], float(lanes)
        for axis in self.tile.order:
            if left > 1:
                shape.append((axis, taken := min(left, self.tile.threads[axis])))
                left /= taken
        return shape
