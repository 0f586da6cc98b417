"""The lowering of an op into stages, and the shared memory that its states take."""

import json

import pytest

from codegen.diagnostics import InputError
from codegen.dtypes import F32, I64
from codegen.language.operands import Extent, Role
from tests.commands import library_of


def instance_of(op, dtypes="f32", tile=None, **entry):
    """`op` is a built-in op's name, or the outputs of an op of x and w."""
    document = {"matrix": {"ops": op, "dtypes": dtypes, **entry}}
    if isinstance(op, list):
        outputs = {f"y{number}": text for number, text in enumerate(op)}
        document["ops"] = {"f": {"inputs": ["x", "w"], "outputs": outputs}}
        document["matrix"]["ops"] = "f"
    if tile:
        document["tiles"] = {"t": tile}
        document["matrix"]["tiles"] = "t"
    return library_of(json.dumps(document)).instances[0]


def form_of(*arguments, **options):
    return instance_of(*arguments, **options).kernel.problem.functor.form


def reducers(form):
    def words(reducer):
        flags = (flag for flag in ("indexed", "skips_nan") if getattr(reducer, flag))
        return " ".join([reducer.name, *flags])

    return [[words(form.nodes[place].reducer) for place in stage] for stage in form.stages]


@pytest.mark.parametrize(
    ("op", "stages"),
    [
        ("add", []),
        ("mean", [["Add"]]),
        ("var", [["MeanVariance"]]),
        ("argmin", [["Min indexed"]]),
        ("max_with_index", [["Max indexed"]]),
        ("softmax", [["ExpSum"]]),
        ("log_softmax", [["ExpSum"]]),
        ("logsumexp", [["ExpSum"]]),
        ("add_rms_norm", [["Add"]]),
        (["sum(x) / sum(w)"], [["Add", "Add"]]),
        (["sum(x * w) + sum(x * w)", "mean(x * w)"], [["Add"]]),
        (["max(x)", "argmax(w)"], [["Max", "Max indexed"]]),
        (["sum(exp(x - max(w)))"], [["Max"], ["Add"]]),
        (["sum(abs(x - mean(x))) + min(w)"], [["Add", "Min"], ["Add"]]),
        (["x / max(x - prod(x - sum(x)))"], [["Add"], ["Mul"], ["Max"]]),
        (["x * index"], []),
        (["sum(exp(x - max(x)) * w) / sum(exp(x - max(x)))"], [["WeightedExpSum"]]),
        (["sum((x - max(x)) * exp(x - max(x)))"], [["GapExpSum"]]),
        (["sum(exp(x - max(x)) * (w - mean(w)))"], [["Max", "Add"], ["Add"]]),
        (["sum(where(index == 3, x, 0))"], [["Pick"]]),
    ],
)
def test_each_reducer_runs_once_and_as_early_as_it_can(op, stages):
    assert reducers(form_of(op)) == stages


def test_the_nan_policy_reaches_only_float_comparisons():
    assert reducers(form_of(["max(x) + sum(x)"], nan="ignore")) == [["Max skips_nan", "Add"]]
    assert form_of("max", "i32", nan="ignore") == form_of("max", "i32")


def test_only_16_bit_results_get_fast_forms():
    def fast(*arguments):
        return {node.kind.name for node in form_of(*arguments).nodes if node.fast}

    assert "exp" in fast("softmax", "bf16")
    assert not fast("softmax", {"in": "bf16", "out": "f32"})
    assert not fast("log_softmax", "bf16")


@pytest.mark.parametrize(
    ("output", "carried"),
    [("erf(x) / sum(erf(x))", ["erf"]), ("(x + w) / sum(x + w)", []), ("x / sum(erf(x))", [])],
)
def test_a_costly_value_that_two_passes_need_is_carried(output, carried):
    form = form_of([output])
    assert [form.nodes[place].kind.name for place in form.carried] == carried


@pytest.mark.parametrize(
    ("op", "reads", "holds"),
    [
        ("rms_norm", [{0}, {0, 1}], True),
        ("add_rms_norm", [{0, 1}, {0, 1, 2}], True),
        (["w * sum(x)"], [{0}, {1}], False),
        ("logsumexp", [{0}, set()], False),
    ],
)
def test_a_pass_loads_only_the_inputs_that_it_needs(op, reads, holds):
    form = form_of(op)
    assert [form.reads(roots) for roots in form.passes] == reads
    assert form.holds_inputs == holds


def test_a_second_pass_keeps_the_states_and_the_ending_and_nothing_of_the_elements():
    form = form_of(["sqrt(sum(exp(x))) + max(w)"])
    assert reducers(form.ending) == reducers(form)
    assert [node.kind.name for node in form.ending.nodes] == ["reduce", "sqrt", "reduce", "add"]
    assert form.ending == form_of(["sqrt(sum(w * x)) + max(abs(x))"]).ending


def test_operands_are_sorted_by_kind_and_an_unread_input_is_left_out():
    library = library_of("""
        ops:
          f:
            inputs: [label, unread, x]
            per_row: label
            outputs: {place: argmax(x), y: "x * label"}
        matrix: {ops: f, dtypes: f32}
    """)
    assert library.offerings[0].slots == (2, 4, 0, 3)
    ports = library.instances[0].kernel.problem.ports
    assert tuple((port.extent, port.role, port.dtype) for port in ports) == (
        (Extent.FULL, Role.INPUT, F32),
        (Extent.FULL, Role.OUTPUT, F32),
        (Extent.ROW, Role.INPUT, F32),
        (Extent.ROW, Role.OUTPUT, I64),
    )


@pytest.mark.parametrize(
    ("op", "dtypes", "atomic"),
    [
        ("sum", "f32", True),
        ("mean", "f32", True),
        ("max", "i64", True),
        ("sum", "f16", False),
        ("norm2", "f32", False),
        ("prod", "f32", False),
        ("argmax", "f32", False),
        ("softmax", "f32", False),
    ],
)
def test_atomic_instances_exist_where_the_output_is_the_state(op, dtypes, atomic):
    matrix = json.dumps({"matrix": {"ops": op, "dtypes": dtypes, "atomic": True}})
    assert any(instance.atomic for instance in library_of(matrix).instances) == atomic


def test_a_tile_that_needs_too_much_shared_memory_is_refused_with_the_arithmetic():
    tile = {"block_warps": [16, 1], "block_tile": [1024, 1], "warp_tile": [64, 1], "thread_tile": 1}
    across = tile | {"order": "m_fastest"}
    four = ["argmax(x)", "argmin(x)", "argmax(w)", "argmin(w)"]
    assert instance_of(four, tile=across).tile.m_fastest  # exactly the limit
    assert instance_of([*four, "sum(x)"], tile=tile).tile
    with pytest.raises(InputError) as caught:
        instance_of([*four, "sum(x)"], tile=across)
    [mistake] = caught.value.mistakes
    assert mistake.where.line == 1
    assert "1024 threads x 72 bytes of reducer state = 73728 bytes" in mistake.message
    assert "a block has 65536" in mistake.message
