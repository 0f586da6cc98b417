"""What instances are made of. Each meaning is made once, so a part equals only itself."""

from dataclasses import dataclass

from codegen.fixed.layout import Layout
from codegen.fixed.plan import Plan
from codegen.language.lowering import Lowered
from codegen.language.operands import Port
from codegen.language.stages import Form
from codegen.language.views import View
from codegen.matrix.spec import Problem as Call
from codegen.matrix.spec import Tile, TileShape, Variant


@dataclass(frozen=True, eq=False)
class Part:
    name: str

    @property
    def needs(self) -> tuple["Part", ...]:
        return ()


@dataclass(frozen=True, eq=False)
class Functor(Part):
    title: str
    form: Form


@dataclass(frozen=True, eq=False)
class Problem(Part):
    """A functor with the types of its operands."""

    functor: Functor
    ports: tuple[Port, ...]

    @property
    def needs(self) -> tuple[Part, ...]:
        return (self.functor,)


@dataclass(frozen=True, eq=False)
class Shape(Part):
    numbers: TileShape


@dataclass(frozen=True, eq=False)
class Policy(Part):
    """A named tile's, or with no shape one of those in kernel/policy.hpp."""

    shape: Shape | None = None
    m_fastest: bool = False
    streaming: bool = False
    general: bool = False  # whether it runs every valid call
    in_registers: bool = False  # whether it keeps a row there

    @property
    def needs(self) -> tuple[Part, ...]:
        return (self.shape,) if self.shape else ()


@dataclass(frozen=True, eq=False, kw_only=True)
class FixedPolicy(Policy):
    """A layout, and its tile for GPUs with clusters and for all others. One may be None."""

    layout: Layout
    with_clusters: Plan | None
    without_clusters: Plan | None


@dataclass(frozen=True, eq=False)
class Kernel(Part):
    problem: Problem
    policy: Policy
    manner: str  # "", or the template that adapts the policy: "Atomically" or "InRegisters"

    @property
    def needs(self) -> tuple[Part, ...]:
        return (self.problem, self.policy)


@dataclass(frozen=True)
class Fixing:
    """What a fixed instance is for."""

    problem: Call
    layout: Layout
    lowered: Lowered
    architecture: str = ""  # the only one that it runs on, if its tile was tuned there


@dataclass(frozen=True, eq=False)
class Instance(Part):
    """A row of the registry."""

    variant: Variant
    tile: Tile | None  # None for one that the generator chose
    kernel: Kernel
    second_pass: Kernel | None = None  # merges the partial states that `kernel` leaves
    in_registers: Kernel | None = None  # a named tile's, for the rows that fit its registers
    atomic_twin: "Instance | None" = None
    fixing: Fixing | None = None

    @property
    def tile_name(self) -> str:
        return self.tile.name if self.tile else "fixed" if self.fixing else "auto"

    @property
    def needs(self) -> tuple[Kernel, ...]:
        return tuple(filter(None, (self.kernel, self.second_pass, self.in_registers)))

    @property
    def atomic(self) -> bool:
        return self.kernel.manner == "Atomically"


@dataclass(frozen=True)
class Offering:
    """A variant's instances."""

    variant: Variant
    slots: tuple[int, ...]  # these two are as in Lowered
    views: tuple[View, ...]
    heeds_nan: bool
    instances: tuple[Instance, ...]  # the fixed ones come last
    unfixed: tuple[tuple[Call, str], ...] = ()  # the problems that stay with the others, and why
