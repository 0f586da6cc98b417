"""The examples build on request, verify their results, and refuse bad arguments."""

import re
import shutil

import pytest
from consuming import library
from filelock import FileLock

from codegen.toolchain.cmake import default_jobs
from tests.builds import GPU_TARGET, build, cmake, need, run

CASES = {"reduce": ["sum"], "elementwise": ["square", "add", "add4", "transpose"]}


def built(project):
    home, goal = project.folder.parent, ["--target", "tile_examples", "-j", default_jobs()]
    with FileLock(home / "lock"):
        cmake("--build", project.folder, *goal, env={"CCACHE_BASEDIR": str(home)})
    return project.folder / "bin"


@pytest.fixture(scope="module")
def folder():
    return built(library())


def assert_valid(folder, example, arguments):
    printed = run(folder / f"tile_example_{example}", *arguments.split()).stdout
    assert re.findall(r"^(\w+) .* ms, .* GB/s.*, valid$", printed, re.MULTILINE) == CASES[example]


@pytest.mark.parametrize("example", CASES)
@pytest.mark.parametrize(
    "arguments",
    [
        "-m=33 -n=1030 -stride=-1 -prec=fp16 -v=1 -warmup=1 -repeat=2",
        "-m=65 -n=46 -stride=51 -prec=bf16",
        "-m=1 -n=100000 -prec=fp32",
        "-m=5 -n=1",
    ],
)
def test_results_are_valid(folder, example, arguments):
    assert_valid(folder, example, arguments)


def test_the_c_example(folder):
    assert run(folder / "tile_example_c").stdout == "sum on host32: 100000 200000 300000, valid\n"


@pytest.mark.parametrize("example", CASES)
def test_help_lists_the_arguments(folder, example):
    printed = run(folder / f"tile_example_{example}", "-?").stdout
    listed = re.findall(r"^  -(\w+)", printed, re.MULTILINE)
    assert listed == ["m", "n", "stride", "prec", "v", "warmup", "repeat"]


@pytest.mark.parametrize(
    ("argument", "words"),
    [
        ("-stride=4095", "below the row length -n=4096"),
        ("-m=0", "-m must lie between 1"),
        ("-n=12x", "is not a 64-bit whole number"),
        ("-n=99999999999", "-n must lie between"),
        ("-prec=fp4", "fp16, bf16 or fp32"),
        ("-rows=3", "unknown argument '-rows'"),
    ],
)
def test_a_bad_argument_is_explained(folder, argument, words):
    done = run(folder / "tile_example_reduce", argument, check=False)
    assert done.returncode == 2 and words in done.stderr


@pytest.mark.full
@pytest.mark.parametrize("target", ["gfx90a", "gfx942", "sm_90"])
def test_they_build_for_a_gpu(target):
    compiler = "hipcc" if target.startswith("gfx") else "nvcc"
    need(compiler, shutil.which(compiler))
    folder = built(build("examples", "matrix: {ops: sum, dtypes: f32}", target))
    assert "-stride" in run(folder / "tile_example_reduce", "-?").stdout


@pytest.mark.gpu
def test_on_the_gpu():
    folder = built(build("examples", "matrix: {ops: sum, dtypes: f32}", GPU_TARGET))
    for example in CASES:
        for arguments in ("", "-m=65 -n=46 -stride=51 -prec=bf16", "-m=1 -n=1000000 -prec=fp32"):
            assert_valid(folder, example, arguments)
    assert run(folder / "tile_example_c").stdout.endswith(", valid\n")
