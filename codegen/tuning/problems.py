"""Reads the problems that `tune` is to time, each into the flags that the profiler takes."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from codegen.diagnostics import InputError, Location
from codegen.language.vocabulary import MAX_RANK
from codegen.matrix.document import Table, Text, Value
from codegen.matrix.excludes import NAN_POLICIES
from codegen.matrix.files import read_document, read_file, top_level_fields
from codegen.matrix.spec import Spec, Variant
from codegen.matrix.values import (
    as_dtype,
    as_flag,
    as_integer,
    as_list,
    as_number,
    as_table,
    as_word,
    read_each,
    read_fields,
)
from codegen.mistakes import Mistakes, either

VERSION = 1
_EXAMPLE = "{op: sum, dtype: f16, shape: [3328, 4096], axes: 1}"
_REQUIRED_KEYS = ("op", "shape")
_OPTIONAL_KEYS = ("dtype", "out", "strides", "axes", "scalars", "nan", "deterministic")
_LARGEST = 2**48  # of a length or a stride; the profiler takes no more


@dataclass(frozen=True)
class Problem:
    flags: tuple[str, ...]
    where: Location


def read_problems(path: Path, spec: Spec) -> list[Problem]:
    variants: dict[str, list[Variant]] = {}
    for variant in spec.variants:
        variants.setdefault(variant.op.name, []).append(variant)

    def read(document: Value, mistakes: Mistakes) -> list[Problem]:
        fields = top_level_fields(document, VERSION, "problems", (), mistakes)
        read_one = partial(_read_problem, variants=variants, mistakes=mistakes)
        return read_each(fields["problems"], read_one, mistakes) if "problems" in fields else []

    cure = f"write `problems: [{_EXAMPLE}]` in it"
    content = read_file(path, "the problems", f"{cure}, or name another with --problems")
    return read_document(content, str(path), read, cure)


def as_lengths(value: Value) -> tuple[int, ...]:
    return _as_integers(value, 0, _LARGEST)


def as_strides(value: Value) -> tuple[int, ...]:
    return _as_integers(value, -_LARGEST, _LARGEST)


def as_axes(value: Value) -> tuple[int, ...]:
    return _as_integers(value, -MAX_RANK, MAX_RANK - 1)


def _as_integers(value: Value, low: int, high: int) -> tuple[int, ...]:
    items = as_list(value)
    if len(items) > MAX_RANK:
        raise InputError.at(value.where, f"{len(items)} axes, and the limit is {MAX_RANK}")
    return tuple(as_integer(item, low, high) for item in items)


def _read_problem(value: Value, variants: dict[str, list[Variant]], mistakes: Mistakes) -> Problem:
    table = as_table(value, f"a problem, as in {_EXAMPLE}")
    if invariant := table.pairs.get("batch_invariant"):
        raise InputError.at(
            invariant[0].where,
            "batch_invariant calls are never tuned, since a row's bits would then depend on the "
            "shape of its batch; remove this problem",
        )
    fields = read_fields(table, "the problem", _REQUIRED_KEYS, _OPTIONAL_KEYS, mistakes)
    flags = []
    if "op" in fields:
        name = as_word(fields["op"], "op of the matrix", variants)
        flags.append(f"--op={name}")
        for key, item in fields.items():
            with mistakes.gathering():
                flags += _flags(key, item, variants[name])
    return Problem(tuple(flags), table.where)


def _flags(key: str, value: Value, variants: Sequence[Variant]) -> Iterator[str]:
    op = variants[0].op
    tensors = (*op.inputs, *op.outputs)
    scattered = [name for name, target in zip(op.outputs, op.targets, strict=True) if target]
    if key == "dtype" and isinstance(value, Text):
        held = dict.fromkeys(variant.typed.inputs[0] for variant in variants)
        if (dtype := as_dtype(value)) not in held:
            problem = f"the matrix has no {dtype} for op '{op.name}'"
            raise InputError.at(value.where, f"{problem}; add it there, or use {either(held)}")
    if key == "dtype":
        yield from _for_tensors("--dtype", value, tensors, as_dtype)
    elif key == "shape":
        yield from _for_tensors("--shape", value, [*op.inputs, *scattered], as_lengths)
    elif key == "strides":
        yield from _for_tensors("--strides", value, tensors, as_strides)
    elif key == "out":
        yield f"--out={as_dtype(value)}"
    elif key == "nan":
        yield f"--nan={as_word(value, 'NaN policy', NAN_POLICIES)}"
    elif key == "deterministic" and not as_flag(value):
        yield "--nondeterministic"
    elif key == "axes":
        every = isinstance(value, Text) and value.text == "all"
        yield f"--axes={'all' if every else _spelt(as_axes(value))}"
    elif key == "scalars":
        if not op.call_scalars:
            raise InputError.at(value.where, f"op '{op.name}' has no scalars; remove them")
        for name, number in as_table(value, "scalars by name, as in {eps: 1e-6}").pairs.values():
            known = as_word(name, "scalar", dict(op.call_scalars))
            yield f"--scalar={known}={as_number(number, 'a number')!r}"


def _for_tensors(
    flag: str, value: Value, names: Sequence[str], read: Callable[[Value], object]
) -> Iterator[str]:
    """One value for all, or one for each name."""
    if not isinstance(value, Table):
        yield f"{flag}={_spelt(read(value))}"
        return
    for name, item in value.pairs.values():
        yield f"{flag}={as_word(name, 'tensor', names)}={_spelt(read(item))}"


def _spelt(value: object) -> str:
    return ",".join(map(str, value)) if isinstance(value, tuple) else str(value)
