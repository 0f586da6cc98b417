"""Turns YAML into a tree of texts, lists and tables in which every value knows its place.

Scalars stay text, since only their reader knows whether `on` is a name or `1e-5` a number.
"""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import yaml

from codegen.diagnostics import InputError, Location
from codegen.matrix.limits import MAX_FILE_BYTES, MAX_NESTING, MAX_VALUES
from codegen.mistakes import Mistakes, quoted, suggestion

_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_NULLS = ("", "~", "null", "Null", "NULL")
_STANDARD_TAG = re.compile(r"!|tag:yaml\.org,2002:(str|int|float|bool|null|seq|map|merge)")


@dataclass(slots=True)
class Text:
    where: Location
    text: str
    is_plain: bool  # written with no quotes
    lines: Sequence[str]  # of the whole file
    end: tuple[int, int]  # line and column, from 0

    def locate(self, offset: int) -> Location:
        """Where a character of the text was written, whatever its quotes and folded lines."""
        first, (last, end) = self.where.line - 1, self.end
        written = "\n".join([*self.lines[first:last], self.lines[last][:end]])
        # Matching from the end steps over an anchor, a tag or a block's header.
        place = len(written)
        for character in reversed("".join(self.text[offset:].split()) or self.text.strip()[-1:]):
            place = written.rfind(character, 0, place)
            if place < self.where.column - 1:
                return self.where
        if place == len(written):
            return self.where
        line = self.where.line + written.count("\n", 0, place)
        return Location(self.where.file, line, place - written.rfind("\n", 0, place))


@dataclass(slots=True)
class List:
    where: Location
    items: list["Value"]


@dataclass(slots=True)
class Table:
    where: Location
    pairs: dict[str, tuple[Text, "Value"]]  # the key and its value, by the key's text


Value = Text | List | Table


def is_null(value: Value) -> bool:
    return isinstance(value, Text) and value.is_plain and value.text in _NULLS


def load(content: str | bytes, file: str, mistakes: Mistakes, if_empty: str = "") -> Value:
    """The file's one document. Raises InputError where reading cannot go on."""
    if len(content) > MAX_FILE_BYTES:
        raise InputError.at(
            Location(file, 1, 1),
            f"the file is larger than the limit of {MAX_FILE_BYTES // 2**20} MiB; "
            "use lists and sweeps, or split the library",
        )
    text = _as_text(content, file)
    composer = _Composer(text, file, mistakes)
    try:
        return composer.document(if_empty)
    except yaml.MarkedYAMLError as error:
        raise composer.syntax_error(error) from None


def _as_text(content: str | bytes, file: str) -> str:
    """The text as an editor shows it, with nothing invisible left that YAML would trip over."""
    if isinstance(content, bytes):
        # Only comments may hold more than ASCII, so a legacy code page loses nothing here.
        content = content.decode(json.detect_encoding(content), errors="replace")
    text = re.sub(r"\r\n?", "\n", content.lstrip("\ufeff"))
    text = re.sub(r"[^\S\t\n ]", " ", text)  # no-break spaces, and YAML's further line breaks
    text = re.sub(r"(?m)^[ \t]+(?=#|$)", lambda blanks: " " * len(blanks[0]), text)
    if found := yaml.reader.Reader.NON_PRINTABLE.search(text):
        place = found.start()
        raise InputError.at(
            Location(file, text.count("\n", 0, place) + 1, place - text.rfind("\n", 0, place)),
            f"YAML allows no control character U+{ord(found[0]):04X}; save the file as plain text",
        )
    return text


def _too_deep(where: Location) -> InputError:
    problem = f"the file nests deeper than the limit of {MAX_NESTING} levels"
    return InputError.at(where, f"{problem}; check its brackets and indentation")


class _Composer:
    """Builds the tree from the parser's events. An alias shares its anchor's tree."""

    def __init__(self, text: str, file: str, mistakes: Mistakes) -> None:
        self.file, self.mistakes = file, mistakes
        self.lines = [*text.split("\n"), ""]
        self.events = yaml.parse(text, _LOADER)
        self.anchors: dict[str, tuple[Value, int, int]] = {}  # with its values and characters
        self.values = self.characters = 0

    def document(self, if_empty: str) -> Value:
        documents = [
            value
            for event in self.events
            if isinstance(event, yaml.NodeEvent) and not is_null(value := self.value(event, 1))
        ]
        if not documents:
            raise InputError.at(Location(self.file, 1, 1), f"the file is empty; {if_empty}")
        if len(documents) > 1:
            raise InputError.at(
                documents[1].where, "a second YAML document starts here; remove the '---' above"
            )
        return documents[0]

    def value(self, event: Any, depth: int) -> Value:
        where = self.place(event.start_mark)
        if isinstance(event, yaml.AliasEvent):
            return self.alias(str(event.anchor), where)
        if event.tag and not _STANDARD_TAG.fullmatch(event.tag):
            self.mistakes.add(where, f"the tag {quoted(event.tag)} means nothing here; remove it")
        if depth > MAX_NESTING:
            raise _too_deep(where)
        values, characters = self.values, self.characters
        value: Value
        end = (event.end_mark.line, event.end_mark.column)
        if isinstance(event, yaml.ScalarEvent):
            value = Text(where, event.value, not event.style, self.lines, end)
            self.grow(1, len(event.value), where)
        else:
            self.grow(1, 0, where)
            items = []
            while not isinstance(item := next(self.events), yaml.CollectionEndEvent):
                items.append(self.value(item, depth + 1))
            is_list = isinstance(event, yaml.SequenceStartEvent)
            value = List(where, items) if is_list else self.table(where, items)
        if event.anchor:
            self.anchors[event.anchor] = (value, self.values - values, self.characters - characters)
        return value

    def alias(self, name: str, where: Location) -> Value:
        if name not in self.anchors:
            cure = suggestion(name, self.anchors, "define it first, or put a glob in quotes")
            raise InputError.at(where, f"no finished anchor above is named {quoted(name)}; {cure}")
        value, values, characters = self.anchors[name]
        self.grow(values, characters, where)
        return value

    def grow(self, values: int, characters: int, where: Location) -> None:
        self.values += values
        self.characters += characters
        if self.values > MAX_VALUES or self.characters > MAX_FILE_BYTES:
            raise InputError.at(
                where,
                f"with its aliases expanded the file passes the limit of {MAX_VALUES:,} values or "
                f"{MAX_FILE_BYTES // 2**20} MiB; use lists and sweeps, or split the library",
            )

    def table(self, where: Location, items: list[Value]) -> Table:
        pairs: dict[str, tuple[Text, Value]] = {}
        seen: dict[str, Text] = {}
        for key, value in zip(items[::2], items[1::2], strict=True):
            if not isinstance(key, Text):
                self.mistakes.add(key.where, "a key must be a name; check the brackets and colons")
            elif key.text == "<<":
                self.merge(pairs, value)
            elif key.text in seen:
                first = seen[key.text].where.line
                problem = f"the key {quoted(key.text)} is repeated (first on line {first})"
                self.mistakes.add(key.where, f"{problem}; remove one, or join their values")
            else:
                seen[key.text] = key
                pairs[key.text] = (key, value)
        return Table(where, pairs)

    def merge(self, pairs: dict[str, tuple[Text, Value]], sources: Value) -> None:
        for source in sources.items if isinstance(sources, List) else [sources]:
            if isinstance(source, Table):
                for name, pair in source.pairs.items():
                    pairs.setdefault(name, pair)
            else:
                self.mistakes.add(source.where, "'<<' merges mappings; give it an alias of one")

    def syntax_error(self, error: yaml.MarkedYAMLError) -> InputError:
        where = self.place(error.problem_mark)
        start = self.place(error.context_mark) if error.context_mark else where
        if "nesting depth" in str(error.problem):  # libyaml looks ahead, and has a limit too
            return _too_deep(where)
        line = self.lines[where.line - 1]
        if "\t" in line[: where.column + 1]:
            tab = Location(self.file, where.line, line.index("\t") + 1)
            return InputError.at(tab, "YAML allows no tab here; indent with spaces")
        context = f" {error.context}" if error.context else ""
        if start.line != where.line:
            context += f" that starts on line {start.line}"
        cure = "check the indentation, colons and brackets, and put expressions and globs in quotes"
        return InputError.at(where, f"not valid YAML: {error.problem}{context}; {cure}")

    def place(self, mark: Any) -> Location:
        return Location(self.file, mark.line + 1, mark.column + 1)
