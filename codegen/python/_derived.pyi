# Stands in for the module that the generator writes.

from ._axes import Shapes
from ._derivations import Derivation

DERIVED: dict[str, Derivation]
SHAPES: dict[str, Shapes]
SUMMED_RUN: int
SUMMED_ROW_BYTES: int
MAX_RANK: int
BATCHED: frozenset[str]
