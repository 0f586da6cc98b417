"""The inspect command: what each compiled kernel needs of the GPU."""

import json
from collections import defaultdict
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from codegen.cli.building import build_options, built
from codegen.cli.listing import table
from codegen.cli.reading import read_library
from codegen.diagnostics import BuildError, InputError
from codegen.inspection.arithmetic import INSTRUCTIONS_PER_BYTE, arithmetic_of
from codegen.inspection.resources import Resources
from codegen.inspection.symbols import KernelFinder
from codegen.instances.library import Library
from codegen.instances.parts import Instance, Kernel
from codegen.toolchain.targets import resolve_target

_LEGEND = (
    "Vector registers and scratch bytes are a thread's. Shared bytes are those fixed in the code:\n"
    "a launch adds what its shape needs. Waves are those that fit one SIMD.\n"
    "Instructions are an estimate for one element, and then what memory leaves time for: "
    f"{INSTRUCTIONS_PER_BYTE} a byte.\nA * marks a kernel that arithmetic limits."
)


@click.command()
@build_options
@click.option("--json", "as_json", is_flag=True, help="Print an array of objects.")
def inspect(
    file: Path,
    tuning: Path | None,
    untuned: bool,
    winners_only: bool,
    as_json: bool,
    **options: Any,
) -> None:
    """Show each kernel's registers, occupancy, size and arithmetic.

    Builds the library for a GPU target, and reads its machine code. Needs no GPU.
    """
    library = read_library(file, tuning, untuned, winners_only)
    if resolve_target(options["target"]).platform == "host":
        raise InputError.at(
            None, "inspect reads GPU code: give a --target such as gfx90a or sm_90; it needs no GPU"
        )
    with built(library, library_alone=True, **options) as made:
        found = _kernels(library, made.folder / "lib" / f"lib{made.name}.so")
    if as_json:
        click.echo(json.dumps([_record(*entry) for entry in found], indent=2))
    else:
        rows = [_row(*entry) for entry in found]
        click.echo(f"{table(list(rows[0]), rows)}\n\n{_LEGEND}")
    for kernel, users, needs in found:
        if needs.scratch_bytes:
            click.echo(_spill_warning(kernel, users[0], needs), err=True)


def _kernels(library: Library, binary: Path) -> list[tuple[Kernel, list[Instance], Resources]]:
    """Each kernel on each target with the instances that run it, in the order of the instances."""
    from codegen.inspection.binary import read_resources  # the other commands start without ELF

    users: dict[Kernel, list[Instance]] = defaultdict(list)
    for instance in library.instances:
        for kernel in instance.needs:
            users[kernel].append(instance)
    finder, compiled = KernelFinder(users), defaultdict(list)
    for needs in read_resources(binary):
        compiled[finder.find(needs.symbol, needs.target)].append(needs)
    # A tile that was tuned for another GPU has no code here.
    tuned = {i.kernel for i in library.instances if i.fixing and i.fixing.architecture}
    if missing := [kernel.name for kernel in users if kernel not in {*compiled, *tuned}]:
        raise BuildError(f"{binary}: it holds no machine code for {missing[0]}")
    return [(kernel, users[kernel], needs) for kernel in users for needs in compiled[kernel]]


def _label(kernel: Kernel, instance: Instance) -> str:
    return instance.name if kernel is instance.kernel else f"{instance.name} (second)"


def _record(kernel: Kernel, users: list[Instance], needs: Resources) -> dict[str, object]:
    work = arithmetic_of(kernel)
    return {
        "name": _label(kernel, users[0]),
        "kernel": kernel.name,
        "instances": [instance.name for instance in users],
        "tile": users[0].tile_name if kernel.policy.shape or users[0].fixing else "auto",
        **asdict(needs),
        "occupancy": round(needs.occupancy, 3),
        "instructions": work and work.instructions,
        "instruction_budget": work and work.budget,
    }


def _row(kernel: Kernel, users: list[Instance], needs: Resources) -> dict[str, object]:
    work = arithmetic_of(kernel)
    return {
        "instance": _label(kernel, users[0]),
        "target": needs.target,
        "threads": needs.max_threads,
        "vector": needs.vector_registers,
        "scalar": "-" if needs.scalar_registers is None else needs.scalar_registers,
        "shared": needs.shared_bytes,
        "scratch": needs.scratch_bytes,
        "waves": f"{needs.waves}/{needs.max_waves}",
        "code": needs.code_bytes,
        "instructions": f"{work.instructions}/{work.budget}{'*' * work.limits}" if work else "-",
    }


def _spill_warning(kernel: Kernel, instance: Instance, needs: Resources) -> str:
    spills = (
        f"{_label(kernel, instance)} spills {needs.scratch_bytes} bytes a thread on {needs.target}"
    )
    if instance.fixing:
        return f"{instance.fixing.problem.where}: warning: {spills}; `tune` tries other tiles"
    if not (kernel.policy.shape and instance.tile):
        return f"warning: {spills}; an op with fewer inputs or reducers would fit the registers"
    return (
        f"{instance.tile.where}: warning: tile '{instance.tile.label}': {spills}; "
        "use fewer warps, or a smaller thread_tile"
    )
