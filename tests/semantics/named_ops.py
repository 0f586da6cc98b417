"""Seeded random ops with shapes, and what NumPy makes of them. Their arithmetic is exact.

As a program it checks the module in a folder, which is how the sanitizers run it.
"""

import math
import random
import sys
from dataclasses import dataclass

import numpy as np

from tests.semantics.arrays import assert_guards_intact, assert_same, placed, small_integers
from tests.semantics.draws import random_layout

FILL, KINDS = 7, ("map", "sum", "rowwise", "pairs", "added")
LENGTHS = (1, 2, 3, 5, 8, 16, 24, 37, 64, 200)


@dataclass(frozen=True)
class Tensor:
    """Each of its axes is a list of names. A bracket's name is a key of `subscripts`."""

    axes: list
    subscripts: dict  # for each bracket a sum of (factor, name), where either may be None

    @property
    def names(self):
        return [name for axis in self.axes for name in axis]

    @property
    def text(self):
        words = ([f"[{n}]" if n in self.subscripts else n for n in axis] for axis in self.axes)
        return " ".join(f"({' '.join(own)})" if own[1:] else own[0] for own in words)

    def spelt(self, name):
        sums = (self.subscripts[n] for n in self.names if n in self.subscripts)
        items = [" + ".join(" * ".join(map(str, term)) for term in terms) for terms in sums]
        return f"{name}[{', '.join(items)}]" if items else name

    def split(self, lengths):
        return [n for name in self.names for n in lengths[name]]

    def shape(self, lengths):
        each = ([n for name in axis for n in lengths[name]] for axis in self.axes)
        pairs = zip(self.axes, each, strict=True)
        return tuple(
            n for axis, own in pairs for n in (own if axis == ["..."] else [math.prod(own)])
        )

    def places(self, lengths, values, shape):
        """For each element of the call, its place in the split tensor, and if that is inside."""
        at = []
        for name in self.names:
            terms = self.subscripts.get(name)
            picked = terms and sum(math.prod(values.get(x, [x])[0] for x in term) for term in terms)
            at += [np.broadcast_to(i, shape) for i in ([picked] if terms else values[name])]
        pairs = zip(at, self.split(lengths), strict=True)
        inside = np.all([np.ones(shape, bool), *((i >= 0) & (i < n) for i, n in pairs)], axis=0)
        return tuple(np.where(inside, i, 0) for i in at), inside


class NamedOp:
    def __init__(self, seed):
        self.rng = rng = random.Random(seed)
        self.name, self.kind = f"named_{seed}", KINDS[seed % len(KINDS)]
        self.reduced = (
            rng.sample("PQ", rng.randint(1, 2)) if self.kind in ("sum", "rowwise") else []
        )
        self.kept = [*rng.sample("ABC", rng.randint(1, 3)), *["..."] * (seed % 3 == 0)]
        self.axes = self.kept + self.reduced
        self.placed = rng.choice([name for name in self.axes if name != "..."])
        self.inputs = {"a": self.tensor(0.7, "UV"[: 1 + seed % 2]), "b": self.tensor(0.6, "2")}
        if self.kind == "added":
            self.output = self.tensor(0.5, "W")
        else:
            names = self.kept if self.kind == "sum" else self.axes
            pair = {"2": [(0,)]} if self.kind == "pairs" else {}
            self.output = Tensor(self.grouped([*names, *pair]), pair)

    def tensor(self, share, brackets):
        names = [name for name in self.axes if name == "..." or self.rng.random() < share]
        subscripts = {name: [(1,)] if name == "2" else self.linear() for name in brackets}
        return Tensor(self.grouped([*names, *subscripts]), subscripts)

    def linear(self):
        names = [name for name in self.axes if name != "..."]
        moving = self.rng.sample(names, min(len(names), self.rng.randint(1, 2)))
        factors = (1, 1, 1, 2, -1, "step")
        return [*((self.rng.choice(factors), name) for name in moving), ("shift",)]

    def grouped(self, names):
        self.rng.shuffle(names)
        axes = []
        for name in names:
            joins = axes and "..." not in (name, *axes[-1]) and self.rng.random() < 0.35
            axes[-1:] = [[*axes[-1], name]] if joins else [*axes[-1:], [name]]
        return axes

    @property
    def stated(self):
        """The names whose lengths are scalars: all but the first of each of the inputs' axes."""
        given = {axis[0] for tensor in self.inputs.values() for axis in tensor.axes}
        names = [*self.axes, *(n for t in (*self.inputs.values(), self.output) for n in t.names)]
        later = {n for tensor in self.inputs.values() for axis in tensor.axes for n in axis[1:]}
        return [n for n in dict.fromkeys(names) if n.isalpha() and (n in later or n not in given)]

    @property
    def definition(self):
        a, b = (tensor.spelt(name) for name, tensor in self.inputs.items())
        value = f"3 * {a} + {b} * ({self.placed} % len({self.placed}) + 1)"
        outputs = {
            "map": {"y": "v"},
            "sum": {"y": "sum(v)"},
            "rowwise": {"y": "v - max(v) + index"},
            "pairs": {"y[0]": "v", "y[1]": "-v"},
            "added": {f"{self.output.spelt('y')} +=": "v"},
        }[self.kind]
        scalars = dict.fromkeys(
            ["step", "shift", *(f"n{name.lower()}" for name in self.stated)], "i64(1)"
        )
        return {
            "inputs": [*self.inputs],
            "scalars": scalars,
            "shapes": {name: t.text for name, t in (self.inputs | {"y": self.output}).items()},
            "lengths": {name: f"n{name.lower()}" for name in self.stated},
            "axis": self.reduced,
            "fill": {"a": FILL},
            "let": {"v": value},
            "outputs": outputs,
        }

    def draw_lengths(self, rng):
        lengths, room = {"2": [2]}, rng.choice((300, 20000))
        for name in rng.sample("ABCPQ", 5):
            lengths[name] = [rng.choice([n for n in LENGTHS if n <= room])]
            room //= lengths[name][0] if name in self.axes else 1
        lengths |= {name: [rng.choice(LENGTHS[:8])] for name in "UVW"}
        return lengths | {"...": rng.choice([[], [3], [2, 1, 2]])}

    def call(self, seed):
        """The inputs, the scalars, what the output holds before the call, and the result."""
        rng = random.Random(f"{self.name} {seed}")
        lengths = self.draw_lengths(rng)
        while (
            max(math.prod(t.split(lengths)) for t in (*self.inputs.values(), self.output)) > 10**5
        ):
            lengths = self.draw_lengths(rng)
        scalars = {"step": rng.choice((1, 1, 2, 3, 0, -2)), "shift": rng.choice((0, -1, -8, 3))}
        scalars |= {f"n{name.lower()}": lengths[name][0] for name in self.stated}
        shape = [n for name in self.axes for n in lengths[name]]
        grids = iter(np.indices(shape, sparse=True))
        values = {name: [next(grids) for _ in lengths[name]] for name in self.axes}
        values |= {name: [value] for name, value in scalars.items()}

        def array(tensor):
            numbers = small_integers(tensor.shape(lengths), "i32", rng.getrandbits(32))
            return placed(numbers, *random_layout(rng, numbers.shape))

        def loaded(tensor, x):
            at, inside = tensor.places(lengths, values, shape)
            return np.where(inside, x.reshape(tensor.split(lengths))[at], FILL)

        inputs, before = [*map(array, self.inputs.values())], array(self.output)
        a, b = map(loaded, self.inputs.values(), inputs)
        v = 3 * a + b * (values[self.placed][0] + 1)
        rows = tuple(range(len(shape) - len(self.reduced), len(shape)))
        y = before.reshape(self.output.split(lengths)).copy()
        at, inside = self.output.places(lengths, values, shape)
        if self.kind == "added":
            np.add.at(y, tuple(i[inside] for i in at), v[inside])
        elif self.kind == "rowwise":
            row = v.shape[rows[0] :]
            y[at] = v - v.max(rows, keepdims=True) + np.arange(math.prod(row)).reshape(row)
        else:
            y[at] = v.sum(rows, keepdims=True)
        if self.kind == "pairs":
            second = Tensor(self.output.axes, {"2": [(1,)]})
            y[second.places(lengths, values, shape)[0]] = -v
        return inputs, scalars, before, y.reshape(before.shape)


OPS = [NamedOp(seed) for seed in range(10)]


def matrix_of(ops):
    entry = {"ops": [op.name for op in ops], "dtypes": {"in": "i32", "out": "i32"}}
    return {"ops": {op.name: op.definition for op in ops}, "matrix": [entry]}


def check(device, op, seed):
    inputs, scalars, out, wanted = op.call(seed)
    for name, y in device.every(op.name, *inputs, out=out, **scalars):
        assert_same(y, wanted, f"{name} {scalars} {op.definition}")
        assert_guards_intact(out)
    if op.kind != "added":
        assert_same(getattr(device, op.name)(*inputs, **scalars), wanted)


if __name__ == "__main__":
    from pathlib import Path

    from tests.builds import Library
    from tests.semantics.devices import Device

    host = Device(Library(Path(), Path(sys.argv[1])), "host32")
    for each in OPS[: len(KINDS)]:
        for number in range(12):
            check(host, each, number)
    print("all right")
