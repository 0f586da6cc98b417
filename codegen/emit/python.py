"""Writes the ops of the Python package: a function for each, with a signature and a docstring."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import groupby

from codegen.dtypes import DTYPES, DType
from codegen.emit.derived import derived_module
from codegen.emit.render import listed, render
from codegen.language import primitives as p
from codegen.language.literals import Number
from codegen.language.nodes import needed_by
from codegen.language.op import Family, Op
from codegen.language.operands import Extent, Role
from codegen.matrix import builtin_ops
from codegen.matrix.spec import Spec, Variant

# How array libraries name a dtype: its family, its bits, and a narrow float's format.
_ARRAY_NAME = re.compile(r"bool|(?P<family>b?float|u?int)(?P<bits>\d+)(?:_(?P<format>e\w+))?")

# Every type code of DLPack 1.1 for a real number, so that a new dtype finds its own.
_DLPACK_CODES = {
    "int": 0,
    "uint": 1,
    "float": 2,
    "bfloat": 4,
    "bool": 6,
    "e3m4": 7,
    "e4m3": 8,
    "e4m3b11fnuz": 9,
    "e4m3fn": 10,
    "e4m3fnuz": 11,
    "e5m2": 12,
    "e5m2fnuz": 13,
    "e8m0fnu": 14,
    "e2m3fn": 15,
    "e3m2fn": 16,
    "e2m1fn": 17,
}

# What cpp/python/call.cpp takes before the inputs, and the value of each where an op lacks it.
_OPTIONS = {
    "out": "None",
    "dtype": "None",
    "axis": "()",
    "keepdims": "False",
    "nan": '"propagate"',
    "instance": "None",
    "deterministic": "True",
    "batch_invariant": "False",
}


@dataclass(frozen=True)
class _Parameter:
    name: str
    annotation: str = ""
    default: str = ""

    @property
    def plain(self) -> str:
        return f"{self.name}={self.default}" if self.default else self.name

    @property
    def typed(self) -> str:
        default = "..." if self.default.endswith(("_inf", "_nan")) else self.default
        annotated = f"{self.name}: {self.annotation}" if self.annotation else self.name
        return f"{annotated} = {default}" if default else annotated


@cache
def _option(name: str, annotation: str) -> _Parameter:
    return _Parameter(name, annotation, _OPTIONS[name])


@dataclass(frozen=True)
class _Function:
    """An op may have the name of a built-in, so every name here but a C keyword starts with _."""

    op: Op
    variants: Sequence[Variant]

    @cached_property
    def parameters(self) -> list[_Parameter]:
        op = self.op
        found = self._inputs()
        if op.family is not Family.ELEMENTWISE and not op.named:
            found.append(_Parameter("axis", "_Axis", self._default_axis()))
        found.append(_Parameter("*"))
        found += [_scalar(name, value) for name, value in op.call_scalars]
        if op.names(Role.OUTPUT, Extent.ROW) and not op.named:
            found.append(_option("keepdims", "bool"))
        found.append(_option("out", self._each_output("_Array | None", " | None")))
        found.append(_option("dtype", "_DType"))
        found.append(_option("nan", "_Nan"))
        found.append(_option("instance", "_builtins.str | None"))
        found.append(_option("deterministic", "bool"))
        found.append(_option("batch_invariant", "bool"))
        return found

    @property
    def returns(self) -> str:
        return self._each_output("_Array")

    @property
    def arguments(self) -> list[str]:
        names = {parameter.name for parameter in self.parameters}
        options = [name if name in names else absent for name, absent in _OPTIONS.items()]
        return [*options, *self.op.inputs, *dict(self.op.call_scalars)]

    @property
    def summary(self) -> str:
        return f"{self.op.family.value.capitalize()} op. Returns {', '.join(self.op.outputs)}."

    @cached_property
    def details(self) -> list[str]:
        op = self.op
        lines = [f"    {formula}" for formula in op.description]
        per_row = () if op.named else op.names(Role.INPUT, Extent.ROW)
        lines += ["", *(f"{name} has one value a row." for name in per_row)]
        lines += [
            f"{o.name} defaults to {o.default}." for o in op.operands if o.default is not None
        ]
        written = op.operands[len(op.inputs) :]
        lines += [f"Pass {y.name} as `out`." for y in written if not y.is_allocated]
        lines.append("Generated for:")
        for variant in self.variants:
            inputs, outputs = listed(variant.typed.inputs), listed(variant.typed.outputs)
            lines.append(f"    {inputs} -> {outputs}" + ', nan="ignore"' * variant.ignore_nan)
        return lines

    def _inputs(self) -> list[_Parameter]:
        """Python lets only the last ones be left out; an earlier default is asked for with None."""
        inputs, found = self.op.operands[: len(self.op.inputs)], []
        for place, operand in enumerate(inputs):
            kinds = ["_DLPack" if place else "_Array"]
            kinds += ["float"] * (len(inputs) > 1 and not operand.subscripts)
            kinds += ["None"] * (operand.default is not None)
            optional = all(later.default is not None for later in inputs[place:])
            found.append(_Parameter(operand.name, " | ".join(kinds), "None" * optional))
        return found

    def _default_axis(self) -> str:
        axes = self.op.default_axes
        return repr(axes[0] if axes and len(axes) == 1 else axes)

    def _each_output(self, annotation: str, suffix: str = "") -> str:
        count = len(self.op.outputs)
        return (
            f"_builtins.tuple[{listed([annotation] * count)}]{suffix}" if count > 1 else annotation
        )


def python_files(spec: Spec) -> dict[str, str]:
    """The functions are in the registry's order, since each passes its place there."""
    groups = (list(group) for _, group in groupby(spec.variants, lambda variant: variant.op.name))
    functions = [_Function(group[0].op, group) for group in groups]
    names = [function.op.name for function in functions]
    values = {"spec": spec, "functions": functions, "has_packed": "packed" not in names}
    own = _own_ops(spec)
    implied = {f.op.name: _implied(f.variants) for f in functions if f.op.name in own}
    seeds = {function.op.name: _seeds(function.op) for function in functions}
    return {
        "python/package/__init__.py": render("module.py.j2", stub=False, **values),
        "python/package/__init__.pyi": render("module.py.j2", stub=True, **values),
        "python/package/_dtypes.py": dtypes_module(DTYPES, implied, seeds),
        "python/package/_derived.py": derived_module(spec),
    }


def dtypes_module(
    dtypes: Sequence[DType],
    implied: Mapping[str, tuple[int, ...]],
    seeds: Mapping[str, tuple[str, ...]],
) -> str:
    return render(
        "dtypes.py.j2",
        dtypes=dtypes,
        array_name=array_name,
        dlpack_types={name: _dlpack_type(name) for name in map(array_name, dtypes)},
        implied=implied,
        seeds=seeds,
    )


def _own_ops(spec: Spec) -> set[str]:
    """Those that the matrix defines, and the ops of their gradients."""
    ops = {variant.op.name: variant.op for variant in spec.variants}
    built_in = {name for name, op in ops.items() if op == builtin_ops().get(name)}
    derived = (op.name for d in spec.derivations if d.op.name in built_in for op in d.ops)
    return {*ops} - built_in - {*derived}


def _implied(variants: Sequence[Variant]) -> tuple[int, ...]:
    """For each operand, the code of its type if that has 4 bits and is the same in all, else 0."""
    rows = ((*variant.typed.inputs, *variant.typed.outputs) for variant in variants)
    return tuple(
        DTYPES.index(types[0]) + 1 if types[0].packed and len({*types}) == 1 else 0
        for types in zip(*rows, strict=True)
    )


def _seeds(op: Op) -> tuple[str, ...]:
    """The inputs and scalars that reach an output only through the seed of a `random`."""
    unseeded = [n._replace(args=n.args[1:]) if n.kind is p.RANDOM else n for n in op.nodes]

    def names(places: Sequence[int]) -> set[str]:
        nodes = [op.nodes[place] for place in places]
        inputs = {op.inputs[node.slot] for node in nodes if node.kind in p.LOADS}
        return inputs | {op.scalars[node.slot][0] for node in nodes if node.kind is p.SCALAR}

    seeds = [node.args[0] for node in op.nodes if node.kind is p.RANDOM]
    if not seeds:
        return ()
    return tuple(sorted(names(needed_by(op.nodes, seeds)) - names(needed_by(unseeded, op.roots))))


def array_name(dtype: DType) -> str:
    return next(filter(_ARRAY_NAME.fullmatch, (*dtype.spellings, dtype.name)))


def _dlpack_type(name: str) -> tuple[int, int]:
    parts = _ARRAY_NAME.fullmatch(name)
    assert parts
    return _DLPACK_CODES[parts["format"] or parts["family"] or "bool"], int(parts["bits"] or 8)


def _scalar(name: str, default: Number) -> _Parameter:
    spelt = repr(default).replace("inf", "_inf").replace("nan", "_nan")
    return _Parameter(name, type(default).__name__, spelt)
