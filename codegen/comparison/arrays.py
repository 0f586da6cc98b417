"""What a comparison needs of NumPy or of PyTorch, beyond the functions that both have."""

# mypy: allow-untyped-calls, allow-subclassing-any

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from importlib import import_module
from typing import Any, Protocol

from codegen.diagnostics import InputError
from codegen.dtypes import DType
from codegen.emit.python import array_name


class Arrays(Protocol):
    xp: Any
    has_gradients: bool

    def dtype(self, dtype: DType) -> Any: ...

    def cast(self, x: Any, dtype: Any) -> Any:
        """Always a copy. `x` may be a list or a number too."""

    def uniform(self, shape: Sequence[int]) -> Any:
        """In f64, from 0 to 1."""

    def view(self, flat: Any, shape: Sequence[int], strides: Sequence[int], offset: int) -> Any: ...

    def in_f64(self, usual: DType) -> AbstractContextManager[Any]:
        """Where the user's function runs. `usual` is the type that f64 stands in for."""


def imported(package: str, cure: str) -> Any:
    with suppress(ModuleNotFoundError):
        return import_module(package)
    raise InputError.at(None, f"the comparison needs {package}; install it{cure}")


class NumPy:
    has_gradients = False

    def __init__(self) -> None:
        self.xp = imported("numpy", "")
        self.xp.seterr(all="ignore")
        self._generator = self.xp.random.default_rng(0)

    def dtype(self, dtype: DType) -> Any:
        name = array_name(dtype).replace("bool", "bool_")
        return getattr(self.xp, name, None) or getattr(imported("ml_dtypes", ""), name)

    def cast(self, x: Any, dtype: Any) -> Any:
        return self.xp.asarray(x).astype(dtype)

    def uniform(self, shape: Sequence[int]) -> Any:
        return self._generator.random(shape)

    def view(self, flat: Any, shape: Sequence[int], strides: Sequence[int], offset: int) -> Any:
        steps = [stride * flat.itemsize for stride in strides]
        return self.xp.ndarray(shape, flat.dtype, flat.view("u1"), offset * flat.itemsize, steps)

    def in_f64(self, usual: DType) -> Any:
        return nullcontext()


class PyTorch:
    has_gradients = True

    def __init__(self, device: str) -> None:
        self.xp = torch = imported("torch", ", or write the functions for --numpy")
        if device == "cuda" and not torch.cuda.is_available():
            raise InputError.at(None, "PyTorch finds no GPU here; pass --target host32")
        self.device, self._generator = device, torch.Generator(device).manual_seed(0)

    def dtype(self, dtype: DType) -> Any:
        return getattr(self.xp, array_name(dtype))

    def cast(self, x: Any, dtype: Any) -> Any:
        exact = self.xp.float64 if isinstance(x, float) else None
        return self.xp.as_tensor(x, dtype=exact, device=self.device).to(dtype, copy=True)

    def uniform(self, shape: Sequence[int]) -> Any:
        options = {"dtype": self.xp.float64, "device": self.device, "generator": self._generator}
        return self.xp.rand(tuple(shape), **options)

    def view(self, flat: Any, shape: Sequence[int], strides: Sequence[int], offset: int) -> Any:
        return flat.as_strided(shape, strides, offset)

    def in_f64(self, usual: DType) -> Any:
        from codegen.comparison.unrounded import in_f64  # it imports PyTorch

        return in_f64(self.device, self.dtype(usual))
