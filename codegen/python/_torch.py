"""Importing this makes each op a PyTorch custom op, with the overloads `default` and `out`.

A schema tells tensors from numbers, so each way of passing numbers has its own: `numbers_1` and
`numbers_1_out` take one for the second input.
"""

# mypy: allow-untyped-calls

import contextlib
import inspect
import itertools
import math
import sys
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import torch

from . import _native, _outputs
from ._arrays import Packed
from ._derived import DERIVED
from ._dtypes import PACKED
from ._gradients import Options, axes_of, differentiate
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


# With more inputs than this that may be numbers, the overloads for several numbers at once are
# defined when a traced call needs them.
_MOST_EAGER = 4
# Dynamo wants contiguous tensors under the keyword `out`, so the overload `view` has another.
_VIEW = "_out"
# A schema has no place for the type that a u8 tensor holds.
_ONE_TYPE = "give the op only one variant that a u8 tensor can stand for"


class _Input(NamedTuple):
    hidden_axes: int  # those that add nothing to the call's rank
    subscripts: int
    has_default: int


def _declared(parameter: inspect.Parameter) -> str:
    """The parameter in a schema, which cannot spell an infinite default."""
    name, default = parameter.name, parameter.default
    if name == "axis" and default is not None:
        return f"int[1] axis={axes_of(default, 0)}"
    if name not in _OPTIONS and not math.isfinite(default):
        return f"float? {name}=None"
    scalar = "SymInt" if isinstance(default, int) else "float"
    return f"{_OPTIONS.get(name, scalar)} {name}={default!r}"


def _dtypes(out: Any) -> Any:
    if isinstance(out, (tuple, list)):
        return tuple(None if y is None else y.dtype for y in out)
    return None if out is None else out.dtype


class _Op:
    def __init__(
        self, index: int, name: str, inputs: Sequence[Any], lengths: Sequence[int]
    ) -> None:
        self.index, self.name, self.outputs = index, name, len(lengths)
        self.inputs = [_Input(*row) for row in inputs]
        self.function: Callable[..., Any] = getattr(sys.modules[_PACKAGE], self.name)
        self.signature = inspect.signature(self.function)
        names = list(self.signature.parameters)[len(inputs) :]
        self.scalars = [name for name in names if name not in _OPTIONS]
        # The scalar that is the last length of each output, if one is.
        self.lengths = [self.scalars[number - 1] if number else "" for number in lengths]
        self.options = [name for name in names if name in _OPTIONS and name not in ("out", "dtype")]
        # A namespace has an attribute `name`, which would hide an op of that name.
        self.packet = "_name" if name == "name" else name
        self.defined: set[tuple[int, ...]] = set()

        free = [i for i, x in enumerate(self.inputs) if not x.subscripts]
        most = min(len(free), len(inputs) - 1) if len(free) <= _MOST_EAGER else 1
        for count in range(most + 1):
            for numbers in itertools.combinations(free, count):
                self.overloads(numbers)

    def overloads(self, numbers: tuple[int, ...]) -> tuple[str, str, str]:
        """The names of the three that take these inputs as numbers."""
        stem = "_".join(["numbers", *map(str, numbers)]) if numbers else ""
        names = stem or "default", f"{stem}_out".lstrip("_"), f"{stem}_view".lstrip("_")
        if numbers not in self.defined:
            self.defined.add(numbers)
            # The dispatcher leaves out an argument that has its default, so the function's applies.
            returns = ", ".join(["Tensor"] * self.outputs)
            schema = f"({self._parameters(numbers, '')}) -> ({returns})"
            self._define(names[0], schema, self.function, self._fake)
            for name, keyword in zip(names[1:], ("out", _VIEW), strict=True):
                schema = f"({self._parameters(numbers, keyword)}) -> ()"
                self._define(name, schema, self._run_into, self._fake_into)
                if self.outputs > 1:
                    _LIBRARY.impl(f"{self.packet}.{name}", self._refuse_jit, "Tracer")
        return names

    def _parameters(self, numbers: tuple[int, ...], into: str) -> str:
        """An overload that writes the tensors of the keyword `into` takes no `dtype`."""
        words: list[str] = []
        for place, (name, parameter) in enumerate(self.signature.parameters.items()):
            if parameter.kind is parameter.KEYWORD_ONLY and "*" not in words:
                words.append("*")
            if place in numbers:
                words.append(f"Scalar {name}")
            elif place < len(self.inputs):
                optional = parameter.default is None and place > max(numbers, default=-1)
                kind = "Tensor?" if self.inputs[place].has_default else "Tensor"
                words.append(f"{kind} {name}{'=None' * optional}")
            elif name == "out" and into:
                words.append(f"Tensor(a!){'[]' * (self.outputs > 1)} {into}")
            elif name != "out" and not (name == "dtype" and into):
                words.append(_declared(parameter))
        return ", ".join(words)

    def _define(self, overload: str, schema: str, run: Any, fake: Any) -> None:
        name = self.packet if overload == "default" else f"{self.packet}.{overload}"
        _LIBRARY.define(name + schema, tags=torch.Tag.pt2_compliant_tag)
        _LIBRARY.impl(name, run, "CompositeExplicitAutograd")
        autograd = partial(self._differentiate, overload) if self.name in DERIVED else None
        _LIBRARY.impl(name, autograd or torch.library.fallthrough_kernel, "Autograd")
        torch.library.register_fake(f"{_NAME}::{name}", fake, lib=_LIBRARY)

    def _differentiate(self, overload: str, /, *arguments: Any, **options: Any) -> Any:
        named = {"out" if key == _VIEW else key: value for key, value in options.items()}
        bound = self.signature.bind(*arguments, **named)
        bound.apply_defaults()
        given = bound.arguments
        chosen = Options(**{name: given[name] for name in _OPTIONS if name in given})
        scalars = [given[name] for name in self.scalars]
        results = differentiate(self.name, [*chosen, *bound.args[: len(self.inputs)], *scalars])
        if results is not None:
            return None if "out" in named else results
        with torch._C._AutoDispatchBelowAutograd():
            return getattr(getattr(NAMESPACE, self.packet), overload)(*arguments, **options)

    def _run_into(self, *arguments: Any, **options: Any) -> None:
        options["out"] = options.pop(_VIEW, options.get("out"))
        self.function(*arguments, **options)

    def _refuse_jit(self, *_: Any, **__: Any) -> None:
        raise RuntimeError(
            f"{self.name}: torch.jit.trace would drop a write to several outputs as dead code; "
            "pass no `out` and no tuple for `dtype`, or use torch.export"
        )

    def _fake_into(self, *arguments: Any, **options: Any) -> None:
        out = options[_VIEW] if _VIEW in options else options["out"]
        outputs = out if self.outputs > 1 else [out]
        warn_of_lost_gradient(self.name, [*_outputs.tensors_of(arguments), *outputs])

    def _fake(self, *arguments: Any, **options: Any) -> Any:
        warn_of_lost_gradient(self.name, _outputs.tensors_of(arguments))
        bound = self.signature.bind(*arguments, **options)
        bound.apply_defaults()
        inputs = bound.args[: len(self.inputs)]
        described = zip(self._describe(inputs, bound.arguments), self.lengths, strict=True)
        return self._result(
            [_outputs.empty(y, inputs, bound.arguments.get(k)) for y, k in described]
        )

    def _result(self, outputs: Sequence[Any]) -> Any:
        return outputs[0] if self.outputs == 1 else tuple(outputs)

    def _describe(self, inputs: Sequence[Any], given: dict[str, Any]) -> Sequence[_outputs.Output]:
        """A scalar may be a symbol, and all that counts here is whether beta is 0.

        Any other is given as 1, which the k of a rank may be.
        """
        described = tuple(
            (x.dtype, x.ndim) if isinstance(x, torch.Tensor) else None for x in inputs
        )
        axis, keepdims = given.get("axis", ()), given.get("keepdims", False)
        options = given["dtype"], axis, keepdims, given["nan"], None, True, False
        scalars = tuple(1 if name != "beta" or given[name] else 0 for name in self.scalars)
        return _outputs.describe(self.index, described, _dtypes(given["out"]), options, scalars)

    def trace(self, arguments: Sequence[Any]) -> Any:
        """What _native.run does, as a call of the custom op."""
        given = dict(zip(_OPTIONS, arguments, strict=False))
        inputs = arguments[len(_OPTIONS) :][: len(self.inputs)]
        scalars = arguments[len(_OPTIONS) + len(self.inputs) :]
        options = dict(zip(self.scalars, scalars, strict=True))
        options.update({name: given[name] for name in self.options})
        outs = given["out"] if isinstance(given["out"], (tuple, list)) else [given["out"]]
        if any(isinstance(x, Packed) for x in (*inputs, *outs)):
            raise TypeError(f"{self.name}: packed() cannot be traced; {_ONE_TYPE}")
        tensors = {i: x for i, x in enumerate(inputs) if isinstance(x, torch.Tensor)}
        if "axis" in options:
            ranks = [x.ndim - self.inputs[i].hidden_axes for i, x in tensors.items()]
            options["axis"] = axes_of(options["axis"], max([0, *ranks]))
        numbers = [i for i, x in enumerate(inputs) if i not in tensors and x is not None]
        packet = getattr(NAMESPACE, self.packet)
        plain, into, into_view = [
            getattr(packet, n) for n in _overloads(self.index, tuple(numbers))
        ]

        out, dtype = given["out"], given["dtype"]
        if out is None and not isinstance(dtype, (tuple, list)):
            return plain(*inputs, dtype=_outputs.torch_dtype(dtype), **options)
        described = self._describe(inputs, {**given, **options})
        outputs = out if isinstance(out, (tuple, list)) else [out] * self.outputs
        outputs = [
            _outputs.empty(described[o], inputs, options.get(self.lengths[o])) if y is None else y
            for o, y in enumerate(outputs)
        ]
        written = outputs[0] if self.outputs == 1 else outputs
        if any(code in PACKED for code, _, _ in described):
            bare = {**given, **options, "out": written, "dtype": None}
            if self._describe(inputs, bare) != described:
                raise TypeError(f"{self.name}: a traced u8 output is read as u8; {_ONE_TYPE}")
        if all(y.is_contiguous() for y in outputs):
            into(*inputs, out=written, **options)
        else:
            into_view(*inputs, **{_VIEW: written}, **options)
        return self._result(outputs)


_OPS = [_Op(index, *row) for index, row in enumerate(_native.ops())]


def _overloads(index: int, numbers: tuple[int, ...]) -> tuple[str, str, str]:
    return _OPS[index].overloads(numbers)


torch.compiler.assume_constant_result(_overloads)  # so Dynamo calls it, and does not trace it


def traced_run(index: int, /, *arguments: Any) -> Any:
    return _OPS[index].trace(arguments)


torch.compiler.substitute_in_graph(_native.run, skip_signature_check=True)(traced_run)
