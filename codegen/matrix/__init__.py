"""The matrix file: bytes -> document (every value keeps its place) -> Spec."""

from codegen.matrix.ops import builtin_ops
from codegen.matrix.reader import parse_matrix, read_matrix

__all__ = ["builtin_ops", "parse_matrix", "read_matrix"]
