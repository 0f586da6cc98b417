"""Each kind of array on a host build: its dtypes, its views, and what comes back."""

import ctypes
import shutil
from concurrent.futures import ThreadPoolExecutor

import ml_dtypes
import numpy as np
import pytest
from module_builds import copy_module, imported, kernels_for, llm_for
from numpy.testing import assert_array_equal

from codegen.dtypes import DType
from codegen.emit.python import dtypes_module
from tests.builds import need

torch = imported("torch")

DTYPES = {
    "f64": "float64",
    "f32": "float32",
    "f16": "float16",
    "bf16": "bfloat16",
    "f8e4m3": "float8_e4m3fn",
    "f8e5m2": "float8_e5m2",
    "f8e4m3fnuz": "float8_e4m3fnuz",
    "f8e5m2fnuz": "float8_e5m2fnuz",
    "i8": "int8",
    "u8": "uint8",
    "i32": "int32",
    "i64": "int64",
}
BYTES = np.arange(256, dtype=np.uint8).reshape(4, 64)


@pytest.fixture
def kernels():
    return kernels_for()


class OlderTensor(torch.Tensor):
    """As in a PyTorch without DLPack's C exchange API."""

    __dlpack_c_exchange_api__ = None


class Hollow(torch.Tensor):
    """A wrapper, as DTensor is: it has a shape and an offset, and no storage."""

    @classmethod
    def sliced(cls):
        return torch.Tensor._make_wrapper_subclass(cls, (4,), (1,), storage_offset=1 << 20)

    @classmethod
    def __torch_dispatch__(cls, op, types, arguments=(), options=None):
        return NotImplemented


def freed():
    x = torch.ones(8)
    view = x[4:]
    x.untyped_storage().resize_(0)
    return view


class Foreign:
    """An array that has DLPack and nothing else."""

    def __init__(self, array):
        self.array = array

    def __dlpack__(self, **options):
        return self.array.__dlpack__(**options)

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()


class Unversioned(Foreign):
    def __dlpack__(self):
        return self.array.__dlpack__()


class Standard(Foreign):
    """One of the array API standard: it is its own namespace."""

    device, float32, uint8 = "cpu", np.float32, np.uint8

    def __array_namespace__(self):
        return Standard

    @staticmethod
    def empty(shape, dtype, device):
        return Standard(np.empty(shape, dtype))


@pytest.mark.parametrize(("dtype", "name"), DTYPES.items())
def test_every_dtype_of_numpy(kernels, dtype, name):
    x = BYTES.view(getattr(ml_dtypes, name, name)).T
    y = kernels.copy(x, dtype=dtype)
    assert (type(y), y.dtype, y.shape, y.flags.c_contiguous) == (np.ndarray, x.dtype, x.shape, True)
    assert y.tobytes() == x.tobytes()


@pytest.mark.parametrize("cls", [torch.Tensor, OlderTensor])
@pytest.mark.parametrize(("dtype", "name"), DTYPES.items())
def test_every_dtype_of_torch(kernels, cls, dtype, name):
    x = torch.from_numpy(BYTES).view(getattr(torch, name)).as_subclass(cls)
    y = kernels.copy(x[1:], dtype=dtype)
    assert (type(y), y.dtype) == (cls, x.dtype)
    assert_array_equal(y.view(torch.uint8), BYTES[1:])


@pytest.mark.parametrize("convert", [np.asarray, torch.from_numpy, Foreign])
def test_bool_is_read_as_u8(kernels, convert):
    y = np.asarray(kernels.copy(convert(BYTES % 3 == 0)))
    assert_array_equal(y, (BYTES % 3 == 0).astype(np.uint8), strict=True)


@pytest.mark.parametrize("convert", [np.asarray, Foreign])
def test_reversed_broadcast_and_read_only_inputs(kernels, convert):
    x = BYTES.astype(np.float32)
    a, b = x[::-1, ::-2], np.broadcast_to(x[1, :32], (4, 32))
    assert_array_equal(kernels.add(convert(a), convert(b)), a + b)
    with pytest.raises(ValueError, match="read-only"):
        kernels.add(a, a, out=convert(b))


@pytest.mark.parametrize("convert", [np.asarray, torch.from_numpy, Foreign, Unversioned])
def test_a_strided_output_is_written_in_place(kernels, convert):
    x = BYTES.astype(np.float32)
    expected = x.copy()
    expected[:, 1::2] += x[:, ::2]
    odd = convert(x[:, 1::2].T)
    assert kernels.add(convert(x[:, ::2].T), odd, out=odd) is odd
    assert_array_equal(x, expected)


@pytest.mark.parametrize(
    ("convert", "kind"),
    [(torch.from_numpy, torch.Tensor), (Standard, Standard), (Foreign, np.ndarray)],
)
def test_outputs_are_of_the_first_inputs_kind(kernels, convert, kind):
    x = np.ones(5, np.float32)
    y = kernels.add(convert(x), x)
    assert type(y) is kind
    assert_array_equal(np.from_dlpack(y), 2 * x)


def test_the_workspace_comes_from_the_callers_allocator(kernels, monkeypatch):
    asked, empty = [], Standard.empty

    def recorded(shape, dtype, device):
        asked.append(dtype)
        return empty(shape, dtype, device)

    monkeypatch.setattr(Standard, "empty", recorded)
    out = np.empty((), np.float32)
    assert kernels.sum(Standard(np.ones(300_000, np.float32)), out=out) == 300_000
    assert asked == [np.uint8]


def test_a_parameter_is_read(kernels):
    w = torch.nn.Parameter(torch.arange(4.0))
    y = kernels.add(w, w.expand(2, 4))
    assert type(y) is torch.Tensor
    assert y.tolist() == [[0, 2, 4, 6]] * 2


@pytest.mark.parametrize(
    ("make", "error", "message"),
    [
        (lambda: torch.ones(2, device="meta"), ValueError, "built for host32 takes cpu arrays"),
        (lambda: torch.ones(2).to_sparse(), TypeError, "make it dense"),
        (lambda: torch.tensor([1j, 2j]).conj().imag, ValueError, "resolve_neg"),
        (lambda: torch.tensor(1j).conj().imag, ValueError, "resolve_neg"),
        (lambda: torch._neg_view(torch.ones(2)), ValueError, "sum: 'x' is a lazily negated"),
        (lambda: torch.tensor([1j, 2j]).conj(), TypeError, "has dtype torch.complex64"),
        (Hollow.sliced, TypeError, "sum: 'x' is a Hollow with no memory"),
        (freed, TypeError, "no memory of its own"),
        (lambda: torch._efficientzerotensor(8)[4:], TypeError, "no memory of its own"),
        (lambda: np.ma.masked_less(np.arange(4, dtype="f4"), 2), ValueError, "'x' has masked"),
        (lambda: torch.ones(2, dtype=torch.uint64), TypeError, "has dtype torch.uint64"),
        (lambda: Foreign(np.ones(2, np.complex64)), TypeError, "'x' has"),
    ],
)
def test_an_array_that_cannot_be_read_is_refused(kernels, make, error, message):
    with pytest.raises(error, match=message):
        kernels.sum(make())


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: torch._neg_view(torch.ones(4)), "'y' is a lazily negated"),
        (Hollow.sliced, "'y' is a Hollow with no memory"),
        (lambda: np.ma.masked_all(4, "f4"), "'y' has masked"),
    ],
)
def test_nor_is_it_written(kernels, make, message):
    with pytest.raises((TypeError, ValueError), match=message):
        kernels.copy(torch.ones(4), out=make())


def test_an_immutable_array_is_read_and_never_written(kernels):
    frozen = type("Array", (Unversioned,), {"__module__": "pyarrow.lib"})(np.ones(4, "f4"))
    assert kernels.sum(frozen) == 4
    with pytest.raises(TypeError, match=r"output 'y' .* is immutable; leave `out` out"):
        kernels.add(frozen, frozen, out=frozen)
    assert frozen.array.tolist() == [1] * 4


def test_a_mask_that_hides_nothing_is_no_obstacle(kernels):
    assert kernels.sum(np.ma.masked_less(np.arange(4, dtype="f4"), 0)) == 6


@pytest.mark.parametrize("name", ["bool", "int16", "uint32", "float8_e8m0fnu"])
def test_a_new_dtypes_row_gives_its_dlpack_type(name):
    tables = {}
    exec(dtypes_module([DType("new", 1, False, 1, (name,))], {}, {}), tables)
    capsule = torch.empty(1, dtype=getattr(torch, name)).__dlpack__()
    pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
    tensor = pointer(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, b"dltensor")
    # A DLTensor's type code and bits follow its address, device and rank.
    assert tables["DLPACK_TYPES"][name] == tuple(ctypes.string_at(tensor + 20, 2))


@pytest.mark.parametrize(
    ("target", "compiler", "memory"),
    [pytest.param("sm_90", "nvcc", "cuda", marks=pytest.mark.full), ("gfx90a", "hipcc", "rocm")],
)
def test_a_gpu_build_imports_anywhere_and_refuses_host_memory(target, compiler, memory):
    need(compiler, shutil.which(compiler))
    module = copy_module(target)
    with pytest.raises(ValueError, match=f"in cpu memory; .* {target} takes {memory} arrays"):
        module.copy(BYTES)


def test_four_threads(kernels):
    def total(value):
        x = np.full(100_000, value, np.float32)
        return [float(kernels.sum(kernels.add(x, x))) for _ in range(3)]

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(total, range(4))) == [[200_000 * value] * 3 for value in range(4)]


@pytest.mark.full
def test_two_libraries_in_one_process(kernels):
    llm = llm_for()
    x = torch.full((2, 8), 3.0)
    y = llm.gemma_rms_norm(x.bfloat16(), x[0].bfloat16())
    assert kernels.sum(y.float()) == 16 * 4
    assert not {i.op for i in kernels.instances()} & {i.op for i in llm.instances()}
