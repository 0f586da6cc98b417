"""Finds the kernel that a mangled symbol stands for, without a demangler."""

import re
from collections import defaultdict
from collections.abc import Iterable

from codegen.fixed.gpus import WITH_CLUSTERS, gpu_of
from codegen.instances.parts import FixedPolicy, Kernel

# A symbol spells entry<Kernel<problem, manner<policy>, ...>>, each name after its length.
_PROBLEM = re.compile(r"8problems(\d+)")


class KernelFinder:
    def __init__(self, kernels: Iterable[Kernel]) -> None:
        self._by_problem: dict[str, list[Kernel]] = defaultdict(list)
        for kernel in kernels:
            self._by_problem[kernel.problem.name].append(kernel)

    def find(self, symbol: str, target: str) -> Kernel | None:
        """None also for the empty kernels that a fixed instance has for the other kind of GPU."""
        if not (start := _PROBLEM.search(symbol)):
            return None
        end = start.end() + int(start[1])
        rest = symbol[end:]

        kernels = self._by_problem[symbol[start.end() : end]]
        for kernel in kernels:
            if isinstance(kernel.policy, FixedPolicy) and _mangled(kernel.name) in rest:
                other = "WithoutClusters" if gpu_of(target) is WITH_CLUSTERS else "WithClusters"
                return None if _mangled(other) in rest else kernel

        # The pipeline comes later and may be named like another policy, so the first match wins.
        matches = []
        for kernel in kernels:
            before, policy, _ = rest.partition(_mangled(kernel.policy.name.rpartition("::")[2]))
            if policy and (not kernel.manner or _mangled(kernel.manner) in before):
                matches.append(((len(before), not kernel.manner), kernel))
        return min(matches, key=lambda match: match[0])[1] if matches else None


def _mangled(name: str) -> str:
    return f"{len(name)}{name}"
