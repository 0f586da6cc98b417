"""Expands the entries into variants, and merges those that overlap."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import product

from codegen.diagnostics import InputError, Location
from codegen.dtypes import DType
from codegen.language.op import Op
from codegen.language.types import TypedOp, assign_types
from codegen.matrix.entries import Entry, Types
from codegen.matrix.excludes import FIXED
from codegen.matrix.limits import MAX_INSTANCES
from codegen.matrix.spec import Choice, Identity, Tile, Variant, identity_of
from codegen.mistakes import Mistakes


@dataclass
class _Draft:
    op: Op
    typed: TypedOp
    rank: int
    where: Location
    choices: dict[str, Choice] = field(default_factory=dict)  # by label; `auto` is ""
    backward: bool = False


def expand_entries(entries: Sequence[Entry], mistakes: Mistakes) -> tuple[Variant, ...]:
    """The variants in sorted order, with `auto` first among their tiles and the others by name."""
    if (total := sum(entry.size for entry in entries)) > MAX_INSTANCES:
        raise InputError.at(
            max(entries, key=lambda entry: entry.size).where,
            f"ops x dtypes x tiles x nan gives {total:,} instances and the limit is "
            f"{MAX_INSTANCES:,}; shorten the lists, or split the library",
        )
    expander = _Expander(mistakes)
    for entry in entries:
        expander.add(entry)
    return tuple(
        Variant(d.op, d.typed, identity[-1], _in_order(d.choices), d.rank, d.backward, d.where)
        for identity, d in sorted(expander.drafts.items())
    )


def _in_order(choices: dict[str, Choice]) -> tuple[Choice, ...]:
    def order(choice: Choice) -> tuple[str, int, str]:
        tile = choice.tile
        return (tile.name, len(tile.label), tile.label) if tile else ("", 0, "")

    return tuple(sorted(choices.values(), key=order))


class _Expander:
    def __init__(self, mistakes: Mistakes) -> None:
        self.mistakes = mistakes
        self.drafts: dict[Identity, _Draft] = {}
        # For an op's input types, and for each one of them the lowest rank that is still free.
        self._ranks: dict[tuple[str, tuple[DType, ...]], int] = {}
        self._free: dict[tuple[str, int, DType], int] = {}
        self._typed: dict[tuple[object, ...], TypedOp] = {}

    def add(self, entry: Entry) -> None:
        if not entry.size:
            return
        excludes = entry.excludes
        tiles: list[Tile | None] = [tile for members in entry.tiles for tile in members]
        choices = [(Choice(tile, entry.atomic), excludes.matching_tile(tile)) for tile in tiles]
        for op, types, nan in product(entry.ops, entry.dtypes, entry.nans):
            first = types.inputs.type_of(op.inputs[0])
            rules = excludes.matching("op", op.name) & excludes.matching("nan", nan)
            rules &= excludes.matching("dtype", first.name if first else None)
            kept = [choice for choice, tile_rules in choices if not rules & tile_rules]
            if kept or (entry.fixed and not rules & excludes.matching("tile", FIXED)):
                with self.mistakes.gathering():
                    draft = self.draft(op, types, nan == "ignore")
                    draft.backward |= entry.backward
                    self.merge(draft, kept)

    def merge(self, draft: _Draft, choices: list[Choice]) -> None:
        for choice in choices:
            label = choice.tile.label if choice.tile else ""
            if choice.atomic or label not in draft.choices:
                draft.choices[label] = choice

    def draft(self, op: Op, types: Types, ignore_nan: bool) -> _Draft:
        typed = self.typed(op, types)
        identity = identity_of(op, typed, ignore_nan)
        rank = self.rank(op, typed.inputs)
        draft = self.drafts.setdefault(identity, _Draft(op, typed, rank, types.where))
        if (draft.typed.acc, draft.typed.nodes) != (typed.acc, typed.nodes):
            signature = f"{op.name}({', '.join(identity[1])}) -> {', '.join(identity[2])}"
            here, there = f"acc {typed.acc}", f"acc {draft.typed.acc}"
            if here == there:  # only one states it, and so keeps its sums in i32
                here, there = (here, "sums in i64") if types.acc else ("sums in i64", there)
            raise InputError.at(
                types.where,
                f"{signature} has {here} here and {there} on line "
                f"{draft.where.line}, and a call could not tell them apart; keep one of them",
            )
        return draft

    def rank(self, op: Op, inputs: tuple[DType, ...]) -> int:
        """Above that of all earlier types that share an input's, which one tensor may leave open.

        Otherwise the order of the file leaves no trace.
        """
        if (op.name, inputs) not in self._ranks:
            keys = [(op.name, slot, dtype) for slot, dtype in enumerate(inputs)]
            rank = self._ranks[op.name, inputs] = max(self._free.get(key, 0) for key in keys)
            self._free.update(dict.fromkeys(keys, rank + 1))
        return self._ranks[op.name, inputs]

    def typed(self, op: Op, types: Types) -> TypedOp:
        inputs = tuple(dtype for name in op.inputs if (dtype := types.inputs.type_of(name)))
        if len(inputs) < len(op.inputs):
            missing = ", ".join(name for name in op.inputs if not types.inputs.type_of(name))
            problem = f"`in` gives no dtype for {missing} of op '{op.name}'"
            raise InputError.at(
                types.inputs.where, f'{problem}; name every input, or the rest as "*"'
            )
        outs = tuple(map(types.outputs.type_of, op.outputs))
        key = (op.name, inputs, types.acc, outs)
        if key not in self._typed:
            _check_numbers(op, inputs, types.where)
            self._typed[key] = assign_types(op, inputs, types.acc, outs, types.where)
        typed = self._typed[key]
        for name, actual in zip(op.outputs, typed.outputs, strict=True):
            wanted, where = types.outputs.named.get(name, (actual, None))
            if wanted != actual:
                problem = f"output '{name}' of op '{op.name}' is a cast or an index"
                raise InputError.at(
                    where, f"{problem}, so it is {actual} and not {wanted}; leave it out of `out`"
                )
        return typed


def _check_numbers(op: Op, inputs: Sequence[DType], where: Location) -> None:
    for operand, dtype in zip(op.operands, inputs, strict=False):
        if operand.default is not None and not dtype.holds(operand.default):
            problem = f"'{operand.name}' of op '{op.name}' is {dtype} here"
            cure = "change its dtype or its default"
            raise InputError.at(where, f"{problem}, which cannot hold {operand.default}; {cure}")
