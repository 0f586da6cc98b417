"""What Tilewright is timed against: the streaming floor, PyTorch, torch.compile and CUB."""

import ctypes
import subprocess
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from ctypes import c_int64, c_size_t, c_void_p
from functools import partial
from pathlib import Path

import torch

from benchmarks.speed.buffers import DEVICE, Buffers
from benchmarks.speed.cases import Case
from benchmarks.speed.compiled import compiled, fill_cache, modes_for
from benchmarks.speed.reference import formula
from benchmarks.speed.timing import microseconds

_UNIT = 16
_FLOOR_REPLAYS = 5


class Rivals:
    def __init__(self, folder: Path, target: str, with_peers: Sequence[Case]) -> None:
        """Compiles the floor, and the peers of some cases."""
        folder.mkdir(parents=True, exist_ok=True)
        names = ["floor", "cub_sum"] if any(map(_suits_cub, with_peers)) else ["floor"]
        with ThreadPoolExecutor() as pool:
            libraries = pool.map(partial(_compile, folder=folder, target=target), names)
            fill_cache(with_peers)
        self._libraries = dict(zip(names, libraries, strict=True))
        overlaps = not torch.version.hip and torch.cuda.get_device_capability() >= (9, 0)
        self._launches = (False, True) if overlaps else (False,)
        self._floors: dict[tuple[int, int], float] = {}

    def floor(self, buffers: Buffers) -> float:
        units = -(-buffers.read // _UNIT), -(-buffers.written // _UNIT)
        if units not in self._floors:
            self._floors[units] = self._time_floor(*units, buffers.count)
        return self._floors[units]

    def _time_floor(self, reads: int, writes: int, count: int) -> float:
        run = self._libraries["floor"].run_floor
        sets = [[_random_bytes(units * _UNIT) for units in (reads, writes)] for _ in range(count)]

        def call(accesses: int, overlap: bool, number: int) -> None:
            source, target = map(_pointer, sets[number])
            if run(accesses, overlap, source, c_int64(reads), target, c_int64(writes), _stream()):
                raise RuntimeError("the floor's kernel did not start")

        return min(
            microseconds(partial(call, accesses, overlap), count, _FLOOR_REPLAYS)
            for accesses in (1, 2, 4, 8)
            for overlap in self._launches
        )

    def peers(self, case: Case, buffers: Buffers) -> dict[str, float]:
        def time(function: Callable[..., object]) -> float:
            return microseconds(lambda n: function(*buffers.arguments(n)), buffers.count)

        times = {"eager": time(formula(case))}
        times |= {peer: time(compiled(case, peer)) for peer in modes_for(case)}
        if _suits_cub(case):
            times["cub"] = self._cub_sum(buffers)
        return times

    def _cub_sum(self, buffers: Buffers) -> float:
        run = self._libraries["cub_sum"].run_cub_sum
        run.restype = c_size_t
        count = c_int64(buffers.inputs[0][0].numel())
        workspace = _random_bytes(run(None, count, None, None, c_size_t(0), None))

        def call(number: int) -> None:
            x, y = _pointer(buffers.inputs[number][0]), _pointer(buffers.outputs[number][0])
            run(x, count, y, _pointer(workspace), c_size_t(workspace.nbytes), _stream())

        return microseconds(call, buffers.count)


def _suits_cub(case: Case) -> bool:
    whole_sum = case.op == "sum" and case.first.dtype == "f32" and len(case.first.shape) == 1
    return whole_sum and not torch.version.hip


def _compile(name: str, folder: Path, target: str) -> ctypes.CDLL:
    library = folder.resolve() / f"{name}.so"
    if torch.version.hip:
        command = ["hipcc", "-xhip", f"--offload-arch={target}", "-fPIC"]
    else:
        command = ["nvcc", f"-arch={target}", "-Xcompiler=-fPIC"]
    source = Path(__file__).parent / f"{name}.cu"
    subprocess.run([*command, "-O3", "-shared", str(source), "-o", str(library)], check=True)
    return ctypes.CDLL(str(library))


def _random_bytes(count: int) -> torch.Tensor:
    return torch.empty(-(-count // 8), dtype=torch.int64, device=DEVICE).random_()


def _pointer(tensor: torch.Tensor) -> c_void_p:
    return c_void_p(tensor.data_ptr())


def _stream() -> c_void_p:
    return c_void_p(torch.cuda.current_stream().cuda_stream)
