"""Reads a whole matrix file into a Spec, or reports all of its mistakes together."""

from pathlib import Path

from codegen.diagnostics import InputError
from codegen.language.op import Op
from codegen.matrix.document import Table, Value, is_null, load
from codegen.matrix.entries import EntryReader
from codegen.matrix.limits import MAX_FILE_BYTES
from codegen.matrix.names import Role, as_name
from codegen.matrix.ops import builtin_ops, read_ops
from codegen.matrix.tiles import NamedTiles, read_tiles
from codegen.matrix.values import as_number, as_table, expected, read_each, read_fields
from codegen.matrix.variants import expand_entries
from codegen.mistakes import Mistakes
from codegen.spec import Spec

VERSION = 1
DEFAULT_NAME = "kernels"

REQUIRED_KEYS = ("matrix",)
OPTIONAL_KEYS = ("version", "name", "ops", "tiles")


def read_matrix(path: Path) -> Spec:
    try:
        with path.open("rb") as stream:
            content = stream.read(MAX_FILE_BYTES + 1)
    except FileNotFoundError:
        cure = "check the path, or write a starter with `tilewright init`"
        raise InputError.at(None, f"{path}: no such file; {cure}") from None
    except OSError as error:
        raise InputError.at(None, f"{path}: cannot read the matrix: {error.strerror}") from None
    return parse_matrix(content, str(path))


def parse_matrix(text: str | bytes, file: str = "instances.yaml") -> Spec:
    mistakes = Mistakes()
    with mistakes.gathering():
        spec = _read_spec(load(text, file, mistakes), mistakes)
    if mistakes.count:
        raise mistakes.error()
    return spec


def _read_spec(document: Value, mistakes: Mistakes) -> Spec:
    table = as_table(document, "a mapping with the key `matrix`")
    if "version" in table.pairs:
        _check_version(table.pairs["version"][1], mistakes)
    # `x-` keys hold anchors, and `$schema` is how a JSON file names its schema.
    ours = {k: pair for k, pair in table.pairs.items() if k != "$schema" and k[:2] != "x-"}
    aside = "; a key that only holds anchors starts with x-"
    fields = read_fields(
        Table(table.where, ours), "the file", REQUIRED_KEYS, OPTIONAL_KEYS, mistakes, aside
    )

    name, tiles = DEFAULT_NAME, NamedTiles()
    ops: dict[str, Op | None] = dict(builtin_ops())
    if "name" in fields:
        with mistakes.gathering():
            name = as_name(fields["name"], Role.LIBRARY)
    if "ops" in fields:
        with mistakes.gathering():
            ops |= read_ops(fields["ops"], mistakes)
    if "tiles" in fields:
        with mistakes.gathering():
            tiles = read_tiles(fields["tiles"], mistakes)
    reader = EntryReader(ops, tiles.members, mistakes)
    entries = read_each(fields["matrix"], reader.read, mistakes) if "matrix" in fields else []

    variants = expand_entries(entries, mistakes)
    if not variants and not mistakes.count:
        problem = "the excludes remove every instance, so the library would be empty"
        mistakes.add(fields["matrix"].where, f"{problem}; narrow them")
    return Spec(name, variants, tuple(tiles.dropped))


def _check_version(value: Value, mistakes: Mistakes) -> None:
    """A newer file ends the reading: whatever else looks wrong in it may be right."""
    version = 0.0
    with mistakes.gathering():
        version = VERSION if is_null(value) else as_number(value, f"version {VERSION}")
        if version < VERSION:
            raise expected(f"version {VERSION}", value)
    if version > VERSION:
        problem = f"the file has version {version:g}, newer than the version {VERSION} read here"
        raise InputError.at(value.where, f"{problem}; upgrade Tilewright")
