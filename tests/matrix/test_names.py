"""A user's name either works in every generated language or is refused at its line."""

import json

import pytest
from matrix_samples import WIDE, assert_one_mistake

from codegen.matrix import parse_matrix

USES = {
    "library": "name: @\n",
    "op": "ops: {@: {inputs: q, outputs: {r: q}}}\n",
    "input": "ops: {f: {inputs: [q, @], outputs: {r: q}}}\n",
    "scalar": "ops: {f: {inputs: q, scalars: {@: 1}, outputs: {r: q}}}\n",
    "output": "ops: {f: {inputs: q, outputs: {@: q}}}\n",
    "let": "ops: {f: {inputs: q, let: {@: q}, outputs: {r: q}}}\n",
    "tile": f"tiles: {{@: {WIDE}}}\n",
}

MALFORMED = ["a b", "a-b", "_a", "a_", "a__b", "1a", "é", "a\n", "../a", 'a");', "${a}", "a" * 65]
IN_CODE = "int new lambda None co_await restrict NULL errno linux stdin EOF INT_MAX M_PI size_t"
ARGUMENTS = "axis axes keepdims out dtype nan instance stream workspace options self"
REFUSED = {
    "library": f"{IN_CODE} std all test install tw sqrtf printf time math stdint torch json x",
    "op": f"{IN_CODE} Tensor plan detail std instances register_torch sum_options",
    "input": f"{IN_CODE} {ARGUMENTS}",
    "scalar": f"{IN_CODE} {ARGUMENTS}",
    "output": f"{IN_CODE} options",
    "let": "lambda",
    "tile": "auto",
}
ACCEPTED = {
    "library": "kernels my_ops Fast mylib ops norms k llm signal_ops f32",
    "op": "sum Sum exp time l2 RMS select f16",
    "input": "y n on X W1 QKV max mean gamma input label alpha index inf f16",
    "scalar": "eps scale min max alpha beta lo",
    "output": "mean index scale out count",
    "let": "int new mean out NULL index count pi out_max",
    "tile": "long default int WIDE",
}


def matrix(role, name):
    return USES[role].replace("@", name) + "matrix: {ops: copy, dtypes: f32}"


@pytest.mark.parametrize("role", USES)
def test_refused_names(role):
    for name in [*MALFORMED, *REFUSED[role].split()]:
        assert_one_mistake(matrix(role, "§" + json.dumps(name)), "cannot name")


@pytest.mark.parametrize("role", USES)
def test_accepted_names(role):
    for name in ACCEPTED[role].split():
        assert parse_matrix(matrix(role, name)).variants


def test_a_malformed_name_gets_a_mended_one():
    assert_one_mistake(matrix("library", "§my-kernels"), "as in 'my_kernels'")
