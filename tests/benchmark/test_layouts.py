"""The benchmark's random layouts, and the bytes that its floor is charged."""

from itertools import product
from math import prod

import pytest

from benchmarks.speed.building import matrix_for
from benchmarks.speed.cases import View
from benchmarks.speed.layouts import random_layouts


def test_a_seed_gives_its_own_layouts_for_the_one_library():
    cases, others = list(random_layouts(1, 120)), list(random_layouts(2, 120))
    assert cases == list(random_layouts(1, 120)) != others
    assert matrix_for(cases) == matrix_for(others)
    assert len({case.name for case in cases}) == 120
    assert {len(case.first.shape) for case in cases} == {2, 3, 4, 5}
    assert 25 < sum(bool(case.first.strides) for case in cases) < 55
    for case in cases:
        elements = prod(case.first.shape)
        assert 30e6 <= elements <= 90e6
        assert case.first.bytes == elements * (4 if case.first.dtype == "f32" else 2)
        assert (case.first.span > elements) == ("_pad" in case.name)


@pytest.mark.parametrize(
    ("shape", "strides"),
    [
        ((3, 4), (1, 3)),
        ((3, 4), (9, 2)),
        ((3, 2, 5), (5, 0, 1)),
        ((2, 3, 3, 4, 3, 3), (256, 64, 8, 1, 32, 4)),  # 3 x 3 windows, two apart
    ],
)
def test_an_element_that_a_view_shows_twice_counts_once(shape, strides):
    places = product(
        *([n * step for n in range(length)] for length, step in zip(shape, strides, strict=True))
    )
    assert View("u8", shape, strides).bytes == len(set(map(sum, places)))


def test_small_layouts_use_the_same_matrix_as_large_ones():
    small = list(random_layouts(1, 120, "small"))
    assert matrix_for(small) == matrix_for(list(random_layouts(1, 120)))
    assert all(2000 <= prod(case.first.shape) <= 10**6 for case in small)
