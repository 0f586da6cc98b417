"""Gives an op its types: every promotion, cast and default of docs/numerics.md is decided here."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from codegen.diagnostics import InputError, Location
from codegen.dtypes import ACCUMULATORS, BY_NAME, F32, F64, I32, I64, DType, widened
from codegen.language import vocabulary
from codegen.language.literals import Number, fold
from codegen.language.op import Expr, Op
from codegen.language.typed import Node, NodeList, TypedOp, compact, needed_by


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
    if acc is not None and not acc.is_float and any(dtype.is_float for dtype in inputs):
        raise InputError.at(where, f"op '{op.name}': float inputs need acc f32 or f64, not {acc}")
    acc = acc or _default_acc(inputs)
    fixed = [_fixed_type(op.nodes[result], inputs) for result in op.results]
    out_max: Number = 0
    if op.uses("out_max"):
        first = fixed[0] or outs[0]
        if first is None:
            example = f"{{in: {inputs[0]}, out: f8e4m3}}"
            raise InputError.at(where, f"op '{op.name}' uses out_max: state `out`, as in {example}")
        out_max = first.largest

    # Only `like` tells the narrow floats from f32, so without it they share their nodes.
    alike = inputs if op.uses("like") else (widened(d) if d.is_float else d for d in inputs)
    nodes, results = _typed_nodes(op, tuple(alike), acc, out_max)
    defaults = tuple(
        dtype or _default_type(inputs[0], nodes, result)
        for dtype, result in zip(fixed, results, strict=True)
    )
    outputs = tuple(
        dtype or out or default for dtype, out, default in zip(fixed, outs, defaults, strict=True)
    )
    return TypedOp(tuple(inputs), acc, outputs, nodes, results, outputs == defaults)


@lru_cache(maxsize=2**14, typed=True)
def _typed_nodes(
    op: Op, inputs: tuple[DType, ...], acc: DType, out_max: Number
) -> tuple[tuple[Node, ...], tuple[int, ...]]:
    typer = _Typer(inputs, acc, out_max)
    values: list[_Value] = []
    for expr in op.nodes:
        values.append(typer.visit(expr, [values[arg] for arg in expr.args]))
    results = [typer.typed(values[result]) for result in op.results]
    return compact(typer.graph.nodes, results)


def _fixed_type(expr: Expr, inputs: Sequence[DType]) -> DType | None:
    """The type of an expression that is a cast or an index."""
    if expr.kind == "cast":
        return BY_NAME[str(expr.value)]
    if expr.kind == "like":
        assert isinstance(expr.value, int)
        return inputs[expr.value]
    return I64 if expr.kind in vocabulary.INDICES else None


def _default_type(first: DType, nodes: Sequence[Node], result: int) -> DType:
    if first.is_float and first.size > 1:
        return first
    computed = nodes[result].dtype
    grows = any(nodes[n].kind in ("sum", "prod", "var") for n in needed_by(nodes, [result]))
    return computed if grows or (computed.is_float and not first.is_float) else first


def _default_acc(inputs: Sequence[DType]) -> DType:
    if any(dtype.is_float for dtype in inputs):
        return F64 if F64 in inputs else F32
    return I32 if all(dtype.size == 1 for dtype in inputs) else I64


class _Typer:
    """Turns untyped nodes into typed ones, one at a time."""

    def __init__(self, inputs: tuple[DType, ...], acc: DType, out_max: Number) -> None:
        self.inputs, self.acc, self.out_max = inputs, acc, out_max
        self.graph = NodeList()
        wide_inputs = any(dtype.size > 1 for dtype in inputs)
        # The type of a fraction made from integers.
        self.fraction = acc if acc.is_float else F64 if wide_inputs else F32

    def visit(self, expr: Expr, args: list[_Value]) -> _Value:
        kind = expr.kind
        if kind in ("number", "out_max"):
            number = self.out_max if kind == "out_max" else expr.value
            assert isinstance(number, int | float)
            return _Literal(number)
        if kind == "input":
            assert isinstance(expr.value, int)
            return self.input(expr.value)
        if kind == "scalar":
            assert isinstance(expr.value, int)
            return self.add(kind, F64 if self.acc.size == 8 else F32, value=expr.value)
        if kind in ("index", "count"):
            return self.add(kind, I64)
        if kind in vocabulary.REDUCERS:
            return self.reduce(kind, self.typed(args[0]))
        if target := _fixed_type(expr, self.inputs):
            return self.cast(args[0], target)
        literals = [arg for arg in args if isinstance(arg, _Literal)]
        if len(literals) < len(args):
            return self.apply(kind, args)
        numbers = [literal.number for literal in literals if literal.number is not None]
        if len(numbers) == len(args) and (folded := fold(kind, numbers)) is not None:
            return _Literal(folded)
        return _Literal(None, self.apply(kind, [self.convert(arg, F64) for arg in args]))

    def input(self, place: int) -> int:
        dtype = self.inputs[place]
        value = self.add("input", widened(dtype), value=place)
        stays_exact = not dtype.is_float and any(other.is_float for other in self.inputs)
        return self.convert(value, _default_acc([dtype]) if stays_exact else self.acc)

    def cast(self, value: _Value, target: DType) -> int:
        if isinstance(value, _Literal):
            value = self.convert(value, I64 if isinstance(value.number, int) else F64)
        if target in ACCUMULATORS:
            return self.convert(value, target)
        return self.add("round_to", widened(target), value, value=target.name)

    def reduce(self, kind: str, value: int) -> int:
        dtype = self.common([value])
        if kind in ("argmax", "argmin"):
            return self.add(kind, I64, value)
        if kind == "var":
            dtype = self.fractional(dtype)
        elif kind == "mean":
            # 32-bit integers add up exactly in 64 bits; wider ones could wrap there.
            exact = I64 if dtype == I32 else dtype if dtype.is_float else F64
            total = self.add("sum", exact, self.convert(value, exact))
            result = self.fractional(dtype)
            count = self.add("count", I64)
            return self.add("div", result, self.convert(total, result), self.convert(count, result))
        elif kind in ("sum", "prod") and self.acc.is_float and not dtype.is_float:
            dtype = I64
        return self.add(kind, dtype, self.convert(value, dtype))

    def apply(self, kind: str, args: Sequence[_Value]) -> int:
        if kind in vocabulary.LOGIC:
            return self.add(kind, I32, *map(self.truth, args))
        if kind == "clamp":
            return self.apply("minimum", [self.apply("maximum", args[:2]), args[2]])
        if kind == "where":
            dtype = self.common(args[1:])
            choices = (self.convert(arg, dtype) for arg in args[1:])
            return self.add(kind, dtype, self.truth(args[0]), *choices)
        dtype = self.common(args)
        exponent = args[1].number if kind == "pow" and isinstance(args[1], _Literal) else None
        if kind == "div" or kind in vocabulary.FRACTIONAL or (exponent or 0) < 0:
            dtype = self.fractional(dtype)
        places = [self.convert(arg, dtype) for arg in args]
        if exponent == 2:
            return self.add("mul", dtype, places[0], places[0])
        if exponent == 0.5:
            return self.add("sqrt", dtype, places[0])
        if kind in ("floor", "ceil", "round") and not dtype.is_float:
            return places[0]
        if kind not in vocabulary.COMPARISONS:
            return self.add(kind, dtype, *places)
        if places[0] == places[1] and not dtype.is_float:  # a compiler would warn of it
            return self.convert(_Literal(int(kind in ("le", "ge", "eq"))), I32)
        return self.add(kind, I32, *places)

    def truth(self, value: _Value) -> int:
        conditions = (*vocabulary.COMPARISONS, *vocabulary.LOGIC)
        if isinstance(value, int) and self.graph.nodes[value].kind in conditions:
            return value
        return self.apply("ne", [value, _Literal(0)])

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
            number = float(value.number) if dtype.is_float else int(value.number)
            return self.add("number", dtype, value=repr(number))
        place = value if isinstance(value, int) else value.place
        return place if self.type_of(place) == dtype else self.add("convert", dtype, place)

    def type_of(self, place: int) -> DType:
        return self.graph.nodes[place].dtype

    def add(self, kind: str, dtype: DType, *args: int, value: int | str | None = None) -> int:
        return self.graph.add(Node(kind, dtype, args, value))
