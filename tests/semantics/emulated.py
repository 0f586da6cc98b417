"""A device that is an AMD build of the Python module, in the emulator."""

import ctypes
import shutil
from dataclasses import replace

from filelock import FileLock

from tests.amd.amd_builds import emulator, need_compiler
from tests.builds import build, run
from tests.semantics.devices import ROCM, Device, Mirror

# Every emulated test runs on these two, which are CDNA with 64 lanes and RDNA with 32.
PRINCIPAL_TARGETS = "gfx942", "gfx1100"
# Debian's hipcc builds this one, with an older math library. It runs the tests of functions,
# and those of conversions.
OLD_TARGET = "gfx90a"
# Only the tests of conversions run on these.
OTHER_TARGETS = "gfx950", "gfx1030", "gfx1201"
# The targets of each build. Those that take the same matrix and the same compiler share one.
BUILT_TOGETHER = ",".join(PRINCIPAL_TARGETS), OLD_TARGET, ",".join(OTHER_TARGETS)


class EmulatedMirror(Mirror):
    """Its copies are the only memory that the emulator lets a kernel touch."""

    def __init__(self, hip):
        super().__init__(on_gpu=False)
        self.device_type, self._hip = ROCM, hip

    def _copy_of(self, memory):
        copy = super()._copy_of(memory)
        self._hip.hipHostRegister(ctypes.c_void_p(copy.data_ptr()), ctypes.c_size_t(copy.nbytes), 0)
        return copy

    def copy_back(self):
        for _, copy in self._copies.values():
            self._hip.hipHostUnregister(ctypes.c_void_p(copy.data_ptr()))
        super().copy_back()


class EmulatedDevice(Device):
    """TILEWRIGHT_EMULATE must name its target during a call."""

    def __init__(self, key, matrix, target):
        (targets,) = (names for names in BUILT_TOGETHER if target in names)
        need_compiler(targets)
        library = build(key, matrix, targets, "--python", "--no-tools")
        # A module asks once what its GPU is, so each target loads a copy. Loaded as the second
        # dependency of an empty library, it binds to the emulator, and nothing else does.
        folder = library.folder.with_name(f"as_{target}")
        with FileLock(f"{folder}.lock"):
            shutil.rmtree(folder, ignore_errors=True)
            shutil.copytree(library.folder / "python", folder / "python")
            both = "-Wl,--no-as-needed", emulator(), folder / "python/kernels/_native.abi3.so"
            run(
                "c++", "-shared", *both, f"-Wl,-rpath,{emulator().parent}", "-o", folder / "both.so"
            )
            self._hip = ctypes.CDLL(str(folder / "both.so"))
            super().__init__(replace(library, folder=folder), target)
        self.is_gpu = False

    def _new_mirror(self):
        return EmulatedMirror(self._hip)
