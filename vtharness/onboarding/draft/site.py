"""What every part of a draft shares: each table's way to the patient, the clock, and the questions so far."""

from collections.abc import Collection
from functools import cache, cached_property

from vtharness.contracts.bindings import Binding, Caveat, DateStyle, Filter
from vtharness.knowledge.naming import Namer
from vtharness.onboarding.draft.decisions import Decisions
from vtharness.onboarding.draft.identity import PERSON, identity_of
from vtharness.onboarding.draft.ingredients import Ingredients
from vtharness.onboarding.draft.joins import Joins, Link, copies, is_own_number
from vtharness.onboarding.draft.source import Cell, Source, Table, ids_of, literal
from vtharness.onboarding.draft.views import View
from vtharness.onboarding.draft.words import name_tags

ISSUER = "issuer of ids"
_LONGEST_WAY = 5
_NEARLY_ALL = 0.95
# No record of care is dated this late unless its dates were moved.
_FAR_FUTURE = 2080


Way = tuple[Link, ...]


class Site:
    def __init__(self, source: Source, decisions: Decisions, namer: Namer, drugs: Ingredients) -> None:
        self.source, self.decisions, self.namer = source, decisions, namer
        self.drugs = drugs
        self.copies = copies(source)
        self.tables = {name: table for name, table in source.tables.items() if name not in self.copies}
        self._joins = Joins(source, self.tables)
        self.identity = identity_of(source, self.tables, self._joins, decisions)
        self.admissions: list[Binding] = []
        """The hospital stays, once they are drafted."""
        self.ends_at_the_last_row = False
        self._ways: dict[str, Way | None] = {self.identity.root.name: ()}
        self.view = cache(self._view)

    @cached_property
    def dates(self) -> DateStyle:
        orders = {one.profile.times.order for table in self.tables.values() for one in table.cells if one.profile.times}
        if "ambiguous" not in orders:
            return DateStyle()
        proven = [order for order in ("day first", "month first") if order in orders]
        text = "Some columns have only dates such as 01/02/2024, which can be read in two ways."
        text += f" Others put the {proven[0]}." if len(proven) == 1 else ""
        default = proven[0] if len(proven) == 1 else None
        order = self.decisions.choose("order of dates", "source", text, ("day first", "month first"), default)
        return DateStyle.model_validate({"order": order})

    @cached_property
    def caveats(self) -> tuple[Caveat, ...]:
        """Those of every binding with a time."""
        if self.identity.has_no_calendar:
            return ("shifted_dates", "no_calendar")
        cells = [cell for table in self.tables.values() for cell in table.cells if cell.is_moment]
        ends = [one.profile.times.years[1] for one in cells if one.profile.times and one.profile.times.years]
        is_shifted = 2 * sum(year >= _FAR_FUTURE for year in ends) > len(ends)
        is_said = any(cell.has("shifted") or "shifted" in cell.comment.casefold() for cell in cells)
        return ("shifted_dates",) if is_shifted or is_said else ()

    def links(self, cell: Cell) -> list[Link]:
        own = self.tables[cell.table].cell(cell.name)
        return self._joins.of(own) if own else []

    def follow_to(self, view: View, tables: Collection[str]) -> list[Cell]:
        """The columns of one of those tables, if the view's ids lead there, or those of a row that it belongs to."""
        parents = [cell for cell in view.joined if cell.depth == 1 and not cell.is_looked_up and cell.has("encounter")]
        ids = (cell for cell in (*view.own, *parents) if cell.is_id and not cell.says("person", "staff"))
        found = next(((link, cell) for cell in ids for link in self.links(cell) if link.key.table in tables), None)
        return list(view.follow(*found).values()) if found else []

    def link(self, cell: Cell) -> Link | None:
        return next(iter(self.links(cell)), None)

    def _view(self, table: Table) -> View:
        view, identity = View(self.source, table, self.dates), self.identity
        way = self._way(table, frozenset())
        cells = {cell.name: cell for cell in table.cells}
        for link in way or ():
            cells = view.follow(link, cells[link.cell.name])
        if way is not None:
            view.root = cells
            view.has_a_stay = not way or way[-1].key is identity.key
            patient = cells[identity.patient.name]
            if way and way[-1].key is identity.patient and patient.through:
                patient = patient.through
            view.way = " and ".join(f"`{link.cell} = {link.key}`" for link in way)
            self.widen(view, list(table.cells), 2)
            identity.attach(view, patient)
        return view

    def widen(self, view: View, cells: list[Cell], depth: int) -> None:
        """Joins the dictionaries that the columns point to, and the rows that they belong to."""
        parents: list[Cell] = []
        for cell in cells:
            link = None if cell.says("staff") else self.link(cell)
            if not link or link.key.table in (view.name, self.identity.root.name):
                continue
            is_dictionary = self._way(self.tables[link.key.table], frozenset()) is None
            if is_dictionary:
                view.follow(link, cell, is_looked_up=True)
            elif depth > 1:
                parents += view.follow(link, cell).values()
        if parents:
            self.widen(view, parents, depth - 1)

    def _way(self, table: Table, passed: frozenset[str]) -> Way | None:
        if table.name in self._ways:
            return self._ways[table.name]
        if table.name in passed or len(passed) >= _LONGEST_WAY:
            return None
        ids = [one for one in table.cells if one.is_id or one.has("person", "encounter")]
        ids = [one for one in ids if not one.says("staff") and not one.is_moment and not is_own_number(one)]
        ways: list[Way] = [(link,) for cell in ids if (link := self._to_root(cell))]
        if not any(_reach(way) >= _NEARLY_ALL for way in ways):
            ways += [way for cell in ids if cell.says("person") and (way := self._across(cell))]
        if not any(_reach(way) >= _NEARLY_ALL for way in ways):
            for link in (link for cell in ids for link in self._joins.of(cell)[:2]):
                # A dictionary's key is no way to the one patient who happens to have it.
                if link.cell not in table.keys or link.overlap >= _NEARLY_ALL:
                    rest = self._way(self.tables[link.key.table], passed | {table.name})
                    ways += [(link, *rest)] if rest is not None else []
        key = self.identity.key
        best = max(ways, key=lambda way: (round(_reach(way), 2), -len(way), way[-1].key is key), default=None)
        if best or not passed:
            self._ways[table.name] = best
        return best

    def _to_root(self, cell: Cell) -> Link | None:
        identity = self.identity
        if link := next((one for one in self._joins.of(cell) if one.key is identity.key), None):
            return link
        # An offset needs its stay, unless all of a person's count from one moment.
        is_enough = not identity.offsets or (identity.unit == PERSON and not identity.offsets.origin)
        for key in (identity.key, *[identity.person] * is_enough, *[identity.patient] * bool(identity.versions)):
            is_alike = key and cell.says("person") and cell.has("encounter") == key.has("encounter")
            if key and (is_alike or (cell.name == key.name)):
                if (overlap := self.source.overlap(cell, key)) >= (0.5 if cell.name == key.name else _NEARLY_ALL):
                    return Link(cell, key, overlap)
        return None

    @cached_property
    def _crosswalks(self) -> list[tuple[Link, Cell, Cell]]:
        """Tables that list each patient's other ids: the link to the patient, the id, and the system that issued it."""
        found = []
        for table in self.tables.values():
            ids = [cell for cell in table.cells if cell.is_id and not is_own_number(cell) and not cell.has_at_most(12)]
            if len(table.cells) > 6 or len(ids) != 2 or table.rows < self.identity.root.rows / 2:
                continue
            systems = [cell for cell in table.cells if cell.has_at_most(12) and cell.says("type", "source")]
            for own, other in (ids, ids[::-1]):
                if own.name == self.identity.key.name and systems and (link := self._to_root(own)):
                    found.append((link, other, systems[0]))
        return found

    def _across(self, cell: Cell) -> Way | None:
        for link, local, system in self._crosswalks:
            if cell.table == local.table:
                continue
            listing, shares = View(self.source, self.tables[local.table]), {}
            for issuer in listing.meanings(system):
                only = Filter(where=f"{system.text} = {literal(issuer.value)}")
                issued = listing.rows({"encounter": local.ref}, [only])
                shares[issuer.value] = self.source.probes.found_in(ids_of(cell), issued).share
            if fitting := [
                issuer for issuer, share in shares.items() if share >= max(0.8, max(shares.values()) - 0.01)
            ]:
                issuer_name = self._issuer(cell, fitting, system)
                return Link(cell, local, shares[issuer_name], (system, issuer_name)), link
        return None

    def _issuer(self, cell: Cell, fitting: list[str], system: Cell) -> str:
        """Systems that count from the same number overlap, so then only a name tells them apart."""
        said = f"{cell.table} {cell.name} {self.tables[cell.table].comment}".casefold()
        named = [one for one in fitting if one.casefold() in said or (name_tags(one) and name_tags(one) <= cell.tags)]
        if len(fitting) == 1 or len(named) == 1:
            return (named if len(fitting) > 1 else fitting)[0]
        namesakes = (one for table in self.tables.values() if (one := table.cell(cell.name)))
        largest = max(namesakes, key=lambda one: one.profile.distinct or 0)
        if largest is not cell and (way := self._across(largest)) and way[0].only and way[0].only[1] in fitting:
            return way[0].only[1]
        text = f"The ids in `{cell}` fit more than one value of `{system}`. Which system issued them?"
        return self.decisions.choose(ISSUER, cell.table, text, fitting, None)


def _reach(way: Way) -> float:
    """The share of rows that find a patient along it, roughly."""
    share = 1.0
    for link in way:
        share *= link.cell.filled * link.overlap
    return share
