"""Runs a tool, with a progress bar on a terminal and plain lines in a log."""

import os
import re
import shutil
import subprocess
import sys
import sysconfig
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress

import psutil
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress, TimeElapsedColumn

from codegen.diagnostics import BuildError

# A log gets a line for each of this many parts of the work.
_LOGGED_STEPS = 10


def find_tool(name: str) -> str:
    """One that was installed with Tilewright comes first, whether or not it is on PATH."""
    folders = os.pathsep.join([sysconfig.get_path("scripts"), os.environ.get("PATH", os.defpath)])
    if found := shutil.which(name, path=folders):
        return found
    raise BuildError(f"{name} was not found; install it, or put it on PATH")


@contextmanager
def _ending(process: "subprocess.Popen[str]") -> Iterator[None]:
    """Whatever interrupts us ends the tool too, and all that it started."""
    try:
        yield
    except BaseException:
        with suppress(psutil.NoSuchProcess):
            tool = psutil.Process(process.pid)
            for member in (tool, *tool.children(recursive=True)):
                with suppress(psutil.NoSuchProcess):
                    member.terminate()
        process.communicate()  # ninja holds the pipe until its compilers have ended
        raise


def run(
    title: str,
    command: Sequence[str],
    step: re.Pattern[str] | None = None,
    environment: Mapping[str, str] | None = None,
) -> tuple[bool, list[str]]:
    """Whether it succeeded, and its lines less those of `step`, whose groups are done and total."""
    console = Console(stderr=True)
    columns = (*Progress.get_default_columns()[:2], MofNCompleteColumn(), TimeElapsedColumn())
    lines, logged = [], 0
    if not console.is_terminal:
        print(title, file=sys.stderr, flush=True)
    with (
        Progress(*columns, console=console, disable=not console.is_terminal) as progress,
        subprocess.Popen(
            command,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            env={**os.environ, **(environment or {})},
            text=True,
            errors="replace",
        ) as process,
        _ending(process),
    ):
        task = progress.add_task(title, total=None)
        for line in process.stdout or ():
            if not step or not (match := step.match(line)):
                lines.append(line.rstrip())
                continue
            done, total = map(int, match.groups())
            progress.update(task, completed=done, total=total)
            if not console.is_terminal and done * _LOGGED_STEPS // total > logged:
                logged = done * _LOGGED_STEPS // total
                print(f"{title} {done}/{total}", file=sys.stderr, flush=True)
        if not step:
            progress.update(task, completed=1, total=1)
    return process.returncode == 0, lines
