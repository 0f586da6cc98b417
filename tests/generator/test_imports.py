"""Imports run one way, even those that stand inside a function."""

import ast

import networkx as nx

from tests.builds import ROOT


def imported_by(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.ImportFrom):
            yield from [node.module] if node.module else (alias.name for alias in node.names)


def test_the_files_of_the_python_module_form_no_circle():
    files = (ROOT / "codegen/python").glob("*.py")
    graph = nx.DiGraph([(path.stem, name) for path in files for name in imported_by(path)])
    assert graph.has_edge("_tensors", "_torch")
    assert not list(nx.simple_cycles(graph))


def test_instances_know_nothing_of_tuning():
    files = (ROOT / "codegen/instances").glob("*.py")
    names = {name for path in files for name in imported_by(path)}
    assert "codegen.instances.parts" in names
    assert not [name for name in names if name.startswith("codegen.tuning")]
