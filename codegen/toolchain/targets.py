"""What to build for: reads `--target`, and finds the GPU that is present."""

import os
import re
import shutil
import subprocess
from dataclasses import dataclass

from codegen.diagnostics import InputError

_PLATFORMS = {
    "amd": re.compile(r"gfx[0-9][-0-9a-z]*(:[a-z]+[-+])*"),
    "nvidia": re.compile(r"sm_[0-9]+[af]?"),
    "host": re.compile(r"host(32|64)?"),
}
# Each prints the architecture of every card. gfx000 stands for the CPU.
_AMD_LISTERS = ("rocminfo", "amdgpu-arch", "rocm_agent_enumerator")
_AMD_GPU = re.compile(r"^\s*(?:Name:\s+)?(gfx[1-9][0-9a-f]{2,3})\b", re.MULTILINE)
_USUAL_HOMES = ("/opt/rocm", "/usr/local/cuda")
_PROBE_SECONDS = 20


@dataclass(frozen=True)
class Target:
    platform: str  # amd, nvidia or host
    names: tuple[str, ...]
    reason: str = ""  # why `auto` chose it

    def __str__(self) -> str:
        return ",".join(self.names)

    @property
    def folder(self) -> str:
        return str(self).replace(":", "_").replace(",", "-")


def resolve_target(text: str) -> Target:
    if text == "auto":
        return _present()
    names = tuple(dict.fromkeys(filter(None, re.split(r"[,;\s]+", text))))
    for platform, pattern in _PLATFORMS.items():
        if names and all(map(pattern.fullmatch, names)) and (platform != "host" or not names[1:]):
            return Target(platform, names)
    raise InputError.at(
        None,
        f"--target {text!r}: use AMD targets (gfx90a,gfx942), NVIDIA targets (sm_80,sm_90), "
        "one of host32 and host64, or auto",
    )


def _present() -> Target:
    reason = "no GPU was found"
    capabilities = _output("nvidia-smi", "--query-gpu=compute_cap", "--format=csv,noheader")
    if found := re.findall(r"^(\d+)\.(\d)$", capabilities, re.MULTILINE):
        if os.environ.get("CUDACXX") or find_vendor_tool("nvcc"):
            names = tuple(dict.fromkeys(f"sm_{major}{minor}" for major, minor in found))
            return Target("nvidia", names, "an NVIDIA GPU is present")
        reason = "an NVIDIA GPU is present, but nvcc was not found"
    for program in _AMD_LISTERS:
        if names := tuple(dict.fromkeys(_AMD_GPU.findall(_output(program)))):
            return Target("amd", names, "an AMD GPU is present")
    return Target("host", ("host",), f"{reason}, so the kernels run on the CPU executor")


def find_vendor_tool(name: str) -> str | None:
    """On PATH, or where ROCm or CUDA is installed."""
    homes = [os.environ.get(variable) for variable in ("ROCM_PATH", "CUDA_HOME", "CUDA_PATH")]
    homes += _USUAL_HOMES
    folders = [*os.get_exec_path(), *(os.path.join(home, "bin") for home in homes if home)]
    return shutil.which(name, path=os.pathsep.join(folders))


def _output(name: str, *arguments: str) -> str:
    """Nothing from a tool that is missing, or that hangs on a broken driver."""
    if not (program := find_vendor_tool(name)):
        return ""
    try:
        done = subprocess.run([program, *arguments], capture_output=True, timeout=_PROBE_SECONDS)
    except (OSError, subprocess.TimeoutExpired):
        return ""
    return done.stdout.decode(errors="replace")
