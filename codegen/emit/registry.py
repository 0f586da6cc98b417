"""Writes the registry: the tables in which the runtime finds ops, variants and instances."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate, groupby

from codegen.dtypes import F64
from codegen.emit.expressions import number
from codegen.emit.render import render
from codegen.language.op import Family, Op
from codegen.parts import Offering


@dataclass(frozen=True)
class _VariantRow:
    offering: Offering
    first: int  # its first instance's place in the table
    types: str  # the names of its arrays
    slots: str


@dataclass(frozen=True)
class _OpRow:
    op: Op
    variants: Sequence[_VariantRow]

    @property
    def scalars(self) -> list[tuple[str, str]]:
        return [(name, number(repr(value), F64)) for name, value in self.op.call_scalars]

    @property
    def axes(self) -> tuple[int, ...] | None:
        if self.op.axis is None and self.op.family is Family.ROWWISE:
            return (-1,)
        return self.op.axis

    @property
    def masks(self) -> list[str]:
        op = self.op
        row_inputs = (name in op.per_row for name in op.inputs)
        return [_mask(row_inputs), _mask(op.row_outputs), _mask(op.free_outputs)]


def registry_source(offerings: Sequence[Offering]) -> str:
    types: dict[str, Sequence[object]] = {}
    slots: dict[str, Sequence[object]] = {}
    firsts = accumulate((len(offering.instances) for offering in offerings), initial=0)
    rows = [
        _VariantRow(
            offering,
            first,
            _array(
                types, "types", (*offering.variant.typed.inputs, *offering.variant.typed.outputs)
            ),
            _array(slots, "slots", offering.slots),
        )
        for offering, first in zip(offerings, firsts, strict=False)
    ]
    groups = (list(group) for _, group in groupby(rows, lambda row: row.offering.variant.op.name))
    ops = [_OpRow(group[0].offering.variant.op, group) for group in groups]
    instances = [instance for offering in offerings for instance in offering.instances]
    kernels = sorted({kernel.name for instance in instances for kernel in instance.needs})
    return render(
        "registry.cpp.j2", ops=ops, kernels=kernels, types=types, slots=slots, count=len(instances)
    )


def _array(arrays: dict[str, Sequence[object]], prefix: str, values: Sequence[object]) -> str:
    name = "_".join(map(str, (prefix, *values)))
    arrays[name] = values
    return name


def _mask(bits: Iterable[bool]) -> str:
    return bin(sum(bit << place for place, bit in enumerate(bits)))
