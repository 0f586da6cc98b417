"""Writes down each variant's expressions as data for the verifier, and lists the ctest tests."""

from dataclasses import dataclass

from codegen.dtypes import DTYPES
from codegen.emit.render import render
from codegen.language import primitives as p
from codegen.language.nodes import Node
from codegen.language.op import Op
from codegen.language.primitives import Level
from codegen.matrix.spec import Spec, Variant


@dataclass(frozen=True)
class _Program:
    """A row of the table, in the form that codegen/cpp/verifier/program.hpp gives."""

    signature: str
    axes: str
    results: str
    nodes: tuple[str, ...]
    named: str


def reference_files(spec: Spec) -> dict[str, str]:
    """The verifier's generated files, by their paths in the project."""
    tests = dict.fromkeys((v.op.name, v.typed.inputs[0].name) for v in spec.variants)
    programs = map(_program, spec.variants)
    return {
        "verifier/programs.cpp": render("programs.cpp.j2", programs=programs, dtypes=DTYPES),
        "verifier/tests.cmake": render("tests.cmake.j2", tests=tests),
    }


def _program(variant: Variant) -> _Program:
    op, typed = variant.op, variant.typed
    words = [op.name, *(t.name for t in typed.inputs), "->", *(t.name for t in typed.outputs)]
    if variant.ignore_nan:
        words.append("ignoring NaN")
    axes = "all" if op.default_axes is None else ",".join(map(str, op.default_axes))
    nodes = tuple(map(_node, typed.nodes))
    stored = zip(op.stores, typed.results, typed.targets, strict=True)
    results = (",".join(map(str, (y, result, *target))) for y, result, target in stored)
    return _Program(" ".join(words), axes, " ".join(results), nodes, _named_axes(op))


def _named_axes(op: Op) -> str:
    """In the form that codegen/cpp/verifier/program.hpp gives."""
    if not op.named:
        return ""
    lengths = (
        f"{name} {' '.join(f'{kind}:{value}' for kind, value in formula)}"
        for name, formula in op.named.lengths
    )
    axes = (name + "!" * (name in op.named.reduced) for name in op.named.axes)
    return ";".join([" ".join(["axes", *axes]), *lengths])


def _node(node: Node) -> str:
    words = [node.kind.name, node.dtype.name, *map(str, node.args)]
    values = {
        p.INPUT: node.slot,
        p.GATHER: node.slot,
        p.SCALAR: node.slot,
        p.NUMBER: node.constant.value,
        p.ROUND_TO: node.target,
        p.PLACE: node.field,
        p.LENGTH: node.field,
    }
    if node.kind in values:
        words.append(f"={values[node.kind]}")
    words += ["row"] * (node.kind in (*p.LOADS, p.PLACE) and node.level is Level.ROW)
    words += ["fast"] * node.fast + ["reverse"] * node.reverse + ["exclusive"] * node.exclusive
    return " ".join(words)
