"""The verifier is itself tested: it must find each fault that is planted in the kernels."""

import re
from functools import cache

import pytest
from planted_faults import A_FEW, FAULTS, OPS

from tests import builds
from tests.workbench import Workbench, replaced, write_if_changed

SOURCE = builds.ROOT / "codegen/cpp/tilewright"
# Only the kernels see the copy, so a fault recompiles nothing but the units of its one op.
COPY_FIRST = "target_include_directories(kernels_kernels BEFORE PRIVATE copy)"


def verify(entry, target, fault=None):
    bench = Workbench(f"faults_{target}", target, after=COPY_FIRST)
    bench.generate(f"{OPS}matrix: {entry}")
    for path in SOURCE.rglob("*.hpp"):
        name = path.relative_to(SOURCE).as_posix()
        planted = fault and name == fault.file
        text = replaced(path, fault.right, fault.wrong) if planted else path.read_text()
        write_if_changed(bench.home / "copy/tilewright" / name, text)
    return builds.run(bench.build("kernels_verify"), check=False, timeout=900)


verify_as_written = cache(verify)


@pytest.mark.parametrize("name", FAULTS)
def test_the_fault_still_fits_the_source(name):
    fault = FAULTS[name]
    path = SOURCE / fault.file
    assert replaced(path, fault.right, fault.wrong) != path.read_text()


@pytest.mark.parametrize(
    "name",
    [pytest.param(name, marks=() if name in A_FEW else pytest.mark.faults) for name in FAULTS],
)
def test_the_verifier_finds(name):
    fault = FAULTS[name]
    control = verify_as_written(fault.entry, fault.target)
    assert control.returncode == 0, control.stdout
    done = verify(fault.entry, fault.target, fault)
    report = re.search(r"^FAILED .*\n(  .*\n)+?  repeat: (.*)", done.stdout, re.MULTILINE)
    assert done.returncode != 0, "the verifier passed it"
    assert report, done.stdout + done.stderr
    print(report[0])
    assert builds.run("sh", "-c", report[2], check=False).returncode not in (0, 2)
