"""Calls through the C interface, for what the Python module hides: the workspace."""

import ctypes
from ctypes import POINTER, byref, c_char_p, c_int32, c_int64, c_size_t, c_uint32, c_void_p

from tests.semantics.arrays import NAMES, TYPES
from tests.semantics.devices import as_int64s

OK, WORKSPACE_TOO_SMALL = 0, 4


class _Tensor(ctypes.Structure):
    _fields_ = (
        *(("data", c_void_p), ("dtype", c_int32), ("rank", c_int32)),
        *(("shape", POINTER(c_int64)), ("strides", POINTER(c_int64))),
    )


class _Call(ctypes.Structure):
    _fields_ = (
        *(("size", c_uint32), ("tensor_size", c_uint32), ("op", c_char_p)),
        *(("inputs", POINTER(_Tensor)), ("outputs", POINTER(_Tensor))),
        *(("scalars", c_void_p), ("axes", POINTER(c_int32))),
        *((f"num_{what}", c_int32) for what in ("inputs", "outputs", "scalars", "axes")),
        *(("instance", c_char_p), ("stream", c_void_p)),
        *(("workspace", c_void_p), ("workspace_size", c_size_t)),
        *((flag, c_int32) for flag in ("ignore_nan", "nondeterministic", "invariant")),
        *(("integers", c_void_p), ("num_integers", c_int64)),
    )


def described(shape, dtype, strides=None, address=None):
    """A tensor with no data is enough to ask for a workspace's size."""
    code = list(TYPES).index(dtype) + 1
    return _Tensor(address, code, len(shape), as_int64s(shape), strides and as_int64s(strides))


def make_call(op, inputs, outputs, axes, fields):
    return _Call(
        *(ctypes.sizeof(_Call), ctypes.sizeof(_Tensor), op.encode()),
        *((_Tensor * len(tensors))(*tensors) for tensors in (inputs, outputs)),
        axes=(c_int32 * (len(axes) + 1))(*axes),
        num_inputs=len(inputs),
        num_outputs=len(outputs),
        num_axes=len(axes),
        **fields,
    )


class CInterface:
    def __init__(self, device):
        (path,) = device.library.folder.glob("lib/libkernels.so")
        self._device, self._library = device, ctypes.CDLL(str(path))
        self._library.kernels_last_error.restype = c_char_p

    def workspace_size(self, op, inputs, outputs, axes=(), **fields):
        """None if the instance that `fields` name cannot run the call."""
        size, call = c_size_t(), make_call(op, inputs, outputs, axes, fields)
        if self._library.kernels_workspace_size(byref(call), byref(size)) == OK:
            return size.value
        assert b"cannot run this call" in self._library.kernels_last_error()
        return None

    def run(self, op, x, y, axes, workspace):
        """The status of a call on NumPy arrays. The workspace is an array of bytes."""
        with self._device.mirror() as mirror:

            def tensor(view):
                strides = [stride // view.itemsize for stride in view.strides]
                return described(view.shape, NAMES[view.dtype], strides, mirror.twin(view).address)

            fields = {"workspace": mirror.twin(workspace).address, "workspace_size": workspace.size}
            call = make_call(op, [tensor(x)], [tensor(y)], axes, fields)
            return self._library.kernels_run(byref(call))
