"""Reads the entries under `matrix:`, each a product of ops, dtypes, tiles and NaN policies."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain, product
from math import prod

from codegen.diagnostics import InputError, Location
from codegen.dtypes import ACCUMULATORS, DType
from codegen.language.op import Op
from codegen.matrix.document import Table, Text, Value
from codegen.matrix.excludes import AUTO, FIXED, NAN_POLICIES, ExcludeReader, Excludes
from codegen.matrix.limits import MAX_INSTANCES
from codegen.matrix.spec import Tile
from codegen.matrix.values import (
    as_dtype,
    as_flag,
    as_table,
    as_text,
    as_word,
    expected,
    read_each,
    read_fields,
)
from codegen.mistakes import Mistakes, either, quoted, suggestion

REQUIRED_KEYS = ("ops", "dtypes")
OPTIONAL_KEYS = ("tiles", "nan", "atomic", "backward", "exclude")
REST = "*"

# Other libraries' ops, for which the closest name of ours would be a bad guess.
_FOREIGN_OPS = {
    **dict.fromkeys(("transpose", "permute"), "use copy, and give its tensors different strides"),
    **dict.fromkeys(("cast", "convert"), "use copy, with dtypes such as {in: f32, out: f16}"),
    **dict.fromkeys(("gather", "scatter", "embedding"), "define it under `ops`, with a subscript"),
    "median": "define it under `ops`, as threshold(x, 1, count // 2 + 1)",
    **dict.fromkeys(("sort", "argsort"), "topk sorts the largest 256 or fewer"),
    "amax": "use absmax for the largest size, or max for the largest value",
    **dict.fromkeys(
        ("matmul", "gemm", "conv", "conv2d"),
        "there are only reductions, elementwise ops and rowwise ops",
    ),
}


@dataclass(frozen=True)
class Operands:
    """The value of `in` or `out`: a type for each of some names, and one for the rest."""

    every: DType | None
    named: Mapping[str, tuple[DType, Location]]
    where: Location

    def type_of(self, name: str) -> DType | None:
        return self.named[name][0] if name in self.named else self.every


@dataclass(frozen=True)
class Types:
    """One item of `dtypes`."""

    inputs: Operands
    acc: DType | None
    outputs: Operands
    where: Location


@dataclass(frozen=True)
class Entry:
    """What could be read of an entry: an item with a mistake is left out."""

    ops: Sequence[Op]
    dtypes: Sequence[Types]
    tiles: Sequence[Sequence[Tile | None]]  # the members of each name; None is `auto`
    fixed: bool  # whether `tiles` names `fixed`
    nans: Sequence[str]
    atomic: bool
    backward: bool
    excludes: Excludes
    where: Location

    @property
    def size(self) -> int:
        tiles = sum(map(len, self.tiles)) + self.fixed
        return len(self.ops) * len(self.dtypes) * tiles * len(self.nans)


class EntryReader:
    def __init__(
        self, ops: Mapping[str, Op | None], tiles: Mapping[str, Sequence[Tile]], mistakes: Mistakes
    ) -> None:
        self.ops, self.mistakes = ops, mistakes
        self.tiles: Mapping[str, Sequence[Tile | None]] = {AUTO: [None], FIXED: [], **tiles}
        self.has_own_fixed = FIXED in tiles  # a user's tile of that name keeps its meaning
        self.excludes = ExcludeReader(ops, tiles, mistakes)
        self.choices = 0  # made from lists of dtypes, each once alone and once in its pair

    def read(self, value: Value) -> Entry:
        table = as_table(value, "an entry, as in {ops: [sum], dtypes: [f32]}")
        mistakes = self.mistakes
        fields = read_fields(table, "the entry", REQUIRED_KEYS, OPTIONAL_KEYS, mistakes)

        before = mistakes.count
        names = read_each(fields["ops"], self.op_name, mistakes) if "ops" in fields else []
        ops = [op for name in dict.fromkeys(names) if (op := self.ops[name])]
        knows_ops = mistakes.count == before and len(ops) == len(set(names)) > 0

        dtypes, tiles, nans = [], [AUTO], [NAN_POLICIES[0]]
        if "dtypes" in fields:
            read = partial(self.types, ops=ops if knows_ops else None)
            dtypes = list(chain(*read_each(fields["dtypes"], read, mistakes)))
        if "tiles" in fields:
            tiles = read_each(fields["tiles"], self.tile_name, mistakes)
        if "nan" in fields:
            read_policy = partial(as_word, what="NaN policy", words=NAN_POLICIES)
            nans = read_each(fields["nan"], read_policy, mistakes)
        flags = dict.fromkeys(("atomic", "backward"), False)
        for key in filter(fields.__contains__, flags):
            with mistakes.gathering():
                flags[key] = as_flag(fields[key])
        return Entry(
            ops=ops,
            dtypes=dtypes,
            tiles=[self.tiles[name] for name in dict.fromkeys(tiles)],
            fixed=FIXED in tiles and not self.has_own_fixed,
            nans=list(dict.fromkeys(nans)),
            atomic=flags["atomic"],
            backward=flags["backward"],
            excludes=self.excludes.read(fields.get("exclude")),
            where=table.where,
        )

    def op_name(self, value: Value) -> str:
        name = as_text(value, "an op's name (definitions go under the top-level `ops`)").text
        if name not in self.ops:
            otherwise = "define it under `ops`, or pick a built-in op from docs/language.md"
            cure = _FOREIGN_OPS.get(name.lower()) or suggestion(name, self.ops, otherwise)
            raise _unknown("op", value, name, cure)
        return name

    def tile_name(self, value: Value) -> str:
        name = as_text(value, "a tile's name (shapes go under the top-level `tiles`)").text
        if name not in self.tiles:
            otherwise = "define it under `tiles`, or use auto or fixed"
            raise _unknown("tile", value, name, suggestion(name, self.tiles, otherwise))
        return name

    def types(self, value: Value, ops: Sequence[Op] | None) -> list[Types]:
        """`ops` is None where a mistake hides some of them, and so the names of their operands."""
        where, mistakes, before = value.where, self.mistakes, self.mistakes.count
        inputs = outputs = [Operands(None, {}, where)]
        if isinstance(value, Text):
            return [Types(Operands(as_dtype(value), {}, where), None, outputs[0], where)]
        table = as_table(value, "a dtype, or a mapping such as {in: i8, acc: i32, out: i32}")
        fields = read_fields(table, "the dtypes", ("in",), ("acc", "out"), mistakes)
        acc = None
        if "in" in fields:
            names = None if ops is None else [name for op in ops for name in op.inputs]
            inputs = self.operands(fields["in"], "input", names)
        if "out" in fields:
            names = None if ops is None else [name for op in ops for name in op.outputs]
            outputs = self.operands(fields["out"], "output", names)
        if "acc" in fields and (acc := as_dtype(fields["acc"])) not in ACCUMULATORS:
            mistakes.add(fields["acc"].where, f"acc cannot be {acc}; use {either(ACCUMULATORS)}")
        self.count_choices(len(inputs) * len(outputs), where)
        pairs = product(inputs, outputs) if mistakes.count == before else ()
        return [Types(ins, acc, outs, where) for ins, outs in pairs]

    def operands(self, value: Value, what: str, names: Sequence[str] | None) -> list[Operands]:
        """One for each way to choose from its lists."""

        def placed(item: Value) -> tuple[DType, Location]:
            if not isinstance(item, Text):
                raise expected(f"a dtype, or one for each {what}, as in {{x: f16}}", item)
            return as_dtype(item), item.where

        choices = {}
        if isinstance(value, Table):
            for name, (key, dtypes) in value.pairs.items():
                with self.mistakes.gathering():
                    if names is not None and name != REST:
                        as_word(key, what, dict.fromkeys(names))
                    choices[name] = read_each(dtypes, placed, self.mistakes)
        else:
            choices[REST] = read_each(value, placed, self.mistakes)
        self.count_choices(prod(map(len, choices.values())), value.where)
        chosen = (dict(zip(choices, each, strict=True)) for each in product(*choices.values()))
        return [Operands(n.pop(REST)[0] if REST in n else None, n, value.where) for n in chosen]

    def count_choices(self, count: int, where: Location) -> None:
        self.choices += count * (count > 1)
        if self.choices > 2 * MAX_INSTANCES:
            problem = f"the lists of dtypes give more than the limit of {MAX_INSTANCES:,} instances"
            raise InputError.at(where, f"{problem}; shorten them, or split the library")


def _unknown(what: str, value: Value, name: str, cure: str) -> InputError:
    if "," in name:
        cure = f"put a list in brackets, as in [{what}1, {what}2]"
    return InputError.at(value.where, f"unknown {what} {quoted(name)}; {cure}")
