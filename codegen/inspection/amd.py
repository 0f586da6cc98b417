"""Reads AMD code objects: clang's offload bundles, and the metadata note in each ELF file."""

import io
import re
import struct
from collections.abc import Iterator

import msgpack
from elftools.elf.elffile import ELFFile

from codegen.inspection.resources import RegisterFile, Resources

SECTION = ".hip_fatbin"

_BUNDLE = b"__CLANG_OFFLOAD_BUNDLE__"
_COMPRESSED_BUNDLE = b"CCOB"
_METADATA_NOTE = 32

# The first that matches holds. The figures are those of LLVM's AMDGPU back end.
_REGISTER_FILES = (
    (r"gfx9(0a|[45].|-4-generic)", RegisterFile(512, 8, 8)),
    (r"gfx[6-9](..|-generic)", RegisterFile(256, 4, 10)),
    (r"gfx10(1.|-1-generic)", RegisterFile(1024, 8, 20)),
    (r"gfx(110[01]|1151|120.|12-generic)", RegisterFile(1536, 24, 16)),
    (r".*", RegisterFile(1024, 16, 16)),
)
# On gfx8 and gfx9, more scalar registers than these leave room for only so many waves.
_SCALAR_LIMITS = ((100, 7), (88, 8), (80, 9))
# These reach scratch memory only by an instruction of the FLAT encoding, or in a called function.
_CDNA3_AND_4 = r"gfx9[45]."
_FLAT_ENCODING, _GLOBAL_SEGMENT = 0b110111, 2
_CALL_MASK, _CALL = 0xFF80FF00, 0xBE801E00  # s_swappc_b64


def code_objects(section: bytes) -> Iterator[tuple[str, bytes]]:
    """Each target with an ELF file. The linker joins the bundles of all translation units."""
    start = 0
    if section.startswith(_COMPRESSED_BUNDLE):
        raise ValueError("they are compressed; build without --offload-compress")
    while (start := section.find(_BUNDLE, start)) >= 0:
        stream = io.BytesIO(section)
        stream.seek(start + len(_BUNDLE))
        (count,) = struct.unpack("<Q", stream.read(8))
        end = stream.tell()
        for _ in range(count):
            offset, size, name_size = struct.unpack("<3Q", stream.read(24))
            name = stream.read(name_size).decode()  # hipv4-amdgcn-amd-amdhsa--gfx90a:xnack-
            end = max(end, start + offset + size)
            if size and "-gfx" in name:
                yield name[name.index("gfx") :], section[start + offset : start + offset + size]
        start = end


def read_resources(section: bytes) -> Iterator[Resources]:
    for target, code in code_objects(section):
        yield from read_code_object(target, code)


def _may_touch_scratch(code: bytes) -> bool:
    """clang may reserve scratch memory for scalar registers that it then keeps elsewhere.

    This takes every word for an instruction, so it errs only towards True.
    """
    return any(
        (word >> 26 == _FLAT_ENCODING and word >> 14 & 3 != _GLOBAL_SEGMENT)
        or word & _CALL_MASK == _CALL
        for (word,) in struct.iter_unpack("<I", code)
    )


def read_code_object(target: str, code: bytes) -> Iterator[Resources]:
    elf = ELFFile(io.BytesIO(code))
    symbols = {
        symbol.name: symbol
        for table in elf.iter_sections("SHT_DYNSYM")
        for symbol in table.iter_symbols()
    }
    processor = target.partition(":")[0]
    registers = next(file for name, file in _REGISTER_FILES if re.fullmatch(name, processor))
    notes = (note for part in elf.iter_sections("SHT_NOTE") for note in part.iter_notes())
    for note in notes:
        if (note["n_name"], note["n_type"]) != ("AMDGPU", _METADATA_NOTE):
            continue
        for kernel in msgpack.unpackb(note["n_descdata"])["amdhsa.kernels"]:
            vector, scalar = kernel[".vgpr_count"], kernel[".sgpr_count"]
            limits = _SCALAR_LIMITS if processor.startswith(("gfx8", "gfx9")) else ()
            waves = min([registers.waves(vector), *(n for most, n in limits if scalar > most)])
            symbol, scratch = symbols[kernel[".name"]], kernel[".private_segment_fixed_size"]
            if scratch and re.fullmatch(_CDNA3_AND_4, processor):
                (start,) = elf.address_offsets(symbol["st_value"])
                scratch *= _may_touch_scratch(code[start : start + symbol["st_size"]])
            yield Resources(
                symbol=kernel[".name"],
                target=target,
                wave_size=kernel[".wavefront_size"],
                max_threads=kernel[".max_flat_workgroup_size"],
                vector_registers=vector,
                scalar_registers=scalar,
                shared_bytes=kernel[".group_segment_fixed_size"],
                scratch_bytes=scratch,
                waves=waves,
                max_waves=registers.max_waves,
                code_bytes=symbol["st_size"],
            )
