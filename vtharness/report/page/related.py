"""Which rules may pick out nearly the same patients, so that their counts could be subtracted."""

from collections.abc import Mapping
from itertools import combinations

import networkx as nx

from vtharness.contracts import rules
from vtharness.contracts.base import find
from vtharness.contracts.concepts import Code, Concept


def families(named: Mapping[str, object]) -> dict[str, str]:
    """For each rule, by name, the name of one that stands for all those that it is tied to."""
    graph = nx.Graph()
    graph.add_nodes_from(named)
    subjects = {name: _subjects(rule) for name, rule in named.items()}
    codes = {name: find(rule, Code) for name, rule in named.items()}
    for one, other in combinations(named, 2):
        if subjects[one] & subjects[other] or any(a.overlaps(b) for a in codes[one] for b in codes[other]):
            graph.add_edge(one, other)
    return {name: min(family) for family in nx.connected_components(graph) for name in family}


def _subjects(rule: object) -> set[object]:
    return {one.name for one in find(rule, Concept)} | {kind for kind in (rules.Age, rules.Sex) if find(rule, kind)}
