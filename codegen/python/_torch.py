"""Importing this makes each op a PyTorch custom op, with the overloads `default` and `out`."""

# mypy: allow-untyped-calls

import contextlib
import inspect
import math
import sys
from collections.abc import Callable, Sequence
from typing import Any

import torch

from . import _native
from ._arrays import BOOL, CODES, array_code
from ._dtypes import ARRAY_NAMES

_PACKAGE = __name__.rpartition(".")[0]


def _claim(name: str) -> torch.library.Library:
    """The namespace of that name, or tilewright_<name> if it is taken, as `quantized` is."""
    if isinstance(getattr(torch.ops, name), type(torch.ops.aten)):
        with contextlib.suppress(RuntimeError, ValueError):
            return torch.library.Library(name, "DEF")
    return torch.library.Library(f"tilewright_{name}", "DEF")


_LIBRARY = _claim(_PACKAGE.rpartition(".")[2])
_NAME = _LIBRARY.ns
NAMESPACE = getattr(torch.ops, _NAME)

# In the order in which _native.run takes them. Any other keyword parameter is a scalar.
_OPTIONS = {
    "out": "",
    "dtype": "ScalarType?",
    "axis": "int[1]?",
    "keepdims": "bool",
    "nan": "str",
    "instance": "str?",
    "deterministic": "bool",
    "batch_invariant": "bool",
}


def _declared(parameter: inspect.Parameter) -> str:
    """The parameter in a schema, which cannot spell an infinite default."""
    name, default = parameter.name, parameter.default
    if default is parameter.empty:
        return f"Tensor {name}"
    if name == "axis" and default is not None:
        return f"int[1] axis={_axes(default, 0)}"
    if name not in _OPTIONS and not math.isfinite(default):
        return f"float? {name}=None"
    return f"{_OPTIONS.get(name, 'float')} {name}={default!r}"


def _axes(axis: Any, rank: int) -> list[int]:
    if axis is None:
        return list(range(rank))
    return list(axis) if isinstance(axis, (tuple, list)) else [axis]


def _torch_dtype(code: int) -> Any:
    return getattr(torch, ARRAY_NAMES[code])


def _as_torch_dtype(dtype: object) -> Any:
    return None if dtype is None else _torch_dtype(CODES[dtype])


def _output_dtypes(index: int, inputs: Any, dtype: Any, axis: Any, nan: str, scalars: int) -> Any:
    """`inputs` holds each one's dtype and rank. This checks the axes too."""
    codes = [(array_code(given), rank) for given, rank in inputs]
    codes = [(CODES["u8"] if code == BOOL else code, rank) for code, rank in codes]
    options = None, dtype, axis, False, nan, None, True, False
    return tuple(map(_torch_dtype, _native.output_dtypes(index, *options, *codes, *[0] * scalars)))


# Dynamo calls these rather than trace into the extension.
torch.compiler.assume_constant_result(_as_torch_dtype)
torch.compiler.assume_constant_result(_output_dtypes)


class _Op:
    def __init__(self, index: int, row: tuple[str, int, int, int, int, int]) -> None:
        self.index = index
        self.name, self.inputs, self.outputs = row[:3]
        self.row_inputs, self.row_outputs, self.free_outputs = row[3:]  # a bit for each
        self.function: Callable[..., Any] = getattr(sys.modules[_PACKAGE], self.name)
        self.signature = inspect.signature(self.function)
        names = list(self.signature.parameters)[self.inputs :]
        self.scalars = [name for name in names if name not in _OPTIONS]
        self.options = [name for name in names if name in _OPTIONS and name not in ("out", "dtype")]

        # The dispatcher leaves out an argument that has its default, so the function's applies.
        returns = ", ".join(["Tensor"] * self.outputs)
        self.default = self._define("", f"({returns})", self.function, self._fake)
        self.out = self._define(".out", "()", self._run_into, lambda *_, **__: None)

    def _define(self, overload: str, returns: str, run: Any, fake: Any) -> Any:
        """The `out` overload takes `out` in the place of `dtype`."""
        words: list[str] = []
        for name, parameter in self.signature.parameters.items():
            if parameter.kind is parameter.KEYWORD_ONLY and "*" not in words:
                words.append("*")
            if name == "out" and overload:
                words.append("Tensor(a!) out" if self.outputs == 1 else "Tensor(a!)[] out")
            elif name != "out" and not (name == "dtype" and overload):
                words.append(_declared(parameter))
        # A namespace has an attribute `name`, which would hide an op of that name.
        packet = "_name" if self.name == "name" else self.name
        name = packet + overload
        _LIBRARY.define(
            f"{name}({', '.join(words)}) -> {returns}", tags=torch.Tag.pt2_compliant_tag
        )
        _LIBRARY.impl(name, run, "CompositeExplicitAutograd")
        _LIBRARY.impl(name, torch.library.fallthrough_kernel, "Autograd")
        torch.library.register_fake(f"{_NAME}::{name}", fake, lib=_LIBRARY)
        return getattr(getattr(NAMESPACE, packet), overload[1:] or "default")

    def _run_into(self, *arguments: Any, out: Any, **options: Any) -> None:
        self.function(*arguments, out=out, **options)
        torch.autograd.graph.increment_version(out)

    def _fake(self, *arguments: Any, **options: Any) -> Any:
        bound = self.signature.bind(*arguments, **options)
        bound.apply_defaults()
        given = {"axis": (), "keepdims": False, **bound.arguments}
        return self._result(self._empty(arguments[: self.inputs], given["dtype"], given))

    def _result(self, outputs: Sequence[Any]) -> Any:
        return outputs[0] if self.outputs == 1 else tuple(outputs)

    def _rank(self, inputs: Sequence[Any]) -> int:
        return max([0, *(x.ndim for i, x in enumerate(inputs) if not self.row_inputs & 1 << i)])

    def _empty(self, inputs: Sequence[Any], dtype: Any, options: dict[str, Any]) -> list[Any]:
        """The outputs, by the library's rules but with lengths that may be symbolic."""
        axis, described = options["axis"], tuple((x.dtype, x.ndim) for x in inputs)
        dtypes = _output_dtypes(
            self.index, described, dtype, axis, options["nan"], len(self.scalars)
        )

        shapes = [x.shape for i, x in enumerate(inputs) if not self.row_inputs & 1 << i]
        rank = self._rank(inputs)
        reduced = [a % rank for a in _axes(axis, rank) if rank]
        for i, x in enumerate(inputs):
            if self.row_inputs & 1 << i:
                lengths = [1] * (rank - len(reduced) - x.ndim) + list(x.shape)
                for a in sorted(reduced) if x.ndim != rank else ():
                    lengths.insert(a, 1)
                shapes.append(lengths)
        full = list(torch.broadcast_shapes(*shapes))
        row = [1 if a in reduced else length for a, length in enumerate(full)]
        if not options["keepdims"]:
            row = [length for a, length in enumerate(full) if a not in reduced]
        return [
            inputs[0].new_empty(row if self.row_outputs & 1 << o else full, dtype=dtypes[o])
            for o in range(self.outputs)
        ]

    def trace(self, arguments: Sequence[Any]) -> Any:
        """What _native.run does, as a call of the custom op."""
        given = dict(zip(_OPTIONS, arguments, strict=False))
        inputs = arguments[len(_OPTIONS) :][: self.inputs]
        options = dict(zip(self.scalars, arguments[len(_OPTIONS) + self.inputs :], strict=True))
        options.update({name: given[name] for name in self.options})
        if "axis" in options:
            options["axis"] = _axes(options["axis"], self._rank(inputs))

        out, dtype = given["out"], given["dtype"]
        if out is None and not isinstance(dtype, (tuple, list)):
            return self.default(*inputs, dtype=_as_torch_dtype(dtype), **options)
        outputs = list(out) if isinstance(out, (tuple, list)) else [out] * self.outputs
        if any(y is None for y in outputs):
            wanted = self._wanted(outputs, dtype)
            made = self._empty(inputs, wanted, given)
            outputs = [made[o] if y is None else y for o, y in enumerate(outputs)]
        self.out(*inputs, out=outputs[0] if self.outputs == 1 else outputs, **options)
        return self._result(outputs)

    def _wanted(self, outputs: Sequence[Any], dtype: Any) -> tuple[Any, ...]:
        """Each output's dtype: that of its array, else the one that `dtype` has for it."""
        if not isinstance(dtype, (tuple, list)):
            dtype = [dtype if self.free_outputs & 1 << o else None for o in range(self.outputs)]
        return tuple(dtype[o] if y is None else y.dtype for o, y in enumerate(outputs))


_OPS = [_Op(index, row) for index, row in enumerate(_native.ops())]


def _traced_run(index: int, /, *arguments: Any) -> Any:
    return _OPS[index].trace(arguments)


torch.compiler.substitute_in_graph(_native.run, skip_signature_check=True)(_traced_run)
