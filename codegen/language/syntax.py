"""Reads one expression with Python's parser, and lets only the op language through.

Nothing is ever executed. A tree that leaves here is shallow enough to walk by recursion.
"""

import ast
import math
import re
import warnings
from collections.abc import Callable, Collection
from copy import copy
from dataclasses import dataclass

from codegen.diagnostics import InputError, Location
from codegen.dtypes import BY_NAME, find_dtype
from codegen.language import primitives as p
from codegen.language.vocabulary import (
    ARITY,
    MAX_EXPRESSION_DEPTH,
    MAX_EXPRESSION_LENGTH,
    MAX_SUBSCRIPTS,
    is_function,
)
from codegen.mistakes import Mistakes, either, quoted, suggestion

OPERATORS: dict[type[ast.AST], p.Primitive] = {
    ast.Add: p.ADD,
    ast.Sub: p.SUB,
    ast.Mult: p.MUL,
    ast.Div: p.DIV,
    ast.FloorDiv: p.FLOORDIV,
    ast.Mod: p.MOD,
    ast.Pow: p.POW,
    ast.Lt: p.LT,
    ast.LtE: p.LE,
    ast.Gt: p.GT,
    ast.GtE: p.GE,
    ast.Eq: p.EQ,
    ast.NotEq: p.NE,
    ast.And: p.AND,
    ast.Or: p.OR,
    ast.Not: p.NOT,
    ast.USub: p.NEG,
    ast.BitAnd: p.BIT_AND,
    ast.BitOr: p.BIT_OR,
    ast.BitXor: p.BIT_XOR,
    ast.Invert: p.INVERT,
    ast.LShift: p.SHIFT_LEFT,
    ast.RShift: p.SHIFT_RIGHT,
}

_FOREIGN_OPERATORS: dict[type[ast.AST], tuple[str, str]] = {
    ast.MatMult: ("@", "write sum(a * b) for a dot product"),
    ast.Is: ("is", "write =="),
    ast.IsNot: ("is", "write !="),
    ast.In: ("in", "compare with == and 'or'"),
    ast.NotIn: ("not", "compare with != and 'and'"),
}

_FOREIGN_FORMS: dict[type[ast.AST], str] = {
    ast.IfExp: "write where(condition, a, b)",
    ast.Attribute: "call a function by its plain name, as in exp(x)",
    ast.Slice: "pass a view of the tensor for a slice; t[i] leaves the later axes whole",
    ast.Tuple: "give each result an output of its own, and write decimals with a point",
    ast.NamedExpr: "name a value under `let`",
}

# What other languages write, and Python's parser calls only "invalid syntax".
_FOREIGN_TOKENS = {
    r"&&": "write 'and' for &&",
    r"\|\|": "write 'or' for ||",
    r"!(?!=)": "write 'not' for !",
    r"\?": "write where(condition, a, b) for ?:",
    r"(?<![<>=!])=(?!=)": "compare with ==, or name a value under `let`",
    r"\b\d[\d.]*(e[-+]?\d+)?f\b": "write numbers with no suffix",
}

_NAMED_ARGUMENT = re.compile(r",\s*\w+\s*=(?!=)")

_PARAMETERS = {"like": "v, x", "random": "seed, n", "rank": "v, k", "threshold": "v, w, total"}

_FOREIGN_FUNCTIONS = {
    **dict.fromkeys(("pow", "power"), "write a ** b"),
    "ln": "write log(x)",
    **dict.fromkeys(("avg", "average"), "write mean(x)"),
    "std": "write sqrt(var(x))",
    "clip": "write clamp(x, lo, hi)",
    "median": "write threshold(x, 1, count // 2 + 1)",
    **dict.fromkeys(("sort", "argsort"), "rank(v, k) gives each of the k largest its place"),
    "len": "write count, or give the op `shapes`",
    **dict.fromkeys(("rand", "uniform"), "write random(seed, position)"),
}


@dataclass(frozen=True)
class Source:
    """An expression's text, and where each of its characters stands in the file."""

    text: str
    locate: Callable[[int], Location]


@dataclass(frozen=True)
class Expression:
    """A tree in which numbers are in range and casts have their dtype's own name."""

    tree: ast.expr
    names: tuple[ast.Name, ...]  # the values that it refers to, from left to right
    calls: tuple[ast.Name, ...]  # the ops that it calls
    functions: tuple[ast.Name, ...]  # the functions
    measured: tuple[ast.Name, ...]  # and the axes whose `len` it takes
    locate: Callable[[int], Location]  # from a node's col_offset


def read_expression(
    source: Source, ops: Collection[str], has_shapes: bool, mistakes: Mistakes
) -> Expression:
    """Raises InputError if the text has no tree, and notes what is wrong within one."""
    text = re.sub(r"#.*|[\t\n\r]", lambda match: " " * len(match[0]), source.text)
    start = len(text) - len(text.lstrip(" "))
    source = Source(text.strip(" "), _shifted(source.locate, start))
    tree = _parse(source)
    checker = _Checker(source, ops, has_shapes, mistakes)
    checker.check(tree, 0)
    uses = tuple(checker.names), tuple(checker.calls), tuple(checker.functions)
    return Expression(tree, *uses, tuple(checker.measured), source.locate)


def subscripts_of(node: ast.Subscript) -> tuple[list[ast.expr], bool]:
    """The expressions in the brackets, and whether `...` stands before them."""
    items = node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice]
    last = len(items) > 1 and _is_ellipsis(items[0])
    return items[last:], last


def _is_ellipsis(node: ast.expr) -> bool:
    return isinstance(node, ast.Constant) and node.value is ...


def _shifted(locate: Callable[[int], Location], start: int) -> Callable[[int], Location]:
    return lambda offset: locate(start + offset)


def _parse(source: Source) -> ast.expr:
    text = source.text
    if not text:
        raise InputError.at(source.locate(0), 'the expression is empty; write one, as in "x * x"')
    if len(text) > MAX_EXPRESSION_LENGTH:
        raise InputError.at(
            source.locate(0),
            f"the expression has {len(text)} characters and the limit is {MAX_EXPRESSION_LENGTH}; "
            "name its parts under `let`",
        )
    # Python would read look-alike letters as ASCII ones, and counts columns in bytes.
    if strange := re.search(r"[^ -~]", text):
        raise InputError.at(
            source.locate(strange.start()),
            f"{quoted(strange[0])} (U+{ord(strange[0]):04X}) cannot stand in an expression; "
            "use ASCII letters, digits and operators",
        )
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return ast.parse(text, mode="eval").body
    except (RecursionError, MemoryError):
        raise _too_deep(source.locate(0)) from None
    except SyntaxError as error:
        raise _syntax_error(source, error) from None


def _syntax_error(source: Source, error: SyntaxError) -> InputError:
    if "too many nested" in error.msg:
        return _too_deep(source.locate(0))
    offset = error.offset - 1 if error.offset else len(source.text)
    advice = f"{error.msg}; write it as in Python"
    if source.text.count("(") > source.text.count(")"):
        advice = "a '(' is never closed; add ')', and put an expression with commas in quotes"
    if source.text.count("[") > source.text.count("]"):
        advice = "a '[' is never closed; add ']', and put an expression with commas in quotes"
    for token, cure in _FOREIGN_TOKENS.items():
        if found := re.search(token, _NAMED_ARGUMENT.sub(lambda m: " " * len(m[0]), source.text)):
            offset, advice = found.start(), cure
            break
    return InputError.at(source.locate(offset), f"cannot read {quoted(source.text)}: {advice}")


def _too_deep(where: Location) -> InputError:
    return InputError.at(
        where,
        f"the expression nests deeper than the limit of {MAX_EXPRESSION_DEPTH} operations; "
        "name its parts under `let`",
    )


class _Checker:
    def __init__(
        self, source: Source, ops: Collection[str], has_shapes: bool, mistakes: Mistakes
    ) -> None:
        self.source, self.ops, self.has_shapes, self.mistakes = source, ops, has_shapes, mistakes
        self.measured: list[ast.Name] = []
        self.names: list[ast.Name] = []
        self.calls: list[ast.Name] = []
        self.functions: list[ast.Name] = []

    def check(self, node: ast.expr, depth: int) -> None:
        """`depth` counts the operations around the node."""
        if depth > MAX_EXPRESSION_DEPTH:
            raise _too_deep(self.source.locate(0))
        for part in self.parts(node):
            self.check(part, depth + 1)

    def parts(self, node: ast.expr) -> list[ast.expr]:
        """Checks one node, and gives its operands."""
        match node:
            case ast.Name():
                self.names.append(node)
                return []
            case ast.Constant(value=int() | float() as number) if not isinstance(number, bool):
                node.value = _in_range(number)
                return []
            case ast.UnaryOp():
                return [node.operand]
            case ast.BinOp():
                self.operator(node.op, node.left.end_col_offset)
                return [node.left, node.right]
            case ast.Compare():
                for operator, left in zip(node.ops, [node.left, *node.comparators], strict=False):
                    self.operator(operator, left.end_col_offset)
                return [node.left, *node.comparators]
            case ast.BoolOp():
                return node.values
            case ast.Subscript():
                return self.subscript(node)
            case ast.Call(func=ast.Name(id="len")) if self.has_shapes:
                match node:
                    case ast.Call(args=[ast.Name() as axis], keywords=[]):
                        self.measured.append(axis)
                    case _:
                        self.refuse(node.col_offset, "len takes the name of an axis; write len(N)")
                return []
            case ast.Attribute(value=ast.Call(func=ast.Name(id=name))) if (
                name in self.ops or not is_function(name)
            ):
                return self.parts(node.value)
            case ast.Call(func=ast.Name() as op) if op.id in self.ops:
                self.calls.append(op)
                return [*node.args, *(keyword.value for keyword in node.keywords)]
            case ast.Call(func=ast.Name() as function):
                self.call(node, function)
                return [*node.args, *(k.value for k in node.keywords if k.arg == "correction")]
            case ast.Call(func=ast.Attribute() as function):
                self.parts(function)
                return node.args
        cure = _FOREIGN_FORMS.get(type(node), "use numbers, names, operators and functions")
        written = quoted(self.source.text[node.col_offset : node.end_col_offset])
        self.refuse(node.col_offset, f"{written} is not part of the op language; {cure}")
        return []

    def subscript(self, node: ast.Subscript) -> list[ast.expr]:
        items, last = subscripts_of(node)
        if not isinstance(node.value, ast.Name):
            cure = "write t[i, j] for t[i][j], and subscript each input of an expression"
            self.refuse(node.col_offset, f"only a tensor's name takes subscripts; {cure}")
        elif self.has_shapes and (last or any(map(_is_ellipsis, items))):
            cure = "remove it: subscripts go to the brackets of the shape, wherever those stand"
            self.refuse(node.slice.col_offset, f"an op with shapes has no '...' here; {cure}")
        elif any(map(_is_ellipsis, items)) or (last and len(items) > 1):
            cure = "write t[i, j] for the leading axes, or t[..., i] for the last one"
            self.refuse(node.slice.col_offset, f"'...' stands only before one subscript; {cure}")
        elif not 1 <= len(items) <= MAX_SUBSCRIPTS:
            problem = f"a tensor takes 1 to {MAX_SUBSCRIPTS} subscripts, not {len(items)}"
            self.refuse(node.slice.col_offset, f"{problem}; pass a view with some axes merged")
        else:
            return [node.value, *items]
        return []

    def operator(self, operator: ast.AST, after: int | None) -> None:
        if type(operator) in _FOREIGN_OPERATORS:
            sign, cure = _FOREIGN_OPERATORS[type(operator)]
            offset = self.source.text.find(sign, after)
            self.refuse(offset, f"the op language has no operator '{sign}'; {cure}")

    def call(self, node: ast.Call, function: ast.Name) -> None:
        self.functions.append(copy(function))  # as it was spelt
        if dtype := find_dtype(function.id):
            function.id = dtype.name
        name, given = function.id, len(node.args)
        wanted = 1 if dtype else ARITY.get(name)
        if wanted is None:
            self.refuse(node.col_offset, f"unknown function {quoted(name)}; {self.cure(name)}")
        elif node.keywords and not (name in ARITY and p.PRIMITIVES[name].keywords):
            cure = "give them in order; a call of the op names the axes"
            self.refuse(node.keywords[0].col_offset, f"{name} takes no named arguments; {cure}")
        elif given != wanted:
            cure = f"write {name}({_PARAMETERS.get(name) or ', '.join('abc'[:wanted])})"
            if name in ("max", "min") and given > 1:
                cure = f"it reduces a row, and {name}imum(a, b) compares two values"
            takes = f"{wanted} argument{'s' * (wanted > 1)}"
            self.refuse(node.col_offset, f"{name} takes {takes}, not {given}; {cure}")
        else:
            for keyword in {keyword.arg: keyword for keyword in node.keywords}.values():
                self.keyword(p.PRIMITIVES[name], keyword, node)

    def keyword(self, kind: p.Primitive, keyword: ast.keyword, call: ast.Call) -> None:
        is_switch = isinstance(getattr(keyword.value, "value", None), bool)
        example = "correction=1" if kind is p.VAR else "reverse=True"
        if keyword.arg not in kind.keywords:
            problem = f"{kind.name} has no named argument but {either(kind.keywords)}"
        elif [other.arg for other in call.keywords].count(keyword.arg) > 1:
            problem = f"{kind.name} is given `{keyword.arg}` twice"
        elif kind is not p.VAR and not is_switch:
            problem = f"{kind.name} takes `{keyword.arg}`, which is True or False"
        else:
            return
        inputs = "a, b" if kind.arity > 1 else "v"
        self.refuse(keyword.col_offset, f"{problem}; write {kind.name}({inputs}, {example})")

    def cure(self, function: str) -> str:
        return _FOREIGN_FUNCTIONS.get(function) or suggestion(
            function, [*ARITY, *BY_NAME, *self.ops], "docs/language.md lists the functions and ops"
        )

    def refuse(self, offset: int, message: str) -> None:
        self.mistakes.add(self.source.locate(offset), message)


def _in_range(number: int | float) -> int | float:
    """An integer that no i64 holds is a float. 2**63 stays, since a minus sign may precede it."""
    if number <= 2**63:
        return number
    try:
        return float(number)
    except OverflowError:
        return math.inf
