"""With no GPU_TARGETS, the generated project follows the usual variables, and then the machine."""

import pytest

from tests import builds
from tests.amd.amd_builds import ROCMINFO, script
from tests.consumers.consuming import cmake_binary

CHOOSE = f"""
cmake_minimum_required(VERSION 3.25)
set(TW_NAME ops)
set(CMAKE_CXX_COMPILER c++)
include("{builds.ROOT}/codegen/cpp/cmake/Targets.cmake")
if(TW_PLATFORM STREQUAL nvidia)
  tw_choose_cuda_compiler()
endif()
message(STATUS "chosen ${{TW_TARGETS}}")
"""
UNSET = (
    "GPU_TARGETS",
    "AMDGPU_TARGETS",
    "CUDAARCHS",
    "ROCM_PATH",
    "CUDA_HOME",
    "CUDA_PATH",
    "CUDACXX",
)
H100 = {"nvidia-smi": "9.0\n9.0"}
NVCC = {"nvcc": "release 12.0, sm_52 sm_75 sm_80 sm_86 sm_90"}


@pytest.fixture
def choose(here):
    """Runs the choice on a machine that has only these programs, each of which prints its text."""

    def run(settings, programs):
        (here / "choose.cmake").write_text(CHOOSE)
        for name, text in programs.items():
            script(here / "bin" / name, f"echo '{text}'")
        flags = [word for word in settings.split() if word.startswith("-D")]
        environment = dict.fromkeys(UNSET, "") | {"PATH": str(here / "bin")}
        environment |= dict(word.split("=") for word in settings.split() if word not in flags)
        command = (cmake_binary(), *flags, f"-DCMAKE_SYSROOT={here}", "-P", "choose.cmake")
        done = builds.run(*command, env=environment, check=False)
        return done.stdout.partition("chosen ")[2].strip(), " ".join(done.stderr.split())

    return run


@pytest.mark.parametrize(
    ("settings", "programs", "chosen"),
    [
        ("-DGPU_TARGETS=host -DCMAKE_CUDA_ARCHITECTURES=90", H100 | NVCC, "host64"),
        ("-DCMAKE_CUDA_ARCHITECTURES=80-real;90a CUDAARCHS=75", NVCC, "sm_80;sm_90a"),
        ("-DCMAKE_CUDA_ARCHITECTURES=native", H100 | NVCC, "sm_90"),
        ("-DCMAKE_CUDA_ARCHITECTURES=all", NVCC, "sm_75;sm_80;sm_86;sm_90"),
        ("-DCMAKE_CUDA_ARCHITECTURES=all-major", NVCC, "sm_80;sm_90"),
        ("-DCMAKE_CUDA_ARCHITECTURES=52", H100 | NVCC, "sm_90"),
        ("-DCMAKE_HIP_ARCHITECTURES=gfx90a:xnack-;gfx942", H100 | NVCC, "gfx90a:xnack-;gfx942"),
        ("-DAMDGPU_TARGETS=gfx1100", {}, "gfx1100"),
        ("AMDGPU_TARGETS=gfx1100,gfx1201", {}, "gfx1100;gfx1201"),
        ("GPU_TARGETS=host32 CUDAARCHS=90", {}, "host32"),
        ("CUDAARCHS=86", H100 | NVCC, "sm_86"),
        ("", H100 | NVCC, "sm_90"),
        ("", {"rocminfo": ROCMINFO}, "gfx942;gfx90c"),
        ("", {"rocm_agent_enumerator": "gfx000\ngfx1030"}, "gfx1030"),
    ],
)
def test_the_choice(choose, settings, programs, chosen):
    assert choose(settings, programs) == (chosen, "")


@pytest.mark.parametrize(("programs", "reason"), [(NVCC, "no GPU was"), (H100, "nvcc was not")])
def test_the_cpu_executor_is_never_chosen_in_silence(choose, programs, reason):
    chosen, said = choose("", programs)
    assert chosen == "host64" and "ops is built for the CPU executor" in said and reason in said


@pytest.mark.parametrize(
    ("settings", "programs", "words"),
    [
        ("-DAMDGPU_TARGETS=gfx942 -DCMAKE_CUDA_ARCHITECTURES=90", NVCC, "GPUs of two vendors"),
        ("-DCMAKE_HIP_ARCHITECTURES=mi300", {}, "CMAKE_HIP_ARCHITECTURES gives 'mi300'"),
        ("-DGPU_TARGETS=sm_61", NVCC, "need sm_70 or later"),
        ("-DGPU_TARGETS=sm_80", {"nvcc": "release 11.8, V11.8.89"}, "install CUDA 12.0 or later"),
    ],
)
def test_a_refusal(choose, settings, programs, words):
    chosen, said = choose(settings, programs)
    assert not chosen and words in said
