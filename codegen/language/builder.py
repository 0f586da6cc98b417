"""Turns an op's checked trees into nodes, and pastes in those of the ops that it calls."""

import ast
from collections.abc import Mapping, Sequence
from functools import reduce
from itertools import pairwise

from codegen.diagnostics import InputError, Location
from codegen.dtypes import BY_NAME, I64
from codegen.language import primitives as p
from codegen.language.callees import Call, Callees, check_shapes
from codegen.language.definition import Definition
from codegen.language.literals import Number
from codegen.language.named import level_along
from codegen.language.nodes import UNTYPED, Node, NodeList, literal_value, needed_by
from codegen.language.op import Op
from codegen.language.patterns import axes_in, brackets_of
from codegen.language.primitives import PRIMITIVES, Level, Primitive, Typing
from codegen.language.syntax import OPERATORS, Expression, subscripts_of
from codegen.language.vocabulary import CONSTANTS, CONTEXT
from codegen.mistakes import either, quoted, suggestion
from codegen.python._axes import spelt


class Builder:
    def __init__(self, definition: Definition, ops: Mapping[str, Op]) -> None:
        self.definition, self.ops, self.graph = definition, ops, NodeList()
        self.shaping = definition.shaping
        self.gathers: dict[int, Location] = {}  # where each first stands
        self.integers: dict[int, tuple[str, Location]] = {}  # as in Op
        self.subscripted: set[str] = set()  # the inputs that its own text subscripts
        self.callees, self.maxima = Callees(), dict[tuple[object, ...], int]()
        self.words = {name: self.number(number) for name, number in CONSTANTS.items()}
        self.words |= {name: self.add(PRIMITIVES[name]) for name in CONTEXT}
        self.meanings = dict(self.words)
        for slot, name in enumerate(definition.inputs):
            self.meanings[name] = self.graph.add(Node(p.INPUT, slot=slot, level=self.level(name)))
        for name in definition.axis_names:
            level = level_along([name], self.shaping.reduced if self.shaping else ())
            self.meanings[name] = self.graph.add(Node(p.PLACE, field=name, level=level))
        for slot, (name, default) in enumerate(definition.scalars):
            target = I64 if isinstance(default, int) else UNTYPED
            self.meanings[name] = self.graph.add(Node(p.SCALAR, slot=slot, target=target))

    def level(self, name: str) -> Level:
        """The level of the input with this name."""
        if self.shaping:
            return level_along(axes_in(self.shaping.patterns[name]), self.shaping.reduced)
        return Level.ROW if name in self.definition.per_row else Level.ELEMENT

    def value(self, expression: Expression) -> int:
        self.expression = expression
        return self.build(expression.tree)

    def target(self, output: str, expression: Expression) -> tuple[list[int], bool]:
        """An output's subscripts, and whether they are along its last axis."""
        self.expression = expression
        assert isinstance(expression.tree, ast.Subscript)
        subscripts, last = self.indices(expression.tree)
        return self.in_brackets(output, subscripts, self.locate(expression.tree)), last

    def build(self, tree: ast.expr) -> int:
        match tree:
            case ast.Name(id=name):
                return self.meanings[name]
            case ast.Constant(value=int() | float() as number):
                return self.number(number)
            case ast.UnaryOp(op=ast.USub(), operand=ast.Constant(value=int() as number)):
                return self.number(-number)
            case ast.UnaryOp(op=ast.UAdd()):
                return self.build(tree.operand)
            case ast.UnaryOp():
                return self.apply(OPERATORS[type(tree.op)], [tree.operand])
            case ast.BinOp():
                return self.apply(OPERATORS[type(tree.op)], [tree.left, tree.right])
            case ast.BoolOp():
                return self.chain(OPERATORS[type(tree.op)], [*map(self.build, tree.values)])
            case ast.Compare():
                pairs = pairwise([*map(self.build, [tree.left, *tree.comparators])])
                links = zip(tree.ops, pairs, strict=True)
                return self.chain(p.AND, [self.add(OPERATORS[type(op)], *ab) for op, ab in links])
            case ast.Subscript(value=ast.Name(id=name)):
                if (table := self.graph[self.meanings[name]]).kind is not p.INPUT:
                    cure = "subscript the inputs that it is made from"
                    raise self.error(tree, f"'{name}' is no input, so it has no axes; {cure}")
                self.subscripted.add(self.definition.inputs[table.slot])
                return self.gather(table.slot, *self.indices(tree), self.locate(tree))
            case ast.Call(func=ast.Name(id="len"), args=[ast.Name(id=name)]) if self.shaping:
                return self.graph.add(Node(p.LENGTH, field=name))
            case ast.Attribute(value=ast.Call(func=ast.Name(id=name)) as call):
                return self.call(self.ops[name], call, tree.attr)
            case ast.Call(func=ast.Name(id=name)) if tree.func in self.expression.calls:
                return self.call(self.ops[name], tree, None)
            case ast.Call(func=ast.Name(id="like"), args=[value, model]):
                slot = self.graph[self.build(model)].slot
                return self.graph.add(Node(p.LIKE, (self.build(value),), slot=slot))
            case ast.Call(func=ast.Name(id=name), args=[value]) if name in BY_NAME:
                return self.graph.add(Node(p.CAST, (self.build(value),), target=BY_NAME[name]))
            case ast.Call(func=ast.Name(id="var"), args=[value], keywords=[correction]):
                given = self.build(value), self.per_row(correction.value, "the correction of var")
                return self.expand(p.CORRECTED_VAR, *given)
            case ast.Call(func=ast.Name(id=name), keywords=[_, *_]):
                on = {keyword.arg for keyword in tree.keywords if ast.literal_eval(keyword.value)}
                scan = Node(PRIMITIVES[name], tuple(map(self.build, tree.args)))
                return self.graph.add(
                    scan._replace(reverse="reverse" in on, exclusive="exclusive" in on)
                )
            case ast.Call(func=ast.Name(id=name)):
                return self.apply(PRIMITIVES[name], tree.args)
        raise AssertionError(f"read_expression let {type(tree).__name__} through")

    def apply(self, kind: Primitive, args: Sequence[ast.expr]) -> int:
        if kind.means:
            return self.expand(kind.means, self.build(args[0]))
        if kind is p.THRESHOLD:
            v, w = map(self.build, args[:2])
            return self.add(kind, v, w, self.per_row(args[2], "the total of a threshold"))
        if kind is p.RANK:
            return self.add(kind, self.build(args[0]), self.integer(args[1], "the k of a rank"))
        if kind.typing is not Typing.BITS and kind is not p.RANDOM:
            return self.add(kind, *map(self.build, args))
        role = "an argument of random" if kind is p.RANDOM else "an operand of a bit operator"
        role = "an operand of ^ (a power is **)" if kind is p.BIT_XOR else role
        return self.add(kind, *(self.integer(arg, role) for arg in args))

    def expand(self, shorthand: str, *args: int) -> int:
        """Builds a shorthand's text, with `args` for `a` and `b`, and the op's names hidden."""
        own, self.meanings = self.meanings, self.words | dict(zip("ab", args, strict=False))
        place = self.build(ast.parse(shorthand, mode="eval").body)
        self.meanings = own
        return place

    def per_row(self, tree: ast.expr, role: str) -> int:
        place = self.build(tree)
        self.require_per_row(place, f"{role} has one value a row, and this has", tree)
        return place

    def require_per_row(self, place: int, opening: str, tree: ast.expr) -> None:
        if self.graph[place].level is Level.ELEMENT:
            cure = "list what it is made from under this op's `per_row`"
            cure = "make it from inputs that lack the reduced axes" if self.shaping else cure
            raise self.error(tree, f"{opening} one for each element; {cure}")

    def integer(self, tree: ast.expr, role: str) -> int:
        place = self.build(tree)
        self.integers.setdefault(place, (role, self.locate(tree)))
        return place

    def indices(self, tree: ast.Subscript) -> tuple[list[int], bool]:
        items, last = subscripts_of(tree)
        places = [self.integer(item, "a subscript") for item in items]
        for item, place in zip(items, places, strict=True):
            self.check_subscript(place, last, item)
        return places, last

    def check_subscript(self, place: int, last: bool, tree: ast.expr) -> None:
        if (value := literal_value(self.graph.nodes, place)) is not None and value < 0:
            problem = f"the subscript {value} is padding, and does not count from the end"
            cure = "pass the place as an integer scalar, or a view of the tensor"
            raise self.error(tree, f"{problem}; {f'write count - {-value}, or ' * last}{cure}")

    def in_brackets(self, tensor: str, subscripts: Sequence[int], where: Location) -> list[int]:
        """Checks subscripts against a tensor's shape, and makes each literal a plain number."""
        if not self.shaping:
            return list(subscripts)
        pattern, places = self.shaping.patterns[tensor], []
        shape = f"'{tensor}' has the shape \"{spelt(pattern)}\""
        if len(subscripts) != len(brackets := brackets_of(pattern)):
            cure = "put each axis that a subscript picks along in brackets, and give one for each"
            raise InputError.at(where, f"{shape}, and {len(subscripts)} subscripts here; {cure}")
        for place, bracket in zip(subscripts, brackets, strict=True):
            value = literal_value(self.graph.nodes, place)
            if isinstance(value, int) and value >= bracket.length > 0:
                cure = f"count from 0 to {bracket.length - 1}"
                raise InputError.at(where, f"{shape}, so it has no place {value}; {cure}")
            places.append(self.number(value) if isinstance(value, int) else place)
        return places

    def gather(self, slot: int, subscripts: Sequence[int], last: bool, where: Location) -> int:
        name = self.definition.inputs[slot]
        level = Level.ROW if last else self.level(name)
        subscripts = self.in_brackets(name, subscripts, where)
        place = self.graph.add(Node(p.GATHER, tuple(subscripts), slot=slot, last=last, level=level))
        self.gathers.setdefault(place, where)
        return place

    def call(self, op: Op, tree: ast.Call, wanted: str | None) -> int:
        (result,) = op.results_of(self.output(op, tree, wanted))
        given, call = self.arguments(op, tree), Call(op, self.locate(tree))
        needed = [op.nodes[place] for place in needed_by(op.nodes, [result])]
        if any(node.last or node.level is Level.ROW or node.follows_rows for node in needed):
            self.callees.over_rows.append(call)
        check_shapes(call, needed, self.definition)
        # `out_max` means the type of an output, which is pasted in too, to be found again later.
        typed_by = sorted({node.slot for node in op.nodes if node.kind is p.OUT_MAX})
        places = self.paste(op, tree, given, [result, *(op.results_of(y)[0] for y in typed_by)])
        for y in typed_by:
            slot = self.out_max(op, y, given).slot
            self.callees.maxima[slot] = places[op.results_of(y)[0]], op.outputs[y], call
        return places[result]

    def paste(
        self, op: Op, tree: ast.Call, given: Mapping[str, int], roots: Sequence[int]
    ) -> dict[int, int]:
        """The place here of each node that these need."""
        places: dict[int, int] = {}
        for place in needed_by(op.nodes, roots):
            node = op.nodes[place]
            args = [places[arg] for arg in node.args]
            if node.kind in p.LOADS and op.inputs[node.slot] in op.per_row:
                name = op.inputs[node.slot]
                opening = f"'{name}' of {op.name} has one value a row, and is given"
                self.require_per_row(given[name], opening, tree)
            if node.kind is p.THRESHOLD:
                opening = f"the total of {op.name}'s threshold has one value a row, and is given"
                self.require_per_row(args[2], opening, tree)
            if node.kind is p.INPUT:
                places[place] = given[op.inputs[node.slot]]
            elif node.kind is p.PLACE:
                places[place] = self.meanings[node.field]
            elif node.kind is p.SCALAR:
                places[place] = given[op.scalars[node.slot][0]]
            elif node.kind in (p.GATHER, p.LIKE):
                places[place] = self.on_input(op, node, args, given, tree)
            elif node.kind is p.OUT_MAX:
                places[place] = self.graph.add(self.out_max(op, node.slot, given))
            elif node.kind is p.NEG:
                places[place] = self.add(p.NEG, *args)
            else:
                places[place] = self.graph.add(node._replace(args=tuple(args)))
            if place in op.integers:
                self.integers.setdefault(places[place], (op.integers[place][0], self.locate(tree)))
        return places

    def out_max(self, op: Op, output: int, given: Mapping[str, int]) -> Node:
        """Equal calls share it."""
        key = op.name, output, *sorted(given.items())
        return Node(p.OUT_MAX, slot=self.maxima.setdefault(key, -1 - len(self.maxima)))

    def output(self, op: Op, tree: ast.Call, wanted: str | None) -> int:
        if wanted is None and len(op.outputs) > 1:
            cure = f"pick one, as in {op.name}(...).{op.outputs[0]}"
            raise self.error(tree, f"{op.name} has the outputs {', '.join(op.outputs)}; {cure}")
        if wanted is not None and wanted not in op.outputs:
            cure = suggestion(wanted, op.outputs)
            raise self.error(tree, f"{op.name} has no output {quoted(wanted)}; {cure}")
        number = op.outputs.index(wanted) if wanted else 0
        if op.operands[len(op.inputs) + number].subscripts:
            problem = (
                f"output '{op.outputs[number]}' of {op.name} is subscripted, so it is no value"
            )
            raise self.error(tree, f"{problem}; give this op such an output of its own")
        return number

    def arguments(self, op: Op, tree: ast.Call) -> dict[str, int]:
        """The node for each of its inputs and scalars."""
        scalars = dict(op.scalars)
        usage = f"{op.name}({', '.join([*op.inputs, *(f'{name}=...' for name in scalars)])})"
        if len(tree.args) > len(op.inputs):
            takes = f"{len(op.inputs)} input{'s' * (len(op.inputs) > 1)}, not {len(tree.args)}"
            raise self.error(tree.args[len(op.inputs)], f"{op.name} takes {takes}; write {usage}")
        given = dict(zip(op.inputs, map(self.build, tree.args), strict=False))
        for keyword in tree.keywords:
            name = keyword.arg or "**"
            if name in given:
                raise self.error(keyword, f"{op.name} is given '{name}' twice; write {usage}")
            if name not in (*op.inputs, *scalars):
                cure = suggestion(name, [*op.inputs, *scalars], f"write {usage}")
                cure = (
                    "it runs over the axes of this op's call" if name in ("axis", "axes") else cure
                )
                raise self.error(
                    keyword, f"{op.name} has no input or scalar {quoted(name)}; {cure}"
                )
            given[name] = self.build(keyword.value)
        for operand in op.operands[: len(op.inputs)]:
            if operand.name not in given and operand.default is None:
                raise self.error(tree, f"{op.name} needs its input '{operand.name}'; write {usage}")
        defaults = {o.name: o.default for o in op.operands if o.default is not None} | scalars
        return {name: self.number(value) for name, value in defaults.items()} | given

    def on_input(
        self, op: Op, node: Node, args: list[int], given: Mapping[str, int], tree: ast.Call
    ) -> int:
        """A called op's `like` or `gather`, for which an expression cannot stand in."""
        operand = op.operands[node.slot]
        if (passed := self.graph[given[operand.name]]).kind is not p.INPUT:
            use = "casts to the type of" if node.kind is p.LIKE else "subscripts"
            problem = f"{op.name} {use} its input '{operand.name}', and is given an expression"
            raise self.error(tree, f"{problem}; pass {either(self.definition.inputs)} as it is")
        if node.kind is p.LIKE:
            return self.graph.add(Node(p.LIKE, tuple(args), slot=passed.slot))
        name = self.definition.inputs[passed.slot]
        self.callees.fills.append((name, operand.fill, Call(op, self.locate(tree))))
        for place in args:
            self.check_subscript(place, node.last, tree)
        return self.gather(passed.slot, args, node.last, self.locate(tree))

    def number(self, number: Number) -> int:
        return self.graph.number(float(number) if number >= 2**63 else number)

    def chain(self, kind: Primitive, operands: list[int]) -> int:
        return reduce(lambda left, right: self.add(kind, left, right), operands)

    def add(self, kind: Primitive, *args: int) -> int:
        if kind is p.NEG and self.graph[args[0]].kind is p.NUMBER:
            return self.number(-self.graph[args[0]].constant.value)
        return self.graph.add(Node(kind, args))

    def locate(self, tree: ast.expr | ast.keyword) -> Location:
        return self.expression.locate(tree.col_offset)

    def error(self, tree: ast.expr | ast.keyword, message: str) -> InputError:
        return InputError.at(self.locate(tree), message)
