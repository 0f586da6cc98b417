"""Chooses the kernels of each variant, and builds each part once however many need it."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import replace
from math import prod
from typing import Any, TypeVar

from codegen.dtypes import F32, F64
from codegen.fixed.scope import sums_rows
from codegen.fixed.work import state_bytes
from codegen.instances.fixed import FixedKernels, fixed_instances
from codegen.instances.naming import fingerprint, title, type_names
from codegen.instances.parts import Functor, Instance, Kernel, Offering, Policy, Problem, Shape
from codegen.language import primitives as p
from codegen.language import reducers
from codegen.language.lowering import Lowered, lower
from codegen.language.nodes import needed_by
from codegen.language.op import Op
from codegen.language.operands import DRAWS, POSITIONS, Extent, Port, Role
from codegen.language.primitives import Level
from codegen.language.stages import Form
from codegen.language.types import TypedOp
from codegen.language.vocabulary import MAX_BOX_OPERANDS, MAX_KERNEL_OPERANDS, MAX_PASSES
from codegen.matrix.spec import Choice, Spec, Tile, Variant
from codegen.matrix.spec import Problem as Call
from codegen.matrix.tile_shapes import threads_per_warp
from codegen.mistakes import Mistakes

# The shared memory that a block may have on every GPU.
MAX_SHARED_BYTES = 65536
_WIDEST_WAVE = 64

# The policies of `auto`, from kernel/policy.hpp, by the word that ends their instances' names.
_ELEMENTWISE = ("flat", "huge", "permute")
_IN_REGISTERS = ("dense_registers", "registers")
_IN_SHARED = ("shared", "shared_segments")
# For an op whose `+=` outputs add all rows into one. Every kernel but `summed_registers` is bound
# by its atomics there, so the general one is the only other that is worth compiling.
_SUMMING = ("summed_registers", "segments")
_ANY_ROWS = ("segments", "short_rows", "columns")
_ORDERED = ("ordered_rows", "ordered_columns")
_SECOND = ("second_pass", "second_pass_of_sums")
_GENERAL = ("huge", "segments", "ordered_rows")
_POLICIES = {
    word: Policy(
        f"policy::{word.title().replace('_', '')}",
        general=word in _GENERAL,
        in_registers=word.endswith("registers"),
    )
    for words in (_ELEMENTWISE, _ANY_ROWS, _IN_REGISTERS, _IN_SHARED, _ORDERED, _SUMMING)
    for word in (*words, "rows", "boxes", "lines", "planes", "elements", *_SECOND)
}
# Those that may leave partial states in the workspace.
_SPLITTING = ("rows", "segments", "columns", "boxes", "summed_registers")
# Those that copy contiguous spans of memory through shared memory. They cannot serve an op with
# subscripted elements, `position` or a 4-bit tensor.
_STAGING = ("permute", "short_rows", "boxes")
# Those that take only whole, aligned runs.
_WHOLE_RUNS = ("dense_registers", "shared_segments", "lines")
# For an op that makes no pass over the rows that it picks from.
_ONLY_PICKING = ("segments", "columns")
# `lines` updates a reducer's state one element at a time, which is only cheap for a state of up to
# this many bytes. A larger one does better in `columns` or `boxes`, which update it once a batch.
_LEAN_STATE = 8

_SUMS = (reducers.ADD.name, reducers.PICK.name)
_ATOMIC = (*_SUMS, reducers.MAX.name, reducers.MIN.name)

T = TypeVar("T")


def choose_instances(spec: Spec) -> tuple[Offering, ...]:
    workshop, mistakes = _Workshop(), Mistakes()
    calls = defaultdict(list)
    for problem in spec.problems:
        calls[problem.variant.identity].append(problem)
    offerings = tuple(workshop.offer(v, calls[v.identity], mistakes) for v in spec.variants)
    if mistakes.count:
        raise mistakes.error()
    return offerings


def _auto_policies(op: Op, lowered: Lowered) -> Sequence[str]:
    form, words = lowered.form, ["boxes"] * (_room(lowered) <= MAX_BOX_OPERANDS)
    if form.scans:
        return _ORDERED[:1] if op.limits else _ORDERED
    if form.elementwise:
        words[:0] = _ELEMENTWISE
    elif form.is_reduction:
        words[:0] = ("rows", *_ANY_ROWS)
    else:
        words[:0] = (*_IN_REGISTERS, *_IN_SHARED * form.holds_inputs, *_ANY_ROWS)
    # A threshold is compute-bound, so the specialised kernels would not repay their build time.
    unfit = {*_STAGING, *_WHOLE_RUNS} if form.searches else set()
    ports = list(zip(lowered.ports, lowered.slots, strict=True))
    values = {slot for port, slot in ports if port.extent is Extent.FULL and not port.is_key}
    for port, slot in ports:
        if port.dtype.packed or port.dtype == POSITIONS:
            is_held = port[:3] == (Extent.FULL, False, Role.INPUT) or port.dtype.packed
            unfit.update(
                _STAGING, _IN_SHARED * (is_held and port.role is Role.INPUT and not port.is_key)
            )
        if port.dtype in (POSITIONS, DRAWS):
            continue
        if port.subscripted and not any(form.passes):
            return _ONLY_PICKING
        if port.subscripted and port.extent is Extent.FULL:
            unfit.update(_STAGING)
            operand = None if op.named or port.is_key else op.operands[slot]
            if operand and (operand.picks_last or operand.extent is Extent.ROW):
                unfit.update(_WHOLE_RUNS)  # the table has no contiguous runs along the row
        if port.is_key and port.dtype.packed:
            unfit.update(_WHOLE_RUNS)  # a 4-bit key changes within a run
        if port.is_key and slot in values:
            unfit.add("dense_registers")  # a value must change along the row, and a key must not
    if form.elementwise and "boxes" in unfit:
        words += ["lines", *["elements"] * _picks_singly(lowered)]
    elif form.is_reduction:
        words += ["lines"] * ("boxes" in unfit or state_bytes(form, form.stages[0]) <= _LEAN_STATE)
    words += ["planes"] * _has_planes(op, lowered)
    words = [word for word in words if word not in unfit]
    return _SUMMING if "dense_registers" in words and sums_rows(lowered) else words


def _picks_singly(lowered: Lowered) -> bool:
    """Whether `elements` applies: the op has keys, and no 4-bit tensor or `position`."""
    dtypes = [port.dtype for port in lowered.ports]
    has_keys = any(port.is_key for port in lowered.ports)
    return has_keys and not any(dtype.packed or dtype == POSITIONS for dtype in dtypes)


def _has_planes(op: Op, lowered: Lowered) -> bool:
    """Whether `planes` applies: subscripts use coordinates, and repeat along some kept axis."""
    form, ports, first_view = lowered.form, lowered.ports, len(op.operands) + 1
    if not op.named or form.searches or not (form.elementwise or form.is_reduction):
        return False
    if any(port.dtype.packed or port.dtype == DRAWS for port in ports):
        return False
    subscripts = needed_by(form.nodes, [at for g in form.gathers for at in form.nodes[g].args])
    if any(form.nodes[at].level is Level.ROW for at in subscripts):
        return False
    kept = {
        part.name for o in op.operands for axis in o.pattern for part in axis if not part.picked
    }
    kept -= {"", *op.named.reduced}
    for port, slot in zip(ports, lowered.slots, strict=True):
        if port.dtype == POSITIONS and port.extent is Extent.FULL:
            if slot < first_view:
                return False  # `position` changes along every axis
            (formula,) = lowered.views[slot - first_view].folded
            kept -= {name for kind, name in formula if kind == "place"}
    return bool(kept) and any(port.is_key and port.dtype == POSITIONS for port in ports)


def _rounds_numbers(port: Port, typed: TypedOp) -> bool:
    """Whether a call may give this input as a number, and its dtype is narrower than `acc`."""
    is_plain = port.role is Role.INPUT and not port.subscripted and len(typed.inputs) > 1
    return is_plain and port.dtype.is_float and port.dtype.size < (8 if typed.acc == F64 else 4)


def _number_manner(ports: Sequence[Port], typed: TypedOp) -> str:
    """The template of kernel/numbers.hpp that lets a kernel keep such numbers, if it needs one."""
    if not any(_rounds_numbers(port, typed) for port in ports):
        return ""
    return "F64Numbers" if typed.acc == F64 else "F32Numbers"


def _taking_doubles(lowered: Lowered, typed: TypedOp) -> Form:
    """The form with an f64 for each input that gets its numbers as such."""
    form = lowered.form
    if _number_manner(lowered.ports, typed) != "F64Numbers":
        return form
    return replace(
        form,
        inputs=tuple(
            port._replace(dtype=F64) if _rounds_numbers(port, typed) else port
            for port in form.inputs
        ),
        nodes=tuple(
            node._replace(dtype=F64)
            if node.kind in p.LOADS and node.dtype == F32 and not node.args
            else node
            for node in form.nodes
        ),
    )


def _room(lowered: Lowered) -> int:
    """How many operands its kernels' arguments hold. A subscripted one counts twice."""
    return sum(1 + port.subscripted for port in lowered.ports)


def _merges_atomically(lowered: Lowered) -> bool:
    """Whether the one output is a state that the hardware merges, or a float sum's mean."""
    form = lowered.form
    if not form.is_reduction or form.targets != ((),) or len(form.stages[0]) != 1:
        return False
    (state,), (result,) = form.stages[0], form.results
    reducer, node = form.nodes[state].reducer, form.nodes[result]
    if reducer.name not in _ATOMIC or lowered.ports[-1].dtype != form.nodes[state].dtype:
        return False
    if reducer.name in _SUMS and node.kind is p.DIV and node.args[0] == state:
        divisor = form.nodes[node.args[1]]
        return divisor.kind is p.CONVERT and form.nodes[divisor.args[0]].kind is p.COUNT
    return result == state


def _shared_memory_flaw(tile: Tile, form: Form) -> str | None:
    """Why the tile does not fit, if its threads step across rows: each needs a shared state."""
    if not tile.m_fastest or not form.stages or form.scans:
        return None
    threads = prod(tile.shape.block_warps) * min(prod(threads_per_warp(tile.shape)), _WIDEST_WAVE)
    state = max(state_bytes(form, stage) for stage in form.stages)
    if threads * state <= MAX_SHARED_BYTES:
        return None
    return (
        f"{threads} threads x {state} bytes of reducer state = {threads * state} bytes of shared "
        f"memory, and a block has {MAX_SHARED_BYTES}; use fewer warps, or `order: n_fastest`"
    )


class _Workshop:
    def __init__(self) -> None:
        self._made: dict[Hashable, Any] = {}
        self.fixed = FixedKernels()

    def offer(self, variant: Variant, calls: Sequence[Call], mistakes: Mistakes) -> Offering:
        op, typed = variant.op, variant.typed
        lowered = lower(op, typed, variant.ignore_nan)
        form, manner = _taking_doubles(lowered, typed), _number_manner(lowered.ports, typed)
        if _room(lowered) > MAX_KERNEL_OPERANDS:
            mistakes.add(
                op.where,
                f"op '{op.name}' has {_room(lowered)} loads and stores, where each with subscripts "
                f"counts twice, and the limit is {MAX_KERNEL_OPERANDS}; split it into several ops",
            )
        if (passes := sum(map(form.passes_of, form.stages))) > MAX_PASSES:
            cause = f"the thresholds of op '{op.name}' make {passes} passes over a row"
            mistakes.add(
                op.where, f"{cause}, and the limit is {MAX_PASSES}; split it into several ops"
            )
        problem = self.problem(form, lowered.ports)

        prefix = f"{op.name}.{type_names(typed.inputs)}"
        prefix += "" if typed.default_outputs else f"_to_{type_names(typed.outputs)}"
        suffix = ".ignore_nan" if variant.ignore_nan else ""
        can_be_atomic = _merges_atomically(lowered)
        fixed, unfixed = fixed_instances(calls, lowered, problem, (prefix, suffix), self.fixed)
        # Under `tiles: fixed`, a call that has no fixed instance to go to keeps the `auto` ones.
        fallback = [Choice(None, atomic=False)] * bool(unfixed or not fixed)
        instances = []
        for choice in variant.choices or fallback:
            tile = choice.tile
            if tile and (flaw := _shared_memory_flaw(tile, form)):
                mistakes.add(tile.where, f"tile '{tile.label}' with op '{op.name}': {flaw}")
            for label, policy, splits in self.policies(choice, op, lowered):
                name = f"{prefix}.{label}{suffix}"
                merger = self.second_pass(problem, policy, typed) if splits else None
                in_registers = twin = None
                if tile and not (
                    form.elementwise or form.is_reduction or form.scans or tile.m_fastest
                ):
                    in_registers = self.kernel(problem, policy, "InRegisters")
                if choice.atomic and can_be_atomic and splits:
                    atomically = self.kernel(problem, policy, "Atomically")
                    twin = Instance(f"{name}.atomic", variant, tile, atomically, merger)
                kernel = self.kernel(problem, policy, manner)
                instances.append(Instance(name, variant, tile, kernel, merger, in_registers, twin))
                instances += filter(None, [twin])

        nodes = typed.nodes
        heeds_nan = any(n.kind in p.ORDERING and nodes[n.args[0]].dtype.is_float for n in nodes)
        return Offering(
            variant, lowered.slots, lowered.views, heeds_nan, (*instances, *fixed), tuple(unfixed)
        )

    def policies(
        self, choice: Choice, op: Op, lowered: Lowered
    ) -> Iterator[tuple[str, Policy, bool]]:
        """Each with its part of the instance's name, and whether it can split rows."""
        if choice.tile:
            yield choice.tile.label, self.policy(choice.tile), True
        else:
            for word in _auto_policies(op, lowered):
                yield f"auto.{word}", _POLICIES[word], word in _SPLITTING

    def second_pass(self, problem: Problem, first: Policy, typed: TypedOp) -> Kernel | None:
        """The kernel that merges what a kernel with the policy `first` leaves in the workspace."""
        form = problem.functor.form
        if first is _POLICIES["summed_registers"]:
            return self.kernel(problem, _POLICIES["second_pass_of_sums"])
        if form.is_reduction:
            # It needs only the operands with one value a row, so many ops can share it.
            per_row = tuple(port for port in problem.ports if port.extent is Extent.ROW)
            ending = self.problem(form.ending, per_row)
            return self.kernel(ending, _POLICIES["second_pass"], _number_manner(per_row, typed))
        across = first in (_POLICIES["columns"], _POLICIES["boxes"])
        return self.kernel(problem, _POLICIES["second_pass"]) if across and form.stages else None

    def problem(self, form: Form, ports: tuple[Port, ...]) -> Problem:
        def new_functor() -> Functor:
            words = title(form)
            return Functor(f"{words}_{fingerprint(form)}", words, form)

        def new_problem() -> Problem:
            name = f"{functor.title}_{ports[0].dtype}_{fingerprint(functor.name, ports)}"
            return Problem(name, functor, ports)

        functor = self.once(form, new_functor)
        return self.once((functor, ports), new_problem)

    def policy(self, tile: Tile) -> Policy:
        def new_policy() -> Policy:
            numbers = tile.shape
            pairs = (
                numbers.block_warps,
                numbers.block_tile,
                numbers.warp_tile,
                numbers.thread_tile,
            )
            words = "_".join(f"{m}x{n}" for m, n in pairs)
            shape = self.once(numbers, lambda: Shape(f"shape_{words}", numbers))
            words += "_m_fastest" * tile.m_fastest + "_streaming" * tile.streaming
            return Policy(f"tile_{words}", shape, tile.m_fastest, tile.streaming, general=True)

        return self.once((tile.shape, tile.m_fastest, tile.streaming), new_policy)

    def kernel(self, problem: Problem, policy: Policy, manner: str = "") -> Kernel:
        def new_kernel() -> Kernel:
            words = (problem.name, policy.name.removeprefix("policy::"), manner)
            return Kernel("_".join(filter(None, words)), problem, policy, manner)

        return self.once((problem, policy, manner), new_kernel)

    def once(self, key: Hashable, make: Callable[[], T]) -> T:
        made: T | None = self._made.get(key)
        if made is None:
            made = self._made[key] = make()
        return made
