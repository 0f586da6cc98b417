"""Runs the command line inside the test's own process, which spares each call Python's start."""

import io
import os
import subprocess
import sys
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass

import pytest

from codegen.cli import main
from codegen.emit.project import emitted_files
from codegen.instances.choosing import choose_instances
from codegen.instances.library import Library
from codegen.matrix import parse_matrix
from tests.builds import ROOT


@dataclass(frozen=True)
class Outcome:
    out: str
    err: str


def invoke(*arguments, status=0):
    """Any exception but the exit fails the test, as a user would see it as a traceback."""
    out, err = io.StringIO(), io.StringIO()
    with redirect_stdout(out), redirect_stderr(err), pytest.raises(SystemExit) as exited:
        main([str(word) for word in arguments])
    assert exited.value.code == status, out.getvalue() + err.getvalue()
    return Outcome(out.getvalue(), err.getvalue())


def start(*arguments, **options):
    """In a process of its own, for a test of signals or pipes."""
    command = [sys.executable, "-m", "codegen", *map(str, arguments)]
    environment = {**os.environ, "PYTHONPATH": str(ROOT)}
    return subprocess.Popen(command, env=environment, stderr=subprocess.PIPE, text=True, **options)


def library_of(matrix):
    spec = parse_matrix(matrix)
    return Library(spec, choose_instances(spec))


def emitted(matrix):
    return emitted_files(library_of(matrix))


def contents(folder):
    paths = (path for path in sorted(folder.rglob("*")) if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}
