"""Builds the JSON Schema of the matrix file, with which editors complete and check it."""

import json
import re
from collections.abc import Iterable, Sequence
from typing import Any

from codegen.dtypes import ACCUMULATORS, DTYPES, DType
from codegen.language.vocabulary import MAX_INPUTS, MAX_OUTPUTS, MAX_RANK, MAX_SCALARS
from codegen.matrix import builtin_ops, excludes
from codegen.matrix.limits import MAX_NAME_LENGTH
from codegen.matrix.names import IDENTIFIER
from codegen.matrix.reader import DEFAULT_NAME, RELEASE, VERSION
from codegen.matrix.tile_shapes import MAX_TILE_NUMBER
from codegen.matrix.tiles import ORDERS

Schema = dict[str, Any]

_LINE = 100


def _ref(name: str) -> Schema:
    return {"$ref": f"#/definitions/{name}"}


def _some(item: Schema, **bounds: int) -> Schema:
    """One item, or a list of them."""
    return {"anyOf": [item, {"type": "array", "items": item, "minItems": 1, **bounds}]}


def _by_name(value: Schema, **bounds: int) -> Schema:
    return {"type": "object", "propertyNames": _ref("name"), "additionalProperties": value} | bounds


def _keys(required: Sequence[str], keys: dict[str, tuple[str, Schema]]) -> Schema:
    """A mapping with these keys alone. An optional key may be left with no value."""
    properties = {}
    for key, (about, value) in keys.items():
        forms = value.get("anyOf", [value]) + ([] if key in required else [{"type": "null"}])
        properties[key] = {"description": about, "anyOf": forms}
    closed = {"type": "object", "required": list(required), "additionalProperties": False}
    return closed | {"properties": properties}


def _dtype(dtypes: Iterable[DType]) -> Schema:
    """The names, for completion, or any spelling. Schemas have no flag for letter case."""
    names = {dtype.name: (dtype.name, *dtype.spellings) for dtype in dtypes}
    patterns = ("|".join(spellings).replace("_", "_?") for spellings in names.values())
    any_case = (re.sub("[a-z]", lambda m: f"[{m[0]}{m[0].upper()}]", p) for p in patterns)
    spelt = {"type": "string", "anyOf": [{"pattern": f"^({pattern})$"} for pattern in any_case]}
    return {"anyOf": [{"enum": list(names)}, spelt]}


def _op() -> Schema:
    expression = {"type": ["string", "number"]}
    # YAML 1.1 reads 1e-5 as a string.
    number = {"type": ["number", "string"], "pattern": r"^[-+]?(\.?inf|[\d._]+([eE][-+]?\d+)?)$"}
    integer = {"type": "string", "pattern": r"^\w+\s*\(.*\)$"}
    subscripted = {"pattern": rf"^\s*{IDENTIFIER.pattern}\s*\["}
    outputs = _by_name(expression, minProperties=1, maxProperties=MAX_OUTPUTS)
    outputs["propertyNames"] = {"anyOf": [_ref("name"), subscripted]}
    axis = {"type": "integer", "minimum": -MAX_RANK, "maximum": MAX_RANK - 1}
    return _keys(
        ("inputs", "outputs"),
        {
            "inputs": ("The tensors that the op reads.", _some(_ref("name"), maxItems=MAX_INPUTS)),
            "outputs": (
                "An expression for each tensor that the op writes: y, y[i] or y[i] +=.",
                outputs,
            ),
            "scalars": (
                "Run-time arguments, with their defaults. i64(16) is an exact integer.",
                _by_name({"anyOf": [number, integer]}, maxProperties=MAX_SCALARS),
            ),
            "defaults": ("The number for an input that a call leaves out.", _by_name(number)),
            "fill": ("What a subscript that is out of range loads, if not 0.", _by_name(number)),
            "let": ("Named intermediate values, in any order.", _by_name(expression)),
            "per_row": ("The inputs that have one value a row.", _some(_ref("name"), minItems=0)),
            "unique": (
                "The inputs whose subscripts never meet, so that a call may update in place.",
                _some(_ref("name"), minItems=0),
            ),
            "axis": (
                "The reduced axes of a call that names none, or with shapes their names.",
                _some({"anyOf": [axis, {"type": "string", "pattern": r"^[A-Za-z.]"}]}, minItems=0),
            ),
            "shapes": (
                'The axes of each tensor, as in "N (G C) [H] ...".',
                _by_name({"type": ["string", "integer"]}),
            ),
            "lengths": ("The lengths of the axes that no input gives.", _by_name(expression)),
        },
    )


def _tile() -> Schema:
    pairs = _ref("pairs")
    shape = {
        "block_warps": ("The warps of a block, as [M, N].", pairs),
        "block_tile": ("The elements of a block: a multiple of block_warps x warp_tile.", pairs),
        "warp_tile": ("The elements that a warp covers at once: a multiple of thread_tile.", pairs),
        "thread_tile": ("The contiguous run that a thread owns.", pairs),
    }
    manner = {
        "order": ("The axis that neighbouring threads step along.", _some({"enum": ORDERS})),
        "streaming": ("Non-temporal loads and stores.", _some({"type": "boolean"})),
    }
    return _keys(list(shape), shape | manner)


def _types() -> Schema:
    dtypes = _some(_ref("dtype"))
    by_name = _by_name(dtypes) | {"propertyNames": {"anyOf": [_ref("name"), {"const": "*"}]}}
    operands = {"anyOf": [*dtypes["anyOf"], by_name]}
    keys = {
        "in": ("Dtypes, for every input or by name. * names the rest.", operands),
        "acc": ("The type that arithmetic happens in.", _dtype(ACCUMULATORS)),
        "out": ("Likewise for the outputs that are no cast or index.", operands),
    }
    return {"anyOf": [_ref("dtype"), _keys(("in",), keys)]}


def _entry() -> Schema:
    tile = {"anyOf": [{"enum": [excludes.AUTO, excludes.FIXED]}, _ref("name")]}
    return _keys(
        ("ops", "dtypes"),
        {
            "ops": ("Built-in ops, or your own.", _some(_ref("op_name"))),
            "dtypes": ("Dtypes, or mappings of in, acc and out.", _some(_ref("types"))),
            "tiles": ("Named tiles, auto (the default), or fixed.", _some(tile)),
            "nan": (
                "Whether max, min, argmax and argmin skip NaN. The default is propagate.",
                _some({"enum": excludes.NAN_POLICIES}),
            ),
            "atomic": ("Adds atomic instances where the op allows them.", {"type": "boolean"}),
            "backward": ("Derives the ops' gradients.", {"type": "boolean"}),
            "exclude": ("Rules that remove instances.", _some(_ref("exclude"), minItems=0)),
        },
    )


def _problem() -> Schema:
    def each(value: Schema) -> Schema:
        return {"anyOf": [value, _by_name(value)]}

    whole = {"type": "integer"}
    numbers, unsigned = _some(whole, minItems=0), whole | {"minimum": 0}
    keys = {
        "op": ("An op of the matrix.", _ref("op_name")),
        "shape": ("Of every input, or by name.", each(_some(unsigned, minItems=0))),
        "dtype": ("The first input's, or by name.", each(_ref("dtype"))),
        "out": ("The outputs' dtype.", _ref("dtype")),
        "strides": ("Of every full-shape input, or by name. The default is packed.", each(numbers)),
        "offset": (
            "The elements by which a tensor starts past an aligned address.",
            each(unsigned),
        ),
        "axes": ("The reduced axes.", {"anyOf": [{"const": "all"}, numbers]}),
        "scalars": ("As in a call.", _by_name({"type": ["number", "string"]})),
        "nan": ("The NaN policy.", {"enum": excludes.NAN_POLICIES}),
        "deterministic": ("With false, tune may pick an atomic instance.", {"type": "boolean"}),
    }
    return {"anyOf": [{"type": "string"}, _keys(("op", "shape"), keys)]}


def _schema() -> Schema:
    number = {"type": "integer", "minimum": 1, "maximum": MAX_TILE_NUMBER}
    pair = {"type": "array", "items": _ref("number"), "minItems": 2, "maxItems": 2}
    sweep = {"type": "array", "items": _ref("pair"), "contains": {"type": "array"}}
    globs = _some({"type": "string"})
    rule = {"type": "object", "minProperties": 1, "additionalProperties": False}
    keys = {
        "version": ("The version of the file format.", {"const": VERSION}),
        "name": (f"The library's name. The default is {DEFAULT_NAME}.", _ref("name")),
        "release": (
            "The library's own version.",
            {"type": ["string", "number"], "pattern": f"^{RELEASE.pattern}$", "minimum": 0},
        ),
        "ops": ("Your own ops.", _by_name(_ref("op"))),
        "tiles": ("Named tile shapes and sweeps.", _by_name(_ref("tile"))),
        "matrix": ("Entries, each ops x dtypes x tiles x nan.", _some(_ref("entry"))),
        "problems": (
            "The calls that get a fixed instance, or files that hold them.",
            _some(_ref("problem"), minItems=0),
        ),
    }
    name = {"type": "string", "pattern": f"^{IDENTIFIER.pattern}$", "maxLength": MAX_NAME_LENGTH}
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "$comment": "Generated by scripts/update_docs.py.",
        "title": "Tilewright matrix",
        **_keys(("matrix",), keys),
        "patternProperties": {r"^(x-|\$schema$)": {}},
        "definitions": {
            "name": name,
            "op_name": {"anyOf": [{"enum": list(builtin_ops())}, _ref("name")]},
            "op": _op(),
            "number": number,
            "pair": {"anyOf": [_ref("number"), pair]},
            "pairs": {"anyOf": [_ref("pair"), sweep]},
            "tile": _tile(),
            "dtype": _dtype(DTYPES),
            "types": _types(),
            "globs": globs,
            "exclude": rule | {"properties": dict.fromkeys(excludes.KEYS, _ref("globs"))},
            "entry": _entry(),
            "problem": _problem(),
        },
    }


def _dump(value: Any, indent: str = "") -> str:
    """JSON in which whatever is short, or a list of words, stands on one line."""
    flat, inner = json.dumps(value), indent + "  "
    if len(inner + flat) <= _LINE or isinstance(value, str) or "{" not in flat[1:]:
        return flat
    if isinstance(value, dict):
        items = [f"{inner}{json.dumps(key)}: {_dump(item, inner)}" for key, item in value.items()]
    else:
        items = [inner + _dump(item, inner) for item in value]
    return "\n".join((flat[0], ",\n".join(items), indent + flat[-1]))


def schema_text() -> str:
    return _dump(_schema()) + "\n"
