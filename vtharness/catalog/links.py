"""Join paths from a table to the patient: by declared keys, by the skills' word, and by measured overlap."""

from collections import defaultdict, deque
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice

from vtharness.catalog.probes import Overlap, Probes, quoted, rows_of
from vtharness.contracts.errors import VtharnessError
from vtharness.contracts.profile import Basis
from vtharness.contracts.regex import Regex
from vtharness.knowledge.selection import identifiers
from vtharness.knowledge.skills import Section
from vtharness.sources.engine import Table

Place = tuple[str, str]

COSTS: dict[Basis, float] = {"declared": 1, "skill": 1, "same name": 1.5, "overlap only": 8}
_EQUALITY = Regex(r"([\w.]+)\.(\w+)`?\s*=\s*`?([\w.]+)\.(\w+)")
_ID = Regex(r"(?:^|[_\W])(?:id|key|pk|fk|sk|uid|uuid|guid|no|nr|num|nbr|number|ref|mrn|csn)\d*$|[a-z]id$")
_MOST_TABLES = 24
_MOST_GUESSES = 4
_ENOUGH = 0.5
# A crosswalk with versions has a few rows for each key.
ROWS_PER_KEY: dict[Basis, float] = {"skill": 4, "same name": 1.2, "overlap only": 1.2}


@dataclass(frozen=True)
class Link:
    table: str
    column: str
    target: str
    key: str
    basis: Basis

    def __str__(self) -> str:
        return f"{self.table}.{self.column} = {self.target}.{self.key}"


def looks_like_id(column: str) -> bool:
    return bool(_ID.search(column)) and not column.endswith(("fluid", "valid", "void", "acid", "oid", "lipid"))


def stated_joins(sections: Sequence[Section]) -> list[tuple[str, str, str, str]]:
    """Each `a.x = b.y` in their prose."""
    return [join for section in sections for join in _EQUALITY.findall(section.prose.casefold())]


class Links:
    """Each link leads from many rows to one. They are measured only as far as a path is asked for."""

    def __init__(
        self, tables: Mapping[str, Table], patient: Place | None, sections: Sequence[Section], probes: Probes
    ) -> None:
        self._tables, self._probes = tables, probes
        self.patient = patient if patient and self._has(*patient) else None
        self._named = {name for section in sections for name in identifiers(section.prose)}
        self._stated: dict[str, list[Link]] = defaultdict(list)
        for one, column, other, key in stated_joins(sections):
            if one != other and self._has(one, column) and self._has(other, key):
                self._stated[one].append(Link(one, column, other, key, "skill"))
                self._stated[other].append(Link(other, key, one, column, "skill"))
        self._keyed: dict[str, list[str]] = defaultdict(list)
        for table in tables.values():
            leading = [one.name for place, one in enumerate(table.columns[:3]) if not place or looks_like_id(one.name)]
            for column in table.keys or leading:
                self._keyed[column].append(table.name)
        # Imported late, since it is slow to load and only a model asks for paths.
        import networkx as nx

        self._graph = nx.DiGraph()
        self._explored: set[str] = set()

    def _has(self, table: str, column: str) -> bool:
        return table in self._tables and any(one.name == column for one in self._tables[table].columns)

    def claimed(self, table: str) -> list[Link]:
        """What the schema and the skills say, unmeasured."""
        references = self._tables[table].references
        declared = [Link(table, column, target, key, "declared") for column, target, key in references]
        return [link for link in (*declared, *self._stated[table]) if link.target in self._tables]

    def paths(self, table: str, most: int = 2) -> list[list[Link]]:
        """The best first. The patient's own table has one, with no link."""
        import networkx as nx

        if not self.patient:
            return []
        queue, seen = deque([table]), {table, self.patient[0]}
        while queue and len(seen) <= _MOST_TABLES + 1:
            for target in self._explore(queue.popleft()):
                queue += [target] * (target not in seen)
                seen.add(target)
        if self.patient[0] not in self._graph or not nx.has_path(self._graph, table, self.patient[0]):
            return []
        routes = islice(nx.shortest_simple_paths(self._graph, table, self.patient[0], weight="cost"), most)
        return [[self._graph.edges[edge]["link"] for edge in nx.utils.pairwise(route)] for route in routes]

    def _explore(self, table: str) -> list[str]:
        assert self.patient
        self._graph.add_node(table)
        if table not in self._explored and table != self.patient[0]:
            self._explored.add(table)
            linked: set[str] = set()
            for link in self._candidates(table):
                is_settled = self._graph.has_edge(table, self.patient[0]) or (
                    link.basis == "overlap only" and bool(linked)
                )
                is_guess = link.basis not in ("declared", "skill")
                is_new = not self._graph.has_edge(table, link.target) and not (is_guess and link.column in linked)
                if (
                    is_new
                    and not (is_guess and is_settled)
                    and (link.basis == "declared" or measured(link, self._probes))
                ):
                    self._graph.add_edge(table, link.target, link=link, cost=COSTS[link.basis])
                    linked.add(link.column)
        return sorted(self._graph[table], key=lambda target: self._graph.edges[table, target]["cost"])

    def _candidates(self, table: str) -> Iterator[Link]:
        assert self.patient
        yield from self.claimed(table)
        persons, person = self.patient
        columns = [one.name for one in self._tables[table].columns]
        singular = persons.removesuffix("s")
        for name in (*[person] * (person != "id"), singular, f"{singular}_id"):
            if name in columns:
                yield Link(table, name, persons, person, "same name")
        ids = [name for name in columns if name != "id" and (looks_like_id(name) or name in self._keyed)][:8]
        for name in ids:
            owners = [other for other in (name[:-3], f"{name[:-3]}s") if self._has(other, "id")]
            yield from (Link(table, name, other, "id", "same name") for other in owners if other != table)
            others = [other for other in self._keyed.get(name, ()) if other != table]
            others.sort(key=lambda other: (name not in self._tables[other].keys, other not in self._named, len(other)))
            yield from (Link(table, name, other, name, "same name") for other in others[:_MOST_GUESSES])
        # A table's own serial numbers overlap with any others.
        renamed = [name for name in ids if name != columns[0]]
        yield from (Link(table, name, persons, person, "overlap only") for name in renamed[:_MOST_GUESSES])


def overlap_of(link: Link, probes: Probes) -> Overlap:
    return probes.overlap(rows_of(link.table, {"encounter": quoted(link.column)}), link.target, link.key)


def measured(link: Link, probes: Probes) -> Overlap | None:
    """None unless the rows bear it out."""
    try:
        found = overlap_of(link, probes)
    except VtharnessError:
        return None
    if link.basis == "declared":
        return found
    # A skill's join has no direction, and the wrong one leads from a parent to its children.
    if link.basis == "skill" and found.rows_per_key > found.own_rows_per_key + 0.1:
        return None
    holds = found.rows_per_key <= ROWS_PER_KEY[link.basis] and found.share > (link.basis != "skill") * _ENOUGH
    return found if holds else None
