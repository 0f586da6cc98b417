"""Writes a form as a functor, whose members are the values that hold for a whole row."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain

from codegen.dtypes import BY_NAME, F32
from codegen.emit.expressions import expression, reducer_type
from codegen.emit.render import render
from codegen.instances.parts import Functor
from codegen.language import primitives as p
from codegen.language.nodes import needed_by
from codegen.language.operands import Extent
from codegen.language.primitives import Level, Typing
from codegen.language.stages import Form
from codegen.language.views import FILLED, SLIDE

# A value that is used once stands in its user's expression, up to this many characters.
_LONGEST_INLINE = 40
_LEAVES = (p.INPUT, p.GATHER, p.INDEX, p.NUMBER)

# A functor of more instructions an element than this is unrolled little, to keep its code small.
_HEAVY = 56


@dataclass(frozen=True)
class _Function:
    head: str
    body: Sequence[str]
    takes: str = ""  # a parameter's type that may be any


def functor_header(functor: Functor) -> str:
    form = functor.form
    writer = _Writer(form)
    functions = [writer.start()]
    if form.carried and not form.scans:
        functions.append(writer.carry())
    for number, stage in enumerate(form.stages):
        if form.input_types(Extent.FULL):
            functions.append(writer.each_element(f"take(At<{number}>, ", form.taken(stage)))
        functions.append(writer.finish(number))
    if results := [writer.row_value(place) for place in form.outputs(Extent.ROW)]:
        functions.append(_Function("auto row_outputs() const", [_returning(results)]))
    if outputs := form.outputs(Extent.FULL):
        functions.append(writer.each_element("operator()(", outputs))
    functions += writer.subscripts()

    each_element = form.per_element([root for roots in form.passes for root in roots])
    late = sum(1 << form.nodes[place].slot for place in form.gathers if form.nodes[place].depth)
    headers = {node.reducer.header for node in form.nodes}
    headers.add("fast_functions" if any(node.fast for node in form.nodes) else "functions")
    headers.update("random" for node in form.nodes if node.kind is p.RANDOM)
    return render(
        "functor.hpp.j2",
        name=functor.name,
        form=form,
        headers=sorted(headers - {"reducers"}),
        carried=[form.nodes[place].dtype for place in form.carried],
        stages=[_stage_type(form, stage) for stage in form.stages],
        last_reads=outputs and _mask(form, form.passes[-1]),
        last_scans=_scan_mask(form, form.passes[-1]),
        winners=_winners(form),
        late=late and bin(late),
        heavy=sum(form.nodes[place].cost for place in each_element) > _HEAVY,
        members=writer.members(),
        functions=[function for function in functions if function.body],
    )


def _stage_type(form: Form, stage: Sequence[int]) -> str:
    nodes, taken = [form.nodes[place] for place in stage], form.taken(stage)
    kind = "Ranking" if nodes[0].kind is p.RANK else "Scan" if nodes[0].scans else "Stage"
    kind = "Reverse" * nodes[0].reverse + kind
    dtypes = [form.nodes[node.args[0]].dtype if node.scans else node.dtype for node in nodes]
    types = ", ".join(map(reducer_type, (node.reducer for node in nodes), dtypes))
    words = [f"Fused<{types}>" if len(stage) > 1 else types]
    reads, scans = _mask(form, taken), _scan_mask(form, taken)
    words += [f"/*Reads=*/{reads or '~0u'}"] * bool(reads or scans)
    words += [f"/*Scans=*/{scans}"] * bool(scans)
    text, passes = f"{kind}<{', '.join(words)}>", form.passes_of(stage)
    if passes > 1:
        return f"Repeated<{passes}, {text}>"
    return f"Exclusive<{text}>" if nodes[0].exclusive else text


def _scan_mask(form: Form, roots: Sequence[int]) -> str | None:
    """A bit for the stage of each scan that a pass works out."""
    scans = form.scans_for(roots)
    return bin(sum(1 << form.stages.index((place,)) for place in scans)) if scans else None


def _winners(form: Form) -> int | None:
    """The stage of the rank that is the first subscript of every full-shape output, if the last
    pass can take its elements in any order."""
    stored = zip(form.targets, form.extents, strict=True)
    firsts = {target[:1] for target, extent in stored if extent is Extent.FULL}
    ranks = [place for place in form.scans_for(form.passes[-1]) if form.nodes[place].kind is p.RANK]
    if len(firsts) != 1 or firsts == {()} or ranks != form.scans_for(form.passes[-1]):
        return None
    subscript = form.nodes[firsts.pop()[0]]
    is_rank = subscript.kind is p.CONVERT and subscript.args[0] in ranks
    return form.stages.index(subscript.args) if is_rank else None


def _mask(form: Form, roots: Sequence[int]) -> str | None:
    """A bit for each input that a pass reads; None if it reads them all."""
    reads = form.reads(roots)
    return (
        None
        if len(reads) == len(form.input_types(Extent.FULL))
        else bin(sum(1 << i for i in reads))
    )


def _returning(values: Sequence[str]) -> str:
    return f"return {values[0] if len(values) == 1 else 'tuple(' + ', '.join(values) + ')'};"


class _Writer:
    """A value is worked out by `start`, by a stage's `finish`, or for each element."""

    def __init__(self, form: Form) -> None:
        self.form = form
        # The number of stages before the function that works out a node; -1: for each element.
        self.homes = [-1 if node.level is Level.ELEMENT else node.depth for node in form.nodes]
        self.divisors: dict[int, str] = {}
        # A search must take its step in every pass, so it may not stand within a condition.
        kept = {*form.results, *chain(*form.targets), *form.searches}
        for place, node in enumerate(form.nodes):
            args = node.args
            if self._shares_divisor(place):
                self.divisors.setdefault(args[1], f"divisor{len(self.divisors)}")
                args = args[:1]
            kept.update(arg for arg in args if self.homes[arg] != self.homes[place])
        rows = [
            k for k in sorted(kept) if self.homes[k] >= 0 and form.nodes[k].kind is not p.NUMBER
        ]
        self.kept = {place: f"kept{number}" for number, place in enumerate(rows)}

    def members(self) -> list[str]:
        values = [f"{self.form.nodes[place].dtype} {name}" for place, name in self.kept.items()]
        for node in (self.form.nodes[place] for place in self.form.searches):
            policy = ", Nan::kIgnore" * node.reducer.skips_nan
            values.append(f"ThresholdSearch<{node.dtype}{policy}> search{node.slot}")
        return [*values, *(f"math::SharedDivisor {name}" for name in self.divisors.values())]

    def row_value(self, place: int) -> str:
        return self.kept.get(place) or expression(self.form.nodes[place], [])

    def start(self) -> _Function:
        nodes = self.form.nodes
        named = any(node.kind in (p.SCALAR, p.COUNT) for node in nodes)
        used = {node.slot for node in nodes if node.kind is p.INPUT and node.level is Level.ROW}
        parameters = ["const Constants&" + " constants" * named]
        parameters += [
            f"{t}" + f" row{i}" * (i in used)
            for i, t in enumerate(self.form.input_types(Extent.ROW))
        ]
        return self._for_row("start", parameters, 0, {})

    def finish(self, number: int) -> _Function:
        stage = self.form.stages[number]
        if (first := self.form.nodes[stage[0]]).scans:
            limit = [_returning([self.row_value(k)]) for k in first.args[1:]]
            return _Function(f"i32 limit(At<{number}>) const", limit)
        results = {s: f"get<{i}>(found)" if stage[1:] else "found" for i, s in enumerate(stage)}
        parameters = [f"At<{number}>", f"const ResultOf<Stages, {number}>& found"]
        return self._for_row("finish", parameters, first.depth, results)

    def subscripts(self) -> list[_Function]:
        form, found = self.form, []
        for node in sorted((form.nodes[place] for place in form.gathers), key=lambda n: n.slot):
            opening = f"input_subscripts(At<{node.slot}>"
            found.append(self._subscripts(opening, node.args, node.field == FILLED))
        for extent, name in (Extent.FULL, "output"), (Extent.ROW, "row_output"):
            own = [t for t, e in zip(form.targets, form.extents, strict=True) if e is extent]
            found += [
                self._subscripts(f"{name}_subscripts(At<{y}>", t) for y, t in enumerate(own) if t
            ]
        return found

    def _subscripts(self, opening: str, roots: Sequence[int], filled: bool = False) -> _Function:
        nodes, places = self.form.nodes, self.form.per_element(roots, self.form.scans)
        scans = {
            s: f"get<{i}>(read.carried())" for i, s in enumerate(self.form.scans) if s in places
        }
        lines, texts = self._body(places, roots, scans)
        keys = sum({1 << nodes[place].slot for place in places if nodes[place].kind is p.READ})
        indexed = any(nodes[place].kind is p.INDEX for place in places)
        for_row = any(nodes[place].level is Level.ROW for place in needed_by(nodes, roots))
        # A scan changes both along a row and between rows.
        follows = f"/*Index=*/{indexed or bool(scans)}, /*Row=*/{for_row or bool(scans)}"
        follows = f"/*Keys=*/{bin(keys)}, {follows}"
        follows = follows.replace("True", "true").replace("False", "false")
        slides = sum((nodes[root].field == SLIDE) << n for n, root in enumerate(roots))
        follows += f", /*Slides=*/{bin(slides)}" * bool(slides or filled)
        follows += ", /*Filled=*/true" * filled
        results = ", ".join(texts.get(root) or self.row_value(root) for root in roots)
        return _Function(
            f"auto {opening}, const Read&{' read' * bool(keys or indexed or scans)}) const",
            [
                *["const i64 index = read.index();"] * indexed,
                *lines,
                f"return subscripts<{follows}>({results});",
            ],
            "Read",
        )

    def carry(self) -> _Function:
        places = self.form.per_element(self.form.carried)
        lines, texts = self._body(places, self.form.carried, {})
        results = ", ".join(texts[place] for place in self.form.carried)
        head = f"Carried carry({', '.join(self._inputs(places))}) const"
        return _Function(head, [*lines, f"return tuple({results});"])

    def each_element(self, opening: str, roots: Sequence[int]) -> _Function:
        form = self.form
        places = form.per_element(roots, form.carried)
        given = {c: f"get<{i}>(carried)" for i, c in enumerate(form.carried) if c in places}
        lines, texts = self._body(places, roots, given)
        parameters = self._inputs(places)
        indexed = any(form.nodes[place].kind is p.INDEX for place in places)
        if not form.elementwise:
            parameters.insert(0, "Index index" if indexed else "i64")
        if form.carried:
            parameters.append("Carried" + " carried" * bool(given))
        results = [texts.get(root) or self.row_value(root) for root in roots]
        head = f"auto {opening}{', '.join(parameters)}) const"
        return _Function(head, [*lines, _returning(results)], "Index" * indexed)

    def _inputs(self, places: Sequence[int]) -> list[str]:
        """The parameters for the full-shape inputs. Those that `places` lacks have no name."""
        nodes = (self.form.nodes[place] for place in places)
        reads = {node.slot for node in nodes if node.kind in p.LOADS}
        types = self.form.input_types(Extent.FULL)
        return [f"{dtype}" + f" x{slot}" * (slot in reads) for slot, dtype in enumerate(types)]

    def _for_row(
        self, name: str, parameters: list[str], depth: int, given: dict[int, str]
    ) -> _Function:
        places = [place for place in range(len(self.form.nodes)) if self.homes[place] == depth]
        divisors = [place for place in self.divisors if self.homes[place] == depth]
        lines, texts = self._body(places, divisors, given)
        lines += [f"{self.divisors[d]} = math::SharedDivisor({texts[d]});" for d in divisors]
        picks = any(port.subscripted and port.extent is Extent.ROW for port in self.form.inputs)
        reads = any(self.form.nodes[place].kind is p.READ for place in places)
        parameters = parameters + ["const Read&" + " read" * reads] * picks
        return _Function(f"void {name}({', '.join(parameters)})", lines, "Read" * picks)

    def _body(
        self, places: Sequence[int], roots: Sequence[int], given: dict[int, str]
    ) -> tuple[list[str], dict[int, str]]:
        """The statements that work out `places`, and how each is then written."""
        nodes = self.form.nodes
        uses = Counter([*roots, *(arg for n in places if n not in given for arg in nodes[n].args)])
        lines: list[str] = []
        texts: dict[int, str] = {}
        for place in places:
            node = nodes[place]
            text = given.get(place) or self._expression(place, texts)
            brief = uses[place] == 1 and (len(text) <= _LONGEST_INLINE or place in roots[-1:])
            if place in self.kept:
                lines.append(f"{self.kept[place]} = {text};")
                text = self.kept[place]
            elif not (brief or place in given or node.kind in _LEAVES):
                name = f"v{len(lines)}"
                dtype = "auto" if node.kind in (p.PAIR, p.BUCKET) else node.dtype
                lines.append(f"const {dtype} {name} = {text};")
                text = name
            texts[place] = text
        return lines, texts

    def _expression(self, place: int, texts: dict[int, str]) -> str:
        node = self.form.nodes[place]
        if node.kind is p.GATHER:
            return expression(node, [])
        if self._shares_divisor(place):
            is_power_of_two = self.form.nodes[node.args[1]].target == BY_NAME["e8m0"]
            method = "fast_quotient" if node.fast or is_power_of_two else "quotient"
            return f"{self.divisors[node.args[1]]}.{method}({texts[node.args[0]]})"
        args = [texts.get(arg) or self.row_value(arg) for arg in node.args]
        # The index keeps its own type, which may be narrow, where that changes no value.
        kinds = [self.form.nodes[arg].kind for arg in node.args]
        for_row = any(self.homes[arg] >= 0 for arg in node.args)
        if p.INDEX in kinds and (
            node.kind is p.CONVERT or (node.kind.typing is Typing.COMPARISON and for_row)
        ):
            args = [
                "index" if kind is p.INDEX else f"math::beside(index, {arg})"
                for kind, arg in zip(kinds, args, strict=True)
            ]
        return expression(node, args)

    def _shares_divisor(self, place: int) -> bool:
        node = self.form.nodes[place]
        divides = node.kind is p.DIV and node.dtype == F32
        return divides and self.homes[place] < 0 <= self.homes[node.args[1]]
