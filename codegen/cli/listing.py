"""The commands that only describe a matrix: list and graph."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from typing import Any

import click

from codegen.cli.reading import library_options, read_library
from codegen.instances.graph import PartGraph
from codegen.instances.parts import Instance
from codegen.language.op import Op
from codegen.language.operands import Extent, Operand, Role
from codegen.python._axes import spelt


@click.command("list")
@library_options
@click.option("--json", "as_json", is_flag=True, help="Print an array of objects.")
@click.option("--dropped", is_flag=True, help="List the invalid members of sweeps, and why.")
@click.option("--formulas", is_flag=True, help="List each op's formulas, derived ones too.")
def list_instances(as_json: bool, dropped: bool, formulas: bool, **source: Any) -> None:
    """List the instances."""
    library = read_library(**source)
    if formulas:
        ops = {variant.op.name: variant.op for variant in library.spec.variants}.values()
        texts = {
            op.name: [_signature(op), *op.description[len(op.operands) * bool(op.named) :]]
            for op in ops
        }
        plain = "\n".join("\n    ".join(lines) for lines in texts.values())
        click.echo(json.dumps(texts, indent=2) if as_json else plain)
        return
    rows: list[dict[str, object]]
    if dropped:
        rows = [
            {"tile": d.name, **asdict(d.shape), "reason": d.reason} for d in library.spec.dropped
        ]
        columns = list(rows[0]) if rows else []
    else:
        rows = [_row(instance) for instance in library.instances]
        columns = ["name", "op", "family", "dtype", "acc", "tile"]
    if as_json:
        click.echo(json.dumps(rows, indent=2))
    else:
        click.echo(table(columns, rows) if rows else "no member of a sweep was dropped")
    shaped = {v.op.name: v.op for v in library.spec.variants if v.op.named}
    for op in () if dropped or as_json else shaped.values():
        click.echo(_signature(op))
    for offering in () if dropped else library.offerings:
        for problem, reason in offering.unfixed:
            call = f"{problem.variant.op.name} {list(problem.shape)}"
            click.echo(f"{problem.where}: {call} has no fixed instance: {reason}", err=as_json)


def _signature(op: Op) -> str:
    def spelt_operand(operand: Operand) -> str:
        if op.named:
            return f'{operand.name}: "{spelt(operand.pattern)}"'
        return operand.name + " per row" * (operand.extent is Extent.ROW)

    def listed(role: Role) -> str:
        return ", ".join(spelt_operand(o) for o in op.operands if o.role is role)

    scalars = "; " * bool(op.scalars) + ", ".join(dict(op.scalars))
    return f"{op.name}({listed(Role.INPUT)}{scalars}) -> {listed(Role.OUTPUT)}"


def table(columns: Sequence[str], rows: Sequence[Mapping[str, object]]) -> str:
    def cell(value: object) -> str:
        return str(list(value) if isinstance(value, tuple) else value)

    lines = [list(columns), *([cell(row[column]) for column in columns] for row in rows)]
    widths = [max(map(len, cells)) for cells in zip(*lines, strict=True)]
    return "\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines)


def _row(instance: Instance) -> dict[str, object]:
    op, typed = instance.variant.op, instance.variant.typed
    return {
        "name": instance.name,
        "op": op.name,
        "family": op.family.value,
        "dtype": typed.inputs[0].name,
        "tile": instance.tile_name,
        "inputs": {name: dtype.name for name, dtype in zip(op.inputs, typed.inputs, strict=True)},
        "acc": typed.acc.name,
        "outputs": {name: t.name for name, t in zip(op.outputs, typed.outputs, strict=True)},
        "nan": "ignore" if instance.variant.ignore_nan else "propagate",
        "atomic": instance.atomic,
        "shape": asdict(instance.tile.shape) if instance.tile else None,
        "kernel": instance.kernel.name,
        "shapes": {o.name: spelt(o.pattern) for o in op.operands} if op.named else None,
    }


@click.command()
@library_options
@click.option("--format", "language", type=click.Choice(["dot", "mermaid"]), default="dot")
def graph(language: str, **source: Any) -> None:
    """Print the dependency graph, and how much it shared."""
    parts = PartGraph(read_library(**source).offerings)
    click.echo("\n".join(_drawing(parts, language == "dot")))


def _drawing(parts: PartGraph, dot: bool) -> Iterator[str]:
    yield "digraph tilewright {\n  rankdir=LR\n  node [shape=box]" if dot else "flowchart LR"
    numbers = {part: number for number, part in enumerate(parts.in_order())}
    for part, number in numbers.items():
        label = f"{type(part).__name__.lower()} {part.name}"
        yield f'  n{number} [label="{label}"]' if dot else f'  n{number}["{label}"]'
    for user, needed in parts.edges():
        yield f"  n{numbers[user]} {'->' if dot else '-->'} n{numbers[needed]}"
    for row in parts.sharing():
        shared = f"{row.distinct} distinct, {row.unshared - row.distinct} more saved by sharing"
        yield f"  {'//' if dot else '%%'} {row.kind}: {shared}"
    if dot:
        yield "}"
