# Stands in for the module that the generator writes.

from ._derivations import Derivation

DERIVED: dict[str, Derivation]
