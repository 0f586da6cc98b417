"""What one kernel needs on one target, in terms that fit both vendors."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Resources:
    symbol: str
    target: str
    wave_size: int
    max_threads: int  # in a block
    vector_registers: int  # for each thread
    scalar_registers: int | None  # for each wave; NVIDIA does not record its uniform registers
    shared_bytes: int  # fixed by the code; a launch may add more
    scratch_bytes: int  # for each thread: spilled registers, and arrays that left the registers
    waves: int  # that the registers let one SIMD (NVIDIA: one warp scheduler) hold
    max_waves: int
    code_bytes: int

    @property
    def occupancy(self) -> float:
        return self.waves / self.max_waves


@dataclass(frozen=True)
class RegisterFile:
    """The vector registers of one SIMD, counted for each lane."""

    size: int
    granule: int  # a wave gets a multiple of this
    max_waves: int

    def waves(self, registers: int) -> int:
        granules = max(1, -(-registers // self.granule))
        return min(self.max_waves, self.size // (granules * self.granule))
