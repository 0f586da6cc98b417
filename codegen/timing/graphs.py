"""The method: one call on each of many buffer sets, replayed from a graph."""

# mypy: allow-untyped-calls

import statistics
from collections.abc import Callable
from functools import cache
from itertools import pairwise

import torch

MOST_REPLAYS, FEW_REPLAYS = 15, 3
# A long job gets only as many replays as fit in this many microseconds.
_REPLAY_BUDGET = 10_000
# The sets together are this large, as far as there may be that many, so that no cache helps.
_COLD_BYTES = 600 * 10**6
_FEWEST_SETS, _MOST_SETS = 4, 64


def set_count(moved_bytes: int) -> int:
    return min(max(-(-_COLD_BYTES // moved_bytes), _FEWEST_SETS), _MOST_SETS)


def microseconds(call: Callable[[int], object], sets: int, replays: int = MOST_REPLAYS) -> float:
    """The median time of `call(number of a set)`."""
    _make_room()
    graph, stream = torch.cuda.CUDAGraph(), _side_stream()
    torch.cuda.synchronize()
    with torch.cuda.stream(stream):
        call(0)
        stream.synchronize()
        graph.capture_begin()
        try:
            # Held, so that a peer which allocates its outputs writes other memory in each call.
            results = [call(number) for number in range(sets)]
        finally:
            graph.capture_end()
        replays = min(max(int(_REPLAY_BUDGET / once(graph.replay)), FEW_REPLAYS), replays)
        marks = [torch.cuda.Event(enable_timing=True) for _ in range(replays + 1)]
        for mark in marks:
            graph.replay()
            mark.record()
    stream.synchronize()
    del results
    times = (start.elapsed_time(end) for start, end in pairwise(marks))
    return float(statistics.median(times)) * 1000 / sets


def once(call: Callable[[], object]) -> float:
    """The microseconds of one call, with the host's part."""
    start, end = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
    start.record()
    call()
    end.record()
    end.synchronize()
    return float(start.elapsed_time(end)) * 1000


def _make_room() -> None:
    """PyTorch keeps the memory of past graphs, and cannot free it during a capture."""
    if torch.cuda.memory_reserved() > torch.cuda.get_device_properties(0).total_memory / 2:
        torch.cuda.empty_cache()


@cache
def _side_stream() -> torch.cuda.Stream:
    return torch.cuda.Stream()
