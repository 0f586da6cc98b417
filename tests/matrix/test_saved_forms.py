"""However a person or an editor saves the file, it means the same."""

import codecs
import json

import pytest
import yaml
from matrix_samples import CLEAN, assert_one_mistake, meaning, mistakes_in, with_op

from codegen.diagnostics import InputError
from codegen.matrix import parse_matrix, read_matrix

AS_DATA = yaml.safe_load(CLEAN)

FORMS = {
    "utf-8 with a mark": CLEAN.encode("utf-8-sig"),
    "a mark in a str": "\ufeff" + CLEAN,
    "utf-16-le": codecs.BOM_UTF16_LE + CLEAN.replace("\n", "\r\n").encode("utf-16-le"),
    "utf-16-be": codecs.BOM_UTF16_BE + CLEAN.encode("utf-16-be"),
    "utf-16 with no mark": CLEAN.encode("utf-16-le"),
    "utf-32": CLEAN.encode("utf-32"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "trailing blanks": CLEAN.replace("\n", " \t\n"),
    "blank lines with tabs": CLEAN.replace("\n", "\n\t\n"),
    "comments behind tabs": CLEAN.replace("\n", "\n\t# note\n"),
    "no-break spaces": CLEAN.replace(" ", "\u00a0"),
    "comments": CLEAN.replace("\n", "  # größe 行列 مصفوفة 🚀\u2028more\n").encode(),
    "cp1252 comments": ("# größe… €\n" + CLEAN).encode("cp1252"),
    "shift-jis comments": ("# 行列表\n" + CLEAN).encode("shift-jis"),
    "markers": f"%YAML 1.2\n---\n{CLEAN}...\n",
    "an empty last document": f"---\n{CLEAN}---\n# nothing\n",
    "json": json.dumps(AS_DATA | {"$schema": "schema.json"}, separators=(",", ":")),
    "json with tabs": json.dumps(AS_DATA, indent="\t"),
    "block style": yaml.safe_dump(AS_DATA, sort_keys=False, indent=4),
    "all in quotes": yaml.dump(AS_DATA, default_style='"', sort_keys=False),
}

REWRITES = [
    ("0.00001", "1e-5"),
    ("0.00001", "'1.0E-05'"),
    ("[f32, f16,", "[Float32, HALF,"),
    ("x: bf16", "x: BFloat16"),
    ("f8e4m3", "fp8"),
    ("{in: i8, acc: i32, out: i32}", "{out: int32, acc: int32, in: int8}"),
    ("f32(r)", "float32( r )"),
    ("ops: [gated]", "ops: gated"),
    ("ops: [sum, max]", "ops: [max, sum, max,]"),
    ("[auto, wide, sweep]", "[sweep, auto, wide]"),
    ("per_row: [gate]", "per_row: gate"),
    ("axis: -1", "axis: [-1]"),
    ("atomic: true", "atomic: Yes"),
    ("version: 1", "version: 1.0"),
    ("version: 1", "version:"),
    ("warp_tile: [1, 512]", "warp_tile: 512"),
    ("[1, 2048]", "2_048"),
    ("exclude: [{op: sum, nan: ignore}]", "exclude: {op: sum, nan: ignore}"),
    ("  - ops: [gated]", "  - exclude:\n    tiles:\n    ops: [gated]"),
    ('{r: "rsqrt(mean(x * x) + eps)"}', "\n      r: rsqrt(mean(x*x)+(eps))  # unquoted"),
    (
        '{r: "rsqrt(mean(x * x) + eps)"}',
        "\n      r: |\n        rsqrt(mean(x * x) # a\n        + eps)",
    ),
]


@pytest.mark.parametrize("form", FORMS)
def test_a_saved_form_means_the_same(form):
    assert meaning(FORMS[form]) == meaning(CLEAN)


@pytest.mark.parametrize(("old", "new"), REWRITES)
def test_another_way_to_write_it_means_the_same(old, new):
    assert old in CLEAN
    assert meaning(CLEAN.replace(old, new)) == meaning(CLEAN)


def test_anchors_and_merge_keys():
    shared = """
x-half: &half {dtypes: &types [f16, bf16], nan: ignore}
x-other: &other {dtypes: f64, atomic: true}
matrix:
  - {ops: max, <<: [*half, *other]}
  - {nan: propagate, <<: *half, ops: min}
  - {<<: *other, ops: sum, dtypes: *types}
"""
    plain = """
matrix:
  - {ops: max, dtypes: [f16, bf16], nan: ignore, atomic: true}
  - {ops: min, dtypes: [f16, bf16]}
  - {ops: sum, dtypes: [f16, bf16], atomic: true}
"""
    assert meaning(shared) == meaning(plain)


def test_names_that_yaml_takes_for_other_things_stay_names():
    text = """
ops: {off: {inputs: [y, n, on, null], scalars: {no: 1}, outputs: {yes: y + n * on - no}}}
matrix: {ops: off, dtypes: {in: {y: f32, n: f16, on: i8, null: u8}}}
"""
    [variant] = parse_matrix(text).variants
    assert (variant.op.name, variant.op.inputs) == ("off", ("y", "n", "on", "null"))
    assert variant.op.formulas == ("yes = y + n * on - no",)
    assert str(variant.typed.inputs) == "(f32, f16, i8, u8)"


@pytest.mark.parametrize(
    ("written", "value"),
    [("-.inf", -1e999), ("inf", 1e999), ("+.5", 0.5), ("1_000", 1e3), ("010", 10), ("0x10", 16)],
)
def test_numbers(written, value):
    text = with_op(f"inputs: x, scalars: {{s: {written}}}, outputs: {{y: x * s}}", "sum")
    assert parse_matrix(text).variants[0].op.scalars == (("s", value),)


def test_places_count_characters_in_any_encoding():
    text = "# 🚀\r\nmatrix: [{x: é🚀, ops: smu, dtypes: f32}]\r\n"
    for encoding in ("utf-8", "utf-8-sig", "utf-16"):
        assert str(mistakes_in(text.encode(encoding))[1].where) == "m.yaml:2:23"


def test_a_path_with_spaces_and_accents(tmp_path):
    path = tmp_path / "mes données" / "é 行.yaml"
    path.parent.mkdir()
    path.write_text(CLEAN)
    assert read_matrix(path).variants[0].where.file == str(path)


def test_a_path_that_cannot_be_read(tmp_path):
    with pytest.raises(InputError, match=r"none\.yaml: no such file.*init"):
        read_matrix(tmp_path / "none.yaml")
    with pytest.raises(InputError, match="cannot read"):
        read_matrix(tmp_path)


@pytest.mark.parametrize(
    ("marked", "phrase"),
    [
        ("§", "empty"),
        ("§# only a comment\n", "empty"),
        ("matrix:\n§\t- ops: sum\n", "indent with spaces"),
        ("matrix:\n  - ops: sum\n  §\tdtypes: f32\n", "indent with spaces"),
        ("matrix: [{ops: sum, dtypes: f32}\n§", "starts on line 1"),
        ("matrix: {ops: sum, dtypes: f32}\n---\n§matrix: []\n", "second YAML document"),
        ("matrix: {ops: sum, dtypes: f32}§\0", "U+0000"),
        ("matrix: {ops: §!!python/name:os.system sum, dtypes: f32}", "tag"),
        ("matrix: {ops: sum, dtypes: f32, exclude: {op: §*norm}}", "glob in quotes"),
        ("x-a: &all [sum]\nmatrix: {ops: §*al, dtypes: f32}", "did you mean 'all'"),
        ("matrix: &m [§*m]", "no finished anchor"),
        ("matrix: {ops: sum, dtypes: f32, <<: §3}", "merges mappings"),
        ("matrix: {ops: sum, dtypes: f32, §[a]: 3}", "must be a name"),
        ("§- ops: sum\n", "the key `matrix`"),
    ],
)
def test_a_file_that_is_no_matrix(marked, phrase):
    assert_one_mistake(marked, phrase)
