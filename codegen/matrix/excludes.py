"""Reads an entry's `exclude` rules, and tells which instances they remove."""

import fnmatch
from collections.abc import Iterable, Mapping, Sequence
from functools import partial

from codegen.diagnostics import InputError
from codegen.dtypes import BY_NAME, DTYPES, find_dtype
from codegen.matrix.document import Value, is_null
from codegen.matrix.limits import MAX_EXCLUDES
from codegen.matrix.spec import Tile
from codegen.matrix.values import as_list, as_table, as_text, read_each, read_fields
from codegen.mistakes import Mistakes, either, quoted, suggestion

AUTO, FIXED = "auto", "fixed"
NAN_POLICIES = ("propagate", "ignore")
KEYS = ("op", "dtype", "tile", "nan")

Rule = Mapping[str, Sequence[frozenset[str]]]  # for some of KEYS, what each pattern matches


class Excludes:
    """Sets of rules are bit masks, so an instance is excluded where its four masks share a bit."""

    def __init__(self, rules: Sequence[Rule]) -> None:
        self._rules = rules
        self._masks: dict[tuple[str, str | None], int] = {}

    def matching(self, key: str, name: str | None) -> int:
        """The rules that match this name under this key, or that lack the key."""
        if not self._rules:
            return 0
        if (key, name) not in self._masks:
            self._masks[key, name] = sum(
                1 << place
                for place, rule in enumerate(self._rules)
                if key not in rule or any(name in matches for matches in rule[key])
            )
        return self._masks[key, name]

    def matching_tile(self, tile: Tile | None) -> int:
        if tile is None:
            return self.matching("tile", AUTO)
        return self.matching("tile", tile.name) | self.matching("tile", tile.label)


class ExcludeReader:
    def __init__(
        self, ops: Iterable[str], tiles: Mapping[str, Sequence[Tile]], mistakes: Mistakes
    ) -> None:
        labels = (tile.label for members in tiles.values() for tile in members)
        self.known = {
            "op": dict.fromkeys(ops),
            "dtype": dict.fromkeys(BY_NAME),
            "tile": dict.fromkeys((AUTO, FIXED, *tiles, *labels)),
            "nan": dict.fromkeys(NAN_POLICIES),
        }
        self.mistakes = mistakes
        self._matches: dict[tuple[str, str], frozenset[str]] = {}

    def read(self, value: Value | None) -> Excludes:
        items = [] if value is None else as_list(value)
        if len(items) > MAX_EXCLUDES:
            problem = f"the entry has {len(items)} excludes and the limit is {MAX_EXCLUDES}"
            raise InputError.at(items[MAX_EXCLUDES].where, f"{problem}; use lists or globs")
        rules = []
        for item in items:
            with self.mistakes.gathering():
                rules.append(self.rule(item))
        return Excludes([rule for rule in rules if rule])

    def rule(self, value: Value) -> Rule:
        table = as_table(value, "a rule, as in {op: sum, dtype: f16}")
        if not table.pairs or any(is_null(pattern) for _, pattern in table.pairs.values()):
            cure = f"give a value for each {either(KEYS)} that it names"
            raise InputError.at(value.where, f"the exclude is incomplete; {cure}")
        fields = read_fields(table, "the exclude", (), KEYS, self.mistakes)
        return {
            key: read_each(patterns, partial(self.matches, key), self.mistakes)
            for key, patterns in fields.items()
        }

    def matches(self, key: str, value: Value) -> frozenset[str]:
        pattern, known = as_text(value, "a name or a glob").text, self.known[key]
        if pattern in known:
            return frozenset([pattern])
        if (key, pattern) not in self._matches:
            found = _dtypes_like(pattern) if key == "dtype" else fnmatch.filter(known, pattern)
            if not found:
                problem = f"the exclude's {quoted(pattern)} matches no {key}"
                raise InputError.at(value.where, f"{problem}; {suggestion(pattern, known)}")
            self._matches[key, pattern] = frozenset(found)
        return self._matches[key, pattern]


def _dtypes_like(pattern: str) -> list[str]:
    """Other spellings count only where no name matches: `bf*` is bf16, and not bf8 too."""
    if dtype := find_dtype(pattern):
        return [dtype.name]
    pattern = pattern.lower()
    by_spelling = [dtype.name for dtype in DTYPES if fnmatch.filter(dtype.spellings, pattern)]
    return fnmatch.filter(BY_NAME, pattern) or by_spelling
