"""What to build for: reads `--target`, and finds the GPU that is present."""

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
    capabilities = _output("nvidia-smi", "--query-gpu=compute_cap", "--format=csv,noheader")
    if found := re.findall(r"^(\d+)\.(\d)$", capabilities, re.MULTILINE):
        names = tuple(dict.fromkeys(f"sm_{major}{minor}" for major, minor in found))
        return Target("nvidia", names, "an NVIDIA GPU is present")
    return Target("host", ("host",), "no GPU was found, so the kernels run on the CPU executor")


def _output(*command: str) -> str:
    if not shutil.which(command[0]):
        return ""
    return subprocess.run(command, capture_output=True, text=True, check=False).stdout
