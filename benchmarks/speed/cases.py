"""The jobs that are timed: those of the YAML files, decode sizes, and sweeps."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from math import prod
from pathlib import Path

import yaml

from codegen.dtypes import BY_NAME
from codegen.matrix.shapes import distinct_elements, packed_strides

_SWEPT_BYTES = 256 * 2**20
_PERMUTES, _PERMUTE_SEED = 30, 0


@dataclass(frozen=True)
class View:
    dtype: str
    shape: Sequence[int]
    strides: Sequence[int] = ()  # none: packed
    offset: int = 0

    @property
    def steps(self) -> Sequence[int]:
        return self.strides or list(packed_strides(self.shape))

    @property
    def span(self) -> int:
        """The elements of the buffer that it lies in."""
        reach = sum((n - 1) * step for n, step in zip(self.shape, self.steps, strict=True))
        return self.offset + reach + 1

    @property
    def bytes(self) -> int:
        return distinct_elements(self.shape, self.steps) * BY_NAME[self.dtype].bits // 8

    def with_batch(self, length: int) -> "View":
        return replace(self, shape=(length, *self.shape[1:]))

    def permuted(self, order: Sequence[int]) -> "View":
        shape, steps = [self.shape[a] for a in order], [self.steps[a] for a in order]
        return replace(self, shape=shape, strides=steps)


@dataclass(frozen=True)
class Case:
    group: str
    name: str
    op: str
    inputs: dict[str, View]
    torch: str  # the same job in PyTorch
    axes: Sequence[int] | None = None
    out: str | None = None
    batch_invariant: bool = False
    into: dict[str, View] = field(default_factory=dict)  # subscripted outputs; `torch` writes them
    accumulates: bool = False  # into those
    values: dict[str, str] = field(default_factory=dict)  # in PyTorch, of inputs not random
    picked: dict[str, int] = field(default_factory=dict)  # elements, where subscripts take some
    scalars: dict[str, float] = field(default_factory=dict)
    wanted: str = ""  # what to check against, where `torch` breaks ties or draws another way
    autotunes: bool = False  # whether torch.compile with autotuning is a further peer
    is_problem: bool = True  # if not, it runs on the fixed instance of another case

    def bytes_of(self, views: dict[str, View]) -> int:
        return sum(
            self.picked[name] * BY_NAME[view.dtype].size if name in self.picked else view.bytes
            for name, view in views.items()
        )

    @property
    def read(self) -> int:
        return self.bytes_of(self.inputs) + self.accumulates * self.bytes_of(self.into)

    @property
    def first(self) -> View:
        return next(iter(self.inputs.values()))

    @property
    def row_length(self) -> int:
        return prod(self.first.shape[axis] for axis in self.axes or ())


def listed_cases(name: str) -> list[Case]:
    groups = yaml.safe_load((Path(__file__).parent.parent / f"{name}.yaml").read_text("utf-8"))
    return [
        Case(group, **row | {"inputs": {name: View(*view) for name, view in row["inputs"].items()}})
        for group, rows in groups.items()
        for row in rows
    ]


def served_cases() -> list[Case]:
    return [replace(case, autotunes=True) for case in listed_cases("served")]


def rebatched_cases() -> Iterator[Case]:
    """Served cases with an eighth of their batch and eight times it, on the original's instance."""
    for case in listed_cases("served"):
        rank, batch = len(case.first.shape), case.first.shape[0]
        batched = [
            n for n, x in case.inputs.items() if len(x.shape) == rank and x.shape[0] == batch
        ]
        if batch % 8 != 0:
            continue
        yield replace(case, group="stated", name=f"{case.name}_stated")
        for group, length in ("eighth", batch // 8), ("eightfold", batch * 8):
            views = {n: case.inputs[n].with_batch(length) for n in batched}
            name, inputs = f"{case.name}_{group}", case.inputs | views
            yield replace(case, group=group, name=name, inputs=inputs, is_problem=False)


def decode_cases() -> Iterator[Case]:
    lengths = {"rms_norm": 4096, "add_rms_norm": 7168, "row_quant": 7168}
    for op, length in (lengths | {"softmax": 128256, "argmax": 151936}).items():
        for rows in (1, 8, 64):
            yield _along_rows("decode", op, rows, length)


def invariant_cases() -> Iterator[Case]:
    """Each job twice: by default, and then batch-invariant."""
    for op in ("sum", "argmax", "softmax", "rms_norm"):
        for rows, length in ((1048576, 128), (16384, 4096), (4096, 32768)):
            case = _along_rows("invariant", op, rows, length)
            yield case
            yield replace(case, name=f"{case.name}_invariant", batch_invariant=True)


def length_sweeps() -> Iterator[Case]:
    near_powers = {2**k + step for k in range(1, 21) for step in (-1, 0, 1)}
    lengths = sorted((near_powers | {3 * 2**k for k in range(19)}) - {1})
    for op in ("sum", "columns", "argmax", "softmax", "rms_norm"):
        for length in lengths:
            rows = _SWEPT_BYTES // 2 // length
            if op == "columns":
                x = View("bf16", (rows, length))
                yield Case(
                    "sweep columns", f"columns_{rows}x{length}", "sum", {"x": x}, "x.sum(0)", [0]
                )
            else:
                yield _along_rows(f"sweep {op}", op, rows, length)


def permute_sweep() -> Iterator[Case]:
    draw = random.Random(_PERMUTE_SEED)
    for number in range(_PERMUTES):
        rank, dtype = 2 + number % 5, draw.choice(["u8", "bf16", "bf16", "f32", "f32", "f64"])
        weights = [draw.uniform(0.5, 1.5) for _ in range(rank)]
        elements = _SWEPT_BYTES // 2 // BY_NAME[dtype].size
        stored = View(dtype, [round(elements ** (weight / sum(weights))) for weight in weights])
        order = shuffled_axes(draw, rank)
        x = stored.permuted(order)
        name = f"{dtype}_{'x'.join(map(str, stored.shape))}_as_{''.join(map(str, order))}"
        yield Case("sweep permute", name, "copy", {"x": x}, "x.contiguous()")


def shuffled_axes(draw: random.Random, rank: int) -> list[int]:
    """Any order but the usual one."""
    order = list(range(rank))
    while order == sorted(order):
        draw.shuffle(order)
    return order


def _along_rows(group: str, op: str, rows: int, length: int) -> Case:
    """A listed case of this op, in bf16 and with another shape."""
    model = next(case for case in _CASES if case.op == op and case.axes == [1])
    inputs = {
        name: View("bf16", (rows, length)[-len(view.shape) :])
        for name, view in model.inputs.items()
    }
    return replace(model, group=group, name=f"{op}_{rows}x{length}", inputs=inputs)


_CASES = listed_cases("cases")
