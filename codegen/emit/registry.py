"""Writes the registry: the tables in which the runtime finds ops, instances and tuned winners."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby

from codegen.dtypes import F64, I64, DType
from codegen.emit.expressions import number
from codegen.emit.render import braced, listed, render
from codegen.emit.shapes import ShapeTables
from codegen.instances.contests import Tuned
from codegen.instances.library import Library
from codegen.instances.naming import type_names
from codegen.instances.parts import Instance, Offering
from codegen.language.literals import Number
from codegen.language.op import Family, Op
from codegen.language.operands import Operand, Role
from codegen.language.primitives import POSITION, RANK, SCANS, THRESHOLD
from codegen.language.updates import updated_by
from codegen.python._axes import spelt


def registry_source(library: Library, prefix: str) -> str:
    """`prefix` is that of the C interface's constants."""
    instances = library.instances
    places = {instance: place for place, instance in enumerate(instances)}
    variants = [_VariantRow(offering, places, prefix) for offering in library.offerings]
    groups = groupby(variants, lambda row: row.offering.variant.op.name)
    ops = {name: _OpRow(place, list(rows)) for place, (name, rows) in enumerate(groups)}
    winners = [
        _WinnerRow(row, ops[row.contest.op].place, places[row.instance], prefix)
        for row in library.tuned
        if row.steers
    ]
    return render(
        "registry.cpp.j2",
        kernels=sorted({kernel.name for instance in instances for kernel in instance.needs}),
        ops=ops.values(),
        count=len(instances),
        winners=winners,
        name=library.spec.name,
        # A call with shown lets has outputs that the matrix lacks, so it would be no valid problem.
        records=not any(y.is_unrounded for row in ops.values() for y in row.op.operands),
        release=library.spec.release,
    )


class _VariantRow:
    def __init__(self, offering: Offering, places: Mapping[Instance, int], prefix: str) -> None:
        self.offering, self.places = offering, places  # of all instances, in their table
        self.first = places[offering.instances[0]]
        op, typed = offering.variant.op, offering.variant.typed
        self.ignore_nan = offering.variant.ignore_nan
        self.name = f"{type_names(typed.inputs)}_to_{type_names(typed.outputs)}"
        self.name += "_ignore_nan" * self.ignore_nan
        self.title = f"{op.name}({listed(typed.inputs)}) -> {listed(typed.outputs)}"
        self.title += ", ignoring NaN" * self.ignore_nan
        self.inputs, self.outputs = (
            f"kTypes<{listed(_constant(dtype, prefix) for dtype in dtypes)}>"
            for dtypes in (typed.inputs, typed.outputs)
        )
        self.acc = _constant(typed.acc, prefix)
        self.fields: tuple[str, ...] = (
            braced((f"kInstances + {self.first}", len(offering.instances))),
            f"kSlots<{listed(offering.slots)}>",
            f"/*default_outputs=*/{str(typed.default_outputs).lower()}",
            f"/*heeds_nan=*/{str(offering.heeds_nan).lower()}",
            f"/*rank=*/{offering.variant.rank}",
        )

    @property
    def lines(self) -> Iterator[str]:
        signature = f"op_{self.offering.variant.op.name}::{self.name}"
        for instance in self.offering.instances:
            lines = [f'row("{instance.name}", {signature}, {_tile(instance)},']
            lines.append(f"    {instance.kernel.name})" + ".atomic()" * instance.atomic)
            if instance.second_pass:
                lines.append(f"    .with_second_pass({instance.second_pass.name})")
            if instance.in_registers:
                lines.append(f"    .with_in_registers({instance.in_registers.name})")
            if fixing := instance.fixing:
                tuned = f', "{fixing.architecture}"' * bool(fixing.architecture)
                lines.append(f"    .for_length({fixing.layout.lengths[-1]}{tuned})")
            if instance.atomic_twin:
                lines.append(
                    f"    .with_atomic_twin(kInstances + {self.places[instance.atomic_twin]})"
                )
            yield from (*lines[:-1], f"{lines[-1]},")


class _OpRow:
    def __init__(self, place: int, variants: Sequence[_VariantRow]) -> None:
        self.place, self.variants = place, variants
        self.op = op = variants[0].offering.variant.op
        self.scalars = [
            braced((f'"{name}"', number(value, F64))) for name, value in op.call_scalars
        ]
        self.defaults = [_number(value) for _, value in op.call_scalars]
        self.operands = [_operand(o, op) for o in op.operands]
        self.elementwise = op.family is Family.ELEMENTWISE
        self.shapes = ShapeTables(op) if op.named else None
        for row in variants if self.shapes else ():
            assert self.shapes
            row.fields += (self.shapes.views_of(row.offering.views),)
        axes = None if self.elementwise or op.named else op.default_axes
        self.axes = "{}" if axes is None else f"axes<{listed(axes)}>()"
        self.uses_index, self.uses_position = op.uses_index, op.uses(POSITION)
        self.ordered, self.counts = op.uses(*SCANS), op.uses(RANK, THRESHOLD)
        self.limit = max((k for k in op.limits if isinstance(k, int)), default=0)
        self.limit_scalars = sum(1 << s for s, (n, _) in enumerate(op.scalars) if n in op.limits)


class _WinnerRow:
    def __init__(self, tuned: Tuned, op: int, instance: int, prefix: str) -> None:
        self.contest, self.name = tuned.contest, tuned.instance.name
        self.op, self.instance = op, instance  # places in the tables
        self.axes = f"axes<{listed(tuned.contest.axes)}>()"
        self.integers = [
            braced((f'"{name}"', number(x, I64))) for name, x in tuned.contest.integers
        ]
        self.tensors = [
            (
                "nullptr",
                _constant(tensor.dtype, prefix),
                len(tensor.shape),
                *(f"kLengths<{listed(numbers)}>" for numbers in (tensor.shape, tensor.strides)),
            )
            for tensor in tuned.contest.tensors
        ]


def _number(value: Number) -> str:
    return (
        f"integer({number(value, I64)})"
        if isinstance(value, int)
        else f"real({number(value, F64)})"
    )


def _operand(o: Operand, op: Op) -> str:
    scalar = next((s + 1 for s, (name, _) in enumerate(op.scalars) if name == o.length), 0)
    keys, updated = op.keys_of(o), updated_by(op, op.operands.index(o))
    settings = {
        f"with_length({0 if scalar else o.length}, /*scalar=*/{scalar})": o.length,
        "fixed()": o.fixed_type,
        f"with_subscripts({o.subscripts})": o.subscripts,
        f"with_keys({bin(sum(1 << key for key in keys))})": keys,
        f"updating({bin(sum(1 << slot for slot in updated))})": updated,
        "along_last()": o.picks_last,
        "also_whole()": o.subscripts and o.whole,
        "accumulating()": o.accumulates,
        "allocated()": o.role is Role.OUTPUT and o.subscripts and o.is_allocated,
        f'with_shape("{spelt(o.pattern)}")': op.named,
        f"with_fill({_number(0 if o.fill is None else o.fill)})": o.fill is not None,
        f"with_default({_number(0 if o.default is None else o.default)})": o.default is not None,
    }
    opening = f'operand("{o.name}", c::k{o.role.name.title()}, c::k{o.extent.name.title()})'
    return ".".join([opening, *(setting for setting, applies in settings.items() if applies)])


def _tile(instance: Instance) -> str:
    if tile := instance.tile:
        return braced((f'"{tile.name}"', braced(tile.shape.block_tile)))
    return f"k{instance.tile_name.title()}"


def _constant(dtype: DType, prefix: str) -> str:
    return f"{prefix}_{dtype.name.upper()}"
