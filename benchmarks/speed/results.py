"""A case's row of results, and the file that holds a run's: one row of JSON a line."""

import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from pathlib import Path


@dataclass
class Timing:
    """Times are in microseconds, and 0 where an error came first."""

    set: str
    group: str
    name: str
    length: int  # of the first input's last axis
    machine: str
    way: str = "auto"  # how the library was built: see building.py
    megabytes: float = 0
    instance: str = ""  # the one that dispatch picked
    ours: float = 0
    floor: float = 0
    peers: dict[str, float] = field(default_factory=dict)
    instances: dict[str, float | None] = field(default_factory=dict)  # None: far too slow to time
    errors: list[str] = field(default_factory=list)

    @property
    def share(self) -> float:
        return self.floor / self.ours

    @property
    def best_peer(self) -> float:
        return min(self.peers.values())

    @property
    def lead(self) -> float:
        """Over 1 where we are faster than the best peer."""
        return self.best_peer / self.ours

    def append_to(self, path: Path) -> None:
        with path.open("a", encoding="utf-8") as file:
            print(json.dumps(asdict(self)), file=file)


def read_results(path: Path) -> list[Timing]:
    return [Timing(**json.loads(line)) for line in path.read_text("utf-8").splitlines()]


def of_set(timings: Iterable[Timing], name: str) -> list[Timing]:
    return [timing for timing in timings if timing.set == name and timing.ours]


def of_group(timings: Iterable[Timing], name: str) -> list[Timing]:
    return [timing for timing in timings if timing.group == name and timing.ours]


def by_way(timings: Iterable[Timing]) -> dict[str, list[Timing]]:
    found: dict[str, list[Timing]] = {}
    for timing in timings:
        found.setdefault(timing.way, []).append(timing)
    return found
