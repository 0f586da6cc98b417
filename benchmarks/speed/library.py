"""A built library: its Python module runs a case, and its C interface says which instance does."""

import ctypes
import importlib
import sys
from collections.abc import Sequence
from ctypes import POINTER, byref, c_char_p, c_int32, c_int64, c_size_t, c_uint32, c_void_p, sizeof
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import torch

from benchmarks.speed.buffers import DTYPES
from benchmarks.speed.cases import Case
from codegen.dtypes import BY_NAME

_UNSUPPORTED = 3
_FUNCTIONS = ("plan_create", "plan_destroy", "plan_instance", "last_error", "dtype_name")

Tensors = Sequence[torch.Tensor]


class _Tensor(ctypes.Structure):
    _fields_ = (
        ("data", c_void_p),
        *((name, c_int32) for name in ("dtype", "rank")),
        *((name, POINTER(c_int64)) for name in ("shape", "strides")),
    )


class _Scalar(ctypes.Structure):
    _fields_ = (("name", c_char_p), ("value", ctypes.c_double))


class _Call(ctypes.Structure):
    _fields_ = (
        *((name, c_uint32) for name in ("size", "tensor_size")),
        ("op", c_char_p),
        *((name, POINTER(_Tensor)) for name in ("inputs", "outputs")),
        ("scalars", POINTER(_Scalar)),
        ("axes", POINTER(c_int32)),
        *((f"num_{name}", c_int32) for name in ("inputs", "outputs", "scalars", "axes")),
        ("instance", c_char_p),
        *((name, c_void_p) for name in ("stream", "workspace")),
        ("workspace_size", c_size_t),
        *((name, c_int32) for name in ("ignore_nan", "nondeterministic", "batch_invariant")),
        ("integers", c_void_p),
        ("num_integers", c_int64),
    )


class Library:
    def __init__(self, folder: Path, name: str = "kernels") -> None:
        """`folder` is that of a `--python` build."""
        shared = ctypes.CDLL(str(folder.resolve() / "lib" / f"lib{name}.so"))
        self._c = SimpleNamespace(**{f: getattr(shared, f"{name}_{f}") for f in _FUNCTIONS})
        for function in (self._c.plan_instance, self._c.last_error, self._c.dtype_name):
            function.restype = c_char_p
        names = (self._c.dtype_name(code) for code in range(256))
        self._codes = {name.decode(): code for code, name in enumerate(names) if name}
        sys.path.insert(0, str(folder / "python"))
        self._module = importlib.import_module(name)
        self.target: str = self._module.targets()[0]

    def run(self, case: Case, inputs: Tensors, **options: Any) -> Any:
        if case.axes is not None:
            options |= {"axis": tuple(case.axes), "batch_invariant": case.batch_invariant}
        return getattr(self._module, case.op)(
            *inputs, deterministic=not case.accumulates, **case.scalars, **options
        )

    def accepting(self, case: Case, inputs: Tensors, outputs: Tensors) -> list[str]:
        """The instances that can run the call."""
        names = (instance.name for instance in self._of_dtypes(case, outputs))
        return [name for name in names if self.pick(case, inputs, outputs, name)]

    def _of_dtypes(self, case: Case, outputs: Tensors) -> list[Any]:
        """A tensor of 4-bit elements is one of bytes."""
        return [
            instance
            for instance in self._module.instances(case.op)
            if instance.inputs == tuple(view.dtype for view in case.inputs.values())
            and [DTYPES.get(y, torch.uint8) for y in instance.outputs] == [y.dtype for y in outputs]
        ]

    def pick(self, case: Case, inputs: Tensors, outputs: Tensors, instance: str = "") -> str:
        """The instance that runs the call; "" if the one that it names cannot."""
        call = _Call(sizeof(_Call), sizeof(_Tensor), case.op.encode())
        dtypes = self._of_dtypes(case, outputs)[0]
        call.inputs, call.num_inputs = self._describe(inputs, dtypes.inputs), len(inputs)
        call.outputs, call.num_outputs = self._describe(outputs, dtypes.outputs), len(outputs)
        scalars = [_Scalar(name.encode(), value) for name, value in case.scalars.items()]
        call.scalars, call.num_scalars = _array(_Scalar, scalars), len(scalars)
        if case.axes is not None:
            call.axes, call.num_axes = _array(c_int32, case.axes), len(case.axes)
        call.instance, call.batch_invariant = instance.encode() or None, case.batch_invariant
        call.nondeterministic, plan = case.accumulates, c_void_p()
        status = self._c.plan_create(byref(call), byref(plan))
        if status == _UNSUPPORTED:
            return ""
        if status:
            raise RuntimeError(self._c.last_error().decode())
        name: str = self._c.plan_instance(plan).decode()
        self._c.plan_destroy(plan)
        return name

    def _describe(self, tensors: Tensors, dtypes: Sequence[str]) -> Any:
        def one(x: torch.Tensor, dtype: str) -> _Tensor:
            shape, strides = x.shape, x.stride()
            if BY_NAME[dtype].packed:
                shape, strides = (*shape[:-1], 2 * shape[-1]), (*(2 * s for s in strides[:-1]), 1)
            extents = _array(c_int64, shape), _array(c_int64, strides)
            return _Tensor(x.data_ptr(), self._codes[dtype], x.dim(), *extents)

        return _array(_Tensor, list(map(one, tensors, dtypes)))


def _array(element: Any, values: Sequence[Any]) -> Any:
    return (element * len(values))(*values)
