"""Every name that the reader accepts compiles in the public headers and in the registry.

The likeliest to clash are the words of those files themselves, so each is tried in each role.
"""

import re
from functools import cache

import pytest
from consuming import TINY, compiler, generate, make

from codegen.diagnostics import InputError
from codegen.emit.project import emitted_files
from codegen.instances.choosing import choose_instances
from codegen.instances.library import Library
from codegen.matrix import parse_matrix
from tests.builds import run

OTHERS = "y n on off no index count max min abs near far major minor signal link I X W1 T c m final"
SOURCES = (
    "include/kernels.h",
    "include/kernels.hpp",
    "include/kernels_types.hpp",
    "src/registry.cpp",
)
# An output that is named as its op, and a scalar that is named as a word of its default.
CLASHES = "  clash: {inputs: a, scalars: {detail: -inf}, outputs: {clash: a + detail}}\n"
ROLES = {
    "op": "  '@': {inputs: q0, outputs: {r0: sum(q0)}}\n",
    "input": "  f#: {inputs: [q0, '@'], outputs: {r0: sum(q0)}}\n",
    "output": "  g#: {inputs: q0, outputs: {'@': sum(q0)}}\n",
    "scalar": "  h#: {inputs: q0, scalars: {'@': inf, s0: inf}, outputs: {r0: sum(q0)}}\n",
}


def matrix_of(definitions, name="kernels"):
    ops = re.findall(r"^  (\S+):", definitions, re.MULTILINE)
    return f"name: '{name}'\nops:\n{definitions}matrix: {{ops: [{', '.join(ops)}], dtypes: f32}}"


def is_accepted(matrix):
    try:
        parse_matrix(matrix)
    except InputError:
        return False
    return True


def emitted(matrix):
    spec = parse_matrix(matrix)
    return emitted_files(Library(spec, choose_instances(spec)))


def words_of(sources):
    code = re.sub(r'//.*|/\*(?s:.*?)\*/|".*?"', "", "".join(sources))
    return set(re.findall(r"\b[A-Za-z]\w{0,24}\b", code))


@cache
def words():
    files = emitted(matrix_of(CLASHES))
    return sorted({*words_of(files[path] for path in SOURCES), *OTHERS.split()} - {"clash"})


def check_syntax(family, folder, *files):
    includes = [f"-I{folder / 'include'}", f"-I{folder / 'src'}"]
    flags = ["-std=gnu++17", "-Wall", "-Wextra", "-Werror", "-fsyntax-only", "-xc++"]
    run(compiler(family, "c++"), *flags, *includes, *files)


@pytest.mark.parametrize("family", ["clang", pytest.param("gcc", marks=pytest.mark.full)])
def test_names_of_ops_tensors_and_scalars(family, tmp_path):
    tried = [
        form.replace("@", word).replace("#", f"_{number}")
        for form in ROLES.values()
        for number, word in enumerate(words())
    ]
    accepted = [each for each in tried if is_accepted(matrix_of(each))]
    assert len(accepted) > len(tried) / 2
    folder = generate(matrix_of(CLASHES + "".join(accepted)), tmp_path / "generated")
    (tmp_path / "user.cpp").write_text("#include <kernels.hpp>")
    check_syntax(family, folder, tmp_path / "user.cpp", folder / "src/registry.cpp")


@pytest.mark.full
def test_names_of_libraries(tmp_path):
    """As many share a file as can: those whose C names do not run into each other's."""
    groups = []
    (tmp_path / "include").mkdir()
    for name in words():
        matrix = matrix_of(CLASHES, name)
        if not is_accepted(matrix) or name.lower().startswith("kernels_"):
            continue
        for path, text in emitted(matrix).items():
            if path.rpartition("/")[0] == "include":
                (tmp_path / path).write_text(text)
        stem = name.lower().split("_")[0]
        group = next((each for each in groups if stem not in each), None)
        if group is None:
            groups.append(group := {})
        group[stem] = name
    assert len(groups[0]) > 50
    for number, group in enumerate(groups):
        user = tmp_path / f"user{number}.cpp"
        user.write_text("".join(f"#include <{name}.hpp>\n" for name in group.values()))
        check_syntax("clang", tmp_path, user)


@pytest.mark.full
def test_no_name_of_a_library_clashes_with_a_word_of_the_examples(tmp_path):
    """Each word is declared as the library's namespace would be. Each that ends like one of the C
    interface's names is also declared as that of a library whose name is the rest of the word.
    """
    folder = generate(TINY, tmp_path / "generated")
    examples = sorted(folder.glob("examples/*.cpp"))
    found = words_of(path.read_text() for path in folder.glob("examples/*"))
    found = {word for word in found if not word.lower().startswith("kernels")}
    endings = re.findall(r"\bkernels(_\w+)", (folder / "include/kernels.h").read_text())
    taken = [
        word
        for word in found
        if any(is_accepted(f"name: '{word.removesuffix(end)}'\n{TINY}") for end in {"", *endings})
    ]
    assert {"run", "launch", "stream", "bf16"} <= set(taken)
    (tmp_path / "names.hpp").write_text("".join(f"namespace {word} {{}}\n" for word in taken))
    flags = [f"-I{folder}", "-DTW_ABI=abi", "-DTW_HOST_WARP_SIZE=32"]
    check_syntax("clang", folder, *flags, "-include", tmp_path / "names.hpp", *examples)


@pytest.mark.full
@pytest.mark.parametrize(("name", "goal"), [("off", "all"), ("lib", "lib"), ("example", "example")])
def test_a_whole_project_with_an_awkward_name(name, goal, tmp_path):
    """CMake reads `off` as false, so everything is built under that name. The other two could only
    clash with the names of targets, which would fail when the project is configured.
    """
    source = generate(f"name: {name}\nmatrix: {{ops: sum, dtypes: f32}}", tmp_path / "generated")
    folder = make(
        source, tmp_path / "build", "-DCMAKE_CXX_FLAGS_RELEASE=", goals=[goal, "tile_example_c"]
    )
    run(folder / "bin/tile_example_c")
