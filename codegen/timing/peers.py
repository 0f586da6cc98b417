"""The torch.compile peers of a job."""

from collections.abc import Callable
from typing import Any

import torch

MODES = {"compile": "default", "autotuned": "max-autotune-no-cudagraphs"}


def compiled(function: Callable[..., Any], peer: str = "compile") -> Callable[..., Any]:
    """Specialised to the shapes of its first call."""
    torch.compiler.reset()
    made: Callable[..., Any] = torch.compile(function, dynamic=False, mode=MODES[peer])
    return made
