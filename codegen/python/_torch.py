"""Importing this makes each op a PyTorch custom op, with the overloads `default` and `out`."""

# mypy: allow-untyped-calls

import contextlib
import inspect
import math
import operator
import sys
from collections.abc import Callable, Sequence
from typing import Any

import torch

from . import _native, _outputs
from ._tensors import warn_of_lost_gradient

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
    return [operator.index(a) for a in (axis if isinstance(axis, (tuple, list)) else [axis])]


def _dtypes(out: Any) -> Any:
    if isinstance(out, (tuple, list)):
        return tuple(None if y is None else y.dtype for y in out)
    return None if out is None else out.dtype


class _Op:
    def __init__(self, index: int, name: str, inputs: int, outputs: int) -> None:
        self.index, self.name, self.inputs, self.outputs = index, name, inputs, outputs
        self.function: Callable[..., Any] = getattr(sys.modules[_PACKAGE], self.name)
        self.signature = inspect.signature(self.function)
        names = list(self.signature.parameters)[self.inputs :]
        self.scalars = [name for name in names if name not in _OPTIONS]
        self.options = [name for name in names if name in _OPTIONS and name not in ("out", "dtype")]

        # The dispatcher leaves out an argument that has its default, so the function's applies.
        returns = ", ".join(["Tensor"] * self.outputs)
        self.default = self._define("", f"({returns})", self.function, self._fake)
        self.out = self._define(".out", "()", self._run_into, self._fake_into)
        if self.outputs > 1:
            _LIBRARY.impl(self.out, self._refuse_jit, "Tracer")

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

    def _run_into(self, *arguments: Any, **options: Any) -> None:
        self.function(*arguments, **options)

    def _refuse_jit(self, *_: Any, **__: Any) -> None:
        raise RuntimeError(
            f"{self.name}: torch.jit.trace would drop a write to several outputs as dead code; "
            "pass no `out` and no tuple for `dtype`, or use torch.export"
        )

    def _fake_into(self, *arguments: Any, out: Any, **_: Any) -> None:
        outputs = out if self.outputs > 1 else [out]
        warn_of_lost_gradient(self.name, [*arguments[: self.inputs], *outputs])

    def _fake(self, *arguments: Any, **options: Any) -> Any:
        inputs = arguments[: self.inputs]
        warn_of_lost_gradient(self.name, inputs)
        bound = self.signature.bind(*arguments, **options)
        bound.apply_defaults()
        return self._result(
            [_outputs.empty(y, inputs) for y in self._describe(inputs, bound.arguments)]
        )

    def _result(self, outputs: Sequence[Any]) -> Any:
        return outputs[0] if self.outputs == 1 else tuple(outputs)

    def _describe(self, inputs: Sequence[Any], given: dict[str, Any]) -> Sequence[_outputs.Output]:
        """A scalar may be a symbol, and all that counts here is whether beta is 0."""
        described = tuple((x.dtype, x.ndim) for x in inputs)
        axis, keepdims = given.get("axis", ()), given.get("keepdims", False)
        options = given["dtype"], axis, keepdims, given["nan"], None, True, False
        scalars = tuple(1 if name == "beta" and given[name] else 0 for name in self.scalars)
        return _outputs.describe(self.index, described, _dtypes(given["out"]), options, scalars)

    def trace(self, arguments: Sequence[Any]) -> Any:
        """What _native.run does, as a call of the custom op."""
        given = dict(zip(_OPTIONS, arguments, strict=False))
        inputs = arguments[len(_OPTIONS) :][: self.inputs]
        options = dict(zip(self.scalars, arguments[len(_OPTIONS) + self.inputs :], strict=True))
        options.update({name: given[name] for name in self.options})
        if "axis" in options:
            options["axis"] = _axes(options["axis"], max([x.ndim for x in inputs]))

        out, dtype = given["out"], given["dtype"]
        if out is None and not isinstance(dtype, (tuple, list)):
            return self.default(*inputs, dtype=_outputs.torch_dtype(dtype), **options)
        described = self._describe(inputs, {**given, **options})
        outputs = out if isinstance(out, (tuple, list)) else [out] * self.outputs
        outputs = [
            _outputs.empty(described[o], inputs) if y is None else y for o, y in enumerate(outputs)
        ]
        self.out(*inputs, out=outputs[0] if self.outputs == 1 else outputs, **options)
        return self._result(outputs)


_OPS = [_Op(index, *row) for index, row in enumerate(_native.ops())]


def traced_run(index: int, /, *arguments: Any) -> Any:
    return _OPS[index].trace(arguments)


torch.compiler.substitute_in_graph(_native.run, skip_signature_check=True)(traced_run)
