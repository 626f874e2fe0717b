"""The dependency graph: one node per decision and per result."""

from collections.abc import Mapping

import networkx as nx

from vtharness.contracts.study import Node


def stale(before: Mapping[str, Node], after: Mapping[str, Node]) -> dict[str, str]:
    """The nodes of `after` that `before` does not already hold, in order of dependency, each with the reason."""
    graph = nx.DiGraph()
    graph.add_nodes_from(after)
    graph.add_edges_from((need, name) for name, node in after.items() for need in node.needs if need in after)
    places = {name: place for place, name in enumerate(after)}
    reasons: dict[str, str] = {}
    for name in nx.lexicographical_topological_sort(graph, key=places.get):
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
        elif changed := changed or sorted(node.inputs.keys() ^ earlier.inputs.keys()):
            reasons[name] = f"{', '.join(changed)} changed"
        elif node.needs != earlier.needs:
            reasons[name] = "its parts or their order changed"
    return reasons
