"""Finds either vendor's machine code in a shared library."""

from collections.abc import Iterator
from pathlib import Path

from elftools.common.exceptions import ELFError
from elftools.elf.elffile import ELFFile

from codegen.diagnostics import BuildError
from codegen.inspection import amd, nvidia
from codegen.inspection.resources import Resources


def read_resources(library: Path) -> Iterator[Resources]:
    """One for each kernel and target in a shared library."""
    try:
        with library.open("rb") as stream:
            elf = ELFFile(stream)
            for vendor in (amd, nvidia):
                if section := elf.get_section_by_name(vendor.SECTION):
                    yield from vendor.read_resources(section.data())
    except (ELFError, ValueError) as error:
        raise BuildError(f"{library}: cannot read its kernels: {error}") from None
