"""The extra names that a scan's derivative may use in language/primitives.py.

    upto          the scan's state after an element
    before        its state before that element
    mirrored(v)   the same scan of v, from the other end
    back(f)       the gradient of the state after an element, where f is the derivative of each
                  state with respect to the state before it

No rule divides, so a factor of 0 has the right gradient.
"""

from codegen.language import primitives as p
from codegen.language.nodes import Node, NodeList


def states(graph: NodeList, scan: Node) -> dict[str, int]:
    return {
        "upto": graph.add(scan._replace(exclusive=False)),
        "before": graph.add(scan._replace(exclusive=True)),
    }


def mirrored(graph: NodeList, scan: Node, value: int) -> int:
    return graph.add(scan._replace(args=(value,), reverse=not scan.reverse))


def back(graph: NodeList, scan: Node, factor: int, gradient: int) -> int:
    """A state's gradient is that of its own output, plus the next state's times the next factor."""

    def from_later(term: int) -> int:
        return graph.add(Node(p.SCAN, (factor, term), reverse=not scan.reverse, exclusive=True))

    # In an exclusive scan a state is itself the next element's output, so that output's gradient
    # reaches it without the factor.
    if scan.exclusive:
        return from_later(gradient)
    passed_on = graph.add(Node(p.MUL, (factor, gradient)))
    return graph.add(Node(p.ADD, (gradient, from_later(passed_on))))
