"""The host time of a call from Python, against the same call in eager PyTorch.

    python benchmarks/python_overhead.py build/sm_90

The build needs `--python`, and add and sum in f32. The tensors are small and each batch of calls
starts on an idle GPU, so the launch queue never fills and the time is the host's alone.
"""

import argparse
import importlib
import statistics
import sys
import timeit
from pathlib import Path
from typing import Any

import torch

SHAPE = (32, 128)
CALLS = 200  # in a batch

# Each is a call of the module, and PyTorch's.
CASES = [
    ("kernels.add(a, b, out=c)", "torch.add(a, b, out=c)"),
    ("kernels.add(a, b)", "torch.add(a, b)"),
    ("kernels.sum(a, 1, out=s)", "torch.sum(a, 1, out=s)"),
    ("kernels.sum(a, 1)", "torch.sum(a, 1)"),
]


def microseconds(statements: tuple[str, ...], names: dict[str, Any], batches: int) -> list[float]:
    """The median batch of each. They take turns, so that a drifting clock favours none."""
    setup = "torch.cuda.synchronize()" if names["a"].is_cuda else "pass"
    timers = [timeit.Timer(statement, setup, globals=names) for statement in statements]
    rounds = [[timer.timeit(CALLS) for timer in timers] for _ in range(batches)]
    return [statistics.median(times) / CALLS * 1e6 for times in zip(*rounds, strict=True)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("build", type=Path, help="the build folder")
    parser.add_argument("--name", default="kernels", help="the library's name")
    parser.add_argument("--batches", type=int, default=200)
    options = parser.parse_args()
    if not (options.build / "python" / options.name).is_dir():
        parser.error(f"{options.build} has no python/{options.name}; build it with --python")
    sys.path.insert(0, str(options.build / "python"))
    kernels = importlib.import_module(options.name)

    # On a host build an empty tensor leaves out the CPU executor, and so all but the checks.
    on_gpu = not kernels.targets()[0].startswith("host")
    shape, device = (SHAPE, "cuda") if on_gpu else ((0, SHAPE[1]), "cpu")
    a, b, c = (torch.randn(shape, device=device) for _ in range(3))
    names = {"torch": torch, "kernels": kernels, "a": a, "b": b, "c": c, "s": a.sum(1)}

    where = torch.cuda.get_device_name() if on_gpu else "no launch"
    print(f"{where}, PyTorch {torch.__version__}, f32 {shape}; microseconds a call\n")
    print("| call | Tilewright | PyTorch |\n| --- | --- | --- |")
    for case in CASES:
        ours, theirs = (eval(statement, names).clone() for statement in case)
        torch.testing.assert_close(ours, theirs, rtol=1e-4, atol=1e-4)
        times = microseconds(case, names, options.batches)
        print(f"| `{case[0].removeprefix('kernels.')}` | {times[0]:.2f} | {times[1]:.2f} |")


if __name__ == "__main__":
    main()
