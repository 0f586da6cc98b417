"""Reads problems: the calls that a user really makes, in the matrix or in a file of their own."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeVar

from codegen.diagnostics import InputError, Location
from codegen.dtypes import DType
from codegen.language.literals import Number
from codegen.language.op import Family, Op
from codegen.language.vocabulary import MAX_RANK
from codegen.matrix.document import Table, Text, Value
from codegen.matrix.excludes import NAN_POLICIES
from codegen.matrix.files import read_document, read_file, top_level_fields
from codegen.matrix.named_problems import complete
from codegen.matrix.shapes import MAX_ELEMENTS, Stated
from codegen.matrix.spec import Problem, Variant
from codegen.matrix.values import (
    as_dtype,
    as_exact,
    as_flag,
    as_integer,
    as_list,
    as_table,
    as_word,
    read_each,
    read_fields,
)
from codegen.mistakes import Mistakes, either

VERSION = 1
REQUIRED_KEYS = ("op", "shape")
OPTIONAL_KEYS = ("dtype", "out", "strides", "offset", "axes", "scalars", "nan", "deterministic")
_EXAMPLE = "{op: sum, dtype: f16, shape: [3328, 4096], axes: 1}"

T = TypeVar("T")


def read_problems(path: Path, variants: Sequence[Variant], if_missing: str) -> list[Problem]:
    def read(document: Value, mistakes: Mistakes) -> list[Problem]:
        fields = top_level_fields(document, VERSION, "problems", (), mistakes)
        reader = ProblemReader(variants, mistakes)
        return read_each(fields["problems"], reader.read, mistakes) if "problems" in fields else []

    cure = f"write `problems: [{_EXAMPLE}]` in it"
    return read_document(read_file(path, "the problems", if_missing), str(path), read, cure)


def problems_of_matrix(
    value: Value, variants: Sequence[Variant], mistakes: Mistakes
) -> list[Problem]:
    """Each item is a problem, or names a file of them, counting from the matrix's folder."""
    reader, found = ProblemReader(variants, mistakes), []
    for item in as_list(value):
        with mistakes.gathering():
            if not isinstance(item, Text):
                found.append(reader.read(item))
            elif (path := Path(item.where.file).parent / item.text).is_file():
                found += read_problems(path, variants, "check the path")
            else:
                cure = f"record it first, or write a problem here, as in {_EXAMPLE}"
                raise InputError.at(item.where, f"there is no file of problems {path}; {cure}")
    return found


def as_lengths(value: Value) -> tuple[int, ...]:
    return _as_integers(value, 0, MAX_ELEMENTS)


def as_strides(value: Value) -> tuple[int, ...]:
    return _as_integers(value, -MAX_ELEMENTS, MAX_ELEMENTS)


def as_axes(value: Value) -> tuple[int, ...]:
    return _as_integers(value, -MAX_RANK, MAX_RANK - 1)


def as_offset(value: Value) -> int:
    return as_integer(value, 0, MAX_ELEMENTS)


def _as_integers(value: Value, low: int, high: int) -> tuple[int, ...]:
    items = as_list(value)
    if len(items) > MAX_RANK:
        raise InputError.at(value.where, f"{len(items)} axes, and the limit is {MAX_RANK}")
    return tuple(as_integer(item, low, high) for item in items)


class _Incomplete(InputError):
    """Ends the reading of a problem whose mistakes have all been noted."""


class ProblemReader:
    def __init__(self, variants: Sequence[Variant], mistakes: Mistakes) -> None:
        self.mistakes = mistakes
        self.variants: dict[str, list[Variant]] = {}
        for variant in variants:
            self.variants.setdefault(variant.op.name, []).append(variant)

    def read(self, value: Value) -> Problem:
        table, before = as_table(value, f"a problem, as in {_EXAMPLE}"), self.mistakes.count
        if invariant := table.pairs.get("batch_invariant"):
            raise InputError.at(
                invariant[0].where,
                "batch_invariant calls are never tuned or fixed, since a row's bits would then "
                "depend on the shape of its batch; remove this problem",
            )
        fields = read_fields(table, "the problem", REQUIRED_KEYS, OPTIONAL_KEYS, self.mistakes)
        if "op" not in fields:
            raise _Incomplete
        variants = self.variants[as_word(fields["op"], "op of the matrix", self.variants)]
        op, places = variants[0].op, {key: item.where for key, item in fields.items()}
        tensors = (*op.inputs, *op.outputs)
        scattered = [y.name for y in op.operands[len(op.inputs) :] if y.subscripts]

        def part(key: str, read: Callable[[Value], T], default: T) -> T:
            if key in fields:
                with self.mistakes.gathering():
                    return read(fields[key])
            return default

        def by_name(key: str, names: Sequence[str], read: Callable[[Value], T]) -> dict[str, T]:
            return part(key, lambda item: _by_name(key, item, names, read, places), {})

        every = isinstance(axes := fields.get("axes"), Text) and axes.text == "all"
        stated = Stated(
            shapes=by_name("shape", [*op.inputs, *scattered], as_lengths),
            strides=by_name("strides", tensors, as_strides),
            offsets=by_name("offset", tensors, as_offset),
            axes=None if every else part("axes", as_axes, None),
            all_axes=every,
            scalars=part("scalars", lambda item: _scalars(item, op), {}),
            deterministic=part("deterministic", as_flag, True),
            places=places,
        )
        if op.family is Family.ELEMENTWISE and (every or stated.axes):
            self.mistakes.add(places["axes"], f"op '{op.name}' is elementwise; remove `axes`")
        dtypes = by_name("dtype", tensors, as_dtype)
        free = [o.name for o in op.operands[len(op.inputs) :] if not o.fixed_type]
        if out := part("out", as_dtype, None):
            dtypes = dict.fromkeys(free, out) | dtypes
        nan = part("nan", lambda item: as_word(item, "NaN policy", NAN_POLICIES), None)
        if self.mistakes.count > before:
            raise _Incomplete
        where = next((places[key] for key in ("dtype", "out", "nan") if key in places), table.where)
        return complete(_variant(variants, dtypes, nan, where), stated, table.where)


def _by_name(
    key: str,
    value: Value,
    names: Sequence[str],
    read: Callable[[Value], T],
    places: dict[str, Location],
) -> dict[str, T]:
    """One value under the name "", or one for each name."""
    if not isinstance(value, Table):
        return {"": read(value)}
    places |= {f"{key}.{name}": item.where for name, (_, item) in value.pairs.items()}
    return {as_word(name, "tensor", names): read(item) for name, item in value.pairs.values()}


def _scalars(value: Value, op: Op) -> dict[str, Number]:
    if not op.call_scalars:
        raise InputError.at(value.where, f"op '{op.name}' has no scalars; remove them")
    pairs = as_table(value, "scalars by name, as in {eps: 1e-6}").pairs.values()
    known = dict(op.call_scalars)
    return {as_word(name, "scalar", known): as_exact(item, "a number") for name, item in pairs}


def _variant(
    variants: Sequence[Variant], dtypes: dict[str, DType], nan: str | None, where: Location
) -> Variant:
    """What a problem leaves open goes to inputs of one type, and then to the default outputs."""
    op = variants[0].op
    wanted = {name or op.inputs[0]: dtype for name, dtype in dtypes.items()}

    def types(variant: Variant) -> dict[str, DType]:
        both = (*variant.typed.inputs, *variant.typed.outputs)
        return dict(zip((*op.inputs, *op.outputs), both, strict=True))

    def spelt(variant: Variant) -> str:
        each = ", ".join(f"{name}: {dtype}" for name, dtype in types(variant).items())
        return f"dtype: {{{each}}}" + ", nan: ignore" * variant.ignore_nan

    def preference(variant: Variant) -> tuple[bool, ...]:
        typed = variant.typed
        return len(set(typed.inputs)) == 1, typed.default_outputs, not variant.ignore_nan

    fitting = [
        variant
        for variant in variants
        if wanted.items() <= types(variant).items()
        and nan in (None, NAN_POLICIES[variant.ignore_nan])
    ]
    if not fitting:
        firsts = dict.fromkeys(variant.typed.inputs[0] for variant in variants)
        first = wanted.get(op.inputs[0])
        lacks_first = first is not None and first not in firsts
        what = f"no {first}" if lacks_first else "no entry with these dtypes and this NaN policy"
        others = either(firsts if lacks_first else map(spelt, variants[:4]))
        problem = f"the matrix has {what} for op '{op.name}'"
        raise InputError.at(where, f"{problem}; add it there, or use {others}")
    best = [v for v in fitting if preference(v) == max(map(preference, fitting))]
    if best[1:]:
        problem = f"the matrix has op '{op.name}' in several dtypes"
        raise InputError.at(where, f"{problem}; say which, as in {either(map(spelt, best[:4]))}")
    return best[0]
