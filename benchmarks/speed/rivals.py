"""What Tilewright is timed against: the streaming floor, PyTorch, torch.compile and CUB."""

import ctypes
import subprocess
from concurrent.futures import ThreadPoolExecutor
from ctypes import c_int64, c_size_t, c_void_p
from pathlib import Path

import torch

from benchmarks.speed.buffers import Buffers, formula
from benchmarks.speed.cases import Case
from benchmarks.speed.timing import microseconds

_UNIT = 16


class Rivals:
    def __init__(self, folder: Path, target: str) -> None:
        """Compiles the two that are not PyTorch's, in the background."""
        folder.mkdir(parents=True, exist_ok=True)
        names = ["floor"] if torch.version.hip else ["floor", "cub_sum"]
        pool = ThreadPoolExecutor()
        self._libraries = {name: pool.submit(_compile, name, folder, target) for name in names}

    def floor(self, buffers: Buffers) -> float:
        run = self._libraries["floor"].result().run_floor
        sizes = [-(-size // _UNIT) for size in (buffers.read, buffers.written)]
        sets = [[_random_bytes(units * _UNIT) for units in sizes] for _ in range(buffers.count)]

        def time(accesses: int) -> float:
            def call(number: int) -> None:
                source, target = map(_pointer, sets[number])
                run(accesses, source, c_int64(sizes[0]), target, c_int64(sizes[1]), _stream())

            return microseconds(call, buffers.count)

        return min(map(time, (1, 2, 4, 8)))

    def peers(self, case: Case, buffers: Buffers) -> dict[str, float]:
        torch.compiler.reset()
        eager = formula(case)
        functions = {"eager": eager, "compile": torch.compile(eager, dynamic=False)}

        def time(name: str) -> float:
            return microseconds(lambda n: functions[name](*buffers.inputs[n]), buffers.count)

        times = {name: time(name) for name in functions}
        x = buffers.inputs[0][0]
        whole_sum = case.op == "sum" and x.dtype == torch.float32 and x.dim() == 1
        if whole_sum and "cub_sum" in self._libraries:
            times["cub"] = self._cub_sum(buffers)
        return times

    def _cub_sum(self, buffers: Buffers) -> float:
        run = self._libraries["cub_sum"].result().run_cub_sum
        run.restype = c_size_t
        count = c_int64(buffers.inputs[0][0].numel())
        workspace = _random_bytes(run(None, count, None, None, c_size_t(0), None))

        def call(number: int) -> None:
            x, y = _pointer(buffers.inputs[number][0]), _pointer(buffers.outputs[number][0])
            run(x, count, y, _pointer(workspace), c_size_t(workspace.nbytes), _stream())

        return microseconds(call, buffers.count)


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
    return torch.empty(-(-count // 8), dtype=torch.int64, device="cuda").random_()


def _pointer(tensor: torch.Tensor) -> c_void_p:
    return c_void_p(tensor.data_ptr())


def _stream() -> c_void_p:
    return c_void_p(torch.cuda.current_stream().cuda_stream)
