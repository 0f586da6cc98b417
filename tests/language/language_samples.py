"""Ways to make an op from expressions, and to read its nodes as text."""

import json

from codegen.dtypes import BY_NAME
from codegen.language import primitives as p
from codegen.language.nodes import UNTYPED
from codegen.language.types import assign_types
from codegen.matrix import builtin_ops, parse_matrix


def make_op(*outputs, inputs="x", **more):
    """A built-in op by its name, or an op of these expressions with the scalar `s`."""
    if outputs[0] in builtin_ops():
        return builtin_ops()[outputs[0]]
    op = {
        "inputs": inputs.split(),
        "scalars": {"s": 1},
        "outputs": {f"y{number}": text for number, text in enumerate(outputs)},
    }
    entry = {"ops": "f", "dtypes": {"in": "f32", "out": "f32"}}
    return parse_matrix(json.dumps({"ops": {"f": op | more}, "matrix": entry})).variants[0].op


def make_typed(text, dtypes, acc=None, out=None):
    """Types an expression of x, or of x and w."""
    inputs = [BY_NAME[name] for name in dtypes.split()]
    op = make_op(text, inputs="x w" if len(inputs) > 1 else "x")
    return assign_types(op, inputs, BY_NAME.get(acc), [BY_NAME.get(out)] * len(op.outputs))


def spelt(op, place=None):
    """The first result as nested calls, with each node's type if it has one."""
    node = op.nodes[op.results[0] if place is None else place]
    dtype = f":{node.dtype}" * (node.dtype is not UNTYPED)
    if node.kind in (p.NUMBER, p.INPUT):
        return f"{'xw'[node.slot] if node.kind is p.INPUT else node.constant.value}{dtype}"
    parts = [spelt(op, arg) for arg in node.args]
    parts += [str(node.slot)] * (node.kind in (p.SCALAR, p.LIKE))
    parts += [node.target.name] * (node.target is not UNTYPED)
    return node.kind.name + dtype + (f"({', '.join(parts)})" if parts else "")
