"""The manifest: which files of an output folder are Tilewright's, and what it put in them."""

import hashlib
import json
from collections.abc import Mapping, Sequence

MANIFEST = "manifest.json"
# Names that start with this are the writer's own, and exist only while it works.
PRIVATE = ".tilewright"

_GENERATOR = "tilewright"
_VERSION = 1

# The digests that each path may have: one, or the old and the new while a run replaces the file.
Claims = Mapping[str, Sequence[str]]


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def is_inside(path: str) -> bool:
    """Whether a path may name a generated file: relative, normalised and none of the writer's."""
    return (
        path.isprintable()
        and "\\" not in path
        and not path.startswith(PRIVATE)
        and path != MANIFEST
        and {"", ".", ".."}.isdisjoint(path.split("/"))
    )


def encode(claims: Claims) -> bytes:
    files = {path: " ".join(digests) for path, digests in sorted(claims.items())}
    manifest = {"generator": _GENERATOR, "version": _VERSION, "files": files}
    return (json.dumps(manifest, indent=2) + "\n").encode()


def decode(content: bytes) -> Claims:
    """Raises ValueError, with the reason, for a manifest that cannot be trusted."""
    try:
        manifest = json.loads(content)
    except (ValueError, RecursionError):
        raise ValueError("it is not JSON") from None
    if not isinstance(manifest, dict) or manifest.get("generator") != _GENERATOR:
        raise ValueError("Tilewright did not write it")
    if manifest.get("version") != _VERSION:
        raise ValueError(f"its version is not {_VERSION}; a newer Tilewright may have written it")
    files = manifest.get("files")
    if not isinstance(files, dict) or not all(isinstance(text, str) for text in files.values()):
        raise ValueError("its list of files is damaged")
    for path in files:
        if not is_inside(path):
            raise ValueError(f"it lists {path!r}, which is no generated file of this folder")
    return {path: text.split() for path, text in files.items()}
