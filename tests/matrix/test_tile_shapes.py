"""Tile arithmetic: which shapes are valid, what the refusals say, and how sweeps expand."""

import json
import re
from dataclasses import replace
from itertools import product

import pytest

from codegen.diagnostics import InputError, Location
from codegen.matrix.spec import TileShape
from codegen.matrix.tile_shapes import SHAPE_KEYS, TileFamily, expand, find_flaws, threads_per_warp

WIDE = TileShape((4, 1), (128, 128), (32, 128), (8, 8))


def family(is_sweep=True, **alternatives):
    pairs = {key: alternatives.get(key, [getattr(WIDE, key)]) for key in SHAPE_KEYS}
    places = {key: Location("m.yaml", 14, 19 + n) for n, key in enumerate(SHAPE_KEYS)}
    return TileFamily("wide", pairs, [False], [False], is_sweep, Location("m.yaml", 14, 3), places)


@pytest.mark.parametrize(
    ("shape", "threads"),
    [
        (WIDE, (4, 16)),
        (TileShape((2, 2), (2, 1024), (1, 512), (1, 8)), (1, 64)),
        (TileShape((1, 1), (256, 1), (256, 1), (1, 1)), (256, 1)),
        (TileShape((1, 8), (1, 2048), (1, 64), (1, 1)), (1, 64)),
        (TileShape((1, 1), (1, 256), (1, 256), (1, 4)), (1, 64)),
        (TileShape((1, 3), (5, 288), (1, 96), (1, 3)), (1, 32)),
        (TileShape((4, 4), (4, 128), (1, 32), (1, 1)), (1, 32)),
        (replace(WIDE, block_tile=(4096, 4096)), (4, 16)),
    ],
)
def test_valid_shapes(shape, threads):
    assert find_flaws(shape) == []
    assert threads_per_warp(shape) == threads


@pytest.mark.parametrize(
    ("change", "key", "reason"),
    [
        ({"block_tile": (64, 128)}, "block_tile", "M (4) x warp_tile M (32); try 128"),
        ({"thread_tile": (8, 6)}, "warp_tile", "thread_tile N (6); try 126 or 132"),
        ({"thread_tile": (16, 16)}, "warp_tile", "2 x 8 = 16 threads per warp"),
        ({"warp_tile": (32, 96), "block_tile": (128, 96)}, "warp_tile", "4 x 12 = 48 threads"),
        ({"block_warps": (1, 17), "block_tile": (32, 2176)}, "block_warps", "1 x 17 = 17 warps"),
        ({"block_tile": (65536, 65536)}, "block_tile", "4,294,967,296 elements"),
    ],
)
def test_invalid_shapes(change, key, reason):
    [flaw] = find_flaws(replace(WIDE, **change))
    assert flaw.key == key
    assert reason in flaw.reason


def test_a_suggested_warp_tile_is_valid():
    for m, n in product(range(1, 20), range(1, 15, 2)):
        for flaw in find_flaws(TileShape((1, 1), (2 * m, 3 * n), (2 * m, 3 * n), (2, 3))):
            warp = tuple(json.loads(re.search(r"try warp_tile (.*)", flaw.reason)[1]))
            assert find_flaws(TileShape((1, 1), warp, warp, (2, 3))) == []


def test_an_invalid_single_tile_shows_the_arithmetic_at_the_value():
    with pytest.raises(InputError) as caught:
        expand(family(is_sweep=False, block_tile=[(128, 192)]))
    assert str(caught.value) == (
        "m.yaml:14:20: tile 'wide': block_tile N (192) is not a multiple of "
        "block_warps N (1) x warp_tile N (128); try 128 or 256"
    )


def test_a_single_tile_is_labelled_with_its_name():
    [tile], dropped = expand(family(is_sweep=False))
    assert (tile.label, tile.shape, dropped) == ("wide", WIDE, [])


def test_a_sweep_numbers_its_dropped_members_too():
    tiles, [dropped] = expand(
        family(block_warps=[(4, 1), (2, 1)], block_tile=[(64, 128), (128, 128)])
    )
    assert [(tile.label, tile.shape.block_warps, tile.shape.block_tile) for tile in tiles] == [
        ("wide_1", (4, 1), (128, 128)),
        ("wide_2", (2, 1), (64, 128)),
        ("wide_3", (2, 1), (128, 128)),
    ]
    assert dropped.shape == replace(WIDE, block_tile=(64, 128))
    assert dropped.reason.startswith("block_tile M (64) is not a multiple")


def test_a_sweep_left_empty_is_an_error():
    with pytest.raises(InputError, match=r"m\.yaml:14:3: .*no member.*block_tile M \(64\)"):
        expand(family(block_tile=[(64, 128), (96, 128)]))
