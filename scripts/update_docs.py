"""Rewrites what is generated from the source: the manual's tables and the matrix file's schema.

Run `python -m scripts.update_docs` in the repository after a change to an op, a dtype or a limit.
"""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from codegen.dtypes import DTYPES
from codegen.language import vocabulary
from codegen.language.op import Family
from codegen.language.primitives import SCANS
from codegen.matrix import builtin_ops, limits, tile_shapes
from scripts.schema import schema_text

ROOT = Path(__file__).parent.parent
PAGES = ("docs/matrix.md", "docs/language.md")
SCHEMA = "codegen/matrix/schema.json"

_BLOCK = re.compile(r"(<!-- generated: (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "".join(f"| {' | '.join(row)} |\n" for row in (header, ["---"] * len(header), *rows))


def _code(words: Iterable[str], separator: str = " ") -> str:
    return separator.join(f"`{word}`" for word in words)


def _ops(family: Family) -> str:
    rows, plain = [], []
    for op in builtin_ops().values():
        if op.family is not family:
            continue
        if op.formulas == (f"y = {op.name}(x)",):
            plain.append(op.name)
            continue
        scalars = ", ".join(f"{name}={default:g}" for name, default in op.scalars)
        defaults = {o.name: f"={o.default:g}" for o in op.operands if o.default is not None}
        inputs = ", ".join(name + defaults.get(name, "") for name in op.inputs)
        arguments = "; ".join(filter(None, (inputs, scalars)))
        rows.append((f"`{op.name}({arguments})`", _code(op.formulas, "<br>")))
    if plain:
        rows.insert(0, (_code(plain), "`y =` the function or reducer of that name, of `x`"))
    return _table(("op", "definition"), rows)


def _functions() -> str:
    scans = [scan.name for scan in SCANS]
    plain = [name for name in vocabulary.ARITY if name not in (*scans, *vocabulary.REDUCERS)]

    def taking(count: int) -> str:
        return _code(name for name in plain if vocabulary.ARITY[name] == count)

    return _table(
        ("kind", "names"),
        (
            ("one argument, a float result", _code(vocabulary.FRACTIONAL)),
            ("one argument, its own type", _code(vocabulary.EXACT)),
            ("one argument, a bool", _code(vocabulary.TESTS)),
            ("two arguments", taking(2)),
            ("three arguments", taking(3)),
            ("casts", _code(dtype.name for dtype in DTYPES)),
            ("reducers", _code(vocabulary.REDUCERS)),
            ("scans", _code(scans)),
        ),
    )


def _limits() -> str:
    rows = {
        "bytes of the file, and of its text with aliases expanded": limits.MAX_FILE_BYTES,
        "YAML values, with aliases expanded": limits.MAX_VALUES,
        "levels of YAML nesting": limits.MAX_NESTING,
        "ops x dtypes x tiles x nan of all entries, before excludes": limits.MAX_INSTANCES,
        "members of all sweeps": limits.MAX_SWEEP_MEMBERS,
        "a number in a tile": tile_shapes.MAX_TILE_NUMBER,
        "elements of a `block_tile`": tile_shapes.MAX_BLOCK_ELEMENTS,
        "excludes of an entry": limits.MAX_EXCLUDES,
        "characters of a name": limits.MAX_NAME_LENGTH,
        "characters of an expression": vocabulary.MAX_EXPRESSION_LENGTH,
        "nested operations of an expression": vocabulary.MAX_EXPRESSION_DEPTH,
        "distinct subexpressions of an op": vocabulary.MAX_NODES,
        "inputs of an op": vocabulary.MAX_INPUTS,
        "outputs of an op": vocabulary.MAX_OUTPUTS,
        "subscripts of a tensor": vocabulary.MAX_SUBSCRIPTS,
        "scalars of an op": vocabulary.MAX_SCALARS,
        "names of an op's axes": vocabulary.MAX_NAMES,
        "distinct reducers and scans of an op, where a threshold is two": vocabulary.MAX_REDUCERS,
        "passes of an op over a row": vocabulary.MAX_PASSES,
        "distinct ranks of an op": vocabulary.MAX_RANKS,
    }
    return _table(("what", "at most"), ((what, f"{limit:,}") for what, limit in rows.items()))


def current_texts() -> dict[str, str]:
    """What each generated or partly generated file should hold, by its path."""
    spellings = ((f"`{dtype.name}`", _code(dtype.spellings)) for dtype in DTYPES)
    tables = {
        "dtypes": _table(("dtype", "also"), spellings),
        "functions": _functions(),
        "limits": _limits(),
        **{family.value: _ops(family) for family in Family},
    }

    def filled(page: str) -> str:
        text = (ROOT / page).read_text("utf-8")
        return _BLOCK.sub(lambda block: block[1] + tables[block[2]] + block[3], text)

    return {SCHEMA: schema_text(), **{page: filled(page) for page in PAGES}}


if __name__ == "__main__":
    for path, text in current_texts().items():
        (ROOT / path).write_text(text, "utf-8")
