"""Makes the ops of a gradient, which docs/gradients.md describes."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import NamedTuple

from codegen.diagnostics import InputError, Location
from codegen.dtypes import F64, I64
from codegen.gradients.adjoints import Adjoints, active_nodes
from codegen.gradients.branches import Term
from codegen.gradients.formulas import formulas_of, free_names, spelt
from codegen.language import primitives as p
from codegen.language.nodes import Node, NodeList, compact, grouped, needed_by
from codegen.language.op import Family, Op
from codegen.language.operands import Extent, Operand, Role
from codegen.language.patterns import pattern_of
from codegen.language.primitives import Level
from codegen.language.vocabulary import MAX_INPUTS, MAX_OUTPUTS, MAX_REDUCERS, MAX_SCALARS

# The gradients that one pass adds up. Each takes registers.
_MOST_SUMMED = 2


@dataclass(frozen=True)
class Derivation:
    op: Op
    saving: Op | None  # the op again, with `saved` as further outputs
    passes: tuple[Op, ...]  # each gives the gradients of one more input than the last
    # By input: an op for its gradient alone, added up over the axes that it is broadcast along.
    # With shapes, the `_backward_of_` ops are here too.
    sums: Mapping[str, Op]
    summing: tuple[Op, ...]  # the last pass, with the last inputs' gradients added over its rows
    saved: tuple[str, ...]
    gradient_of: Mapping[str, str]  # for each gradient that they take or give, the op's tensor
    shape: str  # the input that only gives the call's shape
    row_length: str  # the scalar that stands for `count` in the sums

    @property
    def first_gradient(self) -> str:
        """That of an output. `shape` has its dtype."""
        return next(iter(self.gradient_of))

    @property
    def ops(self) -> list[Op]:
        return [*filter(None, [self.saving]), *self.passes, *self.sums.values(), *self.summing]


class Output(NamedTuple):
    operand: Operand
    value: int
    subscripts: tuple[int, ...] = ()


def _extent(node: Node) -> Extent:
    return Extent.FULL if node.level is Level.ELEMENT else Extent.ROW


def _load(slot: int, extent: Extent, subscripts: Sequence[int] = (), last: bool = False) -> Node:
    level = Level.ELEMENT if extent is Extent.FULL else Level.ROW
    kind = p.GATHER if subscripts else p.INPUT
    return Node(kind, tuple(subscripts), slot=slot, last=last, level=level)


class Deriver:
    """Derives the ops of an op's gradient. `floats` names the tensors that can have one."""

    def __init__(self, op: Op, floats: Collection[str], where: Location) -> None:
        self.op, self.where, self.floats = op, where, floats
        self.inputs = list(op.operands[: len(op.inputs)])  # and then those that only gradients take
        self.taken = {*op.inputs, *op.outputs, *dict(op.scalars)}
        self.gradient_of: dict[str, str] = {}
        self.saved: list[str] = []
        self.graph = NodeList()
        for node in op.nodes:
            self.graph.add(node)
        slots = [slot for slot, name in enumerate(op.inputs) if name in floats]
        self.adjoints = Adjoints(self.graph, op.nodes, active_nodes(op.nodes, slots))
        self.shape, self.row_length = self.name("shape"), self.name("row_length")

    def derivation(self) -> Derivation:
        op, gradients = self.op, self.gradients()
        outputs = list(chain(*gradients.values()))
        saving, sums = self.save(outputs), {}
        passes = self.passes(gradients)
        if len(op.names(Role.INPUT, Extent.FULL)) > 1:
            for name, (first, *others) in gradients.items():
                if not others and self.needs_no_row(first):
                    sums[name] = self.summed(f"{op.name}_backward_sum_{name}", first)
        return self.record(saving, passes, sums, (*self.summing(outputs),))

    def gradients(self) -> dict[str, list[Output]]:
        """The parts of each input's gradient, for the inputs that have one."""
        op, results = self.op, self.take_gradients()
        self.adjoints.spread(results)
        reached = needed_by([self.with_active_args(node) for node in op.nodes], results)
        slots = sorted({op.nodes[at].slot for at in reached if op.nodes[at].kind in p.LOADS})
        return {op.inputs[slot]: self.gradient(slot) for slot in slots}

    def passes(self, gradients: Mapping[str, Sequence[Output]]) -> tuple[Op, ...]:
        passes, given = [], list[Output]()
        for number, (name, parts) in enumerate(gradients.items(), 1):
            given += parts
            ending = "" if number == len(gradients) else f"_to_{name}"
            passes.append(self.backward(f"{self.op.name}_backward{ending}", given))
        return tuple(passes)

    def record(
        self,
        saving: Op | None,
        passes: tuple[Op, ...],
        sums: dict[str, Op],
        summing: tuple[Op, ...],
    ) -> Derivation:
        names = tuple(self.saved), self.gradient_of, self.shape, self.row_length
        return Derivation(self.op, saving, passes, sums, summing, *names)

    def with_active_args(self, node: Node) -> Node:
        return node._replace(args=tuple(a for a in node.value_args if a in self.adjoints.active))

    def name(self, stem: str) -> str:
        self.taken.add(name := next(free_names(stem, self.taken)))
        return name

    def gradient_name(self, tensor: str) -> str:
        self.gradient_of[name := self.name(f"d_{tensor}")] = tensor
        return name

    def take_gradients(self) -> list[int]:
        """Gives an input to each output that has a gradient, and returns their nodes."""
        op, results = self.op, []
        if op.uses(p.OUT_MAX):
            raise self.refusal("out_max would mean a gradient's type there", "write its number")
        for y, output in enumerate(op.operands[len(op.inputs) :]):
            stored = zip(op.results, op.targets, op.stores, strict=True)
            own = [
                (at, target) for at, target, s in stored if s == y and at in self.adjoints.active
            ]
            if output.name not in self.floats or not own:
                continue
            by_rows = output.picks_last and op.family is not Family.ELEMENTWISE
            extent, name = Extent.ROW if by_rows else output.extent, self.gradient_name(output.name)
            for result, target in own:
                load = self.graph.add(_load(len(self.inputs), extent, target, output.picks_last))
                self.adjoints.give(result, self.stored(load, output), output.extent is Extent.FULL)
                results.append(result)
            taken = Operand(
                name, Role.INPUT, extent, subscripts=output.subscripts, whole=output.whole
            )
            fill = None if output.whole else 0  # a store that was dropped has no gradient
            taken = replace(taken, picks_last=output.picks_last, fill=fill, pattern=output.pattern)
            self.inputs.append(taken)
        if not results:
            raise self.refusal(self.obstacle(), "list it in an entry without `backward`")
        return results

    def stored(self, gradient: int, output: Operand) -> Term:
        """A store that is dropped is a branch not taken."""
        adjoints, target = self.adjoints, self.graph[gradient].args
        if output.length:
            is_ranked = adjoints.add(p.LT, target[0], self.graph[target[0]].args[1])
            return adjoints.branches.within(Term(gradient), is_ranked)
        may_drop = target and not (output.literals or output.covered)
        return adjoints.branches.unless_zero(gradient) if may_drop else Term(gradient)

    def obstacle(self) -> str:
        op, active = self.op, self.adjoints.active
        for place in needed_by(op.nodes, op.results):
            if place not in active and any(arg in active for arg in op.nodes[place].args):
                return f"{spelt(op, place)} has no derivative"
        return "no float output follows from a float input"

    def refusal(self, problem: str, cure: str) -> InputError:
        return InputError.at(self.where, f"op '{self.op.name}' has no gradient: {problem}; {cure}")

    def gradient(self, slot: int) -> list[Output]:
        """An input's, in parts that add up: one for its whole, and one for each gather."""
        operand, adjoints = self.inputs[slot], self.adjoints
        terms, gathers = [], []
        for place, node in enumerate(self.op.nodes):
            if node.kind not in p.LOADS or node.slot != slot:
                continue
            value = adjoints.gradient(place)
            if node.kind is p.INPUT:
                terms.append(value)
            elif operand.whole and node.level is Level.ROW:
                here = adjoints.add(p.EQ, adjoints.add(p.INDEX), node.args[0])
                terms.append(adjoints.add(p.WHERE, here, value, self.graph.number(0)))
            else:
                gathers.append((node, value))

        def output(extent: Extent) -> Operand:
            return Operand(self.gradient_name(operand.name), Role.OUTPUT, extent)

        parts = [Output(output(operand.extent), adjoints.total(terms))] if terms else []
        for node, value in gathers:
            table = replace(output(_extent(node)), whole=False, accumulates=True)
            table = replace(table, subscripts=len(node.args), picks_last=node.last)
            parts.append(Output(table, value, node.args))
        return parts

    def save(self, outputs: Sequence[Output]) -> Op | None:
        """Turns the reducers that the gradients need into inputs, and makes the op that gives them.

        An extreme that has a gradient is found again, since its ties are told by equality. So is
        everything in an op that may compute in more than `acc`.
        """
        op, saved = self.op, list[int]()
        room = min(MAX_OUTPUTS - len(op.stores), MAX_INPUTS - 1 - len(self.inputs))
        if any(node.target == F64 for node in op.nodes):
            room = 0
        needed = set(roots_of(outputs))
        for place in reversed(range(len(self.graph.nodes))):
            node = self.graph[place]
            may = node.reduces and place in self.adjoints.active and len(saved) < room
            if place not in needed:
                continue
            if may and not (node.kind in p.EXTREMES and place in self.adjoints.found):
                saved.insert(0, place)
            else:
                needed.update(node.args)
        self.saved = [self.name(f"saved_{op.nodes[place].kind.name}") for place in saved]
        pattern = pattern_of(op.named.kept if op.named else [])
        written = [Operand(name, Role.OUTPUT, Extent.ROW, pattern=pattern) for name in self.saved]
        for place, output in zip(saved, written, strict=True):
            self.graph.nodes[place] = _load(len(self.inputs), Extent.ROW)
            self.inputs.append(replace(output, role=Role.INPUT))
        if not saved:
            return None
        saving = replace(
            op,
            name=f"{op.name}_forward",
            operands=(*op.operands, *written),
            results=(*op.results, *saved),
            targets=(*op.targets, *[()] * len(saved)),
            stores=(*op.stores, *range(len(op.outputs), len(op.outputs) + len(saved))),
        )
        return replace(saving, formulas=formulas_of(saving))

    def backward(self, name: str, outputs: Sequence[Output]) -> Op:
        made = self.made(name, self.graph.nodes, outputs)
        reduces = not made.names(Role.OUTPUT, Extent.FULL) and max(n.depth for n in made.nodes) <= 1
        if self.op.family is Family.ELEMENTWISE:
            return made
        axes, family = self.op.default_axes, Family.REDUCE if reduces else Family.ROWWISE
        return replace(made, family=family, axis=axes, all_axes=axes is None)

    def summing(self, outputs: Sequence[Output]) -> Iterator[Op]:
        """Which inputs are weights only a call can tell, so there is one for each count of them."""
        op = self.op
        if any(o.subscripts for o in op.operands) or op.uses(*p.SCANS, p.THRESHOLD):
            return
        full = [y for y in outputs if y.operand.extent is Extent.FULL]
        for first in range(max(len(full) - _MOST_SUMMED, 1), len(full)):
            summed = [self.into_one_row(y) if y in full[first:] else y for y in outputs]
            name = f"{op.name}_backward_summing_{self.gradient_of[full[first].operand.name]}"
            made = self.made(name, self.graph.nodes, summed)
            yield replace(made, family=Family.ROWWISE, axis=(-1,))

    def into_one_row(self, output: Output) -> Output:
        table = replace(output.operand, whole=False, accumulates=True, subscripts=1)
        return Output(table, output.value, (self.graph.number(0),))

    def needs_no_row(self, output: Output) -> bool:
        """Whether each element of a full-shape gradient can be worked out alone."""
        for node in (self.graph[at] for at in needed_by(self.graph.nodes, [output.value])):
            by_rows = node.kind is p.GATHER and self.inputs[node.slot].extent is Extent.ROW
            if node.reduces or node.scans or node.kind is p.INDEX or node.last or by_rows:
                return False
        is_full = output.operand.extent is Extent.FULL and not output.subscripts
        return is_full and len(self.op.scalars) < MAX_SCALARS

    def summed(self, name: str, output: Output) -> Op:
        """Its axes are not the op's, so what had one value a row is broadcast like the rest."""

        def anywhere(node: Node) -> Node:
            if node.kind is p.COUNT:
                return Node(p.SCALAR, slot=len(self.op.scalars), target=I64)
            return node._replace(level=Level.ELEMENT) if node.kind in p.LOADS else node

        nodes = [*map(anywhere, self.graph.nodes), Node(p.SUM, (output.value,))]
        total = Output(replace(output.operand, extent=Extent.ROW), len(nodes) - 1)
        made = self.made(name, nodes, [total])
        operands = [replace(o, extent=Extent.FULL) for o in made.operands[:-1]]
        operands = [replace(o, subscripts=0, picks_last=False) if o.whole else o for o in operands]
        return replace(made, family=Family.REDUCE, operands=(*operands, total.operand))

    def give_the_shape(self, inputs: Sequence[Operand]) -> bool:
        extents = {o.extent for o in inputs if o.name in self.gradient_of and o.whole}
        own = self.op.names(Role.INPUT, Extent.FULL) if extents else self.op.inputs
        return Extent.FULL in extents or {o.name for o in inputs} >= {*own}

    def made(self, name: str, all_nodes: Sequence[Node], outputs: Sequence[Output]) -> Op:
        """An op of these outputs, which takes only the inputs that it needs."""
        nodes, roots = compact(all_nodes, roots_of(outputs))
        with_slots = (*p.LOADS, p.LIKE)
        slots = sorted({node.slot for node in nodes if node.kind in with_slots})
        inputs = [self.inputs[slot] for slot in slots]
        graph = NodeList()  # which works the levels and depths out anew
        for node in nodes:
            graph.add(
                node._replace(slot=slots.index(node.slot)) if node.kind in with_slots else node
            )
        if not self.give_the_shape(inputs):
            inputs.append(Operand(self.shape, Role.INPUT, Extent.FULL))
        self.check_size(name, inputs, outputs, nodes)
        scalars = self.op.scalars
        if any(node.kind is p.SCALAR and node.slot == len(scalars) for node in nodes):
            scalars += ((self.row_length, 1),)
        made = Op(
            name=name,
            family=Family.ELEMENTWISE,
            operands=(*inputs, *(output.operand for output in outputs)),
            scalars=scalars,
            nodes=tuple(graph.nodes),
            results=roots[: len(outputs)],
            targets=grouped(roots[len(outputs) :], (len(y.subscripts) for y in outputs)),
            stores=tuple(range(len(outputs))),
            axis=None,
            formulas=(),
            limits=self.limits(nodes),
            where=self.where,
            integers={},
        )
        return replace(made, formulas=formulas_of(made))

    def limits(self, nodes: Sequence[Node]) -> tuple[int | str, ...]:
        limits = (nodes[node.args[1]] for node in nodes if node.kind is p.RANK)
        return tuple(int(k.constant.value) or self.op.scalars[k.slot][0] for k in limits)

    def check_size(
        self, name: str, inputs: Sequence[Operand], outputs: Sequence[Output], nodes: Sequence[Node]
    ) -> None:
        for what, size, limit in (
            ("inputs", len(inputs), MAX_INPUTS),
            ("outputs", len(outputs), MAX_OUTPUTS),
            ("reducers", sum(node.stages for node in nodes), MAX_REDUCERS),
        ):
            if size > limit:
                problem = f"{name} would have {size} {what}, and the limit is {limit}"
                raise self.refusal(problem, "split it into several ops")


def roots_of(outputs: Sequence[Output]) -> list[int]:
    return [*(y.value for y in outputs), *(place for y in outputs for place in y.subscripts)]
