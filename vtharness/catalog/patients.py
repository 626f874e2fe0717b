"""Which table and column identify a patient, and each table's best path there."""

from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress

import networkx as nx

from vtharness.catalog.glances import Glance
from vtharness.catalog.joins import PERSON, STAY, joined
from vtharness.catalog.links import COSTS, Link, Place, looks_like_id, overlap_of
from vtharness.catalog.probes import Probes
from vtharness.contracts.errors import VtharnessError
from vtharness.contracts.profile import JoinProfile, Patient
from vtharness.contracts.regex import Regex

_TRAIT = Regex(r"sex|gender|bi?rth|born|(?<![a-z])(?:dob|yob)(?![a-z])")
_STAFF = Regex(r"provider|staff|practitioner|caregiver|employee|doctor|physician|clinician|user")


def find_patient(glances: Mapping[str, Glance], joins: Sequence[JoinProfile], declared: Place | None) -> Patient | None:
    if declared and declared[0] in glances and declared[1] in glances[declared[0]].columns:
        return Patient(table=declared[0], column=declared[1], basis="skill")
    graph, used = _graph(joins), Counter((join.target, join.key) for join in joins)
    children = {(join.table, join.column) for join in joins}
    ranks = {}
    for name, one in glances.items():
        has_traits = any(map(_TRAIT.search, one.columns))
        for column in one.samples if one.rows and not _STAFF.search(name) else ():
            is_personal = bool(PERSON.search(column)) and not STAY.search(column)
            is_id = one.columns[column].kind == "id" or (is_personal and one.columns[column].distinct > 10)
            is_key = bool(used[name, column]) or (is_id and column in one.keys and has_traits)
            if (is_key or (is_id and is_personal)) and (name, column) not in children:
                is_named = is_personal or bool(PERSON.search(name) and not STAY.search(f"{name} {column}"))
                reach = len(nx.descendants(graph, name)) if name in graph else 0
                signs = is_named + has_traits + bool(reach)
                ranks[name, column] = (signs, reach, is_named, used[name, column], one.columns[column].distinct)
    if not ranks:
        return None
    table, column = max(ranks, key=ranks.__getitem__)
    signs, _, is_named, *_ = ranks[table, column]
    # What most tables point to may be a dictionary.
    if not is_named and signs < 2 and not any(one.times for one in glances[table].columns.values()):
        return None
    # Eleven stays may be one person's.
    if STAY.search(column) and (person := _person_beside(glances[table])):
        return Patient(table=table, column=person, basis="name")
    return Patient(table=table, column=column, basis="name" if is_named else "joins")


def _person_beside(stays: Glance) -> str | None:
    named = (name for name in stays.samples if PERSON.search(name) and not STAY.search(name))
    ids = (name for name in named if stays.columns[name].distinct > stays.rows / 10 and not _STAFF.search(name))
    return next((name for name in ids if looks_like_id(name) or stays.columns[name].kind == "id"), None)


def repeating_joins(
    glances: Mapping[str, Glance], joins: Sequence[JoinProfile], patient: Patient, probes: Probes
) -> list[JoinProfile]:
    """The patient's column by its name, where their table has several rows for each and so has no key."""
    found, done = [], {(join.table, join.column) for join in joins}
    if patient.column not in glances[patient.table].keys and patient.column != "id":
        for name, one in glances.items():
            if name != patient.table and patient.column in one.samples and (name, patient.column) not in done:
                link = Link(name, patient.column, patient.table, patient.column, "same name")
                with suppress(VtharnessError):
                    found.append(joined(link, overlap_of(link, probes)))
    return [join for join in found if join.overlap > 0.5]


def paths_to(
    patient: Patient, joins: Sequence[JoinProfile], glances: Mapping[str, Glance]
) -> dict[str, list[JoinProfile]]:
    def cost(join: JoinProfile) -> float:
        own = glances[join.table]
        lost = own.columns[join.column].missing / max(own.rows, 1) + 1 - join.overlap
        return COSTS[join.basis] + 4 * lost

    graph = nx.DiGraph()
    graph.add_node(patient.table)
    for join in sorted(joins, key=cost, reverse=True):
        # Two rows with one code are not for that reason one patient's.
        if (
            join.basis in ("declared", "skill")
            or glances[join.table].columns[join.column].kind != "code"
            or join.target == patient.table
        ):
            graph.add_edge(join.target, join.table, join=join, cost=cost(join))
    routes = nx.single_source_dijkstra_path(graph, patient.table, weight="cost")
    return {
        name: [graph.edges[edge]["join"] for edge in nx.utils.pairwise(route)][::-1] for name, route in routes.items()
    }


def _graph(joins: Sequence[JoinProfile]) -> "nx.DiGraph[str]":
    return nx.DiGraph([(join.target, join.table) for join in joins])
