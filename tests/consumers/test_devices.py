"""The platform layer's host code: against stand-ins for the vendors' runtimes, and on a GPU."""

import re
import shutil
from pathlib import Path

import pytest

from tests.builds import GPU_TARGET, ROOT, need, run
from tests.consumers.consuming import CCACHE, PROGRAMS, TINY, fresh, generate, make, project


def run_stand_in(vendor, folder, *flags):
    includes = [f"-I{ROOT}/cpp_tests", f"-I{ROOT}/codegen/cpp"]
    source = ROOT / f"cpp_tests/devices/{vendor}.cpp"
    run(*CCACHE, "g++", "-std=c++17", *includes, *flags, source, "-o", folder / vendor)
    run(folder / vendor)


def test_nvidia_launches_follow_each_kernel_and_device(tmp_path):
    need("nvcc", shutil.which("nvcc"))
    steps = run("nvcc", "--dryrun", "-c", "any.cu").stderr
    headers = re.search(r'INCLUDES="(-I[^"]+)"', steps)[1]
    run_stand_in("nvidia", tmp_path, headers, "-DTW_PLATFORM_NVIDIA")


def test_amd_names_the_missing_target_whichever_error_hip_gives(tmp_path):
    need("hipcc", shutil.which("hipcc"))
    headers = Path(shutil.which("hipcc")).resolve().parent.parent / "include"
    run_stand_in("amd", tmp_path, f"-idirafter{headers}", "-D__HIP_PLATFORM_AMD__")


@pytest.mark.gpu
def test_hand_made_kernels_for_an_older_gpu_beside_the_library():
    if not GPU_TARGET.startswith("sm_"):
        pytest.skip("only NVIDIA GPUs run code that was compiled for older ones")
    home = fresh("consumers-older")
    generate(TINY, home / "app/generated")
    app = project(
        home / "app",
        "CXX CUDA",
        "add_subdirectory(generated)",
        f'add_executable(app "{PROGRAMS}/older_architecture.cu")',
        "target_compile_features(app PRIVATE cuda_std_20)",
        "target_link_libraries(app PRIVATE kernels::kernels kernels::tilewright)",
    )
    settings = [f"-DGPU_TARGETS={GPU_TARGET}", "-DCMAKE_CUDA_ARCHITECTURES=80"]
    run(make(app, home / "build", *settings) / "app")
