"""A build folder survives other projects, other builds, signals and a full disk."""

import shutil
import signal
import time

import psutil
import pytest

from tests.builds import cmake
from tests.commands import contents, invoke, start

BUILD = ("build", "--target", "host", "-j1")


@pytest.fixture(autouse=True)
def matrix(here):
    (here / "instances.yaml").write_text("matrix: {ops: neg, dtypes: f32}")


@pytest.mark.parametrize("maker", ["cmake", "another tool"])
def test_the_build_of_another_project_is_left_alone(here, maker):
    if maker == "cmake":
        (here / "CMakeLists.txt").write_text("project(theirs NONE)")
        cmake("-S", here, "-B", here / "theirs")
    else:
        (here / "theirs").mkdir()
        (here / "theirs/build.ninja").write_text("rule cc")
    before = contents(here)
    assert "another project" in invoke(*BUILD, "-B", "theirs", status=2).err
    assert contents(here) == before


def test_a_failed_build_shows_what_the_tool_said(monkeypatch):
    monkeypatch.setenv("CXXFLAGS", "--no-such-flag")
    said = invoke(*BUILD, status=1).err
    assert "--no-such-flag" in said
    assert said.endswith("could not configure build/host\n")


def test_a_full_disk_is_named_and_its_failed_trials_are_forgotten(here, monkeypatch):
    monkeypatch.setenv("CXXFLAGS", "--no-such-flag")
    full = shutil.disk_usage(here)._replace(free=4096)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: full)
    assert "the disk that holds build/host is full" in invoke(*BUILD, status=1).err
    assert not (here / "build/host/CMakeCache.txt").exists()


def start_stuck_build(here):
    """The command, and its one compiler, which never ends."""
    slow = here / "slow-launcher"
    slow.write_text(
        f"#!/bin/sh\necho $$ > {here}/pid.new\nmv {here}/pid.new {here}/pid\nexec sleep 300\n"
    )
    slow.chmod(0o755)

    def heed_signals():  # a test run in the background would hand down "ignore"
        for number in signal.SIGINT, signal.SIGHUP:
            signal.signal(number, signal.SIG_DFL)

    process = start(*BUILD, "--launcher", slow, preexec_fn=heed_signals)
    while not (here / "pid").exists():
        assert process.poll() is None, process.communicate()[1]
        time.sleep(0.05)
    return process, psutil.Process(int((here / "pid").read_text()))


def is_running(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_ends_the_command_and_its_tools(here, ending):
    process, compiler = start_stuck_build(here)
    process.send_signal(ending)
    said = process.communicate(timeout=120)[1]
    assert process.returncode == 128 + ending
    assert said.endswith("interrupted\n") == (ending is signal.SIGINT)
    assert "Traceback" not in said
    deadline = time.monotonic() + 60
    while is_running(compiler):
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_two_builds_take_turns(here):
    first, _ = start_stuck_build(here)
    second = start(*BUILD, "--launcher", "false")
    try:
        assert second.stderr.readline() == "waiting for another build in build/host\n"
    finally:
        first.terminate()
        first.communicate(timeout=120)
        said = second.communicate(timeout=120)[1]
    assert said.endswith("the build in build/host failed\n"), "it got as far as its launcher"
