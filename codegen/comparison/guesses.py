"""Small problems for a variant that the matrix gives none."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import cycle

from codegen.diagnostics import InputError
from codegen.language.op import Op
from codegen.language.operands import Extent, Operand
from codegen.language.patterns import brackets_of, parts_of
from codegen.matrix.named_problems import complete
from codegen.matrix.shapes import Shape, Stated
from codegen.matrix.spec import Problem, Variant
from codegen.python._axes import DOTS, Lengths, ShapeError, evaluate, shape_of

# The lengths differ, so that an op which mixes up two axes cannot pass.
_OUTER_LENGTHS = (6, 3, 5, 2, 7)
_ROW_LENGTH = 38
# The first is the longest of all, so that subscripts need not repeat.
_TABLE_LENGTHS = (41, 12, 9, 10)


def guessed_problems(variant: Variant) -> Iterator[Problem]:
    """The user's function may accept only some of them."""
    op = variant.op
    for shapes in _by_name(op) if op.named else _by_position(op):
        with suppress(InputError):
            yield complete(variant, Stated(shapes), variant.where)


def _by_position(op: Op) -> Iterator[dict[str, Shape]]:
    """First all inputs have the whole shape. Then the last ones are weights, with one axis."""
    rank = max([2, *(axis + 1 if axis >= 0 else -axis for axis in op.axis or ())])
    whole = (*(_OUTER_LENGTHS * 3)[: rank - 1], _ROW_LENGTH)
    keys = {op.inputs[slot] for x in op.operands if not x.picks_last for slot in op.keys_of(x)}

    def shape(operand: Operand, is_weight: bool) -> Shape:
        if operand.picks_last:
            return whole
        if operand.subscripts:
            return (*_TABLE_LENGTHS[: operand.subscripts], *whole[1:])
        if operand.name in keys:
            return (whole[0], *[1] * (rank - 1))
        return whole[-1:] if is_weight else whole

    for first_weight in range(len(op.inputs), 0, -1):
        yield {
            x.name: shape(x, slot >= first_weight)
            for slot, x in enumerate(op.operands)
            if (x.subscripts and not x.length)
            or (slot < len(op.inputs) and x.extent is Extent.FULL)
        }


def _by_name(op: Op) -> Iterator[dict[str, Shape]]:
    assert op.named
    formulas, outer, tables = dict(op.named.lengths), cycle(_OUTER_LENGTHS), cycle(_TABLE_LENGTHS)
    picked = {part.name for x in op.operands for part in brackets_of(x.pattern)}
    names = dict.fromkeys(part.name for x in op.operands for part in parts_of(x.pattern))
    free = [name for name in names if name not in ("", DOTS, *formulas)]
    order = (*free, *op.named.axes, *op.named.reduced)
    row = [name for name in order if name in free and name not in picked][-1:]
    lengths: Lengths = {DOTS: (next(outer),)}
    for name in free:
        lengths[name] = _ROW_LENGTH if name in row else next(tables if name in picked else outer)
    for _ in formulas:  # they may use each other, in any order
        for name, formula in formulas.items():
            with suppress(KeyError, ShapeError):
                lengths[name] = evaluate(formula, dict(op.scalars) | lengths, {})
    with suppress(KeyError):
        yield {x.name: shape_of(x.pattern, lengths) for x in op.operands}
