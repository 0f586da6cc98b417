"""Derives the backward ops of an op that has shapes. They have shapes too.

Each takes all of the op's inputs, since their shapes give the lengths. The shapes also say which
axes an input lacks, so the axes over which its gradient is summed are known before any call.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from itertools import chain

from codegen.gradients.derivation import Derivation, Deriver, Output, roots_of
from codegen.gradients.formulas import formulas_of
from codegen.language import primitives as p
from codegen.language.arranging import arranged, is_view
from codegen.language.named import NamedAxes
from codegen.language.nodes import Node, NodeList, compact, grouped, needed_by
from codegen.language.op import Op
from codegen.language.operands import Extent, Operand, Role
from codegen.language.patterns import axes_in, brackets_of, pattern_of
from codegen.language.primitives import Level
from codegen.language.shape_rules import known_names
from codegen.language.vocabulary import MAX_KERNEL_OPERANDS, MAX_OUTPUTS, MAX_SCALARS
from codegen.python._axes import DOTS


class NamedDeriver(Deriver):
    @property
    def named(self) -> NamedAxes:
        assert self.op.named
        return self.op.named

    def derivation(self) -> Derivation:
        gradients = self.gradients()
        saving = self.save(list(chain(*gradients.values())))
        alone, together = dict[str, Op](), dict[str, list[Output]]()
        for name, parts in gradients.items():
            if total := self.total(f"{self.op.name}_backward_sum_{name}", name, parts):
                alone[name] = total
            elif together and not _fits(self.backward("", [*chain(*together.values()), *parts])):
                alone[name] = self.backward(f"{self.op.name}_backward_of_{name}", parts)
            else:
                together[name] = parts
        return self.record(saving, self.passes(together), alone, ())

    def check_size(
        self, name: str, inputs: Sequence[Operand], outputs: Sequence[Output], nodes: Sequence[Node]
    ) -> None:
        """Skips the check for an unnamed op, which `derivation` makes only to pass to `_fits`."""
        if name:
            super().check_size(name, inputs, outputs, nodes)

    def gradient(self, slot: int) -> list[Output]:
        """The parts of an input's gradient.

        Loads whose subscripts are all views, such as x[0] and x[1], read distinct elements, so
        their gradients are plain stores to one output. Any other load may pick an element twice, so
        its gradient goes to an output with +=.
        """
        nodes, operand, adjoints = self.op.nodes, self.inputs[slot], self.adjoints
        brackets = brackets_of(operand.pattern)
        # The loads are grouped by their level, and by which of their subscripts are coordinates and
        # not literals. The latter is None for the loads that have a subscript which is not a view.
        groups: dict[tuple[Level, tuple[bool, ...] | None], dict[tuple[int, ...], int]] = {}
        for place, node in enumerate(nodes):
            if node.kind in p.LOADS and node.slot == slot:
                subscripts = [nodes[at] for at in node.args]
                places = tuple(each.kind is p.PLACE for each in subscripts)
                form = places if all(map(is_view, subscripts, brackets)) else None
                groups.setdefault((node.level, form), {})[node.args] = adjoints.gradient(place)
        # If a row is loaded whole, as x[V], and one element is also picked from it, as x[label],
        # the second gradient is added to the first where V == label. That needs no atomics.
        whole = groups.get((Level.ELEMENT, (True,)), {})
        for (own,) in whole if self.named.reduced == tuple(b.name for b in brackets) else ():
            for (picked,), value in groups.pop((Level.ROW, None), {}).items():
                here = adjoints.add(
                    p.WHERE, adjoints.add(p.EQ, own, picked), value, self.graph.number(0)
                )
                whole[own,] = adjoints.add(p.ADD, whole[own,], here)

        parts = []
        for (level, form), stores in groups.items():
            has = {
                *axes_in(operand.pattern),
                *(b.name for b, f in zip(brackets, form or (), strict=False) if f),
            }
            spanned = self.named.axes if level is Level.ELEMENT else self.named.kept
            lacking = [] if form is None else [name for name in spanned if name not in has]
            output = Operand(
                self.gradient_name(operand.name),
                Role.OUTPUT,
                Extent.FULL if level is Level.ELEMENT else Extent.ROW,
                accumulates=form is None,
                pattern=(*pattern_of(lacking), *operand.pattern),
            )
            parts += [Output(output, value, subscripts) for subscripts, value in stores.items()]
        return parts

    def total(self, name: str, tensor: str, parts: Sequence[Output]) -> Op | None:
        """The op that sums an input's gradient over the axes that it lacks, or None.

        It is None if the input lacks no axis, or if one plain reduction cannot give that gradient.
        """
        output, own = parts[0].operand, self.inputs[self.op.inputs.index(tensor)].pattern
        lacking = tuple(axes_in(output.pattern[: len(output.pattern) - len(own)]))
        if not lacking or output.extent is Extent.ROW or any(y.operand != output for y in parts):
            return None
        nodes = self.without_counts()
        if any(nodes[at].follows_rows for at in needed_by(nodes, roots_of(parts))):
            return None
        total = replace(output, pattern=own)
        sums = [Output(total, len(nodes) + n, y.subscripts) for n, y in enumerate(parts)]
        return self.made_over(
            name, [*nodes, *(Node(p.SUM, (y.value,)) for y in parts)], sums, lacking
        )

    def backward(self, name: str, outputs: Sequence[Output]) -> Op:
        nodes = self.without_counts()
        has_rows = any(nodes[at].follows_rows for at in needed_by(nodes, roots_of(outputs)))
        has_rows |= any(y.operand.extent is Extent.ROW for y in outputs)
        return self.made_over(name, nodes, outputs, self.named.reduced if has_rows else ())

    def without_counts(self) -> list[Node]:
        """The nodes, with `count` replaced by the product of the reduced lengths where possible.

        That product keeps its value in a derived op that reduces other axes, and `count` does not.
        """
        nodes, reduced = list(self.graph.nodes), self.named.reduced
        if (
            DOTS in reduced
            or len(self.op.scalars) + len({*self.op.measured, *reduced}) > MAX_SCALARS
        ):
            return nodes

        def added(node: Node) -> int:
            nodes.append(node)
            return len(nodes) - 1

        for place in [at for at, node in enumerate(nodes) if node.kind is p.COUNT]:
            lengths = [added(Node(p.LENGTH, field=name)) for name in reduced]
            nodes[place] = nodes[reduce(lambda a, b: added(Node(p.MUL, (a, b))), lengths)]
        return nodes

    def made_over(
        self,
        name: str,
        all_nodes: Sequence[Node],
        outputs: Sequence[Output],
        reduced: tuple[str, ...],
    ) -> Op:
        nodes, roots = compact(all_nodes, roots_of(outputs))
        with_slots = (*p.LOADS, p.LIKE)
        shaping = (slot for slot, x in enumerate(self.inputs) if x.name not in self.saved)
        slots = sorted({*shaping, *(node.slot for node in nodes if node.kind in with_slots)})
        graph, places = NodeList(), list[int]()
        for node in nodes:
            node = node._replace(args=tuple(places[arg] for arg in node.args))
            slot = slots.index(node.slot) if node.kind in with_slots else node.slot
            places.append(graph.add(node._replace(slot=slot)))
        inputs, written = (
            [self.inputs[s] for s in slots],
            [*dict.fromkeys(y.operand for y in outputs)],
        )
        self.check_size(name, inputs, outputs, nodes)
        roots = tuple(places[root] for root in roots)
        made = replace(
            self.op,
            name=name,
            operands=(*inputs, *written),
            nodes=tuple(graph.nodes),
            results=roots[: len(outputs)],
            targets=grouped(roots[len(outputs) :], (len(y.subscripts) for y in outputs)),
            stores=tuple(written.index(y.operand) for y in outputs),
            limits=self.limits(nodes),
            where=self.where,
            integers={},
            named=replace(self.named, reduced=reduced),
        )
        for lost in sorted({*made.measured} - known_names([x.pattern for x in inputs], self.named)):
            problem = f"only an output that has none gives len({lost})"
            raise self.refusal(problem, "give that length under `lengths`")
        made = arranged(made)
        return replace(made, formulas=formulas_of(made))


def _fits(op: Op) -> bool:
    """Whether the op is within a kernel's limits on operands and outputs.

    This is an estimate: each computed subscript that is not a view counts as an operand.
    """
    picked = [
        {
            at
            for at, bracket in zip(use, brackets_of(x.pattern), strict=True)
            if not is_view(op.nodes[at], bracket)
        }
        for slot, x in enumerate(op.operands)
        for use in op.subscripts_of(slot)
    ]
    keys = {at for own in picked for at in own if op.nodes[at].kind not in p.LOADS}
    loads = sum(node.kind in (*p.LOADS, p.PLACE) for node in op.nodes)
    room = loads + len(op.stores) + sum(map(bool, picked)) + len(keys)
    return room <= MAX_KERNEL_OPERANDS and len(op.stores) <= MAX_OUTPUTS
