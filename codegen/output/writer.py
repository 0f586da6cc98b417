"""Brings an output folder up to date without losing anything in it.

The invariant: at every moment the manifest on disk claims each file that a run has put there, with
its digest. Whatever stops a run, the next one can tell our files from the user's and repair them.
"""

import os
import shutil
import stat
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from codegen.diagnostics import BuildError, InputError, Mistake
from codegen.output import manifest
from codegen.output.manifest import MANIFEST, PRIVATE, Claims

_LOCK = f"{PRIVATE}.lock"
_STAGING = f"{PRIVATE}.new"
_REFUSALS_SHOWN = 20


@dataclass(frozen=True)
class Changes:
    """Paths relative to the folder, sorted. The manifest counts as one of the files."""

    written: tuple[str, ...]
    removed: tuple[str, ...]
    unchanged: tuple[str, ...]


def check_tree(files: Mapping[str, str], folder: Path) -> Changes:
    """What a forced `write_tree` would change. Only reads."""
    with _reporting(folder, "read"):
        return _Survey(files, folder).changes


def write_tree(files: Mapping[str, str], folder: Path, *, force: bool = False) -> Changes:
    """Makes `folder` hold `files`, and removes the files of earlier runs that are not among them.

    Refuses, before any change, to lose what a user wrote; `force` allows that.
    """
    with _reporting(folder, "write"):
        is_idle = not any(os.path.lexists(folder / name) for name in (_LOCK, _STAGING))
        if is_idle and (folder / MANIFEST).exists() and (changes := _current(files, folder)):
            return changes
        with _locked(folder):
            survey = _Survey(files, folder)
            survey.refuse_losses(force)
            if survey.changes.written or survey.changes.removed:
                _apply(survey)
            return survey.changes


def _current(files: Mapping[str, str], folder: Path) -> Changes | None:
    """Spares a current folder the lock, so that it stays untouched and may be read-only."""
    with suppress(FileNotFoundError):  # a run that started just now removed a file
        changes = _Survey(files, folder).changes
        if not changes.written and not changes.removed:
            return changes
    return None


@contextmanager
def _reporting(folder: Path, verb: str) -> Iterator[None]:
    try:
        for path in (folder, *folder.parents):
            if os.path.lexists(path) and not path.is_dir():
                raise InputError.at(None, f"{path}: not a folder; choose another output folder")
        yield
    except OSError as error:
        problem = f"{folder}: cannot {verb} {error.filename or 'the output'}: {error.strerror}"
        raise BuildError(f"{problem}; nothing is lost, so mend that and run again") from None


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / _LOCK):
        try:
            yield
        finally:
            shutil.rmtree(folder / _STAGING, ignore_errors=True)
            # While we still hold it: a waiter that locks a removed file starts again.
            (folder / _LOCK).unlink(missing_ok=True)


class _Survey:
    """Compares a folder with what it should hold. Never follows a link below the folder."""

    def __init__(self, files: Mapping[str, str], folder: Path) -> None:
        for path in files:
            if not manifest.is_inside(path):
                raise InputError.at(None, f"{path!r} is no path of a file inside {folder}")
        self.root = os.fspath(folder)
        self.contents = {path: text.encode() for path, text in files.items()}
        self.wanted = {path: [manifest.digest(data)] for path, data in self.contents.items()}
        self.contents[MANIFEST] = manifest.encode(self.wanted)
        # Why a path stands in the way. `force` overrides a loss, and never a block.
        self.losses: dict[str, str] = {}
        self.blocks: dict[str, str] = {}
        self._is_folder = {"": True}
        self.claims = self.read_claims()
        self.old_folders = _folders_of(self.claims)

        removed = [path for path in sorted(self.claims.keys() - files) if self.is_stale(path)]
        self.stale = set(removed)
        written, unchanged = [], []
        for path in sorted(self.contents):
            if self.is_current(path):
                unchanged.append(path)
            else:
                written.append(path)
        self.changes = Changes(tuple(written), tuple(removed), tuple(unchanged))

    def read_claims(self) -> Claims:
        try:
            return manifest.decode(self.read(MANIFEST)) if stat.S_ISREG(self.mode(MANIFEST)) else {}
        except ValueError as error:
            self.losses[MANIFEST] = f"cannot be used: {error}"
            return {}

    def is_stale(self, path: str) -> bool:
        """Whether a file that is no longer wanted is still there. A link or folder is not ours."""
        if not stat.S_ISREG(self.mode(path)):
            return False
        if not self.is_ours(path, self.read(path)):
            self.losses[path] = "was edited, and is no longer part of the output"
        return True

    def is_current(self, path: str) -> bool:
        mode = self.mode(path)
        if not mode:
            for parent in _parents(path):
                if not self.is_folder(parent) and parent not in self.stale and self.mode(parent):
                    self.blocks[parent] = "is a file or a link where a folder must go"
        elif stat.S_ISDIR(mode):
            if not self.will_vanish(path):
                self.blocks[path] = "is a folder where a file must go"
        elif not stat.S_ISREG(mode):
            self.losses[path] = "is a link or a special file where a file must go"
        elif (content := self.read(path)) == self.contents[path]:
            return True
        elif path != MANIFEST and not self.is_ours(path, content):
            edited = path in self.claims
            self.losses[path] = "was edited" if edited else "is not in the manifest"
        return False

    def will_vanish(self, path: str) -> bool:
        if path not in self.old_folders or not self.is_folder(path):
            return path in self.stale
        return all(self.will_vanish(f"{path}/{name}") for name in os.listdir(f"{self.root}/{path}"))

    def is_ours(self, path: str, content: bytes) -> bool:
        # A power cut can leave a file of ours empty, and an empty file holds nothing to lose.
        return path in self.claims and (
            not content or manifest.digest(content) in self.claims[path]
        )

    def refuse_losses(self, force: bool) -> None:
        refusals = {path: f"{why}; move it away" for path, why in self.blocks.items()}
        for path, why in {} if force else self.losses.items():
            refusals[path] = f"{why}; move it away, or pass --force to lose it"
        lines = [f"{self.root}/{path} {why}" for path, why in refusals.items()]
        if len(lines) > _REFUSALS_SHOWN:
            lines[_REFUSALS_SHOWN:] = [f"and {len(lines) - _REFUSALS_SHOWN} more"]
        if lines:
            raise InputError(*(Mistake(None, line) for line in lines))

    def mode(self, path: str) -> int:
        """The path's st_mode, or 0 if it is absent or lies behind a link."""
        if not self.is_folder(path.rpartition("/")[0]):
            return 0
        try:
            return os.lstat(f"{self.root}/{path}").st_mode
        except FileNotFoundError:
            return 0

    def is_folder(self, path: str) -> bool:
        if path not in self._is_folder:
            self._is_folder[path] = stat.S_ISDIR(self.mode(path))
        return self._is_folder[path]

    def read(self, path: str) -> bytes:
        with open(f"{self.root}/{path}", "rb", buffering=0) as stream:
            return stream.readall()


def _apply(survey: _Survey) -> None:
    """Writes every byte before it replaces any file, so a full disk leaves the old output whole."""
    root, changes = survey.root, survey.changes
    staging = f"{root}/{_STAGING}"
    if stat.S_ISDIR(survey.mode(_STAGING)):
        shutil.rmtree(staging)
    os.mkdir(staging)

    paths = [path for path in changes.written if path != MANIFEST]
    both = {
        path: sorted({*survey.claims.get(path, ()), *survey.wanted.get(path, ())})
        for path in (*survey.claims, *survey.wanted)
    }
    staged = {str(number): survey.contents[path] for number, path in enumerate(paths)}
    staged |= {"during": manifest.encode(both), "after": survey.contents[MANIFEST]}
    for name, content in staged.items():
        with open(f"{staging}/{name}", "xb") as stream:
            stream.write(content)
            if not name.isdigit():  # only the manifests cannot be made again from the matrix
                stream.flush()
                os.fsync(stream.fileno())

    os.replace(f"{staging}/during", f"{root}/{MANIFEST}")
    for path in changes.removed:
        os.unlink(f"{root}/{path}")
    needed = _folders_of(survey.wanted)
    for folder in sorted(survey.old_folders - needed, reverse=True):
        if survey.is_folder(folder) and not os.listdir(f"{root}/{folder}"):
            os.rmdir(f"{root}/{folder}")
    for folder in sorted(needed):
        if not survey.is_folder(folder):
            os.mkdir(f"{root}/{folder}")
    for number, path in enumerate(paths):
        os.replace(f"{staging}/{number}", f"{root}/{path}")
    os.replace(f"{staging}/after", f"{root}/{MANIFEST}")


def _parents(path: str) -> Iterator[str]:
    while path := path.rpartition("/")[0]:
        yield path


def _folders_of(paths: Iterable[str]) -> set[str]:
    return {parent for path in paths for parent in _parents(path)}
