"""Reads NVIDIA machine code: nvcc's fat binaries, and the attribute sections of each cubin."""

import io
import struct
from collections.abc import Iterator
from math import prod

from elftools.elf.elffile import ELFFile

from codegen.inspection.resources import RegisterFile, Resources

SECTION = ".nv_fatbin"

_FATBIN = struct.pack("<I", 0xBA55ED50)
_FATBIN_HEADER = struct.Struct("<6xHQ")  # its own size, and that of the entries
_ENTRY_HEADER = struct.Struct("<H2xIQ12xI")  # the kind, its own size, the payload's, the target
_CUBIN = 2  # the other kind is PTX

# An attribute is a format, a name and two bytes. In this format they are the size of what follows.
_SIZED = 4
_MAX_THREADS, _STACK_SIZE, _REGISTER_COUNT = 0x05, 0x12, 0x2F

_WARP_SIZE, _BLOCK_LIMIT = 32, 1024
# The warps of one scheduler, where that is not 12.
_MAX_WARPS = {70: 16, 72: 16, 75: 8, 80: 16, 90: 16, 100: 16, 103: 16}


def cubins(section: bytes) -> Iterator[tuple[int, bytes]]:
    """Each target's number with an ELF file. The linker joins the fat binaries of all units."""
    at = 0
    while (at := section.find(_FATBIN, at)) >= 0:
        header, size = _FATBIN_HEADER.unpack_from(section, at)
        at, end = at + header, at + header + size
        while at < end:
            kind, header, size, number = _ENTRY_HEADER.unpack_from(section, at)
            at += header + size
            if kind != _CUBIN:
                continue
            if not section.startswith(b"\x7fELF", at - size):
                raise ValueError("they are compressed; build with nvcc's --no-compress")
            yield number, section[at - size : at]


def read_resources(section: bytes) -> Iterator[Resources]:
    for number, code in cubins(section):
        parts = {part.name: part for part in ELFFile(io.BytesIO(code)).iter_sections()}
        if ".nv.info" not in parts:
            continue
        symbols = [symbol.name for symbol in parts[".symtab"].iter_symbols()]
        figures = {}
        for name, value in _attributes(parts[".nv.info"].data()):
            if name in (_STACK_SIZE, _REGISTER_COUNT):
                index, figure = struct.unpack("<2I", value)
                figures[symbols[index], name] = figure

        file = RegisterFile(512, 8, _MAX_WARPS.get(number, 12))
        for symbol in (symbol for symbol, name in figures if name == _REGISTER_COUNT):
            block = dict(_attributes(parts[f".nv.info.{symbol}"].data())).get(_MAX_THREADS)
            shared = parts.get(f".nv.shared.{symbol}")
            yield Resources(
                symbol=symbol,
                target=f"sm_{number}",
                wave_size=_WARP_SIZE,
                max_threads=prod(struct.unpack("<3I", block)) if block else _BLOCK_LIMIT,
                vector_registers=figures[symbol, _REGISTER_COUNT],
                scalar_registers=None,
                shared_bytes=shared["sh_size"] if shared else 0,
                scratch_bytes=figures.get((symbol, _STACK_SIZE), 0),
                waves=file.waves(figures[symbol, _REGISTER_COUNT]),
                max_waves=file.max_waves,
                code_bytes=parts[f".text.{symbol}"]["sh_size"],
            )


def _attributes(section: bytes) -> Iterator[tuple[int, bytes]]:
    at = 0
    while at < len(section):
        form, name, size = struct.unpack_from("<BBH", section, at)
        at += 4
        if form == _SIZED:
            yield name, section[at : at + size]
            at += size
