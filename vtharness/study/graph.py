"""The dependency graph: one node per decision and per result."""

from collections.abc import Iterator, Mapping
from graphlib import TopologicalSorter

from vtharness.contracts.preparation import NODE
from vtharness.contracts.study import Node


def stale(before: Mapping[str, Node], after: Mapping[str, Node]) -> dict[str, str]:
    """The nodes of `after` that `before` does not already hold, in order of dependency, each with the reason."""
    reasons: dict[str, str] = {}
    for name in _in_order(after):
        node, earlier = after[name], before.get(name)
        if not earlier:
            reasons[name] = "new"
            continue
        upstream = [need for need in node.needs if need in reasons]
        changed = [key for key in node.inputs if key in earlier.inputs and node.inputs[key] != earlier.inputs[key]]
        if "its words" in changed:
            reasons[name] = "its words changed"
        elif upstream:
            reasons[name] = f"depends on {', '.join(upstream)}"
        elif gone := [need for need in earlier.needs if need.startswith(NODE) and need not in node.needs]:
            reasons[name] = f"no longer reads through {', '.join(gone)}"
        elif changed := changed or sorted(node.inputs.keys() ^ earlier.inputs.keys()):
            reasons[name] = f"{', '.join(changed)} changed"
        elif node.needs != earlier.needs:
            reasons[name] = "its parts or their order changed"
    return reasons


def _in_order(graph: Mapping[str, Node]) -> Iterator[str]:
    """Each after all that it needs, and otherwise as listed."""
    places = {name: place for place, name in enumerate(graph)}
    sorter = TopologicalSorter({name: graph.keys() & node.needs for name, node in graph.items()})
    sorter.prepare()
    ready: set[str] = set()
    while sorter.is_active():
        ready.update(sorter.get_ready())
        first = min(ready, key=places.__getitem__)
        ready.remove(first)
        sorter.done(first)
        yield first
