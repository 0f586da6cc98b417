"""Importing this makes each op a PyTorch custom op, with the overloads `default` and `out`.

A schema tells tensors from numbers, so each way of passing numbers has its own: `numbers_1` and
`numbers_1_out` take one for the second input.
"""

# mypy: allow-untyped-calls

import contextlib
import hashlib
import inspect
import itertools
import math
import sys
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import torch
from torch._subclasses.functional_tensor import FunctionalTensorMode

from . import _named, _native, _shapes
from ._arrays import CODES, HOLDER_NAMES, named_code, packed_code, repacked, unpacked
from ._autograd import NO_FLOW, differentiate, refuse_tangents
from ._calls import OPS, OpRow, Options, axes_of, each, no_gradient, one_or_all
from ._derived import DERIVED, SHAPES
from ._dtypes import ARRAY_NAMES, PACKED, SEEDS
from ._pytorch import TORCH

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
# Every overload ends with these. `_packed` has, for each input and output, the code of the 4-bit
# type that its tensor holds, or 0. `_floats` has, for each input and scalar, None or a tensor in
# host memory that holds its value.
_HIDDEN = "int[]? _packed=None, Tensor?[]? _floats=None"
# With one of these next after autograd, no tracer, mode or subclass waits to see the call.
_DEVICE_KEYS = (torch._C.DispatchKey.CPU, torch._C.DispatchKey.CUDA)


def _declared(parameter: inspect.Parameter) -> str:
    """The parameter in a schema, which cannot spell an infinite default."""
    name, default = parameter.name, parameter.default
    if name == "axis" and default is not None:
        return f"int[1] axis={axes_of(default, 0)}"
    if name not in _OPTIONS and not math.isfinite(default):
        return f"Scalar? {name}=None"
    return f"{_OPTIONS.get(name, 'Scalar')} {name}={default!r}"


def _number(x: Any, is_seed: bool) -> Any:
    """What a schema takes for an input or a scalar: no NumPy scalar, and no integer beyond i64."""
    if not isinstance(x, (int, float, torch.Tensor)) and getattr(x, "ndim", None) == 0:
        x = x.item()
    return x - 2**64 if is_seed and isinstance(x, int) and 2**63 <= x < 2**64 else x


def _torch_dtype(dtype: object) -> Any:
    return None if dtype is None else getattr(torch, ARRAY_NAMES[CODES[dtype]])


def _tensors_in(values: Sequence[Any]) -> list[Any]:
    return [x for x in values if isinstance(x, torch.Tensor)]


class _Op:
    def __init__(self, index: int, row: OpRow) -> None:
        name, inputs, outputs = row
        self.index, self.name, self.inputs, self.outputs = index, name, inputs, len(outputs)
        self.function: Callable[..., Any] = getattr(sys.modules[_PACKAGE], self.name)
        self.signature = inspect.signature(self.function)
        names = list(self.signature.parameters)[len(inputs) :]
        self.scalars = [name for name in names if name not in _OPTIONS]
        self.operands = [*self.signature.parameters][: len(inputs)] + self.scalars
        self.are_seeds = [operand in SEEDS.get(name, ()) for operand in self.operands]
        # The scalar that is the last length of each output, if one is.
        lengths = [output.length_scalar for output in outputs]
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
            self._define(names[0], schema, self._run, self._fake)
            for name, keyword in zip(names[1:], ("out", _VIEW), strict=True):
                schema = f"({self._parameters(numbers, keyword)}) -> ()"
                self._define(name, schema, self._run_into, lambda *_, **__: None)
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
        return ", ".join([*words, _HIDDEN])

    def _define(self, overload: str, schema: str, run: Any, fake: Any) -> None:
        name = self.packet if overload == "default" else f"{self.packet}.{overload}"
        _LIBRARY.define(name + schema, tags=torch.Tag.pt2_compliant_tag)
        _LIBRARY.impl(name, run, "CompositeExplicitAutograd")
        made = getattr(getattr(NAMESPACE, self.packet), overload)
        _LIBRARY.impl(name, partial(self._differentiate, made, run), "Autograd", with_keyset=True)
        torch.library.register_fake(made, fake, lib=_LIBRARY)
        torch.library.register_torch_dispatch(
            made, FunctionalTensorMode, self._keep_floats_symbolic, lib=_LIBRARY
        )

    def _bind(self, arguments: Sequence[Any], options: dict[str, Any]) -> dict[str, Any]:
        """An overload's arguments as those of the module's function, with all defaults."""
        named = {"out" if key == _VIEW else key: value for key, value in options.items()}
        codes, floats = named.pop("_packed", None), named.pop("_floats", None)
        bound = self.signature.bind(*arguments, **named)
        bound.apply_defaults()
        given, count = bound.arguments, len(self.inputs)
        if codes:
            for name, code in zip(self.operands[:count], codes[:count], strict=True):
                given[name] = repacked(given[name], code)
        if codes and given["out"] is not None:
            given["out"] = one_or_all([*map(repacked, each(given["out"], 1), codes[count:])])
        if floats:
            pairs = zip(self.operands, floats, strict=True)
            given.update({name: value.item() for name, value in pairs if value is not None})
        return given

    def _run(self, /, *arguments: Any, **options: Any) -> Any:
        if "_packed" in options or "_floats" in options or _VIEW in options:
            return self.function(**self._bind(arguments, options))
        return self.function(*arguments, **options)

    def _run_into(self, /, *arguments: Any, **options: Any) -> None:
        self._run(*arguments, **options)

    def _differentiate(
        self, overload: Any, run: Any, keys: Any, /, *arguments: Any, **options: Any
    ) -> Any:
        if (keys & torch._C._after_autograd_keyset).highestPriorityTypeId() in _DEVICE_KEYS:
            return run(*arguments, **options)  # the module's function sees to autograd itself
        out = options.get(_VIEW, options.get("out"))
        tensors = _tensors_in([*arguments, *each(out, 1)])
        refuse_tangents(self.name, tensors)
        if not (torch.is_grad_enabled() and any(x.requires_grad for x in tensors)):
            with torch._C._AutoDispatchBelowAutograd():
                return overload(*arguments, **options)
        given = self._bind(arguments, options)
        chosen = Options(**{name: given[name] for name in _OPTIONS if name in given})
        operands = [given[name] for name in self.operands]
        call = [self.index, *chosen, *operands]
        results = differentiate(self.name, call, traced_run, NAMESPACE._no_gradient)
        return results if out is None else None

    def _keep_floats_symbolic(
        self, mode: Any, overload: Any, types: Any, arguments: Any, options: dict[str, Any]
    ) -> Any:
        """torch.compile compiles anew for each value of a float, unless it only scales a tensor."""
        count = len(self.inputs)
        values = [*arguments, *[None] * count][:count] + [options.get(s) for s in self.scalars]
        if any(isinstance(x, torch.SymFloat) for x in values):
            with mode:
                one = torch.ones((), dtype=torch.float64, device="cpu")
                floats = [one * x if isinstance(x, torch.SymFloat) else None for x in values]
            arguments = tuple(0.0 if isinstance(x, torch.SymFloat) else x for x in arguments)
            options = {n: 0.0 if isinstance(x, torch.SymFloat) else x for n, x in options.items()}
            options["_floats"] = floats
        return mode.__torch_dispatch__(overload, types, arguments, options)

    def _refuse_jit(self, *_: Any, **__: Any) -> None:
        raise RuntimeError(
            f"{self.name}: torch.jit.trace would drop a write to several outputs as dead code; "
            "pass no `out` and no tuple for `dtype`, or use torch.export"
        )

    def _fake(self, /, *arguments: Any, **options: Any) -> Any:
        given = self._bind(arguments, options | {"_floats": None})  # no shape depends on a float
        inputs = [given[name] for name in self.operands[: len(self.inputs)]]
        call, tensors = self._describe(inputs, given), [*map(unpacked, inputs)]
        return one_or_all([self._empty(call, o, tensors, given) for o in range(self.outputs)])

    def _empty(
        self, call: _shapes.Description, output: int, inputs: Sequence[Any], scalars: dict[str, Any]
    ) -> Any:
        place = len(inputs) + output
        if self.name in SHAPES:
            lengths = _named.lengths_of(TORCH, self.name, inputs, call.dtypes, scalars)
            shape = _named.output_shape(self.name, place, lengths)
        else:
            whole = _shapes.call_shape(TORCH, call, inputs)
            shape = _shapes.output_shape(call, place, whole, scalars.get(self.lengths[output]))
        if call.dtypes[place] in PACKED and shape:
            shape = (*shape[:-1], shape[-1] // 2)
        dtype = getattr(torch, HOLDER_NAMES[call.dtypes[place]])
        return _tensors_in(inputs)[0].new_empty(shape, dtype=dtype)

    def _describe(self, inputs: Sequence[Any], given: dict[str, Any]) -> _shapes.Description:
        axis, keepdims = given.get("axis", ()), given.get("keepdims", False)
        options = Options(given["out"], given["dtype"], axis, keepdims, given["nan"])
        scalars = {name: given[name] for name in self.scalars}
        return _shapes.describe(TORCH, self.index, inputs, options, scalars)

    def trace(self, arguments: Sequence[Any]) -> Any:
        """What _native.run does, as a call of the custom op."""
        first, count = len(_OPTIONS), len(self.inputs)
        given = dict(zip(_OPTIONS, arguments[:first], strict=True))
        named = arguments[first : first + count]
        operands = [
            _number(unpacked(x), self.are_seeds[i]) for i, x in enumerate(arguments[first:])
        ]
        inputs, options = operands[:count], dict(zip(self.scalars, operands[count:], strict=True))
        for name, value in options.items():
            if isinstance(value, torch.Tensor):
                raise TypeError(
                    f"{self.name}: scalar `{name}` must be a number, not an array; pass its "
                    "item(), or make it one of the op's `inputs`"
                )
        options.update({name: given[name] for name in self.options})
        tensors = {i: x for i, x in enumerate(inputs) if isinstance(x, torch.Tensor)}
        if "axis" in options:
            ranks = [x.ndim - self.inputs[i].hidden_axes for i, x in tensors.items()]
            options["axis"] = axes_of(options["axis"], max([0, *ranks]))
        numbers = [i for i, x in enumerate(inputs) if i not in tensors and x is not None]
        packet = getattr(NAMESPACE, self.packet)
        plain, into, into_view = [
            getattr(packet, n) for n in _overloads(self.index, tuple(numbers))
        ]

        out, dtype, codes = given["out"], given["dtype"], [named_code(x) for x in named]
        has_scalar_type = dtype is None or not (
            isinstance(dtype, (tuple, list)) or packed_code(dtype)
        )
        if out is None and has_scalar_type:
            options.update({"_packed": codes + [0] * self.outputs} if any(codes) else {})
            return plain(*inputs, dtype=_torch_dtype(dtype), **options)
        described = self._describe(named, {**given, **options})
        outputs = [
            self._empty(described, o, inputs, options) if y is None else unpacked(y)
            for o, y in enumerate(each(out, self.outputs))
        ]
        codes += [code if code in PACKED else 0 for code in described.dtypes[count:]]
        options.update({"_packed": codes} if any(codes) else {})
        written = outputs[0] if self.outputs == 1 else outputs
        if all(y.is_contiguous() for y in outputs):
            into(*inputs, out=written, **options)
        else:
            into_view(*inputs, **{_VIEW: written}, **options)
        return one_or_all(outputs)


_OPS = [_Op(index, row) for index, row in enumerate(OPS)]


def _overloads(index: int, numbers: tuple[int, ...]) -> tuple[str, str, str]:
    return _OPS[index].overloads(numbers)


# Dynamo calls these, and does not trace them.
for _function in _overloads, _torch_dtype, _shapes.ask, packed_code:
    torch.compiler.assume_constant_result(_function)


def traced_run(index: int, /, *arguments: Any) -> Any:
    return _OPS[index].trace(arguments)


torch.compiler.substitute_in_graph(_native.run, skip_signature_check=True)(traced_run)


def _zeros(op: str, gradients: Sequence[Any], shape: Sequence[int], dtype: Any) -> Any:
    return gradients[0].new_zeros(shape, dtype=dtype)


def _no_gradient(op: str, gradients: Sequence[Any], shape: Sequence[int], dtype: Any) -> Any:
    """A compiled graph passes zeros for a result that the loss does not use, which is no error."""
    if any(gradient.double().any() for gradient in gradients):
        raise no_gradient(op, NO_FLOW)
    return _zeros(op, gradients, shape, dtype)


_LIBRARY.define(
    "_no_gradient(str op, Tensor[] gradients, SymInt[] shape, ScalarType dtype) -> Tensor"
)
_LIBRARY.impl("_no_gradient", _no_gradient, "CompositeExplicitAutograd")
torch.library.register_fake(f"{_NAME}::_no_gradient", _zeros, lib=_LIBRARY)

# PyTorch's cache on disk knows an op by its name alone, and would give a rebuilt library the
# output shapes and gradients of the last one.
_MEANINGS = repr([DERIVED, *((op.signature, op.function.__doc__) for op in _OPS)])
torch.compiler.config.cache_key_tag += hashlib.sha256(_MEANINGS.encode()).hexdigest()[:16]
