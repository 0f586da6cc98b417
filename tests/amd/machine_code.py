"""Disassembles AMD kernels, and measures what the machine-code tests ask about.

Nothing here depends on the order of a kernel's blocks or on its registers, so tuning leaves it be.
"""

import re
import tempfile
from dataclasses import dataclass
from functools import cached_property

import networkx as nx
from amd_builds import newest
from elftools.elf.elffile import ELFFile

from codegen.inspection import amd
from tests.builds import need, run

_WIDE_LOAD = re.compile(r"global_load_(dwordx4|b128)\b")
_LOAD_WAIT = re.compile(r"s_waitcnt .*vmcnt\((\d+)\)")
_EXCHANGE = re.compile(r"\w+_dpp\b|v_permlane|ds_swizzle|ds_bpermute")
_CALL = re.compile(r"s_swappc|s_call")
# There is no divide instruction. These begin the sequences for 32-bit and for 64-bit integers.
_INTEGER_DIVISION = re.compile(r"v_rcp_iflag|.*\b0x5f7ffffc\b")
_FLOAT_DIVISION = re.compile(r"v_rcp_f|v_div_")
_JUMP = re.compile(r"s_(c?)branch\w* (L\d+)")


@dataclass(frozen=True)
class Code:
    """One kernel's instructions, in blocks that are entered at the top and left at the bottom."""

    lines: tuple[str, ...]  # instructions, and labels such as "L3:"

    def count(self, pattern):
        return sum(bool(re.match(pattern, line)) for line in self.lines)

    @property
    def lane_exchanges(self):
        return self.count(_EXCHANGE)

    @property
    def calls(self):
        return self.count(_CALL)

    @property
    def wide_loads_in_flight(self):
        """The most 16-byte loads that any path starts before it waits, with no loop gone round."""
        blocks, flow = self._flow
        order = list(nx.dfs_postorder_nodes(flow, 0))[::-1]
        leaving, most = {}, 0
        for block in order:
            pending = max((leaving.get(before, 0) for before in flow.pred[block]), default=0)
            for line in blocks[block]:
                pending += bool(_WIDE_LOAD.match(line))
                if wait := _LOAD_WAIT.match(line):
                    pending = min(pending, int(wait[1]))
                most = max(most, pending)
            leaving[block] = pending
        return most

    def divisions_in_loops(self, floats):
        blocks, flow = self._flow
        patterns = [_INTEGER_DIVISION, _FLOAT_DIVISION] if floats else [_INTEGER_DIVISION]
        return [
            line
            for cycle in nx.strongly_connected_components(flow)
            if flow.subgraph(cycle).number_of_edges()
            for block in cycle
            for line in blocks[block]
            if any(pattern.match(line) for pattern in patterns)
        ]

    @cached_property
    def _flow(self):
        blocks, labels = [[]], {}
        for line in self.lines:
            if line.endswith(":"):
                labels[line[:-1]] = len(blocks)
                blocks.append([])
                continue
            blocks[-1].append(line)
            if _JUMP.match(line) or line.startswith("s_endpgm"):
                blocks.append([])
        flow = nx.DiGraph()
        flow.add_nodes_from(range(len(blocks)))
        for number, block in enumerate(blocks[:-1]):
            last = block[-1] if block else ""
            if jump := _JUMP.match(last):
                flow.add_edge(number, labels[jump[2]])
            if not last.startswith("s_endpgm") and (not jump or jump[1]):
                flow.add_edge(number, number + 1)
        return blocks, flow


def library_bundles(library):
    with library.open("rb") as stream:
        return ELFFile(stream).get_section_by_name(amd.SECTION).data()


def disassemble(bundles, target):
    """Each function's Code, by its symbol."""
    objdump = newest("llvm-objdump")
    need("llvm-objdump", objdump)
    functions, lines = {}, []
    for code in (code for name, code in amd.code_objects(bundles) if name == target):
        with tempfile.NamedTemporaryFile() as file:
            file.write(code)
            file.flush()
            text = run(objdump, "-d", "--symbolize-operands", file.name).stdout
        for line in text.splitlines():
            if label := re.fullmatch(r"[0-9a-f]* ?<(L\d+)>:", line):
                lines.append(f"{label[1]}:")
            elif symbol := re.fullmatch(r"[0-9a-f]+ <(.+)>:", line):
                lines = functions[symbol[1]] = []
            elif line.startswith("\t"):
                lines.append(" ".join(line.partition("//")[0].split()))
    return {symbol: Code(tuple(lines)) for symbol, lines in functions.items() if symbol != ".text"}
