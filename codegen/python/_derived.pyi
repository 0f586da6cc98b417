# Stands in for the module that the generator writes.

from ._derivations import Derivation

DERIVED: dict[str, Derivation]
SUMMED_RUN: int
SUMMED_ROW_BYTES: int
