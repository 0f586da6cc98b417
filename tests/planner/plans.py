"""Asks the planner what it would launch on real GPUs. Run as a module, it rewrites the table."""

import ctypes
import re
from ctypes import byref, c_char_p, c_size_t, c_void_p
from functools import cache
from pathlib import Path

from codegen.dtypes import BY_NAME, DTYPES
from tests.builds import ROOT
from tests.semantics.c_calls import OK, described, make_call
from tests.workbench import Workbench, write_if_changed

TABLE = Path(__file__).with_name("plans.txt")
DEVICES = ("H100", "MI300X", "RDNA3")
MATRIX = """
ops:
  pick: {inputs: [table, id], outputs: {y: "table[id]"}}
  dot: {inputs: [a, b], outputs: {y: "sum(a * b)"}}
  total: {inputs: [x, g], outputs: {y: "x * sum(x * g)", "w[0] +=": "f32(x * g)"}}
  best: {inputs: [x], outputs: {"y[..., rank(x, 50)]": x}}
  pad:
    inputs: [x]
    shapes: {x: "N [W]", y: "N J"}
    lengths: {J: "len(W) + 2"}
    outputs: {y: "x[J - 1]"}
  picked_pad:
    inputs: [x, id]
    shapes: {x: "[V] C [W]", id: "T", y: "T C J"}
    lengths: {J: "len(W) + 510"}
    outputs: {y: "x[id, J - 255]"}
  pool:
    inputs: [x]
    shapes: {x: "N [W]", y: "N J"}
    lengths: {J: "len(W) // 2", B: 3}
    axis: B
    outputs: {y: "max(x[2 * J + B - 1])"}
tiles:
  along: {block_warps: [1, 4], block_tile: [1, 1024], warp_tile: [1, 256], thread_tile: [1, 4]}
  wide: {block_warps: [4, 1], block_tile: [128, 128], warp_tile: [32, 128], thread_tile: [8, 8]}
  across: {block_warps: [2, 2], block_tile: [512, 8], warp_tile: [256, 1], thread_tile: [4, 1],
           order: m_fastest}
matrix:
  - {ops: sum, dtypes: f32, atomic: true}
  - {ops: [argmax, softmax, rms_norm, add], dtypes: bf16}
  - {ops: mean_var, dtypes: f32}
  - {ops: copy, dtypes: [u8, f32]}
  - {ops: [norm1, neg], dtypes: f32, tiles: [along, wide, across]}
  - {ops: log_softmax, dtypes: f32, tiles: along}
  - {ops: pick, dtypes: {in: {table: f32, id: i64}}}
  - {ops: picked_pad, dtypes: {in: {x: u8, id: i64}}}
  - {ops: [dot, total, cumsum, best, pad, pool], dtypes: f32}
"""

# f32(3, 4), f32(3, 4):(1, 3) with strides, and f32(3, 4)+1 for one element past an aligned address.
_TENSOR = re.compile(r"(\w+)\(([\d, ]*)\)(?::\(([-\d, ]*)\))?(?:\+(\d+))?")
_FAR = 2**40  # bytes between the made-up addresses


@cache
def _library():
    bench = Workbench("planner", "host32", before='set(CMAKE_CXX_FLAGS_RELEASE "-O0")')
    bench.generate(MATRIX)
    stand_in = (ROOT / "cpp_tests/devices/described.cpp").read_text()
    write_if_changed(bench.home / "generated/include/tilewright/platform/host_device.cpp", stand_in)
    library = ctypes.CDLL(str(bench.build("kernels", "lib/libkernels.so")))
    for name in ("last_error", "launches", "plan_instance"):
        getattr(library, f"kernels_{name}").restype = c_char_p
    return library


def _numbers(text):
    return [int(word) for word in re.findall(r"-?\d+", text)]


def _call(problem):
    """From `op inputs -> outputs [over axes] [nondeterministic] [invariant]`."""
    sides = [_TENSOR.findall(side) for side in problem.split("->")]
    places = iter(range(_FAR, 100 * _FAR, _FAR))
    inputs, outputs = (
        [
            described(
                _numbers(shape),
                dtype,
                _numbers(strides) or None,
                next(places) + int(offset or 0) * BY_NAME[dtype].size,
            )
            for dtype, shape, strides, offset in side
        ]
        for side in sides
    )
    fields = {flag: flag in problem for flag in ("nondeterministic", "invariant")}
    fields |= {"workspace": next(places), "workspace_size": _FAR}
    return make_call(
        problem.split()[0], inputs, outputs, _numbers(problem.partition(" over ")[2]), fields
    )


def planned(problem):
    """A line for each device."""
    library, call = _library(), _call(problem)
    for number, device in enumerate(DEVICES):
        library.kernels_stand_for(number)
        plan, size = c_void_p(), c_size_t()
        assert library.kernels_plan_create(byref(call), byref(plan)) == OK, (
            library.kernels_last_error()
        )
        instance = library.kernels_plan_instance(plan).decode().split(".", 2)[2]
        library.kernels_plan_destroy(plan)
        assert library.kernels_workspace_size(byref(call), byref(size)) == OK
        assert library.kernels_run(byref(call)) == OK
        workspace = f"; workspace {size.value} B" * (size.value > 0)
        launches = library.kernels_launches().decode() or "nothing"
        yield f"    {device:7} {instance:21} {launches}{workspace}"


def status_on_other_addresses(problem, device):
    """Of a plan's run with just its workspace, once each tensor has moved by an element."""
    library, call = _library(), _call(problem)
    library.kernels_stand_for(DEVICES.index(device))
    plan, size = c_void_p(), c_size_t()
    assert library.kernels_plan_create(byref(call), byref(plan)) == OK
    assert library.kernels_workspace_size(byref(call), byref(size)) == OK
    tensors = call.inputs[: call.num_inputs] + call.outputs[: call.num_outputs]
    moved = (c_void_p * len(tensors))(*(t.data + DTYPES[t.dtype - 1].size for t in tensors))
    status = library.kernels_plan_run(plan, moved, len(moved), c_void_p(call.workspace), size, None)
    library.kernels_plan_destroy(plan)
    return status


def is_problem(line):
    return line[:1].isalpha()


def table():
    """The file's comments and problems, with today's plans."""
    lines = []
    for line in TABLE.read_text().splitlines():
        if not line.startswith(" "):
            lines += [line, *planned(line)] if is_problem(line) else [line]
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    TABLE.write_text(table())
