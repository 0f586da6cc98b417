"""Writes down each variant's expressions as data for the verifier, and lists the ctest tests."""

from dataclasses import dataclass

from codegen.dtypes import DTYPES
from codegen.emit.render import render
from codegen.language import primitives as p
from codegen.language.nodes import Node
from codegen.matrix.spec import Spec, Variant


@dataclass(frozen=True)
class _Program:
    """A row of the table, in the form that codegen/cpp/verifier/program.hpp gives."""

    signature: str
    axes: str
    results: str
    nodes: tuple[str, ...]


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
    stored = zip(typed.results, typed.targets, strict=True)
    results = (",".join(map(str, (result, *target))) for result, target in stored)
    return _Program(" ".join(words), axes, " ".join(results), nodes)


def _node(node: Node) -> str:
    words = [node.kind.name, node.dtype.name, *map(str, node.args)]
    values = {
        p.INPUT: node.slot,
        p.GATHER: node.slot,
        p.SCALAR: node.slot,
        p.NUMBER: node.constant.value,
        p.ROUND_TO: node.target,
    }
    if node.kind in values:
        words.append(f"={values[node.kind]}")
    return " ".join(words + ["fast"] * node.fast + ["reverse"] * node.reverse)
