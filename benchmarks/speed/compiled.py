"""torch.compile takes seconds a case, so all cores first fill its cache."""

import multiprocessing
import os
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor

import torch

from benchmarks.speed.buffers import random_inputs, zeroed_outputs
from benchmarks.speed.cases import Case
from benchmarks.speed.reference import formula
from codegen.timing.peers import MODES, compiled

# A worker holds one case on the GPU, and takes about as long to start as a few cases to compile.
_MOST_WORKERS, _FEWEST_CASES_EACH = 16, 2


def fill_cache(cases: Sequence[Case]) -> None:
    # Else each worker starts a pool of its own.
    os.environ["TORCHINDUCTOR_COMPILE_THREADS"] = "1"
    workers = min(len(os.sched_getaffinity(0)), _MOST_WORKERS, len(cases) // _FEWEST_CASES_EACH)
    if workers > 1:
        with ProcessPoolExecutor(workers, multiprocessing.get_context("spawn")) as pool:
            for case in cases:
                for peer in modes_for(case):
                    pool.submit(_compile, case, peer)  # a failure comes again when it is timed


def modes_for(case: Case) -> list[str]:
    return [peer for peer in MODES if case.autotunes or peer != "autotuned"]


def _compile(case: Case, peer: str) -> None:
    compiled(formula(case), peer)(*random_inputs(case), *zeroed_outputs(case))
    torch.cuda.empty_cache()
