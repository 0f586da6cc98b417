"""What the YAML files have in common: their bytes, their version and their top-level keys."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeVar

from codegen.diagnostics import InputError
from codegen.matrix.document import Table, Value, is_null, load
from codegen.matrix.limits import MAX_FILE_BYTES
from codegen.matrix.values import as_number, as_table, expected, read_fields
from codegen.mistakes import Mistakes

T = TypeVar("T")


def read_file(path: Path, what: str, if_missing: str) -> bytes:
    """At most one byte more than a file may have."""
    try:
        with path.open("rb") as stream:
            return stream.read(MAX_FILE_BYTES + 1)
    except FileNotFoundError:
        raise InputError.at(None, f"{path}: no such file; {if_missing}") from None
    except OSError as error:
        raise InputError.at(None, f"{path}: cannot read {what}: {error.strerror}") from None


def read_document(
    content: str | bytes, file: str, read: Callable[[Value, Mistakes], T], if_empty: str
) -> T:
    """What `read` makes of the file. Raises InputError with all of its mistakes together."""
    mistakes = Mistakes()
    with mistakes.gathering():
        result = read(load(content, file, mistakes, if_empty), mistakes)
    if mistakes.count:
        raise mistakes.error()
    return result


def top_level_fields(
    document: Value, version: int, required: str, optional: Sequence[str], mistakes: Mistakes
) -> dict[str, Value]:
    table = as_table(document, f"a mapping with the key `{required}`")
    if "version" in table.pairs:
        _check_version(table.pairs["version"][1], version, mistakes)
    # `x-` keys hold anchors, and `$schema` is how a JSON file names its schema.
    ours = {k: pair for k, pair in table.pairs.items() if k != "$schema" and k[:2] != "x-"}
    aside = "; a key that only holds anchors starts with x-"
    known = list(dict.fromkeys(("version", *optional)))
    return read_fields(Table(table.where, ours), "the file", (required,), known, mistakes, aside)


def _check_version(value: Value, known: int, mistakes: Mistakes) -> None:
    """A newer file ends the reading: whatever else looks wrong in it may be right."""
    version = 0.0
    with mistakes.gathering():
        version = known if is_null(value) else as_number(value, f"version {known}")
        if version < 1:
            raise expected(f"version {known}", value)
    if version > known:
        problem = f"the file has version {version:g}, newer than the version {known} read here"
        raise InputError.at(value.where, f"{problem}; upgrade Tilewright")
