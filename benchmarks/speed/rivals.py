"""What Tilewright is timed against: the streaming floor, PyTorch, torch.compile and CUB."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from ctypes import c_int64, c_size_t
from pathlib import Path

import torch

from benchmarks.speed.buffers import Buffers
from benchmarks.speed.cases import Case
from benchmarks.speed.compiled import fill_cache, modes_for
from benchmarks.speed.reference import formula
from codegen.timing.floor import Floor, compiled_library, current_stream, pointer, random_bytes
from codegen.timing.graphs import microseconds
from codegen.timing.peers import compiled


class Rivals:
    def __init__(self, folder: Path, target: str, with_peers: Sequence[Case]) -> None:
        """Compiles the floor, and the peers of some cases."""
        folder.mkdir(parents=True, exist_ok=True)
        with ThreadPoolExecutor() as pool:
            self._floor = pool.submit(Floor, folder, target)
            if any(map(_suits_cub, with_peers)):
                source = Path(__file__).with_name("cub_sum.cu")
                self._cub = pool.submit(compiled_library, source, folder, target)
            fill_cache(with_peers)

    def floor(self, buffers: Buffers) -> float:
        return self._floor.result().microseconds(buffers.read, buffers.written, buffers.count)

    def peers(self, case: Case, buffers: Buffers) -> dict[str, float]:
        def time(function: Callable[..., object]) -> float:
            return microseconds(lambda n: function(*buffers.arguments(n)), buffers.count)

        times = {"eager": time(formula(case))}
        times |= {peer: time(compiled(formula(case), peer)) for peer in modes_for(case)}
        if _suits_cub(case):
            times["cub"] = self._cub_sum(buffers)
        return times

    def _cub_sum(self, buffers: Buffers) -> float:
        run = self._cub.result().run_cub_sum
        run.restype = c_size_t
        count = c_int64(buffers.inputs[0][0].numel())
        workspace = random_bytes(run(None, count, None, None, c_size_t(0), None))

        def call(number: int) -> None:
            x, y = pointer(buffers.inputs[number][0]), pointer(buffers.outputs[number][0])
            run(x, count, y, pointer(workspace), c_size_t(workspace.nbytes), current_stream())

        return microseconds(call, buffers.count)


def _suits_cub(case: Case) -> bool:
    whole_sum = case.op == "sum" and case.first.dtype == "f32" and len(case.first.shape) == 1
    return whole_sum and not torch.version.hip
