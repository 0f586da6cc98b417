"""The published schema agrees with the reader, and the manual's generated parts are current."""

import json
import re

import pytest
import yaml
from jsonschema import Draft7Validator
from matrix_samples import CLEAN, mistakes_in

from codegen.dtypes import DTYPES
from codegen.matrix import entries, ops, parse_matrix, reader, tiles
from codegen.matrix.tile_shapes import SHAPE_KEYS
from scripts.update_docs import PAGES, ROOT, SCHEMA, current_texts

SCHEMA_DATA = json.loads((ROOT / SCHEMA).read_text())
VALIDATOR = Draft7Validator(SCHEMA_DATA)

GOOD = [
    ("version: 1", "x-shared: [1]\n$schema: schema.json"),
    ("0.00001", "1e-5"),
    ("0.00001", "-.inf"),
    ("ops: [gated]", "ops: gated"),
    ("per_row: [gate]", "per_row:"),
    ("axis: -1", "axis: []"),
    ("[1, 2048]", "2048"),
    ("thread_tile: [1, 8]", "thread_tile: 8"),
    ("streaming: true", "streaming: [true, false]"),
    ("[{op: sum, nan: ignore}]", "{op: ['s*', max], dtype: half}"),
]
BAD = [
    ("version: 1", "version: 2"),
    ("name: fast", "name: my-kernels"),
    ("matrix:", "matrx:"),
    ("inputs:", "input:"),
    ("[x, gate]", "[]"),
    ("0.00001", "tiny"),
    ("axis: -1", "axis: 12"),
    ("[128, 128]", "[128, 0]"),
    ("[128, 128]", "[128, 128, 128]"),
    (", thread_tile: [8, 8]", ""),
    ("n_fastest", "fastest"),
    ("f16,", "f17,"),
    ("acc: i32", "acc: i8"),
    ("in: i8, ", ""),
    ("[propagate, ignore]", "omit"),
    ("atomic: true", "atomic: maybe"),
    ("{op: sum,", "{ops: sum,"),
    ("{op: sum, nan: ignore}", "{}"),
]


def assert_both_accept(text):
    VALIDATOR.validate(yaml.safe_load(text))
    assert parse_matrix(text).variants


def test_the_schema_is_one():
    Draft7Validator.check_schema(SCHEMA_DATA)


@pytest.mark.parametrize(("old", "new"), GOOD)
def test_good_files(old, new):
    assert old in CLEAN
    assert_both_accept(CLEAN.replace(old, new))


@pytest.mark.parametrize(("old", "new"), BAD)
def test_bad_files(old, new):
    text = CLEAN.replace(old, new, 1)
    assert not VALIDATOR.is_valid(yaml.safe_load(text))
    assert mistakes_in(text)


def test_every_spelling_of_a_dtype():
    names = ", ".join(name for dtype in DTYPES for name in (dtype.name, *dtype.spellings))
    assert_both_accept(f"matrix: {{ops: copy, dtypes: [{names}, {names.upper()}]}}")


def test_the_schema_has_the_readers_keys():
    parts = SCHEMA_DATA["definitions"]
    for schema, required, optional in [
        (SCHEMA_DATA, reader.REQUIRED_KEYS, reader.OPTIONAL_KEYS),
        (parts["op"], ops.REQUIRED_KEYS, ops.OPTIONAL_KEYS),
        (parts["tile"], SHAPE_KEYS, tiles.OPTIONAL_KEYS),
        (parts["entry"], entries.REQUIRED_KEYS, entries.OPTIONAL_KEYS),
    ]:
        assert schema["required"] == list(required)
        assert schema["properties"].keys() == {*required, *optional}


@pytest.mark.parametrize("page", PAGES)
def test_the_manuals_example(page):
    examples = re.findall(r"```yaml\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)
    assert examples
    for example in examples:
        assert_both_accept(example)


def test_generated_files_are_current():
    for path, text in current_texts().items():
        assert (ROOT / path).read_text() == text, f"{path} is stale: python -m scripts.update_docs"
