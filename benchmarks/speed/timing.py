"""The method: one call on each of many buffer sets, replayed from a graph."""

import statistics
from collections.abc import Callable
from functools import cache
from itertools import pairwise

import torch

_REPLAYS = 15
# The sets together are this large, as far as there may be that many, so that no cache helps.
_COLD_BYTES = 600 * 10**6
_FEWEST_SETS, _MOST_SETS = 4, 64


def set_count(moved_bytes: int) -> int:
    return min(max(-(-_COLD_BYTES // moved_bytes), _FEWEST_SETS), _MOST_SETS)


def microseconds(call: Callable[[int], object], sets: int) -> float:
    """The median time of `call(number of a set)`."""
    graph, stream = torch.cuda.CUDAGraph(), _side_stream()
    torch.cuda.synchronize()
    with torch.cuda.stream(stream):
        call(0)
        stream.synchronize()
        graph.capture_begin()
        # Held, so that a peer which allocates its outputs writes other memory in each call.
        results = [call(number) for number in range(sets)]
        graph.capture_end()
        marks = [torch.cuda.Event(enable_timing=True) for _ in range(_REPLAYS + 1)]
        for mark in marks:
            graph.replay()
            mark.record()
    stream.synchronize()
    del results
    times = (start.elapsed_time(end) for start, end in pairwise(marks))
    return float(statistics.median(times)) * 1000 / sets


@cache
def _side_stream() -> torch.cuda.Stream:
    return torch.cuda.Stream()
