"""Named axes: the shapes that an op declares, and the lengths that a call gives their names.

The library works these out for itself. This serves where there are no tensors to give it: in the
generator's problems, and under a tracer, whose lengths may be symbols.
"""

import operator
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

DOTS = "..."


class Part(NamedTuple):
    """One name or number of a shape."""

    name: str  # "" for a number
    length: int = 0  # that number
    picked: bool = False  # it stands in brackets


# For each axis of a tensor, the parts that it is read as, slowest first.
Pattern = tuple[tuple[Part, ...], ...]
# An integer expression in postfix order. A term is ("number", 2), ("scalar", "pad"),
# ("length", "H"), ("place", "I"), or an operator such as ("add", 0).
Formula = tuple[tuple[str, Any], ...]
# By name. That of DOTS is a tuple of lengths.
Lengths = dict[str, Any]

OPERATORS: dict[str, Callable[[Any, Any], Any]] = {
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "floordiv": operator.floordiv,
    "mod": operator.mod,
    "maximum": max,
    "minimum": min,
}


class Shapes(NamedTuple):
    patterns: dict[str, Pattern]  # by tensor: the inputs, then the outputs
    lengths: dict[str, Formula]


class ShapeError(ValueError):
    """Its arguments are the message, and the name of the tensor at fault or ""."""

    def __str__(self) -> str:
        return str(self.args[0])


def spelt(pattern: Pattern) -> str:
    def word(part: Part) -> str:
        return f"[{part.name or part.length}]" if part.picked else part.name or str(part.length)

    axes = [" ".join([word(part) for part in axis]) for axis in pattern]
    return " ".join([f"({axis})" if " " in axis else axis for axis in axes])


def evaluate(formula: Formula, values: Mapping[str, Any], places: Mapping[str, int]) -> Any:
    """`values` has the lengths and the scalars. A place that `places` lacks is 0."""
    stack: list[Any] = []
    for kind, value in formula:
        if kind in OPERATORS:
            right = stack.pop()
            if kind in ("floordiv", "mod") and right == 0:
                raise ShapeError("a length or a subscript divides by 0; check the scalars", "")
            stack.append(OPERATORS[kind](stack.pop(), right))
        elif kind == "place":
            stack.append(places.get(value, 0))
        else:
            stack.append(value if kind == "number" else values[value])
    return stack[0]


def lined_up(pattern: Pattern, shape: Sequence[Any]) -> list[tuple[tuple[Part, ...], Any]]:
    """Each of a pattern's axes with its item of `shape`. That of DOTS is a tuple of items."""
    if (Part(DOTS),) not in pattern:
        return list(zip(pattern, shape, strict=True))
    first = pattern.index((Part(DOTS),))
    end = first + len(shape) - len(pattern) + 1
    return list(zip(pattern, [*shape[:first], tuple(shape[first:end]), *shape[end:]], strict=True))


def shape_of(pattern: Pattern, lengths: Lengths) -> tuple[Any, ...]:
    shape: list[Any] = []
    for axis in pattern:
        shape += lengths[DOTS] if axis[0].name == DOTS else [_product(axis, lengths)]
    return tuple(shape)


def _product(parts: Sequence[Part], lengths: Lengths) -> Any:
    product = 1
    for part in parts:
        product = product * (lengths[part.name] if part.name else part.length)
    return product


def solve(
    shapes: Shapes, given: Mapping[str, Sequence[Any]], scalars: Mapping[str, Any]
) -> Lengths:
    """The lengths that follow from these tensors' shapes. One of rank 0 and no brackets gives none.

    A name that nothing gives is left out.
    """
    solver = _Solver(given, scalars)
    axes = [(name, *axis) for name in given for axis in solver.axes_of(name, shapes.patterns[name])]
    formulas = list(shapes.lengths.items())
    while True:
        pending = len(axes) + len(formulas)
        formulas = [formula for formula in formulas if not solver.take_formula(*formula)]
        axes = [axis for axis in axes if not solver.take_axis(*axis)]
        if pending == len(axes) + len(formulas):
            return solver.lengths


class _Solver:
    def __init__(self, given: Mapping[str, Sequence[Any]], scalars: Mapping[str, Any]) -> None:
        self.given, self.scalars = given, scalars
        self.lengths: Lengths = {DOTS: ()}
        self.givers: dict[str, str] = {}  # the tensor that gave each length, or "" for a formula

    def axes_of(self, tensor: str, pattern: Pattern) -> list[tuple[tuple[Part, ...], Any]]:
        rank, has_dots = len(self.given[tensor]), (Part(DOTS),) in pattern
        if rank == 0 and not [part for axis in pattern for part in axis if part.picked]:
            return []
        if rank < len(pattern) - has_dots or (rank > len(pattern) and not has_dots):
            wanted = f"{len(pattern) - has_dots}{' or more' * has_dots}"
            raise self.error(tensor, f'must have {wanted} axes, for "{spelt(pattern)}"')
        return lined_up(pattern, self.given[tensor])

    def take_formula(self, name: str, formula: Formula) -> bool:
        if [term for kind, term in formula if kind == "length" and term not in self.lengths]:
            return False
        length = evaluate(formula, {**self.scalars, **self.lengths}, {})
        if length < 0:
            problem = f"the length of {name} comes to {length}"
            raise ShapeError(
                f"{problem}; check the scalars and the shapes that it follows from", ""
            )
        if name not in self.lengths:
            self.lengths[name], self.givers[name] = length, ""
        elif length != self.lengths[name]:
            problem = f"`lengths` makes {name} {length}, but {self.reasons([Part(name)])}"
            raise ShapeError(problem, self.givers[name])
        return True

    def take_axis(self, tensor: str, parts: tuple[Part, ...], length: Any) -> bool:
        if parts[0].name == DOTS:
            self.broadcast(tensor, length)
            return True
        unknown = [part for part in parts if part.name and part.name not in self.lengths]
        known = [part for part in parts if part not in unknown]
        product = _product(known, self.lengths)
        if len(unknown) > 1 or (unknown and product == 0 and length == 0):
            return False
        if unknown and product != 0 and length % product == 0:
            self.lengths[unknown[0].name], self.givers[unknown[0].name] = length // product, tensor
        elif unknown or length != product:
            wanted = f"is no multiple of {product}" if unknown else f"must be {product}"
            problem = f"has {length} along {spelt((parts,))}, which {wanted}"
            raise self.error(tensor, ": ".join(filter(None, [problem, self.reasons(known)])))
        return True

    def broadcast(self, tensor: str, own: tuple[Any, ...]) -> None:
        earlier = self.lengths[DOTS]
        rank = max(len(own), len(earlier))
        padded = [(1,) * (rank - len(shape)) + shape for shape in (own, earlier)]
        pairs = list(zip(*padded, strict=True))
        if [a for a, b in pairs if a != b and a != 1 and b != 1]:
            against = f"{list(earlier)} of the tensors before it"
            raise self.error(tensor, f"has {list(own)} for ..., which does not fit {against}")
        self.lengths[DOTS] = tuple([b if a == 1 else a for a, b in pairs])

    def reasons(self, parts: Sequence[Part]) -> str:
        def reason(name: str) -> str:
            giver = self.givers[name]
            source = f"in '{giver}' of shape {list(self.given[giver])}" if giver else "by `lengths`"
            return f"{name} is {self.lengths[name]} {source}"

        return " and ".join([reason(part.name) for part in parts if part.name])

    def error(self, tensor: str, problem: str) -> ShapeError:
        return ShapeError(f"'{tensor}' of shape {list(self.given[tensor])} {problem}", tensor)
