"""The floor of a job: the time of floor.cu, which only streams as many bytes."""

import ctypes
import subprocess
from ctypes import c_int64, c_void_p
from functools import partial
from pathlib import Path

import torch

from codegen.diagnostics import BuildError
from codegen.timing.graphs import microseconds
from codegen.toolchain.targets import find_vendor_tool

_UNIT = 16
_REPLAYS = 5


class Floor:
    def __init__(self, folder: Path, target: str) -> None:
        """Compiles it, into that folder."""
        self._run = compiled_library(Path(__file__).with_name("floor.cu"), folder, target).run_floor
        overlaps = not torch.version.hip and torch.cuda.get_device_capability() >= (9, 0)
        self._launches = (False, True) if overlaps else (False,)
        self._times: dict[tuple[int, int], float] = {}

    def microseconds(self, read: int, written: int, sets: int) -> float:
        """For these numbers of bytes, on so many sets of buffers."""
        units = -(-read // _UNIT), -(-written // _UNIT)
        if units not in self._times:
            self._times[units] = self._time(*units, sets)
        return self._times[units]

    def _time(self, reads: int, writes: int, count: int) -> float:
        sets = [[random_bytes(units * _UNIT) for units in (reads, writes)] for _ in range(count)]

        def call(accesses: int, overlap: bool, number: int) -> None:
            source, target = map(pointer, sets[number])
            sizes = c_int64(reads), target, c_int64(writes)
            if self._run(accesses, overlap, source, *sizes, current_stream()):
                raise RuntimeError("the floor's kernel did not start")

        return min(
            microseconds(partial(call, accesses, overlap), count, _REPLAYS)
            for accesses in (1, 2, 4, 8)
            for overlap in self._launches
        )


def compiled_library(source: Path, folder: Path, target: str) -> ctypes.CDLL:
    library = folder.resolve() / f"{source.stem}.so"
    if torch.version.hip:
        name, flags = "hipcc", ["-xhip", f"--offload-arch={target}", "-fPIC"]
    else:
        name, flags = "nvcc", [f"-arch={target}", "-Xcompiler=-fPIC"]
    if not (compiler := find_vendor_tool(name)):
        raise BuildError(f"{name} was not found, and timing needs it; put it on PATH")
    subprocess.run([compiler, *flags, "-O3", "-shared", source, "-o", library], check=True)
    return ctypes.CDLL(str(library))


def random_bytes(count: int) -> torch.Tensor:
    return torch.empty(-(-count // 8), dtype=torch.int64, device="cuda").random_()


def pointer(tensor: torch.Tensor) -> c_void_p:
    return c_void_p(tensor.data_ptr())


def current_stream() -> c_void_p:
    return c_void_p(torch.cuda.current_stream().cuda_stream)
