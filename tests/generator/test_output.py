"""The generated project is the same bytes on every run, and tests/golden shows what they are."""

import shutil

from tests.builds import ROOT, tilewright
from tests.commands import contents, invoke
from tests.golden.update import GOLDEN, MATRIX, current_files


def test_the_emitted_files_match_the_golden_copy():
    golden = {path: content.decode() for path, content in contents(GOLDEN).items()}
    assert current_files() == golden, "if the change is meant, run `make golden` and read the diff"


def test_the_bytes_follow_neither_the_hash_seed_nor_the_place(tmp_path):
    outputs = []
    for seed, folder in enumerate((tmp_path / "plain", tmp_path / "mit Umlauten äö")):
        shutil.copytree(ROOT / "tests/formats/v1", folder)
        environment = {"PYTHONHASHSEED": str(seed + 1)}
        arguments = (folder / "instances.yaml", "-o", folder / "out") if seed else ("-o", "out")
        tilewright("generate", *arguments, cwd=folder, env=environment)
        drawing = tilewright("graph", cwd=folder, env=environment).stdout
        outputs.append((contents(folder / "out"), drawing))
    assert outputs[0] == outputs[1]
    for path, content in outputs[1][0].items():
        assert f"{tmp_path}/".encode() not in content, path
        assert f"{ROOT}/codegen".encode() not in content, path


def test_the_order_of_the_file_does_not_matter(here):
    for name, ops, dtypes in (("a", "sum, add", "f32, f16"), ("b", "add, sum", "half, f32")):
        (here / name).write_text(f"matrix: {{ops: [{ops}], dtypes: [{dtypes}]}}")
        invoke("generate", name, "-o", f"{name}_out")
    assert contents(here / "a_out") == contents(here / "b_out")


def test_a_second_run_touches_no_file(here):
    def stamps():
        stats = {path: path.stat() for path in here.rglob("*")}
        return {path: (s.st_ino, s.st_mtime_ns, s.st_ctime_ns) for path, s in stats.items()}

    invoke("generate", MATRIX)
    before = stamps()
    assert "0 files written, 0 removed" in invoke("generate", MATRIX).err
    assert stamps() == before
