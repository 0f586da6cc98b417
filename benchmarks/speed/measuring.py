"""Checks and times one case. Whatever goes wrong is noted in its rows."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import partial

from benchmarks.speed.buffers import Buffers
from benchmarks.speed.cases import Case
from benchmarks.speed.library import Library
from benchmarks.speed.reference import Reference
from benchmarks.speed.results import Timing
from benchmarks.speed.rivals import Rivals
from codegen.timing.graphs import FEW_REPLAYS, microseconds, once

# An instance whose single call takes this many times as long as dispatch's is not replayed.
_HOPELESS = 4


def measure(
    libraries: Mapping[str, Library],
    rivals: Rivals,
    case: Case,
    blank: Timing,
    *,
    peers: bool,
    instances: bool,
) -> list[Timing]:
    """A row for each way of building, all on the same buffers."""
    rows = [replace(blank, way=way, instances={}, errors=[]) for way in libraries]
    with _noting(rows[0]):
        first = libraries[rows[0].way]
        buffers = Buffers(case, partial(first.run, case, dtype=case.out))
        reference, floor = (
            Reference(case, buffers.inputs[0], buffers.outputs[0]),
            rivals.floor(buffers),
        )
        for row in rows:
            row.megabytes, row.floor = (buffers.read + buffers.written) / 1e6, floor
            with _noting(row):
                _time(libraries[row.way], case, buffers, reference, row, instances)
        with _noting(rows[0], "a peer: "):
            times = rivals.peers(case, buffers) if peers else blank.peers
            for row in rows:
                row.peers = times
    return rows


def _time(
    library: Library,
    case: Case,
    buffers: Buffers,
    reference: Reference,
    row: Timing,
    instances: bool,
) -> None:
    inputs, outputs = buffers.inputs[0], buffers.outputs[0]
    row.instance = library.pick(case, inputs, outputs)

    def call(number: int, instance: str | None = None) -> None:
        out = buffers.outputs[number]
        out = out if out[1:] else out[0]
        library.run(case, buffers.inputs[number], out=out, instance=instance)

    def check(run: Callable[[int], None], name: str) -> float:
        buffers.spoil()
        time = once(partial(run, 0))
        if mismatch := reference.mismatch(outputs):
            row.errors.append(f"{name}: {mismatch}")
        return time

    limit = _HOPELESS * check(call, row.instance)
    row.ours = microseconds(call, buffers.count)
    for name in library.accepting(case, inputs, outputs) if instances else ():
        with _noting(row, f"{name}: "):
            run = partial(call, instance=name)
            if name == row.instance:
                row.instances[name] = row.ours
            # A kernel's first call also loads it, so a slow one is given a second.
            elif check(run, name) > limit and once(partial(run, 0)) > limit:
                row.instances[name] = None
            else:
                row.instances[name] = microseconds(run, buffers.count, FEW_REPLAYS)


@contextmanager
def _noting(row: Timing, who: str = "") -> Iterator[None]:
    try:
        yield
    except Exception as error:
        row.errors.append(f"{who}{type(error).__name__}: {error}")
