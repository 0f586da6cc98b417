"""Writes each part of the graph once: a header for each type, and units that hold the kernels."""

from itertools import groupby

from codegen.emit.fixed import fixed_source
from codegen.emit.functor import functor_header
from codegen.emit.render import render
from codegen.instances.graph import PartGraph, Unit
from codegen.instances.parts import FixedPolicy, Functor, Kernel, Policy, Problem, Shape
from codegen.language.operands import DRAWS, Extent, Port


def kernel_files(graph: PartGraph, has_shapes: bool) -> dict[str, str]:
    files, units = {}, []
    for part in graph.in_order():
        if isinstance(part, Functor):
            files[f"src/functors/{part.name}.hpp"] = functor_header(part)
        elif isinstance(part, Shape):
            files[f"src/shapes/{part.name}.hpp"] = render("shape.hpp.j2", shape=part)
        elif isinstance(part, Policy) and part.shape:
            files[f"src/policies/{part.name}.hpp"] = render("policy.hpp.j2", policy=part)
        elif isinstance(part, Problem):
            files[f"src/problems/{part.name}.hpp"] = _problem_header(part)
            for unit in graph.units(part):
                units.append(f"src/kernels/{unit.name}.cpp")
                files[units[-1]] = _unit_source(unit)
    files["src/kernels.cmake"] = render(
        "kernels.cmake.j2", units=sorted(units), has_shapes=has_shapes
    )
    return files


def _problem_header(problem: Problem) -> str:
    lists = [
        (name, [q.dtype.cpp for q in ports]) for name, ports in groupby(problem.ports, _list_of)
    ]
    masks = {
        "kSubscripted": sum(port.subscripted << i for i, port in enumerate(problem.ports)),
        "kAccumulates": sum(port.accumulates << i for i, port in enumerate(problem.ports)),
    }
    bits = {name: bin(mask) for name, mask in masks.items() if mask}
    draws = any(port.dtype == DRAWS for port in problem.ports)
    return render("problem.hpp.j2", problem=problem, lists=lists, masks=bits, draws=draws)


def _list_of(port: Port) -> str:
    """Inputs, Outputs, Keys, RowInputs or RowOutputs."""
    return (
        "Keys" if port.is_key else f"{'Row' * (port.extent is Extent.ROW)}{port.role.name.title()}s"
    )


def _unit_source(unit: Unit) -> str:
    if isinstance(policy := unit.kernels[0].policy, FixedPolicy):
        return fixed_source(unit.kernels[0], policy)
    form = unit.problem.functor.form
    family = "elementwise" if form.elementwise else "reduce" if form.is_reduction else "rowwise"
    family = "ordered" if form.scans else family
    policies = dict.fromkeys(kernel.policy.name for kernel in unit.kernels if kernel.policy.shape)
    kernels = [(kernel.name, _policy_type(kernel)) for kernel in unit.kernels]
    return render(
        "unit.cpp.j2", problem=unit.problem, family=family, policies=policies, kernels=kernels
    )


def _policy_type(kernel: Kernel) -> str:
    return f"{kernel.manner}<{kernel.policy.name}>" if kernel.manner else kernel.policy.name
