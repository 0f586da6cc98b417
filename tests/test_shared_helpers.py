"""No file imports a test file. What two of them share belongs in a helper module."""

import ast
from pathlib import Path

import pytest

TESTS = Path(__file__).parent


def imported_tests(source):
    """The test files that this code imports, in any form of import statement."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import | ast.ImportFrom):
            names = [getattr(node, "module", None) or "", *(alias.name for alias in node.names)]
            yield from (part for part in ".".join(names).split(".") if part.startswith("test_"))


@pytest.mark.parametrize(
    "source",
    [
        "import test_a",
        "import tests.tools.test_a as a",
        "from test_a import b",
        "from tests.tools import test_a",
        "def f(): from .test_a import b",
    ],
)
def test_each_form_of_import_is_seen(source):
    assert list(imported_tests(source)) == ["test_a"]


def test_no_file_imports_a_test_file():
    files = TESTS.rglob("*.py")
    assert [(file, name) for file in files for name in imported_tests(file.read_text())] == []
