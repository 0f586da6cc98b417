"""The two kinds of GPU that tiles are chosen for, each described by one card."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Gpu:
    units: int  # compute units
    lanes: int  # of one wave
    cluster: int  # the most blocks that can read each other's shared memory
    shared_bytes: int  # of a unit
    registers: int  # of a unit, 32 bits each
    issue: int  # thread instructions that a unit starts in a cycle
    bandwidth: float  # the bytes that memory delivers in a cycle, to all units together
    threads: int = 2048  # resident in a unit
    blocks: int = 32  # likewise


# An H200. Its tiles serve sm_90 to sm_103. Later NVIDIA GPUs may have smaller clusters.
WITH_CLUSTERS = Gpu(132, 32, 16, 227 * 1024, 65536, 128, 2400)
# An MI300X. Its tiles serve every other GPU.
WITHOUT_CLUSTERS = Gpu(304, 64, 1, 64 * 1024, 131072, 64, 2100)


def gpu_of(architecture: str) -> Gpu:
    """For a name such as sm_90 or gfx942. The CPU executor has clusters at 32 lanes."""
    large = architecture.startswith("sm_") and 90 <= int(architecture[3:].rstrip("af")) < 110
    return WITH_CLUSTERS if large or architecture == "host32" else WITHOUT_CLUSTERS
