"""The benchmark's subscripted jobs: what it would time is right, as it is on the CPU executor."""

from functools import cache, partial

import pytest

from benchmarks.speed.building import matrix_for
from benchmarks.speed.subscripts import subscript_cases
from tests.builds import build

CASES = {case.name: case for case in subscript_cases()}


def test_the_floor_counts_what_is_picked():
    assert CASES["embedding_8"].read == 8 * (4096 * 2 + 8)
    assert CASES["embedding_backward_8"].read == 8 * (4096 * (2 + 4) + 8)
    assert all(100e6 <= case.read < 210e6 for case in CASES.values() if case.group == "prefill")


@cache
def library():
    from benchmarks.speed.library import Library

    return Library(build("benchmark", matrix_for([*CASES.values()]), "host32", "--python").folder)


@pytest.mark.full
@pytest.mark.parametrize("name", [name for name in CASES if name.endswith("_8")])
def test_the_op_agrees_with_its_pytorch_formula(name, monkeypatch):
    from benchmarks.speed import buffers, reference

    monkeypatch.setattr(buffers, "DEVICE", "cpu")
    monkeypatch.setattr(buffers, "set_count", lambda _: 1)
    case = CASES[name]
    sets = buffers.Buffers(case, partial(library().run, case, dtype=case.out))
    inputs, outputs = sets.inputs[0], sets.outputs[0]
    wanted = reference.Reference(case, inputs, outputs)
    sets.spoil()
    assert wanted.mismatch(outputs)
    library().run(case, inputs, out=outputs if outputs[1:] else outputs[0])
    assert wanted.mismatch(outputs) == ""
    assert library().pick(case, inputs, outputs).startswith(case.op)
    peer = buffers.as_tuple(reference.formula(case)(*sets.arguments(0)))
    assert [(y.dtype, y.numel()) for y in peer] == [(y.dtype, y.numel()) for y in outputs]
