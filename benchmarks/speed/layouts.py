"""Random layouts, to find the cliffs that no list of cases thought of.

A name spells its job out. `sum_f16_96x7x50257_over02` reduces axes 0 and 2, and
`fma_f16_96x7x50257_along1_along02` broadcasts its second input along axis 1 and its third along 0
and 2. A last part says how the first input is stored: `_pad2+8` has 8 unused elements after axis 2,
and `_order201` has axis 2 slowest and axis 1 fastest.
"""

import random
from collections.abc import Iterator, Sequence
from math import prod

from benchmarks.speed.cases import Case, View, shuffled_axes

_LENGTHS = (
    *(2, 3, 4, 5, 7, 8, 12, 16, 24, 28, 32, 49, 56, 64, 96, 100, 128, 197, 224, 256, 320, 512),
    *(768, 1000, 1024, 1500, 2048, 3136, 4096, 7168, 11008, 32000, 50257),
)
# The fewest and the most elements. Large calls are bound by bandwidth, and small ones by latency.
_ELEMENTS = {"layouts": (30 * 10**6, 90 * 10**6), "small": (2000, 10**6)}
_PADDED = _PERMUTED = 1 / 6
# A gap after a shorter run of elements is fetched with them, and the floor does not pay for it.
_SHORTEST_PADDED_RUN = 64

# Each op's dtypes, and its formula over {axes}.
_OPS = {
    "sum": ("f32 f16 bf16", "x.sum({axes})"),
    "max": ("f32 f16", "x.amax({axes})"),
    "mean_var": ("f32 bf16", "torch.var_mean(x, {axes}, correction=0)"),
    "argmax": ("bf16", "x.movedim({axes}, {last}).flatten({last[0]}).argmax(-1)"),
    "softmax": (
        "f32 bf16",
        "((e := (x.float() - x.amax({axes}, True)).exp()) / e.sum({axes}, True))"
        ".to(x.dtype).contiguous()",
    ),
    "rms_norm": (
        "bf16",
        "(x * torch.rsqrt(x.float().square().mean({axes}, True) + 1e-5) * w)"
        ".to(x.dtype).contiguous()",
    ),
    "layer_norm": (
        "f16",
        "((x - x.float().mean({axes}, True))"
        " * torch.rsqrt(x.float().var({axes}, correction=0, keepdim=True) + 1e-5) * w + b)"
        ".to(x.dtype).contiguous()",
    ),
    "row_quant": (
        "bf16",
        "((x / (s := x.abs().amax({axes}, True).float().clamp_min(1e-12) / 448))"
        ".to(torch.float8_e4m3fn).contiguous(), s)",
    ),
    "add": ("f32 f16", "(a + b).contiguous()"),
    "fma": ("f16", "torch.addcmul(c, a, b).contiguous()"),
}
_BROADCAST_INPUTS = {"add": "b", "fma": "bc"}
_WEIGHTS = {"rms_norm": "w", "layer_norm": "wb"}


def random_layouts(seed: int, count: int, group: str = "layouts") -> Iterator[Case]:
    """The ops and dtypes take turns, so one library serves every seed."""
    draw = random.Random(seed)
    pairs = [(op, dtype) for op, (dtypes, _) in _OPS.items() for dtype in dtypes.split()]
    names: set[str] = set()
    while len(names) < count:
        case = _case(draw, group, *pairs[len(names) % len(pairs)])
        if case.name not in names:
            names.add(case.name)
            yield case


def _case(draw: random.Random, group: str, op: str, dtype: str) -> Case:
    shape = _shape(draw, *_ELEMENTS[group])
    rank, formula = len(shape), _OPS[op][1]
    first, storage = _stored(draw, dtype, shape)
    stem = f"{op}_{dtype}_{'x'.join(map(str, shape))}"

    def broadcast(along: Sequence[int]) -> View:
        return View(dtype, [1 if axis in along else n for axis, n in enumerate(shape)])

    if op in _BROADCAST_INPUTS:
        others = {name: _axes(draw, rank) for name in _BROADCAST_INPUTS[op]}
        inputs = {"a": first} | {name: broadcast(along) for name, along in others.items()}
        how = "".join(f"_along{_digits(along)}" for along in others.values())
        return Case(group, stem + how + storage, op, inputs, formula)

    axes = _axes(draw, rank)
    weight = broadcast([axis for axis in range(rank) if axis not in axes])
    inputs = {"x": first} | dict.fromkeys(_WEIGHTS.get(op, ""), weight)
    formula = formula.format(axes=axes, last=tuple(range(-len(axes), 0)))
    if op in ("softmax", "argmax") and len(axes) == 1:  # PyTorch's own take only one axis
        formula = f"x.{op}({axes[0]})"
    out = "f8e4m3" if op == "row_quant" else None
    return Case(group, f"{stem}_over{_digits(axes)}{storage}", op, inputs, formula, axes, out)


def _shape(draw: random.Random, fewest: int, most: int) -> list[int]:
    rank = draw.randint(2, 5)
    while True:
        shape = draw.choices(_LENGTHS, k=rank)
        if fewest <= prod(shape) <= most:
            return shape


def _axes(draw: random.Random, rank: int) -> tuple[int, ...]:
    """Some, but not all."""
    return tuple(sorted(draw.sample(range(rank), draw.randrange(1, rank))))


def _stored(draw: random.Random, dtype: str, shape: list[int]) -> tuple[View, str]:
    """A packed, padded or permuted view, and the end of its case's name."""
    rank, chance = len(shape), draw.random()
    paddable = [axis for axis in range(1, rank) if prod(shape[axis:]) >= _SHORTEST_PADDED_RUN]
    if chance < _PADDED and paddable:
        axis = draw.choice(paddable)
        gap = min(draw.choice((1, 3, 8, 64)), shape[axis])
        whole = View(dtype, [n + gap * (a == axis) for a, n in enumerate(shape)])
        return View(dtype, shape, whole.steps), f"_pad{axis}+{gap}"
    if chance < _PADDED + _PERMUTED:
        order = shuffled_axes(draw, rank)
        stored = View(dtype, [shape[axis] for axis in order])
        return stored.permuted([order.index(a) for a in range(rank)]), f"_order{_digits(order)}"
    return View(dtype, shape), ""


def _digits(axes: Sequence[int]) -> str:
    return "".join(map(str, axes))
