"""The commands that need no compiler, their exit statuses, and what a user can get wrong."""

import json
import os
import re
import shutil

import pytest

from codegen import __version__
from codegen.cli import commands
from tests.builds import ROOT, tilewright
from tests.commands import contents, invoke, start

MATRIX = """\
tiles:
  sweep: {block_warps: 1, block_tile: [[1, 128], [1, 96]], warp_tile: 64, thread_tile: 1}
matrix:
  - {ops: sum, dtypes: f16, tiles: [auto, sweep]}
  - {ops: copy, dtypes: {in: f32, out: bf16}, tiles: sweep}
"""


@pytest.fixture(autouse=True)
def matrix(here):
    path = here / "instances.yaml"
    path.write_text(MATRIX)
    return path


def test_init_writes_a_matrix_that_generates(here):
    invoke("init", "new.yaml")
    invoke("generate", "new.yaml", "-o", "out")
    assert (here / "out/CMakeLists.txt").is_file()


@pytest.mark.parametrize(
    ("folder", "name"),
    [
        ("Speech-Model 2", "speech_model_2_kernels"),
        ("fast_kernels", "fast_kernels"),
        *((odd, "my_kernels") for odd in ("kernels", "3d", "\u6a21\u578b", "long" * 30)),
    ],
)
def test_init_names_the_library_after_its_folder(here, folder, name):
    (here / folder).mkdir()
    invoke("init", here / folder / "instances.yaml")
    assert f"\nname: {name} " in (here / folder / "instances.yaml").read_text()


def test_init_overwrites_nothing(matrix):
    assert "exists already" in invoke("init", status=2).err
    assert matrix.read_text() == MATRIX


def test_version_and_help():
    assert __version__ in invoke("--version").out
    assert "...\n" not in invoke("--help").out.partition("Commands:")[2], "a summary is cut short"
    for name in commands.commands:
        assert name in invoke("--help").out
        assert f"tilewright {name}" in invoke(name, "-h").out


def test_check_follows_the_matrix_and_the_folder_and_writes_nothing(here, matrix):
    invoke("generate", "--check", status=1)
    assert not (here / "generated").exists()
    invoke("generate")
    assert "is current" in invoke("generate", "--check").out

    before = contents(here / "generated")
    matrix.write_text(MATRIX.replace("f16,", "f64,"))
    assert "out of date" in invoke("generate", "--check", status=1).err
    assert contents(here / "generated") == before

    invoke("generate")
    (here / "generated/src/registry.cpp").write_text("edited")
    assert "src/registry.cpp" in invoke("generate", "--check", status=1).err


def test_an_edited_file_is_lost_only_by_force(here):
    invoke("generate")
    edited = here / "generated/CMakeLists.txt"
    edited.write_text("mine")
    assert "--force" in invoke("generate", status=2).err
    assert edited.read_text() == "mine"
    invoke("generate", "--force")
    invoke("generate", "--check")


def test_a_bad_matrix_leaves_the_old_output_whole(here, matrix):
    invoke("generate")
    before = contents(here / "generated")
    matrix.write_text(MATRIX.replace("sum", "summ"))
    assert invoke("generate", status=2).err.startswith("instances.yaml:4:11: ")
    assert contents(here / "generated") == before


def test_generate_lives_with_the_tracked_readme(here):
    (here / "generated").mkdir()
    readme = shutil.copy(ROOT / "generated/README.md", here / "generated/README.md")
    invoke("generate", "--force")
    invoke("generate", "--check")
    assert readme.read_bytes() == (ROOT / "generated/README.md").read_bytes()


def test_list_gives_the_same_instances_as_a_table_and_as_json():
    rows = json.loads(invoke("list", "--json").out)
    head, *lines = (line.split() for line in invoke("list").out.splitlines())
    assert lines == [[row[column] for column in head] for row in rows]
    assert len({row["name"] for row in rows}) == len(rows)
    assert {(r["op"], r["family"], r["dtype"], r["tile"]) for r in rows} == {
        ("sum", "reduce", "f16", "auto"),
        ("sum", "reduce", "f16", "sweep"),
        ("copy", "elementwise", "f32", "sweep"),
    }
    assert rows[0]["outputs"] == {"y": "bf16"}
    assert rows[0]["shape"]["block_tile"] == [1, 128]


def test_list_says_why_a_member_of_a_sweep_was_dropped(matrix):
    [dropped] = json.loads(invoke("list", "--dropped", "--json").out)
    assert (dropped["tile"], dropped["block_tile"]) == ("sweep", [1, 96])
    assert "block_tile N (96) is not a multiple" in dropped["reason"]
    assert dropped["reason"] in invoke("list", "--dropped").out
    matrix.write_text("matrix: {ops: sum, dtypes: f32}")
    assert json.loads(invoke("list", "--dropped", "--json").out) == []
    assert "no member" in invoke("list", "--dropped").out


@pytest.mark.parametrize(
    ("language", "first", "node", "edge"),
    [
        ("dot", "digraph", r'(n\d+) \[label="(\w+) ', r"(n\d+) -> (n\d+)"),
        ("mermaid", "flowchart", r'(n\d+)\["(\w+) ', r"(n\d+) --> (n\d+)"),
    ],
)
def test_graph_runs_from_instances_to_their_parts(language, first, node, edge):
    text = invoke("graph", "--format", language).out
    kinds = dict(re.findall(node, text))
    assert text.startswith(first)
    assert {(kinds[user], kinds[needed]) for user, needed in re.findall(edge, text)} == {
        ("instance", "kernel"),
        ("kernel", "problem"),
        ("kernel", "policy"),
        ("problem", "functor"),
        ("policy", "shape"),
    }
    assert "shape: 1 distinct, 1 more saved by sharing" in text


@pytest.mark.parametrize(
    ("line", "status", "phrase"),
    [
        ("frobnicate", 2, "No such command"),
        ("generate --frob", 2, "No such option"),
        ("generate a.yaml b.yaml", 2, "extra argument"),
        ("generate missing.yaml", 2, "missing.yaml: no such file"),
        ("list .", 2, "cannot read the matrix"),
        ("graph instances.yaml/x", 2, "cannot read the matrix"),
        (f"list {'x' * 300}", 2, "cannot read the matrix"),
        ("graph --format png", 2, "'dot', 'mermaid'"),
        ("init no/such/folder.yaml", 2, "cannot write it"),
        ("generate -o instances.yaml", 2, "not a folder"),
        ("generate -o instances.yaml/out --check", 2, "not a folder"),
        ("generate --tuning missing.yaml", 2, "missing.yaml: no such file"),
        ("generate --winners-only", 2, "tilewright tune"),
        ("list --untuned --winners-only", 2, "neither"),
        ("build --target sm_90,gfx90a", 2, "--target"),
        ("build --target host32,host64", 2, "--target"),
        ("verify -j 0", 2, "-j"),
        ("build --target host -B instances.yaml", 2, "not a folder"),
        ("build --target host -B generated", 2, "another build folder"),
        ("build --target host --launcher no-such-launcher", 1, "no-such-launcher was not found"),
        ("tune", 2, "problems.yaml: no such file"),
    ],
)
def test_a_mistake_gets_a_message_and_a_status(line, status, phrase):
    assert phrase in invoke(*line.split(), status=status).err


def test_the_module_exits_with_the_status():
    done = tilewright("list", "missing.yaml", check=False)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)


def test_a_closed_pipe_is_no_error_to_report():
    reading, writing = os.pipe()
    os.close(reading)
    process = start("list", stdout=writing)
    os.close(writing)
    assert process.communicate()[1] == ""
