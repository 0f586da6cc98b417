"""Builds a matrix in the user's cache folder, and imports it into the running process.

The cache has a project and a build folder for each target, which all matrices share. Their runtime
is the same, and a kernel's files are named after their content, so only new kernels are compiled.
Each finished module is copied to a folder of its own, since a process cannot load one file twice.
"""

import hashlib
import importlib.util
import json
import os
import shutil
import sys
from collections.abc import Mapping
from pathlib import Path
from types import ModuleType
from typing import Any

from filelock import FileLock

from codegen.diagnostics import InputError, Mistake
from codegen.emit.project import copied_files, project_files
from codegen.instances.choosing import choose_instances
from codegen.instances.library import Library
from codegen.language.showing import Shown
from codegen.matrix import parse_matrix, read_matrix
from codegen.matrix.reader import DEFAULT_NAME
from codegen.matrix.spec import Spec
from codegen.toolchain.cmake import Build
from codegen.toolchain.folder import claimed, toolchain_settings
from codegen.toolchain.targets import Target, resolve_target
from codegen.tuning.baking import tuned_library
from codegen.tuning.winners import default_path

_MAPPING = "<mapping>"


def load(
    matrix: "str | os.PathLike[str] | Mapping[str, Any]" = "instances.yaml",
    *,
    target: str = "auto",
    show: Shown | None = None,
) -> Any:
    """The Python module of a matrix, which is a file's path or its content as a mapping.

    `target` is as for `tilewright build`. `show` names lets by op, and makes them further outputs.
    """
    if show and not isinstance(show, Mapping):
        raise InputError.at(None, '`show` names lets by op, as in {"gated_rms": ["r"]}')
    if isinstance(matrix, Mapping):
        spec = _spec_of(matrix, show)
    else:
        spec = read_matrix(Path(matrix), show)
        if not show and (tuning := default_path(Path(matrix))).exists():
            return load_library(tuned_library(spec, tuning), resolve_target(target))
    return load_library(Library(spec, choose_instances(spec)), resolve_target(target))


def _spec_of(matrix: Mapping[str, Any], show: Shown | None) -> Spec:
    """A mistake quotes its line of the text that is read, since the user has no file to look in."""
    text = json.dumps(matrix, indent=0, default=_plain, ensure_ascii=False)
    try:
        return parse_matrix(text, _MAPPING, show)
    except InputError as error:
        lines = [line.rstrip(",:{[ ") for line in text.splitlines()]
        mistakes = (
            Mistake(None, f"the matrix, at `{lines[m.where.line - 1]}`: {m.message}")
            if m.where and m.where.file == _MAPPING
            else m
            for m in error.mistakes
        )
        raise InputError(*mistakes) from None


def _plain(value: Any) -> Any:
    """For a dtype, a path, or a number of NumPy."""
    if isinstance(value, type):
        return value.__name__
    if isinstance(value, Mapping):
        return dict(value)
    return value.tolist() if hasattr(value, "tolist") else str(value).removeprefix("torch.")


def load_library(library: Library, target: Target) -> ModuleType:
    files, tools = project_files(library, DEFAULT_NAME), toolchain_settings(target)
    name = f"{library.spec.name}_{_digest(files, tools)}"
    home = _cache_folder() / f"{target.folder}-{_digest(copied_files(), tools, sys.base_prefix)}"
    package = home / "modules" / name
    if not package.exists():
        _build(files, target, home, package)
    with FileLock(package.with_suffix(".lock")):  # against this process's other threads
        return sys.modules.get(name) or _imported(package)


def _cache_folder() -> Path:
    return (
        Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache").absolute() / "tilewright"
    )


def _digest(*values: object) -> str:
    return hashlib.sha256(repr(values).encode()).hexdigest()[:12]


def _build(files: Mapping[str, str], target: Target, home: Path, package: Path) -> None:
    build = Build(DEFAULT_NAME, home / "generated", home / "build", target, python=True)
    with claimed(build.folder, build.source):
        if package.exists():  # another process has built it meanwhile
            return
        # The files of earlier matrices are not deleted, so their objects need no rebuild.
        for name, text in files.items():
            path, content = build.source / name, text.encode()
            if not path.exists() or path.read_bytes() != content:
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(content)
        build.configure(tools=False)
        build.compile(f"{DEFAULT_NAME}_python")
        unfinished = package.with_name("unfinished")
        shutil.copytree(build.folder / "python" / DEFAULT_NAME, unfinished, dirs_exist_ok=True)
        unfinished.rename(package)


def _imported(package: Path) -> ModuleType:
    spec = importlib.util.spec_from_file_location(package.name, package / "__init__.py")
    assert spec and spec.loader
    module = sys.modules[package.name] = importlib.util.module_from_spec(spec)
    try:
        spec.loader.exec_module(module)
    except BaseException:
        del sys.modules[package.name]
        raise
    return module
