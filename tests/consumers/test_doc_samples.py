"""Every C, C++, CMake and YAML sample of the README and the docs works.

A C or C++ sample is statements, or else definitions that the rest of its page may use. The
variables that samples assume are in cpp_tests/consumers/sample_context.h; a function is called with
those that its parameters name.
"""

import os
import re
import sys
import textwrap
from pathlib import Path

import pytest
import yaml
from consuming import PROGRAMS, QUICK, TINY, fresh, generate, installed, make, project

from codegen.instances.choosing import choose_instances
from codegen.matrix import parse_matrix
from tests.builds import BUILDS, ROOT, run

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
FENCE = re.compile(r"^ *```(\S*)\n(.*?)^ *```$", re.MULTILINE | re.DOTALL)
DEFINITION = re.compile(r"^(struct|template|__global__) ", re.MULTILINE)
FUNCTION = re.compile(r"^[\w:]+ (\w+)\((.*)\) \{$", re.MULTILINE)
PARAMETER = re.compile(r"\w+(?=,|$)")
INCLUDE = re.compile(r"^#include .*\n", re.MULTILINE)
CHEVRONS = re.compile(r"(\w+)<<<(.*)>>>(\(.*\));")


def samples(page, language):
    blocks = FENCE.findall(page.read_text("utf-8"))
    return [textwrap.dedent(text) for kind, text in blocks if kind == language]


def each_sample(language):
    return [
        pytest.param(text, id=f"{page.stem}-{number}")
        for page in PAGES
        for number, text in enumerate(samples(page, language))
    ]


def program_of(blocks):
    parts, calls = [f'#include "{PROGRAMS / "sample_context.h"}"\n'], []
    for number, block in enumerate(blocks):
        parts += INCLUDE.findall(block)
        code = CHEVRONS.sub(r"chevrons(\2, [&] { \1\3; });", INCLUDE.sub("", block))
        functions = FUNCTION.findall(code)
        if functions or DEFINITION.search(code):
            parts.append(code)
            code = "".join(
                f"(void){name}({', '.join(re.findall(PARAMETER, parameters))});\n"
                for name, parameters in functions
            )
        # A sample must succeed, unless it goes through instances to show why some refuse.
        strict = "instances(" not in code
        check = "if (has_failed()) return 1;" * strict
        parts.append(f"static void sample{number}(void) {{\n{code}}}\n")
        calls.append((not strict, f"sample{number}(); {check}\n"))
    body = "".join(call for _, call in sorted(calls))
    return "".join(parts) + f"int main(void) {{\nset_up();\n{body}return 0;\n}}\n"


def test_no_sample_hides_under_another_name():
    kinds = {kind for page in PAGES for kind, _ in FENCE.findall(page.read_text("utf-8"))}
    assert not kinds & {"c++", "C", "C++", "cxx", "cuda", "hip", "yml", "CMake"}


@pytest.mark.parametrize(
    ("page", "language"),
    [(page, kind) for page in PAGES for kind in ("c", "cpp") if samples(page, kind)],
    ids=lambda value: getattr(value, "stem", value),
)
def test_c_and_cpp(page, language, tmp_path):
    blocks = samples(page, language)
    (tmp_path / f"samples.{language}").write_text(program_of(blocks))
    project(
        tmp_path,
        "C" if language == "c" else "CXX",
        "set(CMAKE_CXX_STANDARD 20)",
        "find_package(kernels REQUIRED)",
        f"add_executable(app samples.{language})",
        "target_compile_options(app PRIVATE -Wall -Wextra -Wno-unused)",
        "target_link_libraries(app kernels::kernels"
        + " kernels::tilewright" * (language == "cpp")
        + ")",
    )
    run(make(tmp_path, tmp_path / "build", f"-DCMAKE_PREFIX_PATH={installed()}") / "app")


@pytest.mark.parametrize("text", each_sample("cmake"))
def test_cmake(text):
    home = fresh("consumers-sample")
    app = project(home / "app", "CXX", "add_executable(app main.cpp)", text)
    (app / "main.cpp").write_text("#include <kernels_types.hpp>\nint main() {}\n")
    if "add_subdirectory" in text:
        generate(TINY, app / "generated")
        settings = [QUICK, "-DGPU_TARGETS=host"]
    else:
        settings = [f"-DCMAKE_PREFIX_PATH={installed()}"]
    run(make(app, home / "build", *settings) / "app")


@pytest.mark.full
def test_the_walk_through(tmp_path):
    page = ROOT / "docs/trying.md"
    files = samples(page, "yaml") + samples(page, "python")
    for name, text in zip(("instances.yaml", "model.py", "reference.py"), files, strict=True):
        (tmp_path / name).write_text(text)
    command, *shown = samples(page, "text")[0].splitlines()
    script = samples(page, "sh")[0].replace("pip install", "pip install --target site")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    apart = {"PATH": path, "PYTHONPATH": f"site{os.pathsep}{ROOT}"}
    apart["XDG_CACHE_HOME"] = str(BUILDS / "cache")
    printed = run("sh", "-ec", f"{command[2:]}\n{script}", cwd=tmp_path, env=apart).stdout
    assert all(f"{line.partition(':')[0]}: y" in printed for line in shown)
    assert "gated_rms.bf16.fixed." in printed.splitlines()[-1]


@pytest.mark.parametrize("text", each_sample("yaml"))
def test_yaml(text):
    """A sample that only defines ops or tiles gets a matrix; other files need only be YAML."""
    keys = yaml.safe_load(text)
    assert keys
    if "matrix" not in keys and ("ops" in keys or "tiles" in keys):
        text += "matrix: {ops: copy, dtypes: f32}\n"
    if "matrix:" in text:
        assert choose_instances(parse_matrix(text))
