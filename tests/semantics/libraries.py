"""The libraries that these tests share, and the places where the tests run."""

from functools import cache
from pathlib import Path

import pytest
import yaml

from tests.builds import GPU_TARGET, build
from tests.semantics.devices import Device
from tests.semantics.emulated import OLD_TARGET, OTHER_TARGETS, PRINCIPAL_TARGETS, EmulatedDevice
from tests.semantics.random_ops import EXACT, SMOOTH, matrix_of, random_op

MATRICES = Path(__file__).parent / "matrices"

GPU = pytest.param("gpu", marks=pytest.mark.gpu)
EMULATED = [pytest.param(target, marks=pytest.mark.full) for target in PRINCIPAL_TARGETS]
ALSO_EMULATED = [pytest.param(target, marks=pytest.mark.full) for target in OTHER_TARGETS]
BY_OLD_HIPCC = pytest.param(OLD_TARGET, marks=pytest.mark.full)
PLACES = ["host32", GPU, *EMULATED]
# The ops of narrow.yaml that the tests under `on_every_target` call.
NARROW_CONVERSIONS = "to_small", "from_small", "twiddle", "block_quant"
# Reducing stages, and whether there is a full-shape output.
KINDS_OF_OP = ((0, True), (1, False), (2, True), (3, True))


def random_ops(seed):
    """An op of each kind, with its dtype. The seed also shifts which dtype goes with which kind."""
    dialects = ((EXACT, "i64"), (SMOOTH, "f32"), (EXACT, "i32"), (SMOOTH, "f64"))
    turned = dialects[seed % 4 :] + dialects[: seed % 4]
    return [
        (random_op(seed, dialect, *kind), dtype)
        for kind, (dialect, dtype) in zip(KINDS_OF_OP, turned, strict=True)
    ]


RANDOM_OPS = random_ops(1)


def matrix_file(name):
    return yaml.safe_load((MATRICES / f"{name}.yaml").read_text())


# One small tile, for tests that do not depend on the kernel.
SLIM = {"slim": matrix_file("narrow")["tiles"]["slim"]}


def merged(*matrices):
    """The text of one matrix that holds all of these."""
    whole = {"ops": {}, "tiles": {}, "matrix": []}
    for matrix in matrices:
        for section in "ops", "tiles":
            for name, definition in matrix.get(section, {}).items():
                assert whole[section].setdefault(name, definition) == definition, name
        whole["matrix"] += matrix["matrix"]
    return yaml.safe_dump({key: part for key, part in whole.items() if part}, sort_keys=False)


def device_with(key, matrix, place):
    if place.startswith("gfx"):
        return EmulatedDevice(key, matrix, place)
    target = GPU_TARGET if place == "gpu" else place
    return Device(build(key, matrix, target, "--python"), target)


def on_one_tile(name, but=()):
    """The kernel around a function or a conversion does not change its result, so one will do.

    The ops in `but` keep their `auto` kernels.
    """
    matrix = matrix_file(name) | {"tiles": SLIM}
    tiles = ("auto" if entry["ops"] in but else "slim" for entry in matrix["matrix"])
    return matrix | {"matrix": [entry | {"tiles": next(tiles)} for entry in matrix["matrix"]]}


def conversion_matrices():
    """Each AMD GPU has conversion instructions of its own."""
    narrow = matrix_file("narrow")
    narrow["matrix"] = [entry for entry in narrow["matrix"] if entry["ops"] in NARROW_CONVERSIONS]
    return on_one_tile("conversions"), narrow


@cache
def device_at(place, name=None):
    """The library of one file of matrices/, or with no name the one that most tests share."""
    if name and place in (OLD_TARGET, *OTHER_TARGETS):
        return device_at(place)
    if name:
        return device_with(name, merged(matrix_file(name)), place)
    if place in OTHER_TARGETS:
        return device_with("conversions", merged(*conversion_matrices()), place)
    functions = on_one_tile("functions")
    if place == OLD_TARGET:
        return device_with("arithmetic", merged(*conversion_matrices(), functions), place)
    parts = matrix_file("rules"), on_one_tile("conversions", but=["copy"]), functions
    return device_with("semantics", merged(*parts, matrix_of(RANDOM_OPS)), place)


def device_fixture(name):
    """A `device` for the tests of one file of matrices/."""

    @pytest.fixture(params=PLACES)
    def device(request, monkeypatch):
        monkeypatch.setenv("TILEWRIGHT_EMULATE", request.param)
        return device_at(request.param, name)

    return device


def only_on(*places):
    """Sets the places of a test's `device`."""
    return pytest.mark.parametrize("device", places, indirect=True)


# For tests of the ops in `conversion_matrices`.
on_every_target = only_on(*PLACES, BY_OLD_HIPCC, *ALSO_EMULATED)
# For tests of the ops in functions.yaml.
with_each_math_library = only_on(*PLACES, BY_OLD_HIPCC)
# For what calls the C interface, which the emulated devices lack.
not_emulated = only_on("host32", GPU)
