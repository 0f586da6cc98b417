"""Runs calls that are written with NumPy arrays on the CPU executor, in the emulator or on a GPU.

Each operand's whole buffer goes to the device, so its strides, alignment, guard bands and overlaps
arrive as they are. The views are handed over through DLPack, since PyTorch has no negative strides
and CuPy no narrow floats.
"""

import ctypes
import importlib
import importlib.util
from contextlib import contextmanager
from copy import copy as shallow_copy
from ctypes import POINTER, c_int32, c_int64, c_uint8, c_uint16, c_uint64, c_void_p

import numpy as np

from tests.builds import load, need
from tests.semantics.arrays import NAMES, TYPES, memory_of, poisoned

# DLPack's numbers.
_TYPE_CODES = dict(
    zip(TYPES, (2, 2, 2, 4, 10, 12, 11, 13, 0, 1, 0, 0, 6, 0, 1, 1, 14), strict=True)
)
CPU, CUDA, ROCM = 1, 2, 10

_new_capsule = ctypes.PYFUNCTYPE(ctypes.py_object, c_void_p, ctypes.c_char_p, c_void_p)(
    ("PyCapsule_New", ctypes.pythonapi)
)
_CAPSULE_NAME = b"dltensor"


class _ManagedTensor(ctypes.Structure):
    _fields_ = (
        *(("data", c_void_p), ("device_type", c_int32), ("device_id", c_int32), ("rank", c_int32)),
        *(("code", c_uint8), ("bits", c_uint8), ("lanes", c_uint16)),
        *(("shape", POINTER(c_int64)), ("strides", POINTER(c_int64)), ("byte_offset", c_uint64)),
        *(("manager", c_void_p), ("deleter", c_void_p)),
    )


def as_int64s(values):
    return (c_int64 * len(values))(*values)


class _Twin:
    """A NumPy view, in the device's copy of its buffer."""

    def __init__(self, mirror, view, address):
        self.mirror, self.view, self.address, self.device = mirror, view, address, 0
        self._tensor = _ManagedTensor(
            *(address, mirror.device_type, 0, view.ndim),
            *(_TYPE_CODES[NAMES[view.dtype]], 8 * view.itemsize, 1),
            as_int64s(view.shape),
            as_int64s([stride // view.itemsize for stride in view.strides]),
        )

    def __dlpack__(self, **_):
        return _new_capsule(ctypes.addressof(self._tensor), _CAPSULE_NAME, None)

    def __array_namespace__(self):
        return self.mirror


class Mirror:
    """The device's copies of the buffers of one call. It is the twins' array namespace too."""

    float64, float32, float16 = np.float64, np.float32, np.float16
    int64, int32, int8, uint8 = np.int64, np.int32, np.int8, np.uint8
    bool, int16, uint16, uint32 = np.bool_, np.int16, np.uint16, np.uint32

    def __init__(self, on_gpu):
        need("torch", importlib.util.find_spec("torch"))
        self._torch = importlib.import_module("torch")
        self._place = "cuda" if on_gpu else "cpu"
        self.device_type = CPU if not on_gpu else ROCM if self._torch.version.hip else CUDA
        self._copies = {}

    def _copy_of(self, memory):
        return self._torch.from_numpy(memory).to(self._place, copy=True)

    def twin(self, view):
        memory = memory_of(view)
        if memory.ctypes.data not in self._copies:
            self._copies[memory.ctypes.data] = memory, self._copy_of(memory)
        _, copy = self._copies[memory.ctypes.data]
        return _Twin(self, view, copy.data_ptr() + (view.ctypes.data - memory.ctypes.data))

    def empty(self, shape, dtype, device):
        return self.twin(poisoned(shape, dtype))

    def copy_back(self):
        for memory, copy in self._copies.values():
            self._torch.from_numpy(memory).copy_(copy)
        self._copies.clear()


def _each(function, value):
    return tuple(map(function, value)) if isinstance(value, tuple) else function(value)


def as_tuple(value):
    return value if isinstance(value, tuple) else (value,)


class Device:
    """`device.sum(x, axis=0)` is the module's function of that name, on NumPy arrays."""

    def __init__(self, library, target):
        self.library, self.target, self.module = library, target, load(library)
        self.is_gpu = self.is_mirrored = not target.startswith("host")

    def __getattr__(self, op):
        function = getattr(self.module, op)
        return lambda *inputs, **options: self._call(function, inputs, options)

    def _new_mirror(self):
        return Mirror(self.is_gpu)

    @contextmanager
    def mirror(self):
        """On leaving, even by an error, the arrays hold what the device's copies held."""
        mirror = self._new_mirror()
        try:
            yield mirror
        finally:
            mirror.copy_back()

    def _twin(self, mirror, x):
        if hasattr(x, "code"):  # it is in packed()
            x = shallow_copy(x)
            x.array = mirror.twin(x.array)
        return mirror.twin(x) if isinstance(x, np.ndarray) else x

    def _call(self, function, inputs, options):
        if not self.is_mirrored:
            return function(*inputs, **options)
        with self.mirror() as mirror:
            inputs = [self._twin(mirror, x) for x in inputs]
            if "out" in options:
                options = {**options, "out": _each(mirror.twin, options["out"])}
            return _each(lambda twin: twin.view, function(*inputs, **options))

    def instances(self, op, inputs, outputs, nan="propagate"):
        """Those of `op` for these arrays' dtypes."""
        types = [tuple(NAMES[x.dtype] for x in arrays) for arrays in (inputs, outputs)]
        found = self.module.instances(op)
        return [i for i in found if [i.inputs, i.outputs] == types and i.nan == nan]

    def attempt(self, instance, *inputs, **options):
        """The result from one instance, or None if it cannot run this call."""
        deterministic = options.get("deterministic", True) and not instance.atomic
        options |= {"instance": instance.name, "deterministic": deterministic}
        try:
            return getattr(self, instance.op)(*inputs, **options)
        except ValueError as error:
            if "cannot run this call" not in str(error):
                raise
            return None

    def every(self, op, *inputs, **options):
        """Yields a name and a result: from dispatch, then from each instance that takes the call.

        Each starts with what the arrays of `out` held at first.
        """
        held = [(m, m.copy()) for m in map(memory_of, as_tuple(options.get("out", ())))]
        result = getattr(self, op)(*inputs, **options)
        yield "dispatch", result
        ran, outputs = 0, as_tuple(result)
        if "out" not in options:
            options["dtype"] = tuple(y.dtype for y in outputs)
        for instance in self.instances(op, inputs, outputs, options.get("nan", "propagate")):
            for memory, before in held:
                memory[...] = before
            if (result := self.attempt(instance, *inputs, **options)) is not None:
                ran += 1
                yield instance.name, result
        assert ran, f"no instance of {op} took the call that dispatch ran"
