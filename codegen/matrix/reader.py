"""Reads a whole matrix file into a Spec, or reports all of its mistakes together."""

import re
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from codegen import __version__
from codegen.gradients.derivation import Derivation
from codegen.language.op import Op
from codegen.language.showing import Shown
from codegen.matrix.backward import with_gradients
from codegen.matrix.document import Value
from codegen.matrix.entries import EntryReader
from codegen.matrix.files import read_document, read_file, top_level_fields
from codegen.matrix.gradient_problems import gradient_problems
from codegen.matrix.names import Role, as_name
from codegen.matrix.ops import builtin_ops, read_ops
from codegen.matrix.problems import problems_of_matrix
from codegen.matrix.spec import Problem, Spec, Variant
from codegen.matrix.tiles import NamedTiles, read_tiles
from codegen.matrix.values import as_text, expected, read_each
from codegen.matrix.variants import expand_entries
from codegen.mistakes import Mistakes, quoted, suggestion

VERSION = 1
DEFAULT_NAME = "kernels"

REQUIRED_KEYS = ("matrix",)
OPTIONAL_KEYS = ("version", "name", "release", "ops", "tiles", "problems")

# What both CMake, which takes the numbers alone, and Python's packaging keep as it is written.
_NUMBER = "(0|[1-9][0-9]{0,8})"
RELEASE = re.compile(
    rf"{_NUMBER}(\.{_NUMBER}){{0,3}}((a|b|rc){_NUMBER})?(\.post{_NUMBER})?(\.dev{_NUMBER})?"
    r"(\+[a-z0-9]+(\.[a-z0-9]+)*)?"
)


def read_matrix(path: Path, show: Shown | None = None) -> Spec:
    cure = "check the path, or write a starter with `tilewright init`"
    return parse_matrix(read_file(path, "the matrix", cure), str(path), show)


def parse_matrix(
    text: str | bytes, file: str = "instances.yaml", show: Shown | None = None
) -> Spec:
    cure = "write `matrix: [{ops: sum, dtypes: f32}]`, or start from `tilewright init`"
    return read_document(text, file, partial(_read_spec, show=show or {}), cure)


def _read_spec(document: Value, mistakes: Mistakes, show: Shown) -> Spec:
    fields = top_level_fields(document, VERSION, *REQUIRED_KEYS, OPTIONAL_KEYS, mistakes)
    name, release, tiles = DEFAULT_NAME, __version__, NamedTiles()
    ops: dict[str, Op | None] = dict(builtin_ops())
    if "name" in fields:
        with mistakes.gathering():
            name = as_name(fields["name"], Role.LIBRARY)
    if "release" in fields:
        with mistakes.gathering():
            release = _as_release(fields["release"])
    if "ops" in fields:
        with mistakes.gathering():
            ops |= read_ops(fields["ops"], builtin_ops(), mistakes, show)
    own = [name for name, op in ops.items() if op is not builtin_ops().get(name)]
    for unknown in sorted(show.keys() - own):
        cure = suggestion(unknown, own, "only an op under `ops` has lets to show")
        mistakes.add(document.where, f"`show`: the matrix defines no op {quoted(unknown)}; {cure}")
    if "tiles" in fields:
        with mistakes.gathering():
            tiles = read_tiles(fields["tiles"], mistakes)
    reader = EntryReader(ops, tiles.members, mistakes)
    entries = read_each(fields["matrix"], reader.read, mistakes) if "matrix" in fields else []

    variants, derivations = with_gradients(expand_entries(entries, mistakes), mistakes)
    if not variants and not mistakes.count:
        problem = "the excludes remove every instance, so the library would be empty"
        mistakes.add(fields["matrix"].where, f"{problem}; narrow them")
    problems: list[Problem] = []
    # A mistake above may hide the very op or dtype that a problem names.
    if "problems" in fields and not mistakes.count:
        problems = problems_of_matrix(fields["problems"], variants, mistakes)
        problems += gradient_problems(problems, variants, derivations)
    if not mistakes.count:
        _check_fixed_entries(variants, derivations, problems, mistakes)
    return Spec(name, release, variants, tuple(tiles.dropped), derivations, tuple(problems))


def _check_fixed_entries(
    variants: Sequence[Variant],
    derivations: Sequence[Derivation],
    problems: Sequence[Problem],
    mistakes: Mistakes,
) -> None:
    served = {problem.variant.identity for problem in problems}
    derived = {op.name for derivation in derivations for op in derivation.ops}
    for variant in variants:
        if not (variant.choices or variant.identity in served or variant.op.name in derived):
            name, inputs, *_ = variant.identity
            mistakes.add(
                variant.where,
                f"{name}({', '.join(inputs)}) has `tiles: fixed` and no problem, so nothing could "
                f"run it; add one under `problems`, as in {{op: {name}, dtype: {inputs[0]}, "
                "shape: [64, 4096]}, or use `tiles: auto`",
            )


def _as_release(value: Value) -> str:
    what = "a release such as 2.5.1, 2.6rc1 or 2.5.1+rocm6.4, with no leading zeros"
    if not RELEASE.fullmatch(text := as_text(value, what).text):
        raise expected(what, value)
    return text
