"""Estimates the instructions that a kernel spends on an element, from the table of primitives."""

from dataclasses import dataclass

from codegen.dtypes import widened
from codegen.instances.parts import Kernel
from codegen.language import primitives as p
from codegen.language.nodes import Node, has_shared_divisor
from codegen.language.operands import DRAWS, POSITIONS, Extent, Role
from codegen.language.stages import Form

# An H100 or an MI300X issues about this many in the time that it moves a byte.
INSTRUCTIONS_PER_BYTE = 10

_PASS = 2  # addresses, loads and stores
_INDEX = 3  # keeping the place of a maximum
_DRAW = p.RANDOM.cost // 4  # neighbours share the work
_SHARED_DIVISOR, _FAST_SHARED_DIVISOR = 5, 1


@dataclass(frozen=True)
class Arithmetic:
    instructions: int
    budget: int  # that memory leaves time for, if no input is broadcast

    @property
    def limits(self) -> bool:
        return self.instructions > self.budget


def arithmetic_of(kernel: Kernel) -> Arithmetic | None:
    """None for a second kernel, which takes no elements."""
    form = kernel.problem.functor.form
    full = [port for port in kernel.problem.ports if port.extent is Extent.FULL and not port.is_key]
    if not full:
        return None
    keeps = kernel.manner == "InRegisters" or kernel.policy.in_registers
    carried = form.carried if keeps else []
    converted = [widened(port.dtype) != port.dtype for port in full]

    total = sum(_cost(form, form.nodes[place]) for place in form.per_element(carried))
    # The stage of a running scan runs only for a row that is split.
    stages = [stage for stage in form.stages if form.nodes[stage[0]].kind not in p.RUNNING]
    stages = [stage for stage in stages for _ in range(form.passes_of(stage))]
    for roots in filter(None, [*map(form.taken, stages), form.passes[-1]]):
        places = set(form.per_element(roots, carried)).difference(carried)
        total += _PASS + sum(_cost(form, form.nodes[place]) for place in places)
        total += sum(converted[slot] for slot in form.reads(roots))
    reducing = (form.nodes[place] for stage in stages for place in stage)
    total += sum(n.reducer.cost + _INDEX * n.reducer.indexed for n in reducing if n.reduces)
    total += sum(own for port, own in zip(full, converted, strict=True) if port.role is Role.OUTPUT)
    bits = sum(port.dtype.bits for port in full if port.dtype not in (POSITIONS, DRAWS))
    total += _DRAW * sum(port.dtype == DRAWS for port in full)
    return Arithmetic(total, INSTRUCTIONS_PER_BYTE * bits // 8)


def _cost(form: Form, node: Node) -> int:
    if has_shared_divisor(form.nodes, node):
        return _FAST_SHARED_DIVISOR if node.fast else _SHARED_DIVISOR
    return node.cost
