"""What the benchmark would time of subscripts, scans and shapes is right on the CPU executor."""

import re
import sys
from dataclasses import replace
from functools import partial

import pytest

from benchmarks.speed.building import matrix_for
from benchmarks.speed.named import named_cases
from benchmarks.speed.quantisation import quantisation_cases
from benchmarks.speed.recurrences import recurrence_cases
from benchmarks.speed.sampling import sampling_cases
from benchmarks.speed.subscripts import subscript_cases
from codegen.matrix import parse_matrix
from tests.builds import build

CASES = {case.name: case for case in subscript_cases()}


def with_few_rows(case):
    views = case.inputs.items()
    cut = {name: replace(x, shape=(3, *x.shape[1:])) for name, x in views if x.shape[1:]}
    values = {
        name: re.sub(r"(randn?\(+)\d+", r"\g<1>3", text) for name, text in case.values.items()
    }
    return replace(case, inputs=case.inputs | cut, values=values)


def with_few_images(case):
    cut = {name: replace(x, shape=(1, *x.shape[1:])) for name, x in case.inputs.items()}
    return replace(case, inputs=cut)


FROM_NAMED = "max_pool2d_channels_last", "pad2d", "concat_512_64"
FROM_SAMPLING = "cumsum_rows_f32_262144x128", "top50_f32_1", "routing_16", "dropout_add_rms_norm"
FROM_RECURRENCES = "scan_back_8192x4096", "cumprod_262144x128", "top_p_16"
SMALL = [
    *(case for name, case in CASES.items() if name.endswith("_8")),
    *(with_few_rows(case) for case in sampling_cases() if case.name in FROM_SAMPLING),
    *(with_few_images(case) for case in named_cases() if case.name in FROM_NAMED),
    *(with_few_rows(case) for case in recurrence_cases() if case.name in FROM_RECURRENCES),
    *map(with_few_rows, quantisation_cases()),
]


def test_the_floor_counts_what_is_picked():
    assert CASES["embedding_8"].read == 8 * (4096 * 2 + 8)
    assert CASES["embedding_backward_8"].read == 8 * (4096 * (2 + 4) + 8)
    assert all(100e6 <= case.read < 210e6 for case in CASES.values() if case.group == "prefill")


def test_the_cases_are_valid_problems():
    cases = [*named_cases(), *recurrence_cases()]
    assert len(parse_matrix(matrix_for(cases, "fixed")).problems) == len(cases)


@pytest.fixture(scope="module")
def library():
    """It leaves no `kernels` behind, which transformers would take for its own."""
    from benchmarks.speed.library import Library

    folder = build("benchmark", matrix_for(SMALL), "host32", "--python").folder
    yield Library(folder)
    sys.path.remove(str(folder / "python"))
    for name in [name for name in sys.modules if name.split(".")[0] == "kernels"]:
        del sys.modules[name]


@pytest.mark.full
@pytest.mark.parametrize("case", SMALL, ids=lambda case: case.name)
def test_the_op_agrees_with_its_pytorch_formula(case, library, monkeypatch):
    from benchmarks.speed import buffers, reference

    monkeypatch.setattr(buffers, "DEVICE", "cpu")
    monkeypatch.setattr(buffers, "set_count", lambda _: 1)
    sets = buffers.Buffers(case, partial(library.run, case, dtype=case.out))
    inputs, outputs = sets.inputs[0], sets.outputs[0]
    wanted = reference.Reference(case, inputs, outputs)
    sets.spoil()
    assert wanted.mismatch(outputs)
    library.run(case, inputs, out=outputs if outputs[1:] else outputs[0])
    assert wanted.mismatch(outputs) == ""
    assert library.pick(case, inputs, outputs).startswith(case.op)
    peer = buffers.as_tuple(reference.formula(case)(*sets.arguments(0)))
    assert [(y.nbytes, y.numel()) for y in peer] == [(y.nbytes, y.numel()) for y in outputs]
