"""The tuning file: for each GPU architecture, the instance that won each problem."""

import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path

import yaml
from filelock import FileLock

from codegen.diagnostics import BuildError, InputError, Location
from codegen.fixed.tile import Tile
from codegen.instances.contests import Contest, Tensor
from codegen.matrix.document import Text, Value
from codegen.matrix.excludes import NAN_POLICIES
from codegen.matrix.files import read_document, read_file, top_level_fields
from codegen.matrix.limits import MAX_FILE_BYTES
from codegen.matrix.problems import as_axes, as_lengths, as_offset, as_strides
from codegen.matrix.values import (
    as_dtype,
    as_flag,
    as_integer,
    as_list,
    as_number,
    as_table,
    as_text,
    as_word,
    expected,
    read_fields,
)
from codegen.mistakes import Mistakes

VERSION = 1
_HEADER = """\
# The fastest instance for each problem, by GPU architecture. `tilewright generate` bakes these into
# dispatch. `tilewright tune` rewrites this file: it keeps the other entries, but no comments.
"""
_ARCHITECTURE = re.compile(r"gfx[0-9a-f]{3,4}|sm_[0-9]{2,3}|host(32|64)")
_REQUIRED_KEYS = ("op", "tensors", "instance")
_RESULT_KEYS = ("tile", "time_us", "untuned_us", "device")
_OPTIONAL_KEYS = ("axes", "scalars", "nan", "deterministic", "fixed_tile", *_RESULT_KEYS)
_NAME_KEYS = {"op", "instance", "tile", "device"}
_TIME_KEYS = {"time_us", "untuned_us"}
_LARGEST_TILE_NUMBER = 65536


@dataclass(frozen=True)
class Winner:
    contest: Contest
    instance: str
    tile: str | None  # a named tile's numbers when it won, since its name may come to mean others
    # For the reader alone:
    time_us: float | None = None
    untuned_us: float | None = None
    device: str | None = None
    where: Location | None = field(default=None, compare=False)
    fixed_tile: Tile | None = None  # the one that won, if the instance is the problem's fixed one


def default_path(matrix: Path) -> Path:
    return matrix.with_name(f"{matrix.stem}.tuning.yaml")


def read_winners(path: Path) -> list[Winner]:
    content = read_file(path, "the tuning file", "check the path, or run `tilewright tune`")
    return read_document(content, str(path), _read_document, "remove it, or run `tilewright tune`")


def save_winner(path: Path, winner: Winner) -> None:
    """Replaces that contest's entry and keeps the others, whatever stops it or runs beside it."""
    real = path.resolve()
    lock, draft = (real.with_name(f".{real.name}.{ending}") for ending in ("lock", "new"))
    try:
        with FileLock(lock):
            try:
                known = read_winners(path) if real.exists() else []
                content = as_yaml({w.contest: w for w in (*known, winner)}.values()).encode()
                if len(content) > MAX_FILE_BYTES:
                    raise BuildError(f"{path} is full; remove entries, or tune into another file")
                with draft.open("wb") as stream:
                    stream.write(content)
                    stream.flush()
                    os.fsync(stream.fileno())
                draft.replace(real)
            finally:
                draft.unlink(missing_ok=True)
                lock.unlink(missing_ok=True)
    except OSError as error:
        raise BuildError(f"{path}: cannot write it: {error.strerror}; it is unchanged") from None


class _OneLine(dict[str, object]):
    """A mapping that is written in braces."""


class _Dumper(yaml.SafeDumper):
    pass


_Dumper.add_representer(
    _OneLine, lambda dumper, data: dumper.represent_mapping("tag:yaml.org,2002:map", data, True)
)


def as_yaml(winners: Iterable[Winner]) -> str:
    entries: dict[str, list[object]] = {}
    for winner in sorted(winners, key=lambda w: (w.contest.architecture, w.contest.op)):
        entries.setdefault(winner.contest.architecture, []).append(_entry(winner))
    document = {"version": VERSION, "architectures": entries}
    return _HEADER + yaml.dump(
        document, Dumper=_Dumper, default_flow_style=None, sort_keys=False, width=MAX_FILE_BYTES
    )


def _entry(winner: Winner) -> dict[str, object]:
    contest = winner.contest
    entry = {
        "op": contest.op,
        "tensors": {tensor.name: _tensor_entry(tensor) for tensor in contest.tensors},
        "axes": list(contest.axes) or None,
        "scalars": _OneLine(contest.integers) or None,
        "nan": "ignore" if contest.ignore_nan else None,
        "deterministic": None if contest.deterministic else False,
        "instance": winner.instance,
        "fixed_tile": winner.fixed_tile and _OneLine(asdict(winner.fixed_tile)),
        **{key: getattr(winner, key) for key in _RESULT_KEYS},
    }
    return {key: value for key, value in entry.items() if value is not None}


def _tensor_entry(tensor: Tensor) -> _OneLine:
    entry = _OneLine(dtype=tensor.dtype.name, shape=[*tensor.shape], strides=[*tensor.strides])
    if tensor.offset:
        entry["offset"] = tensor.offset
    return entry


def _read_document(document: Value, mistakes: Mistakes) -> list[Winner]:
    fields = top_level_fields(document, VERSION, "architectures", (), mistakes)
    winners: dict[Contest, Winner] = {}
    if "architectures" not in fields:
        return []
    for key, entries in as_table(fields["architectures"], "entries by architecture").pairs.values():
        if not _ARCHITECTURE.fullmatch(key.text):
            raise expected("an architecture, such as gfx942 or sm_90", key)
        for entry in [] if isinstance(entries, Text) and not entries.text else as_list(entries):
            with mistakes.gathering():
                if winner := _read_winner(key.text, entry, mistakes):
                    winners[winner.contest] = winner
    return list(winners.values())


def _read_winner(architecture: str, value: Value, mistakes: Mistakes) -> Winner | None:
    table = as_table(value, "an entry, as `tilewright tune` writes it")
    fields = read_fields(table, "the entry", _REQUIRED_KEYS, _OPTIONAL_KEYS, mistakes)
    if not fields.keys() >= set(_REQUIRED_KEYS):
        return None
    texts = {key: as_text(fields[key], "a name").text for key in fields.keys() & _NAME_KEYS}
    times = {key: as_number(fields[key], "microseconds") for key in fields.keys() & _TIME_KEYS}
    pairs = as_table(fields["tensors"], "tensors by name").pairs
    contest = Contest(
        architecture,
        texts["op"],
        tuple(_read_tensors(list(pairs.values()), mistakes)),
        as_axes(fields["axes"]) if "axes" in fields else (),
        "nan" in fields and as_word(fields["nan"], "NaN policy", NAN_POLICIES) == "ignore",
        "deterministic" not in fields or as_flag(fields["deterministic"]),
        _read_integers(fields["scalars"]) if "scalars" in fields else (),
    )
    notes = (times.get("time_us"), times.get("untuned_us"), texts.get("device"))
    fixed = _read_fixed_tile(fields["fixed_tile"], mistakes) if "fixed_tile" in fields else None
    where = fields["instance"].where
    return Winner(contest, texts["instance"], texts.get("tile"), *notes, where, fixed)


def _read_integers(value: Value) -> tuple[tuple[str, int], ...]:
    pairs = as_table(value, "scalars by name, as in {k: 3}").pairs.values()
    return tuple((name.text, as_integer(item, -(2**53), 2**53)) for name, item in pairs)


def _read_fixed_tile(value: Value, mistakes: Mistakes) -> Tile:
    table = as_table(value, "a tile's numbers, as `tilewright tune` writes them")
    lists = {"vector": 1, "threads": 1, "repeats": 1, "order": 0, "staged": 0}  # and their least
    optional = ("parts", "cluster", "rounds", "stays")
    fields = read_fields(table, "the tile", [*lists], optional, mistakes)
    numbers = {
        key: tuple(as_integer(item, least, _LARGEST_TILE_NUMBER) for item in as_list(fields[key]))
        for key, least in lists.items()
        if key in fields
    }
    return Tile(
        vector=numbers.get("vector", ()),
        threads=numbers.get("threads", ()),
        repeats=numbers.get("repeats", ()),
        order=numbers.get("order", ()),
        parts=as_integer(fields["parts"], 1, _LARGEST_TILE_NUMBER) if "parts" in fields else 1,
        cluster="cluster" in fields and as_flag(fields["cluster"]),
        rounds="rounds" in fields and as_flag(fields["rounds"]),
        staged=tuple(sorted({*numbers.get("staged", ())})),
        stays="stays" in fields and as_flag(fields["stays"]),
    )


def _read_tensors(pairs: Sequence[tuple[Text, Value]], mistakes: Mistakes) -> Iterable[Tensor]:
    keys = ("dtype", "shape", "strides")
    for name, value in pairs:
        table = as_table(value, "a dtype, a shape and strides")
        fields = read_fields(table, "the tensor", keys, ("offset",), mistakes)
        if not fields.keys() >= {*keys}:
            continue
        shape, strides = as_lengths(fields["shape"]), as_strides(fields["strides"])
        if len(shape) != len(strides):
            problem = f"{len(strides)} strides for {len(shape)} axes"
            raise InputError.at(fields["strides"].where, f"{problem}; give one for each")
        offset = as_offset(fields["offset"]) if "offset" in fields else 0
        yield Tensor(name.text, as_dtype(fields["dtype"]), shape, strides, offset)
