"""The writer loses nothing: not to a user's edits, a kill, a full disk, a link or another run."""

import errno
import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from pathlib import Path

import pytest

from codegen.diagnostics import BuildError, InputError
from codegen.output import manifest, writer
from codegen.output.writer import Changes, check_tree, write_tree
from tests.builds import ROOT

OLD = {"same.txt": "same\n", "src/a.cpp": "old\n", "src/gone/deep/b.cpp": "b\n", "turns": "file\n"}
NEW = {"same.txt": "same\n", "src/a.cpp": "né\r\n", "new/c.cpp": "c\n", "turns/d": "folder\n"}
THIRD = {"src/a.cpp": "third\n", "e": ""}


@pytest.fixture
def out(tmp_path):
    folder = tmp_path / "ma sortie é"
    write_tree(OLD, folder)
    return folder


def tree(folder):
    """Everything below a folder, hidden files and empty folders too."""
    return {
        path.relative_to(folder).as_posix(): path.read_bytes() if path.is_file() else None
        for path in folder.rglob("*")
    }


def fresh(files, tmp_path):
    folder = tmp_path / f"fresh{id(files)}"
    write_tree(files, folder)
    return tree(folder)


def stamps(folder):
    stats = {path: path.stat() for path in (folder, *folder.rglob("*"))}
    return {path: (stat.st_ino, stat.st_mtime_ns) for path, stat in stats.items()}


def assert_refused(files, folder, pattern, force=False):
    before = tree(folder.parent)
    with pytest.raises(InputError, match=pattern):
        write_tree(files, folder, force=force)
    assert tree(folder.parent) == before


def test_a_first_run_writes_the_files_and_a_manifest(tmp_path):
    folder = tmp_path / "a" / "b"
    assert check_tree(NEW, folder).written == tuple(sorted([*NEW, "manifest.json"]))
    assert not folder.parent.exists()
    write_tree(NEW, folder)
    files = {path: content for path, content in tree(folder).items() if content is not None}
    listed = json.loads(files.pop("manifest.json"))
    assert files == {path: text.encode() for path, text in NEW.items()}
    assert (listed["version"], list(listed["files"])) == (1, sorted(NEW))


def test_a_second_run_touches_nothing(out):
    for path in stamps(out):
        os.utime(path, (1, 1))
    before = stamps(out)
    assert write_tree(OLD, out) == Changes((), (), tuple(sorted([*OLD, "manifest.json"])))
    assert stamps(out) == before


def test_a_change_touches_only_what_changed(out, tmp_path):
    expected = Changes(
        written=("manifest.json", "new/c.cpp", "src/a.cpp", "turns/d"),
        removed=("src/gone/deep/b.cpp", "turns"),
        unchanged=("same.txt",),
    )
    before = stamps(out)
    assert check_tree(NEW, out) == expected
    assert stamps(out) == before
    assert write_tree(NEW, out) == expected
    assert stamps(out)[out / "same.txt"] == before[out / "same.txt"]
    assert tree(out) == fresh(NEW, tmp_path)
    write_tree(OLD, out)
    assert tree(out) == fresh(OLD, tmp_path)


def test_a_users_files_survive_even_force(out):
    for path in ("README.md", "src/gone/notes.txt"):
        (out / path).write_text("mine")
    write_tree(NEW, out, force=True)
    assert (out / "README.md").read_text() == (out / "src/gone/notes.txt").read_text() == "mine"


@pytest.mark.parametrize(
    ("path", "reason"),
    [
        ("same.txt", "was edited"),
        ("src/a.cpp", "was edited"),
        ("src/gone/deep/b.cpp", "was edited, and is no longer part"),
        ("new/c.cpp", "is not in the manifest"),
    ],
)
def test_a_users_text_is_lost_only_by_force(out, tmp_path, path, reason):
    (out / path).parent.mkdir(exist_ok=True)
    (out / path).write_text("mine")
    changes = check_tree(NEW, out)
    assert path in changes.written + changes.removed
    assert_refused(NEW, out, f"{path} {reason}.*--force")
    assert write_tree(NEW, out, force=True) == changes
    assert tree(out) == fresh(NEW, tmp_path)


def test_missing_and_emptied_files_are_restored(out, tmp_path):
    (out / "same.txt").unlink()
    (out / "src/a.cpp").write_text("")
    assert write_tree(OLD, out).written == ("same.txt", "src/a.cpp")
    (out / "manifest.json").unlink()
    assert write_tree(OLD, out).written == ("manifest.json",)
    assert tree(out) == fresh(OLD, tmp_path)


@pytest.mark.parametrize(
    "content",
    [
        b"\xff{",
        b"[" * 100_000,
        b'{"name": "my web app"}',
        b'{"generator": "tilewright", "version": 2, "files": {}}',
        b'{"generator": "tilewright", "version": 1, "files": ["a"]}',
    ],
    ids=["no json", "deep", "foreign", "newer", "damaged"],
)
def test_a_manifest_that_is_not_ours_is_kept_and_not_believed(out, content):
    (out / "manifest.json").write_bytes(content)
    assert_refused(THIRD, out, r"manifest\.json cannot be used")
    assert write_tree(THIRD, out, force=True).removed == ()


@pytest.mark.parametrize("path", ["../victim", "src/../../victim", "{victim}", "link/victim"])
def test_a_tampered_manifest_deletes_nothing_outside(out, tmp_path, path):
    victim = tmp_path / "victim"
    victim.write_text("precious")
    (out / "link").symlink_to(tmp_path)
    claims = {path.format(victim=victim): [manifest.digest(b"precious")]}
    (out / "manifest.json").write_bytes(manifest.encode(claims))
    write_tree(THIRD, out, force=True)
    assert victim.read_text() == "precious"


@pytest.mark.parametrize("path", ["../x", "{tmp}/x", "a//b", "./a", "", "a\0", "manifest.json"])
def test_no_path_leaves_the_folder(out, tmp_path, path):
    assert_refused({path.format(tmp=tmp_path): "text"}, out, "no path of a file inside", force=True)


def test_links_inside_the_folder_are_not_followed(out, tmp_path):
    (tmp_path / "elsewhere").mkdir()
    (out / "new").symlink_to(tmp_path / "elsewhere")
    assert_refused(NEW, out, "new is a file or a link where a folder must go", force=True)

    (tmp_path / "victim").write_text("precious")
    (out / "e").symlink_to(tmp_path / "victim")
    assert_refused(THIRD, out, "e is a link")
    write_tree(THIRD, out, force=True)
    assert (tmp_path / "victim").read_text() == "precious"
    assert not (out / "e").is_symlink()


def test_the_folder_itself_may_be_a_link(out, tmp_path):
    (tmp_path / "link").symlink_to(out)
    write_tree(NEW, tmp_path / "link")
    assert tree(out) == fresh(NEW, tmp_path)


def test_a_users_folder_or_file_in_the_way(out):
    (out / "e").mkdir()
    (out / "e" / "mine").write_text("mine")
    assert_refused(THIRD, out, "e is a folder where a file must go", force=True)
    for folder in (out / "same.txt", out / "same.txt" / "below"):
        assert_refused(OLD, folder, r"same\.txt: not a folder")


def test_a_full_disk_leaves_the_old_output_whole(out, tmp_path, monkeypatch):
    before = tree(out)
    for room in count():
        opened = count()

        def opening(path, mode, room=room, opened=opened, **options):
            if "r" not in mode and next(opened) == room:
                Path(path).write_text("half")
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
            return open(path, mode, **options)

        monkeypatch.setattr(writer, "open", opening, raising=False)
        try:
            write_tree(NEW, out)
            break
        except BuildError as error:
            assert "No space left" in str(error)
            assert tree(out) == before
    assert room == 5  # three files and two manifests


# Dies with no clean-up at its nth step that touches the disk, in a fork for each n.
KILLED_RUNS = """
import itertools, json, os, shutil, sys
from pathlib import Path
from codegen.output.writer import write_tree

files, start = json.loads(sys.argv[1]), Path(sys.argv[2])
for step in itertools.count():
    folder = Path(shutil.copytree(start, start.with_name(f"killed{step}")))
    if os.fork() == 0:
        steps = itertools.count()
        events = ("open", "os.mkdir", "os.rename", "os.remove", "os.rmdir")
        sys.addaudithook(lambda event, _: event in events and next(steps) == step and os._exit(9))
        write_tree(files, folder)
        os._exit(0)
    if os.waitstatus_to_exitcode(os.wait()[1]) != 9:
        break
"""


@pytest.mark.parametrize("following", [OLD, NEW, THIRD], ids=["old", "new", "third"])
def test_the_next_run_repairs_a_kill_at_any_point(out, tmp_path, following):
    command = [sys.executable, "-c", KILLED_RUNS, json.dumps(NEW), out]
    subprocess.run(command, cwd=ROOT, check=True)
    folders = list(tmp_path.glob("killed*"))
    assert len({str(sorted(tree(folder).items())) for folder in folders}) > 15
    for folder in folders:
        write_tree(following, folder)
        assert tree(folder) == fresh(following, tmp_path), folder.name


def test_runs_at_once_do_not_mix(tmp_path):
    versions = [
        {f"{name}/{number}": f"{run}" for number in range(15) for name in ("all", f"only{run}")}
        for run in range(4)
    ]
    whole = [fresh(files, tmp_path) for files in versions]
    with ThreadPoolExecutor(len(versions)) as pool:
        for _ in range(5):
            list(pool.map(lambda files: write_tree(files, tmp_path / "out"), versions))
            assert tree(tmp_path / "out") in whole
