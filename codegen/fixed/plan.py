"""A tile on a layout, worked out: each operand's access, the registers and the shared memory."""

from functools import cached_property
from math import prod

from codegen.dtypes import F32
from codegen.fixed.access import Access, Staging, access_of, staging_of
from codegen.fixed.gpus import Gpu
from codegen.fixed.layout import Layout, Stream
from codegen.fixed.tile import Distribution, Tile, ceil_div
from codegen.fixed.work import Work
from codegen.language.operands import POSITIONS

MAX_THREADS = 1024
# A thread's code is unrolled over its elements, so these two bound the time that it takes to build.
_MAX_ELEMENTS, _MAX_INSTRUCTIONS = 128, 3000
_MAX_PIECES = 64  # likewise over its share of each staged operand
_MAX_REGISTERS = 255
# The registers that every kernel needs, for addresses and for the element being computed.
_BASE_REGISTERS = 20
# The launch bounds allow this many times the estimate, since a kernel that spills is far slower.
_REGISTER_MARGIN = 1.2
# An input that only the last pass reads is loaded before the first pass, as long as all that is
# loaded then fits in this many registers.
_EARLY_REGISTERS = 40
# A compute unit runs no more blocks than this together, if they belong to clusters.
_MOST_IN_CLUSTERS = 8
# A workspace is at most this share of the input, as docs/numerics.md promises.
_WORKSPACE_SHARE = 0.01


class Plan:
    def __init__(self, layout: Layout, work: Work, tile: Tile, gpu: Gpu) -> None:
        self.layout, self.work, self.tile, self.gpu = layout, work, tile, gpu

    @cached_property
    def d(self) -> Distribution:
        return Distribution(self.layout, self.tile)

    @cached_property
    def accesses(self) -> list[Access]:
        return [access_of(self.d, stream) for stream in self.layout.streams]

    @cached_property
    def stagings(self) -> dict[int, Staging]:
        streams = self.layout.streams
        return {i: staging_of(self.d, streams[i], self.accesses[i].width) for i in self.tile.staged}

    @property
    def rereads(self) -> bool:
        """Whether one launch makes several passes over tiles that registers do not hold."""
        passes = len(self.work.stages) + self.layout.writes_rows
        return passes > 1 and self.d.steps > 1 and not self.d.uses_workspace

    @cached_property
    def shared_offsets(self) -> dict[int, int]:
        """Where each staged operand starts. The outputs reuse the bytes of the inputs."""
        ends, offsets = {False: 0, True: 0}, {}
        for i, staging in self.stagings.items():
            offsets[i] = ends[self.layout.streams[i].is_output]
            ends[self.layout.streams[i].is_output] += staging.bytes
        return offsets

    def _staged_bytes(self, outputs: bool) -> int:
        streams = self.layout.streams
        return sum(s.bytes for i, s in self.stagings.items() if streams[i].is_output == outputs)

    @property
    def staying_bytes(self) -> int:
        """As kStayingBytes in kernel/fixed/constants.hpp."""
        return self.tile.stays * self._staged_bytes(outputs=False)

    @property
    def staged_bytes(self) -> int:
        """As kStagedBytes."""
        inputs = self._staged_bytes(outputs=False) - self.staying_bytes
        return max(inputs, self._staged_bytes(outputs=True))

    @cached_property
    def shared_bytes(self) -> int:
        """An upper bound on the shared memory that kernel/fixed/pipeline.hpp asks for."""
        d, tile, stages = self.d, self.tile, self.work.stages
        state = max((stage.state_bytes for stage in stages), default=0)
        depth = max(d.row_threads // d.row_lanes(32), tile.parts * tile.cluster)
        line = d.block_rows * (min(state, 8) if tile.rounds else state)
        table = (depth > 1) * depth * line * (tile.repeats[0] if self.work.scans else 1)
        staying = tile.stays * (128 + d.steps * self.staying_bytes)
        return max(self.staged_bytes, table + 16) + tile.cluster * 2 * (line + 16) + staying

    def _words(self, i: int) -> int:
        """The registers that an operand takes while it is packed."""
        stream, access = self.layout.streams[i], self.accesses[i]
        if stream.port.dtype == POSITIONS or not stream.passes:
            return 0
        bundled = access.bundled * ceil_div(access.bundles.width * stream.bits, 32)
        return bundled + access.runs * ceil_div(access.width * stream.bits, 32)

    @cached_property
    def early(self) -> set[int]:
        """The inputs that a block which holds its tile loads before its first pass."""
        last = len(self.work.stages)
        inputs = [(i, s) for i, s in enumerate(self.layout.streams) if not s.is_output]
        late = [i for i, s in inputs if last and s.passes == (last,) and i not in self.stagings]
        found = {i for i, _ in inputs} - {*late}
        for i in sorted(late, key=lambda i: -sum(self.layout.streams[i].varies)):
            if not self.d.holds or sum(map(self._words, {*found, i})) <= _EARLY_REGISTERS:
                found.add(i)
        return found

    @cached_property
    def registers(self) -> int:
        """An estimate. The factors were fitted to what nvcc gave 1600 kernels for sm_90."""
        d, streams, stages = self.d, self.layout.streams, self.work.stages

        def kept(i: int) -> int:
            stream = streams[i]
            if self.tile.rounds and stream.is_plain and stream.passes < (len(stages),):
                return self.accesses[i].slots * max(stream.bits, F32.bits) // 32
            return self._words(i)

        loaded = sum(map(self._words, self.early))
        others = sum(self._words(i) for i in range(len(streams)) if i not in self.early)
        if not stages:
            return _BASE_REGISTERS + max(loaded, others)
        if self.layout.writes_rows:
            data = min(sum(map(kept, self.early)), loaded + 2 * d.elements) + 0.4 * others
        else:
            data = 0.7 * loaded  # the first elements are used up before the last arrive
        data = max(data, self.work.scans * (d.elements + 8))
        if self.tile.rounds and self.work.rounds > 1:
            data = max(data, 0.85 * d.elements)  # later rounds take the widened elements again
        if not self.tile.rounds:
            data += 0.6 * min(d.elements, 16) + 0.25 * d.elements * (self.work.rounds > 1)
            data += 0.5 * d.elements * (d.holds and self.layout.writes_rows)
        states = d.rows * max(stage.state_bytes for stage in stages) / 4 * (1 + (d.steps > 1))
        return round(_BASE_REGISTERS + data + states)

    @cached_property
    def resident_blocks(self) -> int:
        """How many blocks fit a compute unit at once."""
        gpu = self.gpu
        threads = ceil_div(self.d.threads, gpu.lanes) * gpu.lanes
        registers = ceil_div(self.registers + 4, 8) * 8
        by_memory = gpu.shared_bytes // (self.shared_bytes + 1024)
        # A unit has four register files, and each wave lives in one.
        waves = gpu.registers // 4 // (registers * gpu.lanes) * 4
        most = _MOST_IN_CLUSTERS if self.tile.cluster else gpu.blocks
        return min(most, gpu.threads // threads, waves * gpu.lanes // threads, by_memory)

    @property
    def min_blocks(self) -> int:
        """The resident blocks that the launch bounds ask for. Any NVIDIA GPU must allow them."""
        warps = ceil_div(self.d.threads, 32)
        allowed = round(self.registers * _REGISTER_MARGIN)
        by_registers = 4 * (512 // (ceil_div(allowed, 8) * 8)) // warps
        most = (2048 if self.gpu.cluster > 1 else 1024) // (32 * warps)
        return max(min(self.resident_blocks, by_registers, most, 16), 1)

    def flaw(self) -> str | None:
        """Why the kernel cannot run this tile, or would be too large."""
        tile, layout, work = self.tile, self.layout, self.work
        if not len(tile.vector) == len(tile.threads) == len(tile.repeats) == layout.rank:
            return f"it must have a number for each of the {layout.rank} axes"
        if sorted(tile.order) != [axis for axis, n in enumerate(tile.threads) if n > 1]:
            return "its order must list the axes that have several threads"
        d = self.d
        if d.threads > MAX_THREADS or d.elements > _MAX_ELEMENTS:
            return "it has too many threads, or too many elements for each"
        each = work.last_instructions + sum(stage.instructions for stage in work.stages)
        of_places = work.place_instructions * prod(d.own[axis] for axis in layout.counting)
        if d.elements > 4 and d.elements * each + of_places > _MAX_INSTRUCTIONS:
            return "its code would be too long"
        if tile.parts > d.row_tiles or (tile.cluster and not 1 < tile.parts <= self.gpu.cluster):
            return "a row cannot have that many parts"
        if not work.stages and (tile.cluster or tile.rounds):
            return "the op has nothing to merge"
        if work.scans and (tile.parts > 1 or not tile.rounds):
            return "a running sum needs a block that holds whole rows"
        if tile.rounds and not d.holds:
            return "only a block or a cluster that holds whole rows can work in rounds"
        if not all(i < len(layout.streams) and can_stage(layout.streams[i]) for i in tile.staged):
            return "it stages an operand that cannot be staged"
        if tile.stays and not (self.rereads and self.staying_bytes):
            return "only staged inputs that a block would read again can stay"
        if any(staging.pieces > _MAX_PIECES * d.threads for staging in self.stagings.values()):
            return "its code to stage an operand would be too long"
        pairs = zip(layout.streams, self.accesses, strict=True)
        if any(stream.bits < 8 and access.width < 2 for stream, access in pairs):
            return "it splits a byte of a 4-bit tensor between threads"
        if self.registers * _REGISTER_MARGIN > _MAX_REGISTERS or self.resident_blocks == 0:
            return "it needs more registers or shared memory than a block has"
        return self._workspace_flaw() if d.uses_workspace else None

    def _workspace_flaw(self) -> str | None:
        streams, stages = self.layout.streams, self.work.stages
        kinds = {(stream.is_row, stream.is_output) for stream in streams}
        if kinds >= {(True, False), (True, True), (False, True)}:
            return "a row's output may be its input, which another block may not have read yet"
        if any(stream.is_row and stream.bits < 8 for stream in streams):
            return "its parts are merged one row at a time, which is half a byte"
        state = ceil_div(max((stage.state_bytes for stage in stages), default=0), 8) * 8
        read = max(stream.bytes for stream in streams if not stream.is_output)
        if len(stages) * state * self.tile.parts * self.layout.rows > _WORKSPACE_SHARE * read:
            return "its workspace would be too large"
        return None


def can_stage(stream: Stream) -> bool:
    return stream.is_plain and stream.bits >= 8 and any(stream.strides) and bool(stream.passes)
