"""Real C and C++ programs use the library through its public headers."""

import re

import pytest
from consuming import PROGRAMS, library, program

from tests.builds import run


@pytest.mark.parametrize(
    ("family", "standard"),
    [
        ("gcc", "c++20"),
        ("clang", "c++17"),
        pytest.param("gcc", "c++17", marks=pytest.mark.full),
        pytest.param("clang", "c++20", marks=pytest.mark.full),
    ],
)
def test_from_cpp(family, standard, tmp_path):
    run(program(family, standard, PROGRAMS / "interface.cpp", tmp_path / "program"))


@pytest.mark.parametrize(("family", "standard"), [("gcc", "c99"), ("clang", "c17")])
def test_from_c(family, standard, tmp_path):
    run(program(family, standard, PROGRAMS / "interface.c", tmp_path / "program"))


def test_the_log_variable_shows_each_call_and_its_instance(tmp_path):
    calls = program("gcc", "c99", PROGRAMS / "interface.c", tmp_path / "program")
    lines = run(calls, env={"KERNELS_LOG": "1"}).stderr.splitlines()
    assert len(lines) == 3  # the calls that it does not expect to be refused
    for line in lines:
        assert re.match(
            r"kernels: sum shape \(2, 3\) axes \(1\) -> sum\.f32\.\S+, \d+ blocks", line
        )
    for silent in ("", "0"):
        assert run(calls, env={"KERNELS_LOG": silent}).stderr == ""


def test_the_exports_are_the_functions_of_the_c_header():
    header = (library().source / "include/kernels.h").read_text()
    declared = set(re.findall(r"^(?!static)\w.*\b(kernels_\w+)\(", header, re.MULTILINE))
    for function, symbol in re.findall(r'(\w+)\(int32_t index\)\s+__asm__\("(\w+)"', header):
        declared ^= {function, symbol}
    symbols = run("nm", "-D", "--defined-only", library().folder / "lib/libkernels.so").stdout
    assert {line.split()[-1] for line in symbols.splitlines()} == declared
