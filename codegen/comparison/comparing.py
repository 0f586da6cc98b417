"""Compares each op that has a function, on all its problems, and reports as it goes."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from codegen.comparison.arrays import Arrays
from codegen.comparison.data import Data, repeated_keys
from codegen.comparison.errors import Worst
from codegen.comparison.function import Function, Unfit
from codegen.comparison.guesses import guessed_problems
from codegen.comparison.trial import Trial
from codegen.comparison.twins import on_twin, twin_of
from codegen.dtypes import F64
from codegen.instances.choosing import choose_instances
from codegen.instances.library import Library
from codegen.instances.naming import type_names
from codegen.loading import load_library
from codegen.matrix.backward import with_gradients
from codegen.matrix.spec import Problem, Spec, Variant
from codegen.mistakes import Mistakes
from codegen.toolchain.targets import Target

_NAME_A_PROBLEM = "if these shapes do not suit the op, give it a problem in the matrix"


@dataclass(frozen=True)
class Line:
    text: str
    is_failure: bool = False


class Comparison:
    def __init__(
        self,
        library: Library,
        functions: Mapping[str, Callable[..., Any]],
        arrays: Arrays,
        target: Target,
    ) -> None:
        self.library, self.spec, self.functions = library, library.spec, functions
        self.arrays, self.target = arrays, target
        self.variants = [v for v in self.spec.variants if v.op.name in functions]
        self.twins = {v.identity: twin for v in self.variants if (twin := twin_of(v))}

    def lines(self) -> Iterator[Line]:
        for variant in self.variants:
            stated = [p for p in self.spec.problems if p.variant.identity == variant.identity]
            problems = stated or self.guessed(variant)
            if not problems:
                yield _failure(variant.op.name, f"no default shapes fit; {_NAME_A_PROBLEM}")
            for problem in problems:
                try:
                    yield from self.compared(problem)
                except Unfit as error:
                    yield _failure(
                        _title(problem), f"{error}" + f"; {_NAME_A_PROBLEM}" * (not stated)
                    )

    def guessed(self, variant: Variant) -> list[Problem]:
        """The first guess that the function accepts, or else the first of all, if there is any."""
        problems = list(guessed_problems(variant))
        for problem in problems:
            trial = Trial(self.arrays, problem, self.function(problem), Data.POSITIVE)
            try:
                trial.exact_results(trial.values())
            except Unfit:
                continue
            return [problem]
        return problems[:1]

    def function(self, problem: Problem) -> Function:
        return Function(self.arrays, problem, self.functions[problem.variant.op.name])

    def compared(self, problem: Problem) -> Iterator[Line]:
        function = self.function(problem)
        if twin := self.twins.get(problem.variant.identity):
            yield self.judged(on_twin(problem, twin), function, self.twin_module)
        yield self.judged(problem, function, self.module)
        if self.target.platform != "host":
            from codegen.comparison.times import timed  # it needs PyTorch

            yield Line(
                " " * 9
                + timed(
                    partial(Trial, self.arrays, problem, function, Data.NORMAL),
                    self.module,
                    self.floor,
                )
            )

    def judged(self, problem: Problem, function: Function, module: Any) -> Line:
        # Large and tiny inputs would only test the range of a narrower type.
        kinds = [*Data] if F64 in problem.variant.typed.inputs else [Data.NORMAL, Data.POSITIVE]
        found: dict[str, list[tuple[Worst, Data]]] = {}
        for data in kinds:
            for name, worst in Trial(self.arrays, problem, function, data).errors(module).items():
                found.setdefault(name, []).extend([(worst, data)] if worst else [])
        if blank := [name for name, own in found.items() if not own]:
            return _failure(
                _title(problem), f"the function gives no number for {blank[0]}, only NaN"
            )

        worsts = {name: max(own, key=lambda pair: pair[0].share) for name, own in found.items()}
        words = [
            f"{name} {worst.share:{'.2f' if worst.share < 100 else '.0f'}}"
            for name, (worst, _) in worsts.items()
        ]
        words += [f"{y} not returned" for y in problem.variant.op.outputs if y not in worsts]
        wrong = [
            f"{name}{list(worst.place) or ''} is {worst.found:.9g}, and the function's is "
            f"{worst.wanted:.9g}, with {data.value}"
            for name, (worst, data) in worsts.items()
            if worst.share > 1
        ]
        if wrong and (keys := repeated_keys(problem)):
            wrong.append(
                f"'{keys[0]}' must repeat, so stores may meet; give the problem more places"
            )
        text = f"{_title(problem)}: {', '.join(words)}"
        if not wrong:
            return Line(f"ok       {text}")
        return Line(f"\n{'':9}".join([f"DIFFERS  {text}", *wrong]), is_failure=True)

    @cached_property
    def module(self) -> Any:
        """Only the compared ops are built, with those of their gradients."""
        derivations = tuple(d for d in self.spec.derivations if d.op.name in self.functions)
        names = {*self.functions, *(op.name for each in derivations for op in each.ops)}
        variants = tuple(v for v in self.spec.variants if v.op.name in names)
        spec = replace(self.spec, variants=variants, derivations=derivations)
        offerings = tuple(o for o in self.library.offerings if o.variant.op.name in names)
        tuned = tuple(t for t in self.library.tuned if t.contest.op in names)
        return load_library(Library(spec, offerings, tuned), self.target)

    @cached_property
    def twin_module(self) -> Any:
        twins: dict[object, Variant] = {}
        for twin in sorted(self.twins.values(), key=lambda twin: twin.backward):
            twins[twin.identity] = replace(
                twin, backward=twin.backward and self.arrays.has_gradients
            )
        mistakes = Mistakes()
        ordered = sorted(twins.values(), key=lambda twin: twin.identity)
        variants, derivations = with_gradients(ordered, mistakes)
        if mistakes.count:
            raise mistakes.error()
        spec = Spec("twins", self.spec.release, variants, (), derivations)
        return load_library(Library(spec, choose_instances(spec)), self.target)

    @cached_property
    def floor(self) -> Any:
        from codegen.timing.floor import Floor

        with TemporaryDirectory() as folder:
            return Floor(Path(folder), self.target.names[0])


def _title(problem: Problem) -> str:
    variant = problem.variant
    inputs = problem.tensors[: len(variant.op.inputs)]
    shapes = " ".join(f"{x.name}{list(x.shape)}" for x in inputs)
    return f"{variant.op.name}.{type_names(variant.typed.inputs)} {shapes}"


def _failure(title: str, reason: str) -> Line:
    return Line(f"DIFFERS  {title}: {reason}", is_failure=True)
