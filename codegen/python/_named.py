"""What differs for an op that has shapes: its outputs' shapes, and the calls of its gradient."""

from collections.abc import Mapping, Sequence
from typing import Any

from ._arrays import Shape
from ._axes import DOTS, Lengths, Part, Pattern, ShapeError, shape_of, solve
from ._calls import Framework
from ._derived import SHAPES
from ._shapes import element_shape


def lengths_of(
    framework: Framework,
    op: str,
    inputs: Sequence[Any],
    codes: Sequence[int],
    scalars: Mapping[str, Any],
) -> Lengths:
    """`codes` are the inputs' dtypes. Raises as the eager call would."""
    tensors = [
        (n, inputs[i], codes[i]) for i, n in enumerate([*SHAPES[op].patterns][: len(inputs)])
    ]
    shapes = {n: element_shape(x, code) for n, x, code in tensors if isinstance(x, framework.array)}
    try:
        return solve(SHAPES[op], shapes, scalars)
    except ShapeError as error:
        raise ValueError(f"{op}: {error}") from None


def output_shape(op: str, place: int, lengths: Lengths) -> Shape:
    """`place` counts the inputs too."""
    pattern = list(SHAPES[op].patterns.values())[place]
    for name in [part.name for axis in pattern for part in axis if part.name]:
        if name not in lengths:
            raise ValueError(f"{op}: nothing in this call gives the length of {name}")
    return shape_of(pattern, lengths)


def summed_to(
    framework: Framework, part: Any, pattern: Pattern, shape: Shape, lengths: Lengths
) -> Any:
    """Sums a gradient over the leading axes that its input lacks, and where "..." is broadcast."""
    padded = shape
    if shape and (Part(DOTS),) in pattern:
        first, ones = (
            pattern.index((Part(DOTS),)),
            len(pattern) - 1 + len(lengths[DOTS]) - len(shape),
        )
        padded = (*shape[:first], *[1] * ones, *shape[first:])
    return framework.sum_to(part, padded).reshape(shape)


def outside(
    framework: Framework,
    gradient: Any,
    pattern: Pattern,
    written: Sequence[Shape],
    lengths: Lengths,
) -> Any:
    """An output's gradient with zeros where the op wrote, at these literal subscripts."""
    parts = [part for axis in pattern for part in axis]
    known = [part.length or lengths.get(part.name, -1) for part in parts]
    split = [n for own in known for n in (own if isinstance(own, tuple) else [own])]

    def index(subscripts: Shape) -> tuple[Any, ...]:
        places = iter(subscripts)
        return tuple(
            [next(places) if q.picked else ... if q.name == DOTS else slice(None) for q in parts]
        )

    return framework.zeroed(gradient.reshape(split), [*map(index, written)]).reshape(gradient.shape)
