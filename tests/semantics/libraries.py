"""The one library that these tests share, built once for each target."""

from functools import cache
from pathlib import Path

import pytest
import yaml

from tests.amd.amd_builds import SIX
from tests.builds import GPU_TARGET, build
from tests.semantics.devices import Device
from tests.semantics.emulated import EmulatedDevice
from tests.semantics.random_ops import EXACT, SMOOTH, matrix_of, random_op

MATRICES = Path(__file__).parent / "matrices"

GPU = pytest.param("gpu", marks=pytest.mark.gpu)
EMULATED = [pytest.param(target, marks=pytest.mark.full) for target in SIX.split(",")]
WIDE_WAVES = pytest.param("host64", marks=pytest.mark.full)
PLACES = ["host32", WIDE_WAVES, GPU, *EMULATED]
# Reducing stages, and whether there is a full-shape output.
KINDS_OF_OP = ((0, True), (1, False), (2, True), (3, True))


def random_ops(seeds):
    """An op of each kind for each seed, with its dtype."""
    dialects = ((EXACT, "i64"), (SMOOTH, "f32"), (EXACT, "i32"), (SMOOTH, "f64"))
    return [
        (random_op(seed, dialects[seed % 4][0], *kind), dialects[seed % 4][1])
        for seed in seeds
        for kind in KINDS_OF_OP
    ]


RANDOM_OPS = random_ops(range(2))


def matrix_file(name):
    return yaml.safe_load((MATRICES / f"{name}.yaml").read_text())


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


@cache
def shared_device(place):
    parts = map(matrix_file, ("rules", "conversions", "functions"))
    return device_with("semantics", merged(*parts, matrix_of(RANDOM_OPS)), place)


def device_fixture(name):
    """A `device` for the tests of one file of matrices/."""
    device_at = cache(lambda place: device_with(name, merged(matrix_file(name)), place))

    @pytest.fixture(params=PLACES)
    def device(request, monkeypatch):
        monkeypatch.setenv("TILEWRIGHT_EMULATE", request.param)
        return device_at(request.param)

    return device


def only_on(*places):
    """Narrows a test's `device` to these places."""
    return pytest.mark.parametrize("device", places, indirect=True)


# For what does not depend on the wave size.
one_wave_size = only_on("host32", GPU, *EMULATED)
# For what calls the C interface, which the emulated devices lack.
not_emulated = only_on("host32", WIDE_WAVES, GPU)
