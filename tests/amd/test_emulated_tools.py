"""`--emulate` and `--runner` on the command line, and the profiler's counts."""

import json

import pytest
from amd_builds import EMULATING, emulating, need_compiler

from codegen.toolchain.process import find_tool
from tests.builds import LAUNCHER, build, run, tilewright


def profile(*flags, op="copy", **options):
    profiler = emulating().folder / "bin/kernels_profiler"
    return run(profiler, "--op", op, "--dtype", "f32", "--instance", "dispatch", *flags, **options)


def counts(*flags, **options):
    return json.loads(profile(*flags, "--json", **options).stdout)["results"][0]


def test_a_contiguous_copy_uses_its_lines_and_few_instructions():
    found = counts("--shape", 2**20)
    assert found["fetched_line_use"] == found["stored_line_use"] == 1
    assert found["fetched_lines"] == found["stored_lines"] == 2**20 * 4 / 128
    assert 0 < found["vector_per_byte"] < 4
    assert 1 / 16 <= found["memory_per_byte"] < 1 / 8  # an access moves at most 16 bytes
    assert found["shared_per_byte"] == 0 and "time_us" not in found


@pytest.mark.parametrize(("stride", "use"), [(2, 1 / 2), (32, 1 / 32), (100, 1 / 32)])
def test_a_strided_input_wastes_its_lines(stride, use):
    found = counts("--shape", 2**14, "--strides", f"x={stride}")
    assert (found["fetched_line_use"], found["stored_line_use"]) == (use, 1)


def test_the_profiler_plans_for_the_whole_card_unless_told():
    flags = "--shape", 2**22, "--axes", "all"
    table = profile(*flags, op="sum").stdout
    assert "emulated MI300X with 304 compute units" in table and "vector/byte" in table
    assert "time (us)" not in table
    few = counts(*flags, op="sum", env={"TILEWRIGHT_EMULATE_UNITS": "1"})
    assert few["waves"] < counts(*flags, op="sum")["waves"]


def test_the_folder_remembers_and_the_library_is_the_same(tmp_path):
    need_compiler("gfx942")
    log, runner = tmp_path / "log", tmp_path / "my runner"
    runner.write_text(f'#!/bin/sh\necho "$@" >> "{log}"\nshift\nexec "$@"\n')
    runner.chmod(0o755)

    def verify(*flags):
        return build("amd_switching", EMULATING, "gfx942", *flags, command="verify")

    made = verify("--emulate", "--runner", f"'{runner}' 'a; b'")
    assert "kernels on gfx942, emulated: 2 passed, 0 failed, 0 skipped" in made.output
    later = run(find_tool("ctest"), "--test-dir", made.folder, "-R", "copy").stdout
    assert "copy.f32.gfx942.emulated" in later and "Passed" in later
    lines = log.read_text().splitlines()
    assert (
        len(lines) == 3
        and lines[2] == f"a; b {made.folder}/bin/kernels_verify --op copy --dtype f32"
    )

    library = made.folder / "lib/libkernels.so"
    emulated = library.read_bytes()
    assert "emulated" not in verify().output
    assert library.read_bytes() == emulated and log.read_text().splitlines() == lines
    assert "libkernels_emulator" not in run("ldd", made.folder / "bin/kernels_verify").stdout


def test_what_cannot_be_emulated_is_neither_a_pass_nor_a_failure():
    home = emulating().folder.parent.with_name("amd_switching")
    home.mkdir(exist_ok=True)
    (home / "instances.yaml").write_text(EMULATING)
    flags = (
        "--emulate",
        "--runner",
        "env TILEWRIGHT_EMULATE=gfx906",
        "-B",
        home / "gfx942",
        *LAUNCHER,
    )
    environment = {"CCACHE_BASEDIR": str(home)}
    done = tilewright(
        "verify", "--target", "gfx942", *flags, cwd=home, env=environment, check=False
    )
    assert done.returncode == 1 and "cannot emulate the target gfx906" in done.stderr
    assert (
        "0 passed, 0 failed, 0 skipped, 2 stopped by what the emulator does not know" in done.stderr
    )


@pytest.mark.parametrize(
    ("flags", "says"),
    [
        (["--target", "host32", "--emulate"], "name an AMD target, such as gfx942"),
        (["--target", "gfx906", "--emulate"], "does not know gfx906: choose among gfx90a, gfx942"),
        (["--runner", "no-such-tool -x"], "no-such-tool was not found"),
        (["--runner", "env 'a"], "no closing quotation"),
    ],
)
def test_a_mistake_says_what_to_do(here, flags, says):
    if "gfx906" in flags:
        need_compiler("gfx906")
    (here / "instances.yaml").write_text(EMULATING)
    done = tilewright("verify", *flags, check=False)
    assert done.returncode != 0 and says in done.stderr and "Traceback" not in done.stderr
