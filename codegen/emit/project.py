"""The whole generated project, as text by path: the hand-written sources and the emitted ones."""

import re
from pathlib import Path

from codegen.dtypes import DTYPES
from codegen.emit.fixed_cases import fixed_cases_source
from codegen.emit.kernels import kernel_files
from codegen.emit.python import python_files
from codegen.emit.reference import reference_files
from codegen.emit.registry import registry_source
from codegen.emit.render import render
from codegen.instances.graph import PartGraph
from codegen.instances.library import Library
from codegen.language import vocabulary

_PACKAGE = Path(__file__).parent.parent

# Each folder of the project that is a copy.
_COPIES = {
    "include/tilewright": _PACKAGE / "cpp/tilewright",
    "cmake": _PACKAGE / "cpp/cmake",
    "python": _PACKAGE / "cpp/python",
    "python/package": _PACKAGE / "python",
    "tools": _PACKAGE / "cpp/tools",
    "verifier": _PACKAGE / "cpp/verifier",
    "profiler": _PACKAGE / "cpp/profiler",
    "emulator": _PACKAGE / "cpp/emulator",
    "examples": _PACKAGE / "cpp/examples",
}
_CONTENTS = sorted(
    {"CMakeLists.txt", "pyproject.toml", "src", *(folder.partition("/")[0] for folder in _COPIES)}
)
_SOURCES = (".hpp", ".cpp", ".h", ".c", ".cmake", ".in", ".py", ".pyi")
# These stand in for emitted files, so that the hand-written ones can be checked here.
_STAND_INS = ("__init__.py", "_derived.pyi", "_dtypes.pyi")
# These two are written for a library of the default name, and are renamed for any other.
_C_EXAMPLE = "examples/call_from_c.c"
_TYPES = _PACKAGE / "cpp/interface/kernels_types.hpp"


def project_files(library: Library, name: str = "") -> dict[str, str]:
    """`name` replaces the library's own in the C symbols, the headers and the CMake targets."""
    files = copied_files() | emitted_files(library, name)
    files[_C_EXAMPLE] = _renamed(files[_C_EXAMPLE], name or library.spec.name)
    return files


def copied_files() -> dict[str, str]:
    return {
        f"{folder}/{path.relative_to(source).as_posix()}": path.read_text("utf-8")
        for folder, source in _COPIES.items()
        for path in sorted(source.rglob("*"))
        if path.suffix in _SOURCES and path.name not in _STAND_INS
    }


def emitted_files(library: Library, name: str = "") -> dict[str, str]:
    spec, name = library.spec, name or library.spec.name
    ops = list({variant.op.name: variant.op for variant in spec.variants}.values())
    numbers = re.sub(r"\.?[a-z+].*", "", spec.release)
    return {
        "CMakeLists.txt": render("CMakeLists.txt.j2", name=name, version=numbers),
        "pyproject.toml": render(
            "pyproject.toml.j2", name=name, release=spec.release, contents=_CONTENTS
        ),
        f"include/{name}.h": render("library.h.j2", name=name, dtypes=DTYPES, limits=vocabulary),
        f"include/{name}.hpp": render(
            "library.hpp.j2", name=name, dtypes=DTYPES, ops=ops, literal=_literal
        ),
        f"include/{name}_types.hpp": _renamed(_TYPES.read_text("utf-8"), name),
        "include/tilewright/kernel/limits.hpp": render("limits.hpp.j2", limits=vocabulary),
        "src/library_names.hpp": render("library_names.hpp.j2", name=name, dtypes=DTYPES),
        "src/registry.cpp": registry_source(library, name.upper()),
        "verifier/fixed_cases.hpp": fixed_cases_source(library.instances),
        **kernel_files(PartGraph(library.offerings), any(op.named for op in ops)),
        **python_files(spec),
        **reference_files(spec),
    }


def _renamed(source: str, name: str) -> str:
    names = {"kernels": name, "KERNELS": name.upper()}
    uses = r"\b(kernels|KERNELS)(?=_|\.h)|(?<=namespace )kernels\b"
    return re.sub(uses, lambda found: names[found[0]], source)


def _literal(value: float) -> str:
    """For the public header, which has none of the kernels' helpers."""
    if isinstance(value, int) and value == -(2**63):
        return "INT64_MIN"
    return repr(value).replace("inf", "detail::kInfinity").replace("nan", "detail::kNan")
