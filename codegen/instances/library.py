"""All that a project is emitted from."""

from collections.abc import Sequence
from dataclasses import dataclass

from codegen.instances.contests import Tuned
from codegen.instances.parts import Instance, Offering
from codegen.matrix.spec import Spec


@dataclass(frozen=True)
class Library:
    spec: Spec
    offerings: Sequence[Offering]
    tuned: Sequence[Tuned] = ()

    @property
    def instances(self) -> list[Instance]:
        return [instance for offering in self.offerings for instance in offering.instances]
