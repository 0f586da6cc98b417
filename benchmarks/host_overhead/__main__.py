"""Measures the host's time for a C++ call and for a plan's run, beside a bare kernel launch.

    python -m benchmarks.host_overhead build/sm_90

The folder is an NVIDIA build of a library named `kernels` that has `add` and `sum` in f32.
"""

import re
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import click


@click.command(help=__doc__)
@click.argument("build", type=click.Path(exists=True, file_okay=False, path_type=Path))
def main(build: Path) -> None:
    library = build.resolve() / "lib" / "libkernels.so"
    cache = (build / "CMakeCache.txt").read_text() if library.exists() else ""
    settings = dict(re.findall(r"^(\w+):\w+=(.*)$", cache, re.MULTILINE))
    if "CMAKE_CUDA_COMPILER" not in settings:
        raise click.UsageError(f"{build} holds no NVIDIA build of a library named `kernels`")
    architecture = re.split("[,;]", settings["GPU_TARGETS"])[0]
    with TemporaryDirectory() as folder:
        program = str(Path(folder, "host_overhead"))
        command = [settings["CMAKE_CUDA_COMPILER"], "-O2", "-std=c++17", f"-arch={architecture}"]
        command += [f"-I{settings['CMAKE_HOME_DIRECTORY']}/include", "--expt-relaxed-constexpr"]
        command += [str(Path(__file__).with_name("host_overhead.cu")), "-o", program]
        command += [f"-L{library.parent}", "-lkernels", f"-Xlinker=-rpath,{library.parent}"]
        sys.exit(subprocess.call(command) or subprocess.call([program]))


main()
