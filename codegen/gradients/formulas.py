"""Spells nodes in the op language, for ops that have no text of their own."""

import ast
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from itertools import count

from codegen.language import primitives as p
from codegen.language.nodes import Node
from codegen.language.op import Op
from codegen.language.syntax import OPERATORS

_SIGNS = {kind: sign for sign, kind in OPERATORS.items()}
# A longer subexpression gets a line of its own.
_LONGEST = 60


def free_names(stem: str, taken: Collection[str]) -> Iterator[str]:
    names = (f"{stem}_{number}" if number > 1 else stem for number in count(1))
    return (name for name in names if name not in taken)


def spelt(op: Op, place: int) -> str:
    """For a message, so an ellipsis stands for each long subexpression."""
    trees: list[ast.expr] = []
    for node in op.nodes[:place]:
        tree = _tree(op, node, trees)
        trees.append(ast.Constant(...) if node.args and len(ast.unparse(tree)) > _LONGEST else tree)
    return ast.unparse(_tree(op, op.nodes[place], trees))


def formulas_of(op: Op) -> tuple[str, ...]:
    users = Counter([*op.roots, *(arg for node in op.nodes for arg in node.args)])
    taken = {*op.inputs, *op.outputs, *dict(op.scalars), *(node.field for node in op.nodes)}
    names = (name for number in count(1) if (name := f"v{number}") not in taken)
    trees, lines = list[ast.expr](), []
    for place, node in enumerate(op.nodes):
        trees.append(_tree(op, node, trees))
        text, is_last_use = ast.unparse(trees[-1]), users[place] == 1
        if node.args and not (is_last_use and (len(text) <= _LONGEST or place in op.results)):
            trees[-1] = ast.Name(next(names))
            lines.append(f"{ast.unparse(trees[-1])} = {text}")
    outputs = op.operands[len(op.inputs) :]
    for y, result, target in zip(op.stores, op.results, op.targets, strict=True):
        output = outputs[y]
        head = _picked(output.name, [trees[at] for at in target], output.picks_last)
        sign = "+=" if output.accumulates else "="
        lines.append(f"{ast.unparse(head)} {sign} {ast.unparse(trees[result])}")
    return tuple(lines)


def _picked(name: str, subscripts: list[ast.expr], last: bool) -> ast.expr:
    items = [*[ast.Constant(...)] * last, *subscripts]
    if not subscripts:
        return ast.Name(name)
    return ast.Subscript(ast.Name(name), ast.Tuple(items) if len(items) > 1 else items[0])


def _tree(op: Op, node: Node, trees: Sequence[ast.expr]) -> ast.expr:
    kind, args = node.kind, [trees[arg] for arg in node.args]
    if kind in p.LOADS:
        return _picked(op.inputs[node.slot], args, node.last)
    if kind is p.SCALAR:
        return ast.Name(op.scalars[node.slot][0])
    if kind in (p.PLACE, p.LENGTH):
        return ast.Name(node.field if kind is p.PLACE else f"len({node.field})")
    if kind is p.NUMBER:
        return ast.parse(repr(node.constant.value), mode="eval").body
    match _SIGNS[kind]() if kind in _SIGNS else None:
        case ast.operator() as sign:
            return ast.BinOp(args[0], sign, args[1])
        case ast.cmpop() as test:
            return ast.Compare(args[0], [test], args[1:])
        case ast.boolop() as link:
            return ast.BoolOp(link, args)
        case ast.unaryop() as prefix:
            return ast.UnaryOp(prefix, args[0])
    args += [ast.Name(op.inputs[node.slot])] if kind is p.LIKE else []
    name = ast.Name(node.target.name if kind is p.CAST else kind.name)
    switches = ["reverse"] * node.reverse + ["exclusive"] * node.exclusive
    keywords = [ast.keyword(switch, ast.Constant(True)) for switch in switches]
    return ast.Call(name, args, keywords) if args else name
