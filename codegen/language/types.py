"""Gives an op its types: every promotion and cast of docs/numerics.md is decided here."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from codegen.diagnostics import InputError, Location
from codegen.dtypes import ACCUMULATORS, BOOL, F32, F64, I32, I64, DType, widened
from codegen.language import primitives as p
from codegen.language.bits import add_bit_operation, bit_type
from codegen.language.choices import keep_integers_whole
from codegen.language.defaults import default_acc, default_type
from codegen.language.literals import Number, fold
from codegen.language.nodes import Node, NodeList, compact, grouped
from codegen.language.op import Op
from codegen.language.precision import mark_fast
from codegen.language.primitives import Primitive, Typing
from codegen.mistakes import either

# A mean is taken from the variance's state where its square is this many times the variance.
_NARROW_ROW = 256


@dataclass(frozen=True)
class TypedOp:
    """An op's expressions for one choice of dtypes, each node in one of the arithmetic types.

    `mean`, `clamp`, casts and `out_max` are spelt out, and conditions are 0 or 1.
    """

    inputs: tuple[DType, ...]
    acc: DType
    outputs: tuple[DType, ...]
    nodes: tuple[Node, ...]
    results: tuple[int, ...]  # the node of each store, before its conversion to the output's type
    targets: tuple[tuple[int, ...], ...]  # and those of its subscripts, which are i64
    default_outputs: bool  # whether the outputs have the types that they have with no `out`


@dataclass(frozen=True)
class _Literal:
    """A value that takes the type it meets: a number, or an f64 node made of numbers alone."""

    number: Number | None
    place: int = -1


_Value = int | _Literal  # an int is the place of a typed node


def assign_types(
    op: Op,
    inputs: Sequence[DType],
    acc: DType | None,
    outs: Sequence[DType | None],
    where: Location | None = None,
) -> TypedOp:
    """Types `op`. `outs` has an entry for each output; a cast or an index ignores its own."""
    if acc is not None and acc not in ACCUMULATORS:
        raise InputError.at(where, f"acc cannot be {acc}; use f32, f64, i32 or i64")
    values = _value_types(op, inputs)
    if acc is not None and not acc.is_float and any(dtype.is_float for dtype in values):
        raise InputError.at(where, f"op '{op.name}': float inputs need acc f32 or f64, not {acc}")
    narrow_sums = acc == I32  # only where the matrix says so
    acc = acc or default_acc(values)
    casts = (
        {_fixed_type(op.nodes[at], inputs) for at in op.results_of(y)} for y in range(len(outs))
    )
    fixed = [
        types.pop() if operand.fixed_type or op.stores.count(y) == 1 else None
        for y, (operand, types) in enumerate(zip(op.operands[len(inputs) :], casts, strict=True))
    ]
    out_max: list[Number] = [0] * len(fixed)
    for y in (node.slot for node in op.nodes if node.kind is p.OUT_MAX):
        if (stated := fixed[y] or outs[y]) is None:
            example = f"{{in: {inputs[0]}, out: f8e4m3}}"
            raise InputError.at(where, f"op '{op.name}' uses out_max: state `out`, as in {example}")
        out_max[y] = stated.largest

    # Only `like` tells the narrow floats from f32, so without it they share their nodes.
    alike = inputs if op.uses(p.LIKE) else (widened(d) if d.is_float else d for d in inputs)
    nodes, roots = _typed_nodes(op, tuple(alike), acc, narrow_sums, *out_max)
    written = op.operands[len(inputs) :]

    def default(output: int) -> DType:
        """An output's default type. Among several stores a float wins, and then the widest."""
        own = (root for root, y in zip(roots, op.stores, strict=False) if y == output)
        as_it_is = written[output].accumulates or written[output].is_unrounded
        types = (nodes[at].dtype if as_it_is else default_type(values[0], nodes, at) for at in own)
        return max(types, key=lambda dtype: (dtype.is_float, dtype.size))

    defaults = tuple(dtype or default(y) for y, dtype in enumerate(fixed))
    outputs = tuple(
        default if dtype or y.is_unrounded else out or default
        for y, dtype, out, default in zip(written, fixed, outs, defaults, strict=True)
    )
    for operand, dtype in zip(written, outputs, strict=True):
        if operand.accumulates and dtype not in ACCUMULATORS:
            problem = f"output '{operand.name}' of op '{op.name}' is {dtype}"
            raise InputError.at(where, f"{problem}, and += takes {either(ACCUMULATORS)}; use one")

    count = len(op.stores)
    stored = [*(outputs[y] for y in op.stores), *[I64] * (len(roots) - count)]
    has_integers = op.uses(p.COUNT, p.POSITION, p.PLACE, p.LENGTH, *p.INDICES)
    has_integers |= any(isinstance(default, int) for _, default in op.scalars)
    if has_integers or not all(dtype.is_float for dtype in inputs):
        nodes, roots = keep_integers_whole(op, inputs, stored, nodes, roots)
    # With `beta`, a result feeds a sum.
    nodes = nodes if op.blends else mark_fast(nodes, roots, stored)
    results, targets = roots[:count], grouped(roots[count:], map(len, op.targets))
    return TypedOp(tuple(inputs), acc, outputs, nodes, results, targets, outputs == defaults)


def _value_types(op: Op, inputs: Sequence[DType]) -> Sequence[DType]:
    """Those of the inputs that serve as more than subscripts, if any does."""
    operands = zip(op.operands, inputs, strict=False)
    return [dtype for operand, dtype in operands if not operand.only_subscript] or inputs


@lru_cache(maxsize=2**14, typed=True)
def _typed_nodes(
    op: Op, inputs: tuple[DType, ...], acc: DType, narrow_sums: bool, *out_max: Number
) -> tuple[tuple[Node, ...], tuple[int, ...]]:
    typer = _Typer(op, inputs, acc, narrow_sums, out_max)
    spread = {node.args for node in op.nodes if node.kind is p.VAR}
    values: list[_Value] = []
    widths: list[DType | None] = []  # of what is narrower than the type that it is computed in
    for place, node in enumerate(op.nodes):
        args, width = [values[arg] for arg in node.args], _own_type(node, inputs)
        if node.kind is p.MEAN and node.args in spread:
            value: _Value = typer.mean_beside_var(args[0])
        elif node.kind.typing is Typing.BITS:
            value, width = typer.bits(node.kind, args, [widths[arg] for arg in node.args])
        else:
            value = typer.visit(node, args)
        values.append(value)
        widths.append(width)
        if place in op.integers and not typer.is_integer(value):
            role, where = op.integers[place]
            cure = "give its inputs integer dtypes, divide with //, or cast it with i64(...)"
            if node.kind is p.SCALAR:
                cure = f"declare the scalar as an integer: {op.scalars[node.slot][0]}: i64(...)"
            raise InputError.at(where, f"{role} of op '{op.name}' is a float; {cure}")
    roots = [typer.typed(values[result]) for result in op.results]
    roots += [typer.convert(values[place], I64) for place in op.roots[len(roots) :]]
    return compact(typer.graph.nodes, roots)


def _own_type(node: Node, inputs: Sequence[DType]) -> DType | None:
    if node.kind.typing in (Typing.COMPARISON, Typing.LOGIC):
        return BOOL
    return inputs[node.slot] if node.kind in p.LOADS else _fixed_type(node, inputs)


def _fixed_type(node: Node, inputs: Sequence[DType]) -> DType | None:
    """The type of an expression that is a cast or an index."""
    if node.kind in (p.CAST, p.LIKE):
        return node.target if node.kind is p.CAST else inputs[node.slot]
    return I64 if node.kind in p.INDICES else None


class _Typer:
    """Turns untyped nodes into typed ones, one at a time."""

    def __init__(
        self,
        op: Op,
        inputs: tuple[DType, ...],
        acc: DType,
        narrow_sums: bool,
        out_max: Sequence[Number],
    ) -> None:
        self.op, self.inputs, self.acc, self.out_max = op, inputs, acc, out_max
        self.narrow_sums = narrow_sums
        self.graph, self.values = NodeList(), _value_types(op, inputs)
        wide_inputs = any(dtype.size > 1 for dtype in self.values)
        # The type of a fraction made from integers.
        self.fraction = acc if acc.is_float else F64 if wide_inputs else F32

    def visit(self, node: Node, args: list[_Value]) -> _Value:
        kind = node.kind
        if kind in (p.NUMBER, p.OUT_MAX):
            return _Literal(self.out_max[node.slot] if kind is p.OUT_MAX else node.constant.value)
        if kind in p.LOADS:
            return self.input(node._replace(args=tuple(self.convert(arg, I64) for arg in args)))
        if kind is p.SCALAR:
            real = F64 if self.acc.size == 8 else F32
            return self.graph.add(node._replace(dtype=I64 if node.target == I64 else real))
        if kind in (p.INDEX, p.POSITION, p.COUNT, p.PLACE, p.LENGTH):
            return self.graph.add(node._replace(dtype=I64))
        if kind is p.RANDOM:
            return self.add(kind, F32, *(self.convert(arg, I64) for arg in args))
        if kind is p.RANK:  # it is small, and takes a register for each element
            place = self.add(kind, I32, self.typed(args[0]), self.convert(args[1], I32))
            return self.convert(place, I64)
        if node.scans:
            dtype = self.common(args)
            dtype = dtype if kind in (p.CUMMAX, p.CUMMIN) else self.growing(dtype)
            terms = tuple(self.convert(arg, dtype) for arg in args)
            return self.graph.add(node._replace(args=terms, dtype=dtype))
        if kind is p.THRESHOLD:
            return self.threshold(*args)
        if node.reduces:
            return self.reduce(kind, self.typed(args[0]))
        if target := _fixed_type(node, self.inputs):
            return self.cast(args[0], target)
        literals = [arg for arg in args if isinstance(arg, _Literal)]
        if len(literals) < len(args):
            return self.apply(kind, args)
        numbers = [literal.number for literal in literals if literal.number is not None]
        if kind.fold and len(numbers) == len(args) and (n := fold(kind.fold, numbers)) is not None:
            return _Literal(n)
        return _Literal(None, self.apply(kind, [self.convert(arg, F64) for arg in args]))

    def input(self, node: Node) -> int:
        dtype = self.inputs[node.slot]
        value = self.graph.add(node._replace(dtype=widened(dtype)))
        if self.op.operands[node.slot].only_subscript:
            return value if dtype.is_float else self.convert(value, I64)
        stays_exact = not dtype.is_float and any(other.is_float for other in self.values)
        return self.convert(value, default_acc([dtype]) if stays_exact else self.acc)

    def bits(
        self, kind: Primitive, args: Sequence[_Value], widths: Sequence[DType | None]
    ) -> tuple[_Value, DType | None]:
        numbers = [int(arg.number or 0) for arg in args if isinstance(arg, _Literal)]
        if kind.fold and len(numbers) == len(args):
            return _Literal(kind.fold(*numbers)), None
        pairs = zip(args, widths, strict=True)
        types = [width or self.type_of(arg) for arg, width in pairs if isinstance(arg, int)]
        dtype = bit_type(kind, types, numbers)
        places = [self.convert(arg, widened(dtype)) for arg in args]
        return add_bit_operation(self.graph, kind, dtype, places), dtype

    def cast(self, value: _Value, target: DType) -> int:
        if isinstance(value, _Literal):
            value = self.convert(value, I64 if isinstance(value.number, int) else F64)
        if target in ACCUMULATORS:
            return self.convert(value, target)
        return self.graph.add(Node(p.ROUND_TO, (value,), widened(target), target=target))

    def reduce(self, kind: Primitive, value: int) -> int:
        dtype = self.common([value])
        if kind in p.INDICES:
            return self.add(kind, I64, value)
        if kind in (p.VAR, p.CENTRE):
            dtype = self.fractional(dtype)
        elif kind is p.MEAN:
            # 32-bit integers add up exactly in 64 bits; wider ones could wrap there.
            exact = I64 if dtype == I32 else dtype if dtype.is_float else F64
            total = self.add(p.SUM, exact, self.convert(value, exact))
            result = self.fractional(dtype)
            count = self.add(p.COUNT, I64)
            return self.add(p.DIV, result, self.convert(total, result), self.convert(count, result))
        elif kind in (p.SUM, p.PROD):
            dtype = self.growing(dtype)
        return self.add(kind, dtype, self.convert(value, dtype))

    def threshold(self, value: _Value, weight: _Value, total: _Value) -> int:
        dtype, summed = self.common([value]), self.common([weight])
        weight = self.convert(weight, summed if summed.is_float else I64)
        total = self.convert(total, self.common([weight, total]))
        return self.add(p.THRESHOLD, dtype, self.convert(value, dtype), weight, total)

    def growing(self, terms: DType) -> DType:
        """The type of a sum or a product."""
        return terms if terms.is_float or self.narrow_sums else I64

    def mean_beside_var(self, value: _Value) -> int:
        """A sum's rounding can exceed the spread of a narrow row, and dividing by that spread then
        magnifies it. The variance's own centre is the better mean there; elsewhere the sum is."""
        place = self.typed(value)
        plain, centre, variance = (self.reduce(kind, place) for kind in (p.MEAN, p.CENTRE, p.VAR))
        scaled = self.apply(p.MUL, [variance, _Literal(_NARROW_ROW)])
        excess = self.apply(p.SUB, [scaled, self.apply(p.MUL, [centre, centre])])  # NaN if infinite
        return self.apply(p.WHERE, [self.apply(p.LE, [excess, _Literal(0)]), centre, plain])

    def apply(self, kind: Primitive, args: Sequence[_Value]) -> int:
        if kind.typing is Typing.LOGIC:
            return self.add(kind, I32, *map(self.truth, args))
        if kind is p.CLAMP:
            return self.apply(p.MINIMUM, [self.apply(p.MAXIMUM, args[:2]), args[2]])
        if kind is p.WHERE:
            dtype = self.common(args[1:])
            choices = (self.convert(arg, dtype) for arg in args[1:])
            return self.add(kind, dtype, self.truth(args[0]), *choices)
        dtype = self.common(args)
        exponent = args[1].number if kind is p.POW and isinstance(args[1], _Literal) else None
        if kind.typing is Typing.FRACTION or (exponent or 0) < 0:
            dtype = self.fractional(dtype)
        places = [self.convert(arg, dtype) for arg in args]
        if exponent == 2:
            return self.add(p.MUL, dtype, places[0], places[0])
        if exponent == 0.5:
            return self.add(p.SQRT, dtype, places[0])
        if kind.typing is Typing.ROUNDING and not dtype.is_float:
            return places[0]
        if kind.typing is not Typing.COMPARISON:
            return self.add(kind, dtype, *places)
        if places[0] == places[1] and not dtype.is_float:  # a compiler would warn of it
            return self.graph.number(kind in (p.LE, p.GE, p.EQ), I32)
        return self.add(kind, I32, *places)

    def truth(self, value: _Value) -> int:
        conditions = (Typing.COMPARISON, Typing.LOGIC)
        if isinstance(value, int) and self.graph[value].kind.typing in conditions:
            return value
        return self.apply(p.NE, [value, _Literal(0)])

    def common(self, values: Sequence[_Value]) -> DType:
        """The type in which these values meet: never narrower than `acc` of the same kind."""
        types = [self.type_of(value) for value in values if isinstance(value, int)]
        numbers = [value.number for value in values if isinstance(value, _Literal)]
        if not any(dtype.is_float for dtype in types):
            for number in numbers:
                whole = isinstance(number, int)
                types.append((I32 if abs(number or 0) < 2**31 else I64) if whole else self.fraction)
        is_float = any(dtype.is_float for dtype in types)
        return max((t for t in (*types, self.acc) if t.is_float == is_float), key=lambda t: t.size)

    def fractional(self, dtype: DType) -> DType:
        return dtype if dtype.is_float else self.fraction

    def typed(self, value: _Value) -> int:
        return value if isinstance(value, int) else self.convert(value, self.common([value]))

    def convert(self, value: _Value, dtype: DType) -> int:
        if isinstance(value, _Literal) and value.number is not None:
            return self.graph.number(value.number, dtype)
        place = value if isinstance(value, int) else value.place
        return place if self.type_of(place) == dtype else self.add(p.CONVERT, dtype, place)

    def is_integer(self, value: _Value) -> bool:
        if isinstance(value, _Literal):
            return isinstance(value.number, int)
        return not self.type_of(value).is_float

    def type_of(self, place: int) -> DType:
        return self.graph[place].dtype

    def add(self, kind: Primitive, dtype: DType, *args: int) -> int:
        return self.graph.add(Node(kind, args, dtype))
