"""Writes an op's named axes as the tables of runtime/registry/shapes.hpp."""

from collections.abc import Iterator, Sequence

from codegen.dtypes import I64
from codegen.emit.expressions import number
from codegen.emit.render import braced, listed
from codegen.language.op import Op
from codegen.language.patterns import parts_of
from codegen.language.views import View
from codegen.python._axes import DOTS, OPERATORS, Formula, Part


class ShapeTables:
    def __init__(self, op: Op) -> None:
        assert op.named
        self.op, self.named = op, op.named
        others = (part.name for operand in op.operands for part in parts_of(operand.pattern))
        self.names = [
            *filter(None, dict.fromkeys((*op.named.axes, *others, *dict(op.named.lengths))))
        ]
        self.formulas: dict[Formula, str] = {}
        self.views: dict[tuple[View, ...], str] = {}

    def views_of(self, views: tuple[View, ...]) -> str:
        """The span that holds a variant's views. Call it before `lines`."""
        return (
            f"all_of({self.views.setdefault(views, f'kViews{len(self.views)}')})" if views else "{}"
        )

    @property
    def lines(self) -> Iterator[str]:
        op, lengths = self.op, dict(self.named.lengths)
        names = [braced((f'"{name}"', self.formula(lengths.get(name, ())))) for name in self.names]
        views = {name: [*map(self.view, own)] for own, name in self.views.items()}
        for formula, name in self.formulas.items():
            yield f"constexpr Term {name}[] = {braced(self.term(*term) for term in formula)};"
        for name, rows in views.items():
            yield from _array("NamedView", name, rows)
        patterns = []
        for slot, operand in enumerate(op.operands):
            parts = [self.part(part, a) for a, axis in enumerate(operand.pattern) for part in axis]
            patterns.append(f"all_of(kParts{slot})" if parts else "{}")
            yield from [f"constexpr Part kParts{slot}[] = {braced(parts)};"] * bool(parts)
        yield f"constexpr Span<Part> kPatterns[] = {braced(patterns)};"
        yield from _array("AxisName", "kNames", names) if names else ()
        fields = (
            "all_of(kNames)" if names else "{}",
            f"/*axes=*/{len(self.named.axes)}",
            f"/*dots=*/{self.names.index(DOTS) if DOTS in self.names else -1}",
            f"/*reduced=*/{self.mask(self.named.reduced)}",
            f"/*measured=*/axes<{listed(map(self.names.index, op.measured))}>()",
            "kPatterns",
        )
        yield f"constexpr Shapes kShapes{braced(fields)};"

    def mask(self, names: Sequence[str]) -> str:
        return bin(sum(1 << self.names.index(name) for name in names))

    def formula(self, formula: Formula) -> str:
        if not formula:
            return "{}"
        return f"all_of({self.formulas.setdefault(formula, f'kFormula{len(self.formulas)}')})"

    def term(self, kind: str, value: str | int) -> str:
        if kind in OPERATORS:
            return f"{{Term::k{kind.title()}, 0}}"
        known = [*dict(self.op.scalars)] if kind == "scalar" else self.names
        spelt = known.index(value) if isinstance(value, str) else number(value, I64)
        return f"{{Term::k{kind.title()}, {spelt}}}"

    def part(self, part: Part, axis: int) -> str:
        name = self.names.index(part.name) if part.name else "kNoName"
        return braced((axis, name, part.length, str(part.picked).lower()))

    def view(self, view: View) -> str:
        passed = bin(sum(own << n for n, own in enumerate(view.passed)))
        return braced((view.source, f"/*passed=*/{passed}", braced(map(self.formula, view.folded))))


def _array(item: str, name: str, rows: Sequence[str]) -> Iterator[str]:
    yield f"constexpr {item} {name}[] = {{"
    yield from (f"    {row}," for row in rows)
    yield "};"
